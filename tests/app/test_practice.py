from itertools import product

import pytest

from game.app.play import coach
from game.app.play.advice_panel import measure_advice_height
from game.app.play.practice import PracticeScreen
from game.app.routes import Route
from game.lab.analysis.advice import create_advice
from game.lab.analysis.crash_analysis import RETRY_LEAD_TICKS, Mistake
from game.world.episode import Episode, EpisodeSpec
from game.world.modes import MARATHON_STAGES, create_marathon_spec
from game.world.recording import record_episode
from game.world.rules import GameVariant


def play_episode(spec, max_score):
    """Hug the lower lip up to `max_score`, then stop flapping."""
    episode = Episode(spec)
    while not episode.crashed:
        simulation = episode.simulation
        _, bottom = simulation.schedule.get_nearest_gap(simulation.phase, simulation.gaps)
        episode.step(int(bottom[0] - simulation.y[0] < 38 and episode.score < max_score))
    return episode


def follow_corridor(practice, score):
    while practice.score < score:
        tracker = practice._tracker
        first, last = tracker.corridor.flap_intervals[practice.tick_count - tracker.start_tick]
        if max(first, min(last - 12, 300)) <= practice.bird.y <= last:
            practice.request_flap()
        practice.step()
        assert not practice.episode.crashed


def show_coach(driver, episode):
    driver.app.open_screen(Route.COACH, episode)
    driver.run_frames()


def test_retry_waits_before_the_mistake_and_enters_no_records(open_window, truncated_lines):
    driver = open_window(screen="play", difficulty="hard")
    episode = play_episode(EpisodeSpec(GameVariant("hard"), 1), 2)
    show_coach(driver, episode)
    analysis = driver.screen.analysis
    driver.press_gamepad_buttons("A")
    practice = driver.screen
    start_tick = practice.tick_count
    assert 0 < start_tick <= analysis.start_tick + analysis.last_viable_index - RETRY_LEAD_TICKS
    practice.update(0.4)
    assert practice.episode.actions == episode.actions[:start_tick]
    assert practice.state == "ready"

    driver.click_controls("Speed: 60%", "Full")
    driver.press_keys("space")
    follow_corridor(practice, episode.score + 1)
    assert practice.episode.actions[: start_tick + 1] == episode.actions[: start_tick + 1]
    driver.fast_forward(then_crash=True)
    assert driver.has_text("You made it!")
    driver.click_controls("Try again")
    assert (practice.state, practice.tick_count) == ("ready", start_tick)
    assert (driver.app.profile.scores.best, driver.app.recordings.list_entries()) == ({}, [])
    driver.press_keys("escape")
    assert driver.screen_name == "PlayScreen"
    assert not truncated_lines


def test_practice_is_slower_and_its_retries_do_not_stack_screens(open_window):
    driver = open_window(difficulty="hard")
    driver.app.navigator.open_screen(practice := PracticeScreen(driver.app))
    driver.run_frames()
    driver.press_keys("-", "-", "space")
    practice.update(50 / 60)
    assert practice.tick_count == pytest.approx(0.4 * 25, abs=1.5)
    driver.press_keys("=", "=", "=")
    driver.fast_forward(then_crash=True)
    assert [entry.mode for entry in driver.app.recordings.list_entries()] == ["practice"]
    driver.click_controls("What went wrong?", "Retry from here")
    assert driver.app.navigator.screens[1:] == [practice]
    driver.click_controls("Practise a new game")
    assert "Hard" in driver.captions


def test_retry_crosses_a_marathon_stage(open_window):
    driver = open_window()
    episode = play_episode(create_marathon_spec(0), MARATHON_STAGES[0].pipe_count)
    show_coach(driver, episode)
    driver.click_controls("Retry from here")
    practice = driver.screen
    assert (practice.episode.stage_index, practice.episode.spec) == (0, episode.spec)
    driver.press_keys("space")
    follow_corridor(practice, episode.score + 1)
    assert practice.episode.stage_index == 1
    driver.run_frames()
    assert driver.has_text("You made it!")


def test_unavoidable_crash_has_no_blame_and_no_retry(open_window):
    driver = open_window()
    show_coach(driver, play_episode(EpisodeSpec(GameVariant("hard"), 1, ((150, 10),)), 1))
    driver.press_keys(*"." * 25)
    assert driver.has_text("not your fault")
    assert not driver.has_text("Lost here")
    assert "Retry from here" not in driver.captions


def test_coach_names_the_habit_in_the_history(open_window):
    driver = open_window()
    episodes = [play_episode(EpisodeSpec(GameVariant("hard"), seed), 1) for seed in range(3)]
    for episode in episodes:
        driver.app.recordings.add_recording(record_episode(episode, "classic"))
    show_coach(driver, episodes[0])
    driver.wait_until(lambda: driver.screen.habit)
    assert driver.has_text("Your habit is flapping too late")


@pytest.mark.parametrize("size", [(800, 500), (1920, 1080)])
def test_every_advice_fits_the_coach(open_window, monkeypatch, truncated_lines, size):
    driver, areas = open_window(), []
    driver.resize_window(size)
    monkeypatch.setattr(coach, "draw_advice", lambda _, __, area: areas.append(area))
    show_coach(driver, play_episode(EpisodeSpec(GameVariant("hard"), 1), 0))
    kinds = "early", "extra", "late", "missing"
    for kind, situation in product(kinds, ("ceiling", "ground", "drop", "climb", "level")):
        advice = create_advice(Mistake(kind, situation, 1))
        assert measure_advice_height(driver.ui.canvas, advice, areas[0].w) <= areas[0].h
    assert not truncated_lines
