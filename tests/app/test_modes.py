from datetime import date

import pygame
import pytest

from assets.skins import PLAYER_SKINS
from game.app.shared import achievements
from saves.progress import open_progress
from saves.scores import open_scores
from tests.world.flights import simulate_file


def list_games(driver):
    return [(entry.mode, entry.score) for entry in reversed(driver.app.recordings.list_entries())]


@pytest.mark.parametrize(("screen", "mode"), [("play", "classic"), ("versus", "versus")])
def test_game_that_closes_with_the_window_is_recorded(open_window, screen, mode):
    driver = open_window(screen=screen)
    driver.fast_forward(score=2)
    driver.post_event(pygame.QUIT)
    (entry,) = driver.app.recordings.list_entries()
    recording = simulate_file(entry.path)
    assert (recording.mode, recording.score, recording.crashed) == (mode, 2, False)


def test_repeated_seed_has_a_ghost_and_sets_a_best_score(open_window):
    driver = open_window(screen="play", seed=4)
    driver.fast_forward(score=1, then_crash=True)
    driver.press_keys("space")
    assert len(driver.screen.ghosts.get_birds()) == 1
    driver.fast_forward(score=3, then_crash=True)
    assert driver.app.profile.scores.best == {"moderate/standard": 3}
    assert list_games(driver) == [("classic", 1), ("classic", 3)]


def test_best_score_belongs_to_the_rules_that_were_played(open_window):
    driver = open_window(screen="play", difficulty="moderate")
    driver.fast_forward(score=2)
    driver.app.profile.select_variant("hard")  # as a screen above the paused game can
    driver.fast_forward(then_crash=True)
    assert driver.app.profile.scores.best == {"moderate/standard": 2}


def test_all_best_scores_are_listed(open_window):
    driver = open_window(screen="play", difficulty="easy")
    driver.app.profile.scores.add_score("hard/wide", 1234)
    driver.click_controls("All bests")
    assert driver.has_text("1,234")
    driver.press_gamepad_buttons("A")
    assert driver.screen.state == "ready"


def test_marathon_changes_stage_and_keeps_its_best_out_of_the_scores(open_window, data_directory):
    driver = open_window()
    driver.click_controls("Play", "Marathon")
    driver.fast_forward(score=5)
    while driver.screen.episode.stage_index == 0:
        driver.fast_forward(tick_count=1)
    assert driver.has_text("Stage 2")
    driver.fast_forward(score=6, then_crash=True)
    assert open_progress(data_directory, pytest.fail).read().marathon_best == 6
    assert not open_scores(data_directory, pytest.fail).read().best
    assert simulate_file(driver.screen.saved_entries[0].path).score == 6


def test_daily_ghost_repeats_the_earlier_try_after_a_restart(open_window):
    driver = open_window(screen="daily", seed=1)
    driver.fast_forward(score=2, then_crash=True)
    driver = open_window(screen="daily", seed=2, difficulty="hard")
    assert driver.app.profile.progress.get_streak(date.today()) == 1
    for score in (1, 2):
        driver.fast_forward(score=score)
        ghost, player = driver.screen.get_birds()
        assert (ghost.y, ghost.name, ghost.crashed) == (player.y, "Try 1", False)
    driver.fast_forward(score=3)
    assert driver.screen.get_birds()[0].crashed
    driver.fast_forward(then_crash=True)
    assert driver.app.profile.progress.get_daily_best(date.today()) == 3
    assert list_games(driver) == [("daily", 2), ("daily", 3)]


@pytest.mark.parametrize(
    "flap",
    [
        lambda driver, index: driver.press_keys(("space", "up")[index]),
        lambda driver, index: driver.press_gamepad_buttons("A", instance_id=(7, 3)[index]),
        lambda driver, index: driver.click_at(((400, 100), (620, 100))[index]),
    ],
    ids=["keyboard", "gamepads", "mouse"],
)
def test_two_players_fly_their_own_birds(open_window, flap):
    driver = open_window(screen="duel")
    flap(driver, 0)
    assert driver.screen.state == "ready"
    flap(driver, 1)
    while driver.screen.tick_count < 10:
        driver.screen.update(0.05)
    flap(driver, 1)
    driver.fast_forward(then_crash=True)
    assert driver.has_text("Player 2 wins!")
    assert [sum(player.episode.actions) for player in driver.screen.players] == [1, 2]
    assert list_games(driver) == [("duel", 0), ("duel", 0)]
    assert not driver.app.profile.scores.best


def test_reconnected_gamepad_returns_to_its_player(open_window):
    driver = open_window(screen="duel")
    for instance_id in (7, 3):
        driver.press_gamepad_buttons("A", instance_id=instance_id)
    driver.fast_forward(then_crash=True)
    driver.post_event(pygame.CONTROLLERDEVICEREMOVED, instance_id=3)
    driver.click_controls("Rematch")
    driver.press_gamepad_buttons("A", instance_id=8)
    assert [player.wants_flap for player in driver.screen.players] == [False, True]


def test_milestone_unlocks_a_bird_that_stays_selected(open_window):
    driver = open_window(screen="play")
    assert achievements.get_bird_unlocks(driver.app).keys() == PLAYER_SKINS.keys()
    driver.fast_forward(score=10, then_crash=True)
    assert driver.has_text("New bird: Robin")
    driver.click_controls("Birds")
    assert "Parrot" not in driver.captions
    driver.click_controls("Robin")
    assert open_window(screen="play").screen.bird.skin == "robin"


def test_locked_bird_in_the_file_and_scores_on_custom_rules_unlock_nothing(open_window):
    app = open_window().app
    app.profile.progress.bird = "phoenix"
    app.profile.scores.add_score("custom:0123456789abcdef/standard", 1000)
    for _ in range(3):
        app.profile.scores.add_match("custom:0123456789abcdef/standard", "opponent", "win")
    assert achievements.get_player_skin(app) == "player"
    assert achievements.list_unlocked_birds(app) == ["player"]


def test_medals_go_on_past_40():
    medals = [achievements.get_medal(score) for score in (9, 10, 40, 59, 60, 500)]
    assert medals == [None, "Bronze", "Platinum", "Platinum", "Emerald", "Diamond"]


@pytest.mark.parametrize("caption", ["Classic", "Moderate"])
def test_selected_button_keeps_its_color_after_a_click(open_window, caption):
    driver = open_window(screen="play", difficulty="moderate")
    point = driver.ui.controls[driver.captions.index(caption)].rect.move(0, 3).midtop
    expected = driver.ui.canvas.surface.get_at(point)
    driver.click_controls(caption)
    driver.run_frames(2)
    assert driver.ui.canvas.surface.get_at(point) == expected
