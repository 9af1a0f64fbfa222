"""Progress bars and warnings, on standard error."""

import sys
from threading import RLock
from typing import Any

from tqdm import tqdm

# The default lock is a named semaphore, which Python reports as leaked after an exit on Ctrl-C.
tqdm.set_lock(RLock())


def is_in_notebook() -> bool:
    return "ipykernel" in sys.modules


def print_error(line: str) -> None:
    tqdm.write(line, file=sys.stderr)


def create_progress_bar(
    description: str, time_format: str = "{elapsed}<{remaining}", is_visible: bool = True
) -> tqdm[Any]:
    """Return a bar that counts from 0 to 1. In a log file it is redrawn less often."""
    is_interactive = sys.stderr.isatty() or is_in_notebook()
    return tqdm(
        desc=description,
        total=1,
        bar_format="{desc} {percentage:3.0f}%|{bar}| " + time_format + "{postfix}",
        mininterval=0.2 if is_interactive else 5,
        miniters=0,
        smoothing=0,
        disable=not is_visible,
    )


def update_progress_bar(bar: tqdm[Any], progress: float, status: str = "") -> None:
    bar.set_postfix_str(status, refresh=False)
    bar.update(progress - bar.n)
