"""Reports the error that ended the window, to a user who may have no terminal."""

import platform
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import click

from game.errors import USER_ERRORS, format_error
from saves.files import StorageError, get_data_directory, write_atomically


@contextmanager
def report_fatal_errors(has_arguments: bool) -> Iterator[None]:
    """Log an unexpected exception from the block, show the log's path, and exit with status 1.

    A user error passes on to the command line. It is also shown in a message box if the program
    seems to have been started from an icon: without arguments, and without a terminal.
    """
    try:
        yield
    except USER_ERRORS as error:
        if not (has_arguments or (sys.stderr and sys.stderr.isatty())):
            _show_message_box(format_error(error))
        raise
    except Exception as error:
        details = "".join(traceback.format_exception(error))
        path = None
        try:
            path = _write_log(get_data_directory(), details)
            location = f"The details are in this file:\n{path}"
        except (StorageError, OSError) as write_error:
            location = f"{error!r:.300}\n\nThe details could not be saved. {write_error}"
        message = f"Sorry, Flappy Lab has stopped because of an unexpected error.\n\n{location}"
        print(details, message, sep="\n", file=sys.stderr)
        _show_message_box(message, path)
        raise SystemExit(1) from error


def _write_log(data_directory: Path, details: str) -> Path:
    from importlib.metadata import version  # slow to import

    system = f"Python {platform.python_version()}, {platform.platform()}"
    text = f"Flappy Lab {version('flappy-lab')}, {system}\n\n{details}"
    path = data_directory / "logs" / f"error-{datetime.now():%Y-%m-%d-%H%M%S}.txt"
    write_atomically(path, text.encode(errors="backslashreplace"))
    return path


def _show_message_box(message: str, log_path: Path | None = None) -> None:
    """The box is the system's own, so it needs no window, font or state of this program."""
    # pygame may be what failed to load, and `pygame.error` means that there is no display.
    with suppress(ImportError, RuntimeError):
        import pygame

        text = message.encode(errors="backslashreplace").decode()
        buttons = ("Close", "Show the file") if log_path else ("Close",)
        if pygame.display.message_box("Flappy Lab", text, "error", None, buttons, 0, 0) == 1:
            click.launch(str(log_path), locate=True)
