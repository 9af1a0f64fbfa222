import pygame
import pytest

from game.world.rules import BIRD_START_Y
from saves.scores import open_scores


def load_best_scores(store):
    return open_scores(store.data_directory, pytest.fail).read().best


@pytest.mark.parametrize(
    "flap",
    [
        lambda driver: driver.press_keys("space"),
        lambda driver: driver.press_keys("up"),
        lambda driver: driver.click_at((500, 300)),
        lambda driver: driver.press_gamepad_buttons("A"),
    ],
)
def test_episode_starts_on_first_flap(open_window, flap):
    driver = open_window(screen="play")
    driver.run_frames(90)
    assert driver.has_text("Get ready")
    assert driver.screen.simulation.y[0] == BIRD_START_Y
    flap(driver)
    assert driver.screen.simulation.y[0] < BIRD_START_Y


@pytest.mark.parametrize("frames_before", [10, 11])
def test_flap_between_ticks_applies_on_next_tick(open_window, frames_before):
    driver = open_window(screen="play")
    driver.press_keys("space")
    driver.run_frames(frames_before)
    tick_count = driver.screen.tick_count
    driver.press_keys("space")
    if driver.screen.tick_count == tick_count:
        driver.run_frames()
    assert (driver.screen.tick_count, driver.screen.simulation.velocity[0]) == (tick_count + 1, -9)


def test_game_over_awards_medal_and_persists_best_score(open_window):
    driver = open_window(screen="play", difficulty="general", spacing="standard")
    driver.play_until_score(10)
    driver.play_until_crash()
    assert driver.has_text("New best!")
    assert driver.has_text("Bronze")
    driver.press_keys("space")
    assert driver.has_text("Get ready")
    driver.play_until_crash()
    assert driver.has_text("Game over")
    assert open_window().app.profile.scores.best == {"general/standard": 10}


@pytest.mark.parametrize(
    "pause",
    [
        lambda driver: driver.press_keys("p"),
        lambda driver: driver.press_keys("escape"),
        lambda driver: driver.click_controls("Pause"),
        lambda driver: driver.press_gamepad_buttons("START"),
        lambda driver: driver.post_event(pygame.WINDOWFOCUSLOST),
        lambda driver: driver.post_event(pygame.CONTROLLERDEVICEREMOVED, instance_id=0),
    ],
)
def test_pause_stops_simulation_until_countdown_ends(open_window, pause):
    driver = open_window(screen="play")
    driver.press_keys("space")
    pause(driver)
    tick_count = driver.screen.tick_count
    driver.run_frames(30)
    driver.click_controls("Carry on")
    driver.run_frames(30)
    assert driver.screen.tick_count == tick_count
    driver.run_frames(60)
    assert driver.screen.tick_count > tick_count


def test_quit_during_episode_saves_score(open_window, store):
    driver = open_window(screen="play", difficulty="general")
    driver.play_until_score(2)
    driver.post_event(pygame.QUIT)
    assert not driver.app.navigator.screens
    assert load_best_scores(store) == {"general/standard": 2}


def test_concurrent_score_update_is_preserved(open_window, store):
    driver = open_window(screen="play", difficulty="general")
    with open_scores(store.data_directory, pytest.fail).edit() as other_scores:
        other_scores.add_score("hard/wide", 7)
    driver.play_until_score(1)
    driver.play_until_crash()
    assert load_best_scores(store) == {"hard/wide": 7, "general/standard": 1}


def test_seven_digit_score_is_not_truncated(open_window, truncated_lines):
    driver = open_window(screen="play")
    driver.screen.simulation.score[0] = 8_888_888
    driver.play_until_crash()
    assert driver.has_text("8,888,888")
    assert not truncated_lines


def test_coach_pauses_at_fatal_action_and_at_crash(open_window):
    driver = open_window(screen="play", difficulty="hard")
    while driver.screen.state != "over":
        driver.press_keys("space")
    driver.play_until_crash()
    driver.click_controls("What went wrong?")
    analysis = driver.screen.analysis
    assert driver.has_text("One flap too many near the ceiling")
    assert not driver.has_text("Lost here")
    driver.run_frames(160)
    assert driver.screen.playhead == analysis.last_viable_index
    assert driver.has_text("Lost here")
    driver.press_keys(",")
    assert driver.screen.playhead == analysis.last_viable_index - 1
    driver.click_controls("Tick on", "Carry on")
    driver.run_frames(6 * (len(analysis.y) - analysis.last_viable_index))
    assert driver.screen.playhead == len(analysis.y) - 1
    driver.press_keys("escape", "space")
    assert driver.has_text("Get ready")


def test_notification_leaves_the_field_in_view_during_a_game(open_window):
    driver = open_window(screen="play")
    driver.press_keys("space")
    canvas = driver.ui.canvas
    field = canvas.surface.subsurface(canvas.to_pixel_rect((300, 0, 360, 520)))
    driver.window.run_frame(0)
    expected = pygame.image.tobytes(field, "RGB")
    driver.app.notifications.show_message("New bird")
    driver.window.run_frame(0)
    assert pygame.image.tobytes(field, "RGB") == expected
