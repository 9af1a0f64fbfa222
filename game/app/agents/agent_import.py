"""Imports many agent files, between frames."""

from collections.abc import Generator
from pathlib import Path

from game.app.core.app import App
from game.errors import USER_ERRORS, FlappyLabError, format_error
from game.lab.agent import import_agent
from game.lab.policies import policy_file
from game.shell import format_command
from saves.checkpoint import SUFFIX
from saves.discovery import find_files
from saves.names import derive_name

MAX_FILE_COUNT = 1000


def find_agent_files(paths: list[Path]) -> list[Path]:
    """`paths` are files, or directories to search."""
    files = [file for path in paths for file in (find_files(path)[0] if path.is_dir() else [path])]
    if not files:
        raise FlappyLabError(f"{paths[0]} holds no {SUFFIX} file.")
    if len(files) > MAX_FILE_COUNT:
        raise FlappyLabError(f"An import takes up to {MAX_FILE_COUNT:,} files, not {len(files):,}.")
    return files


def import_agents(app: App, files: list[Path]) -> Generator[int, None, list[str]]:
    """Yield the number of files left, report the outcome, and return the new agents' names."""
    names: list[str] = []
    errors: dict[Path, str] = {}
    for index, path in enumerate(files):
        yield len(files) - index
        if path.suffix.lower() == policy_file.SUFFIX:
            command = format_command("watch", path)
            errors[path] = f"{path.name} is code, which runs only by a command: {command}"
            continue
        try:
            names.append(import_agent(app.store, path))
        except USER_ERRORS as error:
            errors[path] = format_error(error)
    if names:
        subject = f"{len(names):,} AIs" if len(names) > 1 else f"as {names[0]}"
        app.notifications.show_message(f"Imported {subject}.")
    if errors:
        message, *other_messages = errors.values()
        if other_messages:
            failed_names = ", ".join(map(derive_name, errors))
            message = f"{len(errors):,} files were not imported: {failed_names:.200}. {message}"
        app.notifications.show_error(message)
    return names
