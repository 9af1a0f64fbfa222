"""Times a command to the menu's first frame: `python -m bundle.time_menu EXECUTABLE`."""

import os
import statistics
import sys
import tempfile
import time

import psutil

from bundle.x11 import Window, start_display

RUN_COUNT = 5


def time_first_frame(command: list[str]) -> tuple[float, float]:
    """Return the elapsed seconds and the CPU seconds."""
    start_time = time.monotonic()
    window = Window(command)
    try:
        window.wait_for_first_frame(interval_seconds=0.02)
        return time.monotonic() - start_time, sum(
            psutil.Process(window.process.pid).cpu_times()[:4]
        )
    finally:
        window.kill()
        time.sleep(1)  # for the X server to erase the window


def main() -> None:
    with tempfile.TemporaryDirectory() as data_directory, start_display():
        os.environ |= {"FLAPPY_HOME": data_directory, "SDL_AUDIODRIVER": "dummy"}
        times = [time_first_frame(sys.argv[1:]) for _ in range(RUN_COUNT)]
    elapsed, cpu = map(statistics.median, zip(*times, strict=True))
    print(f"Median of {RUN_COUNT}: {elapsed:.2f} s, {cpu:.2f} CPU s, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
