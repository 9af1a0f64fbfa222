"""Detects changes to agents and results, whichever process wrote them."""

from contextlib import suppress
from pathlib import Path

from game.app.core.app import App
from saves.checkpoint import SUFFIX

POLL_INTERVAL_SECONDS = 1


class AgentFileMonitor:
    def __init__(self, app: App) -> None:
        self._app = app
        self._elapsed_seconds = 0.0
        self._evaluation_count = 0
        self._modification_times: dict[Path, int] = {}
        self.check_changes()

    def poll_changes(self, seconds: float) -> bool:
        """`check_changes` at intervals, and as soon as an evaluation ends."""
        self._elapsed_seconds += seconds
        has_new_result = self._evaluation_count != self._app.evaluations.finished_count
        is_due = has_new_result or self._elapsed_seconds >= POLL_INTERVAL_SECONDS
        return is_due and self.check_changes()

    def check_changes(self) -> bool:
        """Return whether a file has changed since the last check."""
        self._elapsed_seconds = 0
        self._evaluation_count = self._app.evaluations.finished_count
        store, previous_times = self._app.store, self._modification_times
        self._modification_times = {}
        agent_paths = store.agents_directory.glob(f"*/*{SUFFIX}")
        for path in (store.data_directory / "results.json", *agent_paths):
            with suppress(OSError):  # missing, or deleted since the listing
                self._modification_times[path] = path.stat().st_mtime_ns
        return self._modification_times != previous_times
