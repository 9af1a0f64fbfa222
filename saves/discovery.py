"""Finds the agent files in a directory tree, for a tournament or an import."""

from pathlib import Path

from saves.checkpoint import SUFFIX
from saves.files import StorageError
from saves.names import BEST_FILE_NAME, LATEST_FILE_NAME

MAX_ENTRY_COUNT = 20_000
# A run's earlier weights, and the packages of a virtual environment.
_SKIPPED_DIRECTORY_NAMES = ("snapshots", "site-packages")


def is_hidden(name: str) -> bool:
    """Includes `__MACOSX` and `__pycache__`, which archives often hold."""
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def is_skipped_directory(name: str) -> bool:
    return is_hidden(name) or name in _SKIPPED_DIRECTORY_NAMES


def find_files(root: Path) -> tuple[list[Path], list[Path]]:
    """Return the agent files under `root`, and the other files. A run counts once, at its best."""
    agent_paths: list[Path] = []
    other_paths: list[Path] = []
    entry_count = 0
    for directory, directory_names, file_names in root.walk(follow_symlinks=True):
        entry_count += len(directory_names) + len(file_names)
        if entry_count > MAX_ENTRY_COUNT:
            raise StorageError(
                f"{root} holds more than {MAX_ENTRY_COUNT:,} files. Choose a smaller directory."
            )
        directory_names[:] = [
            name
            for name in directory_names
            if not is_skipped_directory(name)
            and not directory.resolve().is_relative_to((directory / name).resolve())  # a link loop
        ]
        has_best = BEST_FILE_NAME in map(str.casefold, file_names)
        for name in file_names:
            if not (is_hidden(name) or (has_best and name.casefold() == LATEST_FILE_NAME)):
                paths = agent_paths if name.casefold().endswith(SUFFIX) else other_paths
                paths.append(directory / name)
    return sorted(agent_paths), sorted(other_paths)
