"""Fixtures that run an installed Flappy Lab from the outside. See docs/bundle.md."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from bundle.x11 import Window, start_display

DEFAULT_EXECUTABLE = Path(__file__).parent.parent.joinpath(
    "dist",
    "Flappy Lab.app/Contents/MacOS" if sys.platform == "darwin" else "Flappy Lab",
    "flappy",
)


def pytest_addoption(parser):
    parser.addoption("--command", type=shlex.split, help="Starts `flappy`. Default: dist's.")
    parser.addoption("--window-command", type=shlex.split, help="Opens the menu. Default: the same")


@pytest.fixture
def command(request):
    return request.config.getoption("--command") or [DEFAULT_EXECUTABLE]


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    """Paths are relative, so that they mean the same under Wine and in a chroot."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAPPY_HOME", "données de jeu")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return tmp_path / os.environ["FLAPPY_HOME"]


@pytest.fixture
def run_flappy(command):
    """Return a function that runs `flappy`, checks its exit code, and returns its process."""

    def run_command(*arguments, expected_exit_code=0):
        process = subprocess.run(
            [*command, *map(str, arguments)],
            input="",
            capture_output=True,
            errors="replace",
            timeout=900,
        )
        assert process.returncode == expected_exit_code, process.stderr
        assert "Traceback" not in process.stderr, process.stderr
        return process

    return run_command


@pytest.fixture(scope="session")
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with start_display():
        yield


@pytest.fixture
def open_window(request, command, display):
    """Return a function that opens the window. The test's directory gets its last frame."""
    window_command = request.config.getoption("--window-command") or command
    with ExitStack() as cleanup:

        def open_with(*arguments):
            window = Window([*window_command, *arguments])
            cleanup.callback(window.kill)
            cleanup.callback(lambda: window.capture_screen().save("last-frame.png"))
            window.wait_for_first_frame()
            return window

        yield open_with
