"""Failures that the user can act on. They are reported in one line; any other is a bug."""

from saves.files import StorageError


class FlappyLabError(Exception):
    """A request cannot be carried out. The message is one line, written for the user."""


USER_ERRORS = (FlappyLabError, StorageError, OSError, MemoryError)


def format_error(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        detail = f" ({error})" if str(error) else ""
        return f"Out of memory{detail}. Close other programs, or ask for a smaller run."
    if isinstance(error, OSError):  # it holds the path's repr, which doubles Windows' separators
        return str(error).replace("\\\\", "\\")
    return str(error)
