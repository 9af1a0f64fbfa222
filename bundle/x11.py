"""Drives the window on a virtual X11 display, with real input events."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from PIL import Image, ImageGrab

SCREEN_SIZE = (1366, 768)
CENTER = (SCREEN_SIZE[0] // 2, SCREEN_SIZE[1] // 2)
TIMEOUT_SECONDS = 400
# A window in the screen's corner, from which the file in FILE_PATH can be dragged.
_DRAG_SOURCE_SCRIPT = """
package require tkdnd
wm geometry . 40x40+0+0
tkdnd::drag_source register . DND_Files
bind . <<DragInitCmd>> {list copy DND_Files [list $env(FILE_PATH)]}
update
puts ready
flush stdout
"""


@contextmanager
def start_display() -> Iterator[None]:
    screen = "{}x{}x24".format(*SCREEN_SIZE)
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", screen, "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            with patch.dict(os.environ, DISPLAY=f":{server.stdout.readline().strip()}"):
                yield
        finally:
            server.terminate()


def run_xdotool(*arguments: object) -> str:
    return subprocess.check_output(["xdotool", *map(str, arguments)], text=True, timeout=60)


class Window:
    def __init__(self, command: Sequence[str | Path]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
        )

    def wait_until(self, condition: Callable[[], object], interval_seconds: float = 0.5) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert self.process.poll() is None, f"exit code {self.process.returncode}"
            assert time.monotonic() < deadline, f"timeout after {TIMEOUT_SECONDS} s"
            time.sleep(interval_seconds)

    def wait_for_first_frame(self, interval_seconds: float = 0.5) -> None:
        # `getcolors` returns None for more than 256 colors.
        self.wait_until(lambda: self.capture_screen().getcolors() is None, interval_seconds)

    def capture_screen(self) -> Image.Image:
        return ImageGrab.grab(xdisplay=os.environ["DISPLAY"])

    def press_keys(self, *keys: str) -> None:
        """Without a window manager, nothing else gives the window the focus."""
        location = run_xdotool("mousemove", *CENTER, "getmouselocation")
        window_id = location.rpartition("window:")[2].strip()
        run_xdotool("windowfocus", "--sync", window_id, "key", "--delay", 400, *keys)

    def drop_file(self, path: Path) -> None:
        """Drag `path` from another program, by the XDND protocol."""
        environment = os.environ | {"FILE_PATH": str(path.absolute())}
        pipe = subprocess.PIPE
        with subprocess.Popen("wish", stdin=pipe, stdout=pipe, env=environment, text=True) as wish:
            assert wish.stdin and wish.stdout
            try:
                print(_DRAG_SOURCE_SCRIPT, file=wish.stdin, flush=True)
                wish.stdout.readline()
                run_xdotool("mousemove", 10, 10, "mousedown", 1)
                for x, y in (20, 20), (30, 30), (400, 300), (500, 350), CENTER:
                    run_xdotool("sleep", 0.5, "mousemove", x, y)
                run_xdotool("sleep", 1, "mouseup", 1, "sleep", 3)
            finally:
                wish.kill()

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
