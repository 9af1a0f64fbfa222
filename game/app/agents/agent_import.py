"""Imports many agent files, one on each frame."""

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


class AgentImport:
    def __init__(self, app: App, paths: list[Path]) -> None:
        """`paths` are files, or directories to search."""
        self._app = app
        self.names: list[str] = []  # of the imported agents
        self._errors: dict[Path, str] = {}
        self.pending_paths = [
            file for path in paths for file in (find_files(path)[0] if path.is_dir() else [path])
        ]
        if not self.pending_paths:
            raise FlappyLabError(f"{paths[0]} holds no {SUFFIX} file.")
        if len(self.pending_paths) > MAX_FILE_COUNT:
            raise FlappyLabError(
                f"An import takes up to {MAX_FILE_COUNT:,} files, not {len(self.pending_paths):,}."
            )

    def import_next_file(self) -> None:
        """After the last file, this reports the outcome."""
        path = self.pending_paths.pop(0)
        if path.suffix.lower() == policy_file.SUFFIX:
            command = format_command("watch", path)
            self._errors[path] = f"{path.name} is code, which runs only by a command: {command}"
        else:
            try:
                self.names.append(import_agent(self._app.store, path))
            except USER_ERRORS as error:
                self._errors[path] = format_error(error)
        if not self.pending_paths:
            self._report_outcome()

    def _report_outcome(self) -> None:
        if len(self.names) == 1:
            self._app.notifications.show_message(f"Imported as {self.names[0]}.")
        elif self.names:
            self._app.notifications.show_message(f"Imported {len(self.names):,} agents.")
        if self._errors:
            message, *other_messages = self._errors.values()
            if other_messages:
                names = ", ".join(map(derive_name, self._errors))
                message = f"{len(self._errors):,} files were not imported: {names:.200}. {message}"
            self._app.notifications.show_error(message)
