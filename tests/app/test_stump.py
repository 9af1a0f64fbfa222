from unittest.mock import Mock

import pytest

from game.app.versus import stump, stump_session
from game.app.versus.stump import StumpScreen
from game.lab.agent import load_agent
from game.lab.stump.levels import StumpGame
from game.world.rules import GameVariant
from saves.checkpoint import Checkpoint


@pytest.fixture
def job(monkeypatch):
    """A mock of the training process."""
    job = Mock(error="", is_running=True, last_value=None)
    job_type = {stump_session.LessonProgress | None: lambda: job}
    monkeypatch.setattr(stump_session, "BackgroundJob", job_type)
    return job


def open_stump(open_window):
    driver = open_window()
    driver.app.open_screen(StumpScreen)
    driver.run_frames()
    return driver


def advance_time(driver, seconds=2):
    for _ in range(10 * seconds):
        driver.screen.update(0.1)
    driver.run_frames()


def finish_lesson(store, name, answer):
    """Save the pretrained agent `name` as the next level, as the process would."""
    game, agent = StumpGame(store.data_directory, GameVariant("hard")), load_agent(store, name)
    game.reload_state()
    game.finish_training(Checkpoint(agent.metadata, agent.weights), answer)


def test_a_game_from_the_first_trap_to_the_proof(open_window, store, job, truncated_lines):
    driver = open_stump(open_window)
    screen = driver.screen
    driver.press_keys("down", "return")
    advance_time(driver)
    assert driver.has_text("Stumped with 1 pipe: par!")
    assert screen.game.traps == [(140,)]
    driver.press_keys("return", "return")
    assert (driver.screen, screen.state) == (screen, "lesson")

    finish_lesson(store, "champion", ())
    advance_time(driver, stump.MIN_LESSON_SECONDS + 2)
    assert driver.has_text("Proven perfect")
    driver.click_controls("Keep this AI…", "Keep")
    assert load_agent(store, "stump-level-2").fingerprint == screen.game.agent.fingerprint
    driver.click_controls("New AI…", "New AI")
    assert (screen.game.level_number, truncated_lines) == (1, set())


def test_every_device_places_pipes_and_hints_follow_the_answer(open_window, store, job):
    StumpGame(store.data_directory, GameVariant("hard")).start_over(1)
    finish_lesson(store, "champion", (170, 100, 150))
    driver = open_stump(open_window)
    episode = driver.screen.episode
    driver.press_gamepad_buttons("DPAD_UP", "A")
    driver.click_at(tuple(map(int, driver.ui.canvas.to_pixel_point((400, 450)))))
    advance_time(driver, 3)
    assert episode.tops == [120, 170]
    assert driver.has_text(f"{episode.get_last_clearance()} pixel")
    driver.click_controls("Undo")
    assert (episode.tops, episode.tick) == ([120], episode.get_branch_tick(1))
    driver.click_controls("Hint", "Hint", "Place pipe", "Start again")
    assert episode.tops == [170, 100]
    driver.click_controls("Show answer")
    assert (episode.tops, driver.screen.game.level.hint_count) == ([170, 100, 150], 3)


def test_a_par_announces_the_bird_that_it_unlocks(open_window, store, job):
    game = StumpGame(store.data_directory, GameVariant("hard"))
    game.start_over(1)
    for _ in range(3):  # the same random weights on every level
        game.add_trap((100,))
        game.finish_training(game.checkpoint, (100,))
    driver = open_stump(open_window)
    driver.press_keys("return")
    advance_time(driver)
    assert driver.has_text("New bird: Detective")


def test_versus_opens_it_on_hard(open_window, job):
    driver = open_window()
    driver.click_controls("Versus", "Battle", "Stump it")
    assert driver.screen.game.variant == GameVariant("hard")


def test_a_trap_and_an_unfinished_lesson_survive_a_restart(open_window, job):
    driver = open_stump(open_window)
    driver.press_keys("return")
    advance_time(driver)
    driver = open_stump(open_window)
    advance_time(driver)
    assert driver.has_text("Stumped with 1 pipe")
    driver.click_controls("Let it learn")
    driver = open_stump(open_window)
    assert (driver.screen.state, job.kill.call_count) == ("lesson", 2)


def test_a_failed_process_is_explained_when_a_lesson_is_due(open_window, job):
    job.error = "Training a network needs TensorFlow, which did not load."
    driver = open_stump(open_window)
    driver.press_keys("return")
    advance_time(driver)
    driver.click_controls("Let it learn")
    driver.run_frames()
    assert driver.has_text(job.error)
    job.error = ""
    driver.click_controls("Try again")
    assert (driver.screen.state, driver.screen.session.error) == ("lesson", "")
