import os
import pkgutil
import subprocess
import sys

import pygame
import pytest

from game.app.core.training_run import TensorFlowPreloader
from game.app.routes import Route
from game.app.ui import focus
from game.app.window import MIN_WINDOW_SIZE
from tests.app.click_paths import SCREEN_PATHS


@pytest.fixture(params=SCREEN_PATHS, ids=" > ".join)
def driver(request, open_window, monkeypatch):
    """On each screen in turn."""
    monkeypatch.setattr(TensorFlowPreloader, "ensure_started", lambda self: None)
    driver = open_window()
    driver.resize_window(MIN_WINDOW_SIZE)
    driver.click_controls(*request.param)
    return driver


@pytest.mark.parametrize("route", Route, ids=lambda route: route.name)
def test_every_route_resolves(route):
    assert callable(pkgutil.resolve_name(route))


def test_keyboard_reaches_every_control_and_returns_to_the_menu(driver):
    rects = [control.rect for control in driver.ui.controls]
    pending = [driver.ui.controls.index(driver.ui.focused_control)]
    for index in pending:
        directions = "up", "down", "left", "right"
        pending += {focus.find_next_index(rects, index, each) for each in directions} - {*pending}
    assert len(pending) == len(rects)

    reached = set()
    for _ in driver.captions:
        driver.press_keys("tab")
        reached.add(driver.ui.focused_control.key)
    assert reached == {control.key for control in driver.ui.controls}
    driver.press_keys(*["escape"] * (len(driver.app.navigator.screens) - 1))
    assert driver.screen_name == "MenuScreen"


def test_everything_fits_the_window_and_no_notification_covers_a_control(driver, truncated_lines):
    for size in (MIN_WINDOW_SIZE, (1366, 700), (900, 1100)):
        driver.app.notifications.show_message("Saved the last 30 seconds as flappy-12-pipes.gif.")
        driver.resize_window(size)
        rects = [control.rect for control in driver.ui.controls]
        assert all(pygame.Rect((0, 0), size).contains(rect) for rect in rects)
        assert all(len(rect.collidelistall(rects)) == 1 for rect in rects)
        notification = driver.app.notifications.items[-1]
        assert not driver.ui.canvas.to_pixel_rect(notification.rect).collidelistall(rects)
    assert not {line for line in truncated_lines if "données" not in line}


@pytest.mark.parametrize("mode", ["race", "battle"])
def test_closing_the_window_asks_before_it_forfeits(open_window, mode):
    driver = open_window(screen="versus", agent="falcon", arguments=[mode])
    game, screens = driver.screen, driver.app.navigator.screens
    driver.press_keys("space")
    for answer in ("Cancel", "Quit"):
        driver.post_event(pygame.WINDOWCLOSE)
        driver.post_event(pygame.QUIT)
        assert driver.has_text("Falcon") and screens[-2] is game
        assert (game.state, driver.app.profile.scores.versus) == ("paused", {})
        driver.click_controls(answer)
    assert (screens, game.state) == ([], "over")


def test_a_high_dpi_window_draws_every_pixel_and_takes_clicks_in_window_units(
    open_window, monkeypatch
):
    class HighDpiWindow(pygame.Window):
        """As on a Retina screen, where the surface has two pixels for each unit."""

        def __init__(self, *args, allow_high_dpi=False, **kwargs):
            super().__init__(*args, **kwargs)
            self.scale = 2 if allow_high_dpi else 1
            self.surface = super().get_surface()

        def get_surface(self):
            if self.surface.size != (size := tuple(self.scale * side for side in self.size)):
                self.surface = pygame.Surface(size)
            return self.surface

        def flip(self):
            pass

    monkeypatch.setattr(pygame, "Window", HighDpiWindow)
    driver = open_window()
    driver.resize_window((900, 600))
    assert driver.ui.canvas.surface.size == (1800, 1200)
    x, y = driver.ui.controls[driver.captions.index("Settings")].rect.center
    driver.click_at((x // 2, y // 2))
    assert driver.screen_name == "SettingsScreen"
    assert open_window().window.native.size == (900, 600)


def test_gamepad_navigates_menus(open_window):
    driver = open_window()
    driver.press_gamepad_buttons("DPAD_DOWN")
    for value in (25_000, 19_000, 26_000, 0):  # one deflection with jitter
        driver.post_event(
            pygame.CONTROLLERAXISMOTION, axis=pygame.CONTROLLER_AXIS_LEFTY, value=value
        )
    driver.press_gamepad_buttons("A")
    assert driver.screen_name == "WatchScreen"
    driver.press_gamepad_buttons("B")
    assert driver.screen_name == "MenuScreen"


def test_settings_and_window_size_persist(open_window):
    driver = open_window()
    driver.click_controls("Settings", "Night", "Muted")
    while driver.ui.focused_control.caption != "Volume":
        driver.press_keys("tab")
    driver.press_keys("left")
    driver.resize_window((900, 600))
    driver = open_window()
    preferences = driver.app.profile.preferences
    assert (preferences.volume, preferences.sky, preferences.muted) == (60, "night", True)
    assert driver.window.native.size == (900, 600)


@pytest.mark.parametrize("reduced", [False, True])
def test_reduced_motion_disables_menu_animation(open_window, reduced):
    driver = open_window()
    driver.app.profile.update_preferences(reduced_motion=reduced)

    def capture_frame():
        driver.run_frames(5)
        return pygame.image.tobytes(driver.ui.canvas.surface, "RGB")

    assert (capture_frame() == capture_frame()) == reduced


def test_sounds_play_unless_muted(open_window):
    driver = open_window(screen="play")
    driver.press_keys("m", "space")
    assert not pygame.mixer.get_busy()
    driver.press_keys("m")
    driver.app.play_sound("win")
    assert pygame.mixer.get_busy()


def test_game_runs_without_audio_device(open_window, monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "none at all")
    driver = open_window(screen="play")
    driver.play_until_crash()
    assert pygame.mixer.get_init() is None


@pytest.mark.parametrize("name", ["settings", "scores"])
def test_corrupt_json_file_shows_notification(open_window, data_directory, name):
    data_directory.mkdir()
    (data_directory / f"{name}.json").write_text("{oops")
    assert open_window().has_text(f"{name}.json: the file is damaged")


def run_python(code, **variables):
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    environment = {
        name: value for name, value in os.environ.items() if name not in display_variables
    }
    return subprocess.run(
        [sys.executable, "-c", code],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=60,
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_missing_display_raises_user_error():
    result = run_python("from game.app.main import run; run()")
    assert "FlappyLabError: The window needs a display" in result.stderr
    assert result.stdout == ""


def test_the_menu_loads_no_large_library_and_the_window_never_tensorflow():
    code = """
import sys
import game.cli
from tests.app.driver import Driver
driver = Driver()
driver.run_frames(5)
print({"cv2", "matplotlib", "scipy"} & set(sys.modules))
for screen in ("Play", "Versus", "Watch", "Train", "Your AIs"):
    driver.click_controls(screen, "Back")
print("tensorflow" in sys.modules)
"""
    result = run_python(code, SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    assert result.stdout.split() == ["set()", "False"]


@pytest.mark.parametrize(
    ("desktop_size", "saved_size", "expected"),
    [
        ((1920, 1080), None, (1056, 660)),
        ((3840, 2160), None, (2112, 1320)),
        ((1024, 600), None, (1024, 600)),
        ((3840, 2160), (900, 600), (900, 600)),
    ],
)
def test_default_window_size_scales_with_desktop(
    open_window, monkeypatch, desktop_size, saved_size, expected
):
    monkeypatch.setattr("pygame.display.get_desktop_sizes", lambda: [desktop_size])
    driver = open_window()
    if saved_size:
        driver.resize_window(saved_size)
    assert open_window().window.native.size == expected
