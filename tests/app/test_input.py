"""Keyboard layouts, modifiers and the focus."""

import pygame
import pytest

from saves.scores import open_scores


@pytest.fixture
def driver(open_window):
    """A driver on the Play screen, in a running episode."""
    driver = open_window(screen="play")
    driver.press_keys("space")
    return driver


def focus_control(driver, caption):
    for _ in driver.captions:
        if driver.ui.focused_control.caption != caption:
            driver.press_keys("tab")
    assert driver.ui.focused_control.caption == caption


@pytest.mark.parametrize(
    ("character", "scancode", "expected_state"),
    [
        pytest.param("\u0437", pygame.KSCAN_P, "paused", id="Russian"),
        pytest.param("π", pygame.KSCAN_P, "paused", id="Greek"),
        pytest.param("ย", pygame.KSCAN_P, "paused", id="Thai"),
        pytest.param("p", pygame.KSCAN_R, "paused", id="Dvorak P"),
        pytest.param("l", pygame.KSCAN_P, "running", id="Dvorak L"),
        pytest.param("ë", pygame.KSCAN_P, "running", id="accented Latin"),
    ],
)
def test_only_non_latin_keys_map_by_position(driver, character, scancode, expected_state):
    driver.press_physical_key(character, scancode)
    assert driver.screen.state == expected_state


def test_azerty_keeps_its_own_m_and_period(open_window):
    driver = open_window(screen="watch")
    driver.press_physical_key(",", pygame.KSCAN_M)
    assert not driver.app.profile.preferences.muted
    driver.press_physical_key("m", pygame.KSCAN_SEMICOLON)
    assert driver.app.profile.preferences.muted
    driver.post_event(pygame.KEYDOWN, key=pygame.K_SEMICOLON, mod=pygame.KMOD_SHIFT, unicode=".")
    assert driver.screen.paused


@pytest.mark.parametrize("mod", [pygame.KMOD_LGUI, pygame.KMOD_LCTRL, pygame.KMOD_RALT])
def test_system_shortcuts_are_ignored(driver, mod):
    driver.press_keys("m", "p", mod=mod)
    assert not driver.app.profile.preferences.muted
    assert driver.screen.state == "running"
    driver.press_keys("escape", mod=mod)
    driver.press_keys("tab", mod=mod)
    assert driver.ui.focused_control.caption == "Carry on"


def test_lock_keys_do_not_block_commands(driver):
    driver.press_keys("p", mod=pygame.KMOD_CAPS | pygame.KMOD_NUM)
    assert driver.screen.state == "paused"


@pytest.mark.parametrize("key", ["up", "return", "space", "escape", "down", "left", "tab"])
def test_keys_during_grace_period_are_discarded(driver, key):
    while driver.screen.state == "running":
        driver.run_frames()
    driver.press_keys(key, key)
    assert driver.screen_name == "PlayScreen"
    assert driver.screen.state == "over"
    driver.play_until_crash()
    assert driver.ui.focused_control.caption == "Again"
    driver.press_keys("up")
    assert driver.screen.state == "ready"


def test_click_during_grace_period_does_not_press_side_button(open_window):
    driver = open_window(screen="play", difficulty="easy")
    position = driver.ui.controls[driver.captions.index("Hard")].rect.center
    driver.press_keys("space")
    while driver.screen.state == "running":
        driver.run_frames()
    driver.click_at(position)
    assert driver.app.profile.variant.name == "easy"


@pytest.mark.parametrize("key", ["space", "return"])
def test_key_presses_focused_opponent_and_starts_no_race(open_window, key, store):
    driver = open_window(screen="versus")
    focus_control(driver, "Falcon")
    driver.press_keys(key)
    assert driver.screen.opponent.name == "Falcon"
    assert driver.screen.state == "ready"
    assert open_scores(store.data_directory, pytest.fail).read().versus == {}
    driver.press_keys(key)
    assert driver.screen.state == "running"


@pytest.mark.parametrize("key", ["space", "return"])
def test_key_presses_focused_button_on_result_card(driver, key):
    driver.play_until_crash()
    driver.press_keys("down", key)
    assert driver.screen_name == "CoachScreen"


def test_focus_ring_of_moved_focus_survives_mouse_motion(open_window):
    driver = open_window()
    driver.click_controls("Settings")
    focus_control(driver, "Night")
    before = pygame.image.tobytes(driver.ui.canvas.surface, "RGB")
    driver.post_event(pygame.MOUSEMOTION, pos=(1, 1), rel=(1, 1), buttons=(0, 0, 0))
    assert pygame.image.tobytes(driver.ui.canvas.surface, "RGB") == before


def test_click_returns_focus_to_default_control(open_window):
    driver = open_window(screen="watch")
    focus_control(driver, "Back")
    driver.click_controls("Hard")
    driver.press_keys("space")
    assert driver.screen.paused
