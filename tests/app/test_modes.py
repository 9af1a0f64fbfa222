from datetime import date

import pygame
import pytest

from assets.skins import PLAYER_SKINS
from assets.sprites import GEM_MEDAL_COLORS, MEDAL_COLORS
from game.app.gameplay.state_machine import GameplayScreen
from game.app.shared import achievements
from game.lab.achievements import MEDAL_THRESHOLDS, get_bird_unlocks, get_medal
from game.lab.rule_sets import load_rules, save_rules
from game.world.rules import BIRD_WIDTH, CustomRules, GameRules, GameVariant
from saves.progress import open_progress
from saves.scores import open_scores
from saves.stump import StumpProgress
from tests.world.episodes import simulate_file


def list_games(driver):
    return [(entry.mode, entry.score) for entry in reversed(driver.app.recordings.list_entries())]


@pytest.mark.parametrize(
    ("screen", "agent", "mode"), [("play", None, "classic"), ("versus", "chick", "versus")]
)
def test_game_that_closes_with_the_window_is_recorded(open_window, screen, agent, mode):
    driver = open_window(screen=screen, agent=agent)
    driver.fast_forward(score=2)
    driver.post_event(pygame.QUIT)
    if agent:
        driver.click_controls("Quit")
    (entry,) = driver.app.recordings.list_entries()
    recording = simulate_file(entry.path)
    assert (recording.mode, recording.score, recording.crashed) == (mode, 2, False)


def test_repeated_seed_has_a_ghost_and_sets_a_best_score(open_window):
    driver = open_window(screen="play", seed=4)
    driver.fast_forward(score=1, then_crash=True)
    driver.press_keys("return")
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


def test_all_best_scores_are_listed_with_custom_courses(
    open_window, data_directory, truncated_lines
):
    edited = save_rules(data_directory, "Edited", GameRules(gap_sizes=(200,)))
    driver = open_window(screen="play", custom_rules=edited)
    driver.fast_forward(score=1, then_crash=True)
    save_rules(data_directory, "Edited", GameRules(gap_sizes=(210,)))
    scores = driver.app.profile.scores
    scores.add_score("hard/wide", 1234)
    scores.add_score(GameVariant(load_rules(data_directory, "Moon")).key, 7)
    scores.add_score("custom:0123456789abcdef/standard", 5)
    driver.click_controls("Again", "Modes and more", "Best scores")
    assert driver.screen.rows == [
        ("Hard, wide", 1234),
        ("Moon", 7),
        ("A deleted course", 5),
        ("Edited", 1),
    ]
    assert driver.has_text("1,234")
    driver.press_gamepad_buttons("A")
    assert driver.screen.state == "ready"
    assert not truncated_lines


def test_mode_with_its_own_variant_leaves_the_players_course(open_window):
    class FixedCourseScreen(GameplayScreen):
        title, mode = "Fixed", "ghost"

    driver = open_window(difficulty="easy")
    driver.app.open_screen(FixedCourseScreen, GameVariant("hard"))
    driver.run_frames()
    driver.click_controls("Hard", "General")
    assert driver.screen.episode.spec.variant.name == "general"
    assert driver.app.profile.variant.name == "easy"


def test_marathon_changes_stage_and_keeps_its_best_out_of_the_scores(open_window, data_directory):
    driver = open_window()
    driver.click_controls("Play", "Modes and more", "Marathon")
    driver.fast_forward(score=5)
    while driver.screen.episode.stage_index == 0:
        driver.fast_forward(tick_count=1)
    assert driver.has_text("Stage 2")
    driver.fast_forward(score=6, then_crash=True)
    assert open_progress(data_directory, pytest.fail).read().marathon_best == 6
    assert not open_scores(data_directory, pytest.fail).read().best
    assert simulate_file(driver.screen.saved_entry.path).score == 6


def test_daily_ghost_repeats_the_earlier_attempt_after_a_restart(open_window):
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
    assert list_games(driver) == [("duel", 0)]
    (entry,) = driver.app.recordings.list_entries()
    assert (entry.is_own, entry.read_recording().outcome) == (False, "loss")
    assert not driver.app.profile.scores.best


def test_presses_in_one_frame_flap_on_the_same_tick(open_window):
    driver = open_window(screen="duel")
    driver.press_keys("space", "up")
    for frame_count in (10, 11):  # a tick lasts two frames
        while driver.screen.countdown_seconds:
            driver.screen.update(0.1)
        driver.run_frames(frame_count)
        for key in (pygame.K_SPACE, pygame.K_UP):
            pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key, mod=0, unicode=""))
        driver.run_frames(3)
    first, second = (player.episode.actions for player in driver.screen.players)
    assert first == second
    assert sum(first) == 3


@pytest.mark.parametrize("pipe_speed", [1, 4, 10])
def test_two_players_start_apart_and_align_before_the_first_pipe(open_window, pipe_speed):
    rules = CustomRules("Test", GameRules(pipe_speed=pipe_speed))
    driver = open_window(screen="duel", custom_rules=rules)
    game = driver.screen
    driver.press_keys("space", "up")
    game.update(2.8)
    first, second = game.get_birds()
    assert game.tick_count == 0
    assert second.x - first.x > 2 * BIRD_WIDTH
    while (second := game.get_birds()[1]).x != first.x:
        assert second.x + BIRD_WIDTH < game.simulation.pipe_x[0].min()
        game.players[0].flap_pending = game.players[1].flap_pending = second.y > 250
        game.step()


def test_duel_is_no_ghost_of_the_player(open_window):
    driver = open_window(screen="duel")
    driver.press_keys("space", "up")
    driver.fast_forward(then_crash=True)
    assert not open_window(screen="play").screen.ghosts.get_birds()


def test_reconnected_gamepad_returns_to_its_player(open_window):
    driver = open_window(screen="duel")
    for instance_id in (7, 3):
        driver.press_gamepad_buttons("A", instance_id=instance_id)
    driver.fast_forward(then_crash=True)
    driver.post_event(pygame.CONTROLLERDEVICEREMOVED, instance_id=3)
    driver.click_controls("Rematch")
    driver.press_gamepad_buttons("A", instance_id=8)
    assert [player.flap_pending for player in driver.screen.players] == [False, True]


def test_milestone_unlocks_a_bird_that_stays_selected(open_window):
    driver = open_window(screen="play")
    profile = driver.app.profile
    assert (
        get_bird_unlocks(profile.scores, profile.progress, StumpProgress()).keys()
        == PLAYER_SKINS.keys()
    )
    driver.fast_forward(score=10, then_crash=True)
    assert driver.has_text("Robin")
    driver.click_controls("Fly this bird", "Again")
    assert driver.screen.bird.skin == "robin"
    driver.click_controls("Modes and more", "Birds")
    assert "Parrot" not in driver.captions
    driver.click_controls("Canary", "Back")
    assert driver.screen.bird.skin == "player"
    driver.click_controls("Modes and more", "Birds", "Robin")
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
    medals = [get_medal(score) for score in (9, 10, 40, 59, 60, 500)]
    assert medals == [None, "Bronze", "Platinum", "Platinum", "Emerald", "Diamond"]
    assert list(MEDAL_THRESHOLDS) == [*MEDAL_COLORS, *GEM_MEDAL_COLORS]


@pytest.mark.parametrize("caption", ["On", "Changing"])
def test_selected_button_keeps_its_color_after_a_click(open_window, caption):
    driver = open_window(screen="settings")
    point = driver.ui.controls[driver.captions.index(caption)].rect.move(0, 3).midtop
    expected = driver.ui.canvas.surface.get_at(point)
    driver.click_controls(caption)
    driver.run_frames(2)
    assert driver.ui.canvas.surface.get_at(point) == expected
