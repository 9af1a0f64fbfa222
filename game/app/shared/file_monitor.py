"""Detects changes to agents and results, whichever process wrote them."""

from contextlib import suppress
from pathlib import Path

from saves.agent_store import AgentStore
from saves.checkpoint import SUFFIX

POLL_INTERVAL_SECONDS = 1


class AgentFileMonitor:
    def __init__(self, store: AgentStore) -> None:
        self._store = store
        self._elapsed_seconds = 0.0
        self._modification_times = _read_modification_times(self._store)

    def poll_changes(self, seconds: float) -> bool:
        """Advance by `seconds` and return whether a file changed since the last True result."""
        self._elapsed_seconds += seconds
        if self._elapsed_seconds < POLL_INTERVAL_SECONDS:
            return False
        self._elapsed_seconds = 0
        previous_times = self._modification_times
        self._modification_times = _read_modification_times(self._store)
        return self._modification_times != previous_times


def _read_modification_times(store: AgentStore) -> dict[Path, int]:
    times = {}
    agent_paths = store.agents_directory.glob(f"*/*{SUFFIX}")
    for path in (store.data_directory / "results.json", *agent_paths):
        with suppress(OSError):  # missing, or deleted since the listing
            times[path] = path.stat().st_mtime_ns
    return times
