import pygame
import pytest

from game.app.gameplay.overlay import FIELD
from game.app.gameplay.result_guard import ResultGuard
from game.app.play import coach
from game.world.rules import BIRD_START_Y
from saves.files import StorageError
from saves.scores import open_scores
from tests.app.driver import FRAME_SECONDS


def load_best_scores(store):
    return open_scores(store.data_directory, pytest.fail).read().best


def advance_time(driver, seconds):
    """Update the screen for `seconds`, and draw only the last frame."""
    for _ in range(round(seconds / FRAME_SECONDS) - 1):
        driver.screen.update(FRAME_SECONDS)
    driver.run_frames()


def crash_after_flap(driver, flap):
    flap(driver)
    while driver.screen.state != "over":
        driver.screen.request_flap()
        driver.screen.update(0.1)


def press_space(driver):
    driver.press_keys("space")


def click_where_again_appears(driver):
    driver.click_at(driver.ui.canvas.to_pixel_point((140, 290)))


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
    advance_time(driver, 1.5)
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
    driver.fast_forward(score=10, then_crash=True)
    assert driver.has_text("New best!")
    assert driver.has_text("Bronze")
    driver.press_keys("return")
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
    advance_time(driver, 0.5)
    driver.click_controls("Carry on")
    advance_time(driver, 0.5)
    assert driver.screen.tick_count == tick_count
    advance_time(driver, 1)
    assert driver.screen.tick_count > tick_count


def test_quit_during_episode_saves_score(open_window, store):
    driver = open_window(screen="play", difficulty="general")
    driver.fast_forward(score=2)
    driver.post_event(pygame.QUIT)
    assert not driver.app.navigator.screens
    assert load_best_scores(store) == {"general/standard": 2}


def test_concurrent_score_update_is_preserved(open_window, store):
    driver = open_window(screen="play", difficulty="general")
    with open_scores(store.data_directory, pytest.fail).edit() as other_scores:
        other_scores.add_score("hard/wide", 7)
    driver.fast_forward(score=1, then_crash=True)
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
    advance_time(driver, 3)
    assert driver.screen.playhead == analysis.last_viable_index
    assert driver.has_text("Lost here")
    driver.press_keys(",")
    assert driver.screen.playhead == analysis.last_viable_index - 1
    driver.click_controls("Carry on")
    advance_time(driver, 1)
    driver.click_controls("Carry on")
    advance_time(driver, 5)
    assert driver.screen.playhead == len(analysis.y) - 1
    driver.press_keys("escape", "return")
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


@pytest.mark.parametrize(
    "flap",
    [
        press_space,
        click_where_again_appears,
        lambda driver: driver.press_keys("return"),
        lambda driver: driver.click_at((500, 300)),
        lambda driver: driver.press_gamepad_buttons("A"),
    ],
)
def test_steady_flapping_leaves_the_result_in_view(open_window, flap):
    driver = open_window(screen="play")
    crash_after_flap(driver, flap)
    for _ in range(4):
        advance_time(driver, 0.6)
        flap(driver)
        assert (driver.screen_name, driver.screen.state) == ("PlayScreen", "over")
    advance_time(driver, 0.9)
    flap(driver)
    assert driver.screen.state == "ready"


@pytest.mark.parametrize(
    "retry",
    [
        lambda driver: driver.press_keys("return"),
        lambda driver: driver.press_keys("space", "space"),
        lambda driver: driver.click_controls("Again"),
        lambda driver: driver.press_gamepad_buttons("START"),
    ],
)
def test_deliberate_retry_needs_no_wait(open_window, retry):
    driver = open_window(screen="play")
    crash_after_flap(driver, press_space)
    advance_time(driver, 0.5)
    retry(driver)
    assert driver.screen.state == "ready"


@pytest.mark.parametrize("interval", [0.1, 0.25, 0.45, 0.6, 0.75])
@pytest.mark.parametrize("phase", [0.1, 0.9])
def test_any_steady_rhythm_shows_the_result_for_three_seconds(interval, phase):
    guard = ResultGuard()
    for _ in range(3):
        guard.update(interval)
        guard.record_flap()
    guard.update(interval * phase)
    guard.record_end()
    guard.update(interval * (1 - phase))
    while not guard.record_flap():
        guard.update(interval)
    assert 3 <= guard.seconds_since_end <= 3 + interval


def test_result_has_few_buttons_and_leaves_the_field_clear(open_window):
    driver = open_window(screen="play")
    assert driver.captions == ["Back", "Modes and more", "Moderate", "Flap"]
    driver.fast_forward(score=1, then_crash=True)
    assert driver.captions == [
        "Back",
        "Again",
        "What went wrong?",
        "Watch the replay",
        "Copy result",
    ]
    field = driver.ui.canvas.to_pixel_rect(FIELD)
    assert not any(control.rect.colliderect(field) for control in driver.ui.controls)


@pytest.mark.parametrize("leave", ["escape", "Leave", "Start over"])
def test_counted_match_asks_before_it_is_forfeited(open_window, leave):
    driver = open_window(screen="play")
    game = driver.screen
    game.get_forfeit_warning = lambda: "It counts as a loss."
    driver.press_keys("space", "escape")
    request = driver.press_keys if leave == "escape" else driver.click_controls
    request(leave)
    assert driver.has_text("It counts as a loss.")
    driver.press_keys("escape")
    assert (driver.screen, game.state) == (game, "paused")
    request(leave)
    driver.click_controls(driver.captions[-1])
    assert game.state == ("ready" if leave == "Start over" else "over")


def test_pause_saves_the_best_score_and_the_result_still_announces_it(open_window, store):
    driver = open_window(screen="play")
    driver.fast_forward(score=10)
    driver.press_keys("p")
    assert load_best_scores(store) == {"moderate/standard": 10}
    driver.press_keys("p")
    driver.fast_forward(then_crash=True)
    assert driver.has_text("New best!")
    assert driver.has_text("Robin")


@pytest.mark.parametrize("screen", ["play", "marathon", "daily"])
def test_best_score_whose_save_failed_is_saved_later(open_window, monkeypatch, screen):
    def refuse_write(*_):
        raise StorageError("The disk is full.")

    driver = open_window(screen=screen)
    with monkeypatch.context() as patch:
        patch.setattr("saves.json_store.write_atomically", refuse_write)
        driver.fast_forward(score=2, then_crash=True)
    driver.press_keys("return")
    assert open_window(screen=screen).screen.best_score == 2


def test_coach_marks_lost_ticks_by_shape(open_window, monkeypatch):
    driver = open_window(screen="play")
    driver.fast_forward(score=1, then_crash=True)
    driver.press_keys("c")
    shapes_by_color = {}
    monkeypatch.setattr(
        coach,
        "_draw_marker",
        lambda _, shape, __, ___, color: shapes_by_color.update({color: shape}),
    )
    driver.screen.transport.pause_at(driver.screen.transport.tick_count)
    driver.run_frames()
    assert len(set(shapes_by_color.values())) == len(shapes_by_color) == 3
