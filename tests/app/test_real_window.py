"""Runs the installed command under Xvfb with real key and mouse events."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from game.lab.recordings import RecordingStore
from saves.preferences import open_preferences

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
)

SETTINGS_POSITION, NIGHT_POSITION = (153, 573), (558, 276)  # at the default size


@pytest.fixture
def display(monkeypatch):
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.setenv("SDL_VIDEODRIVER", "x11")
        monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
        yield
        server.terminate()


def run_xdotool(*arguments):
    return subprocess.check_output(["xdotool", *map(str, arguments)], text=True, timeout=60).strip()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_play_click_and_resize_under_x11(display, tmp_path, store):
    def load_settings():
        return open_preferences(store.data_directory, pytest.fail).read()

    flappy = shutil.which("flappy", path=Path(sys.executable).parent)
    with subprocess.Popen([flappy], cwd=tmp_path, stderr=subprocess.PIPE, text=True) as app:
        try:
            window = run_xdotool("search", "--sync", "--onlyvisible", "--pid", app.pid)
            run_xdotool("windowfocus", "--sync", window)
            run_xdotool("key", "Return", "space")
            wait_until(RecordingStore(store.data_directory).list_entries)

            def click_at(x, y):
                run_xdotool("mousemove", "--window", window, x, y, "click", 1)

            def open_settings_and_select_night():
                """Esc is discarded just after a crash, so this is retried."""
                run_xdotool("key", "Escape")
                click_at(*SETTINGS_POSITION)
                click_at(*NIGHT_POSITION)
                return load_settings().sky == "night"

            wait_until(open_settings_and_select_night)

            run_xdotool("windowsize", "--sync", window, 900, 600)
            run_xdotool("key", "Escape", *["Tab"] * 7, "Return")
            assert app.wait(60) == 0, app.stderr.read()
        finally:
            app.kill()
    assert load_settings().window_size == (900, 600)
