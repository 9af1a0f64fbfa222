"""Keyboard layouts, modifiers and the focus."""

import pygame
import pytest

from game.app.routes import Route
from game.app.ui.key_bindings import resolve_keys
from saves.preferences import KeyBindings
from tests.helpers import SAMPLES_DIRECTORY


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
    driver = open_window(screen="play")
    driver.fast_forward(score=1, then_crash=True)
    driver.press_keys("c")
    driver.press_physical_key(",", pygame.KSCAN_M)
    assert not driver.app.profile.preferences.muted
    driver.press_physical_key("m", pygame.KSCAN_SEMICOLON)
    assert driver.app.profile.preferences.muted
    driver.post_event(pygame.KEYDOWN, key=pygame.K_SEMICOLON, mod=pygame.KMOD_SHIFT, unicode=".")
    assert driver.screen.transport.is_paused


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


@pytest.mark.parametrize("key", ["up", "space", "escape", "down", "left", "tab"])
def test_keys_during_grace_period_are_discarded(driver, key):
    while driver.screen.state == "running":
        driver.run_frames()
    driver.press_keys(key, key)
    assert driver.screen_name == "PlayScreen"
    assert driver.screen.state == "over"
    driver.play_until_crash()
    assert driver.ui.focused_control.caption == "Again"


@pytest.mark.parametrize("key", ["space", "return"])
def test_key_presses_focused_setup_button_and_starts_no_game(open_window, key):
    driver = open_window(screen="play")
    focus_control(driver, "Moderate")
    driver.press_keys(key, "down", key)
    assert (driver.screen.variant.name, driver.screen.state) == ("hard", "ready")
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
    driver = open_window(screen="practice")
    focus_control(driver, "Back")
    driver.click_controls("Hide the guide")
    driver.press_keys("space")
    assert driver.screen.state == "running"


@pytest.mark.parametrize(
    ("digit", "route"), list(zip("1234", ["PLAY", "VERSUS", "WATCH", "TRAIN"], strict=True))
)
def test_menu_items_are_one_key_away(open_window, digit, route):
    driver, routes = open_window(), []
    driver.app.open_screen = routes.append
    driver.press_keys(digit)
    driver.press_physical_key("&", pygame.KSCAN_1 + int(digit) - 1)  # as on AZERTY
    assert routes == [Route[route]] * 2


def test_rebound_keys_act_and_are_named_after_a_restart(open_window):
    driver = open_window(screen="settings")
    for caption, key in (("Space", "f"), ("P", "q"), ("C", "h"), ("M", "n")):
        driver.click_controls(caption)
        driver.press_keys(key)
    driver = open_window(screen="play")
    assert driver.has_text("Press F or click")
    driver.press_keys("f", "p", "m")
    assert (driver.screen.state, driver.app.profile.preferences.muted) == ("running", False)
    driver.press_keys("q", "n")
    assert (driver.screen.state, driver.app.profile.preferences.muted) == ("paused", True)
    driver.press_keys("q")
    driver.fast_forward(then_crash=True)
    driver.press_keys("h")
    assert driver.screen_name == "CoachScreen"


@pytest.mark.parametrize(
    ("first", "second"), [("Left", "Right"), ("Up", "Space"), ("Left Ctrl", "Keypad 0")]
)
def test_two_players_flap_with_their_bound_keys(open_window, first, second):
    driver = open_window(screen="duel")
    driver.app.profile.update_preferences(keys=KeyBindings(first, second))
    driver.press_keys(second, mod=pygame.KMOD_LCTRL)
    assert [player.flap_pending for player in driver.screen.players] == [False, True]
    assert driver.has_text(f"Press {first}")
    driver.press_keys(first, mod=pygame.KMOD_LCTRL)
    assert driver.screen.state == "running"


def test_key_dialog_refuses_a_menu_key_and_swaps_a_used_one(open_window):
    driver = open_window(screen="settings")
    driver.click_controls("P")
    driver.press_keys("down")
    assert driver.has_text("“Down” is needed for the menus")
    driver.press_keys("m")
    assert driver.app.profile.preferences.keys == KeyBindings(pause="M", mute="P")
    assert not driver.app.profile.preferences.muted
    driver.click_controls("Space")
    driver.press_keys("c")
    assert driver.has_text("C is in use for Coach")
    driver.press_keys("escape")
    driver.click_controls("Reset the keys")
    assert driver.app.profile.preferences.keys == KeyBindings()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('{"pause": "escape"}', "“Escape” is needed"),
        ('{"mute": "Return"}', "“Return” is needed"),
        ('{"flap": "Spacebar"}', "no key called 'Spacebar'"),
        ('{"flap": ""}', "no key called ''"),
        (r'{"flap": "\u0000"}', "no key called"),
        ('{"flap": "p"}', "flap and pause share P"),
    ],
)
def test_unusable_keys_in_the_file_are_reported_and_replaced(
    open_window, data_directory, keys, expected
):
    data_directory.mkdir(exist_ok=True)
    (data_directory / "settings.json").write_text(f'{{"format": 2, "keys": {keys}}}')
    driver = open_window()
    assert driver.has_text(expected)
    assert (
        resolve_keys(driver.app.profile.preferences.keys).codes == resolve_keys(KeyBindings()).codes
    )


def test_format_2_settings_open(open_window, data_directory):
    data_directory.mkdir(exist_ok=True)
    (SAMPLES_DIRECTORY / "settings-2.json").copy(data_directory / "settings.json")
    preferences = open_window().app.profile.preferences
    assert (preferences.volume, preferences.technical_details) == (40, True)
    expected = [pygame.K_LSHIFT, pygame.K_KP_0, pygame.K_q, pygame.K_c, pygame.K_F2]
    assert list(resolve_keys(preferences.keys).codes.values()) == expected
