"""What the Agents screen lists: agents with their results, searched and sorted."""

import math
import time
from pathlib import Path
from typing import Literal

from game.app.core.app import App
from game.app.shared import legacy
from game.errors import USER_ERRORS, format_error
from game.lab.agent import create_agent
from game.lab.evaluation.metrics import compute_pipes_per_crash
from saves.agent_store import AgentEntry
from saves.checkpoint import read_checkpoint
from saves.names import get_name_key
from saves.results import AgentResults, Results, load_all_results

type SortOrder = Literal["name", "score"]

_LOAD_BUDGET_SECONDS = 0.004  # per frame


class AgentLibrary:
    """Results are keyed by a hash of the weights, so each file is read once, over many frames."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._results = Results()
        self.entries: list[AgentEntry] = []
        # By path: the metadata that the file had, its fingerprint, and why it cannot be used.
        self._inspections: dict[Path, tuple[AgentEntry, str, str]] = {}
        self._pending: list[AgentEntry] = []

    def reload(self) -> None:
        app = self._app
        self.entries = sorted(app.store.list_agents(), key=lambda entry: entry.is_pretrained)
        self._inspections = {
            entry.path: inspection
            for entry in self.entries
            if (inspection := self._inspections.get(entry.path)) and inspection[0] == entry
        }
        self._pending = [each for each in self.entries if each.path not in self._inspections]
        with app.notifications.report_errors():
            self._results = load_all_results(app.store.data_directory, app.notifications.show_error)

    def inspect_pending(self) -> bool:
        """Read more files, for part of a frame. Returns whether there were any."""
        has_pending = bool(self._pending)
        deadline = time.perf_counter() + _LOAD_BUDGET_SECONDS
        while self._pending and time.perf_counter() < deadline:
            self.inspect_entry(self._pending.pop(0))
        return has_pending

    def inspect_entry(self, entry: AgentEntry) -> None:
        try:
            fingerprint = create_agent(read_checkpoint(entry.path), entry.path).fingerprint
        except USER_ERRORS as error:
            self._inspections[entry.path] = entry, "", format_error(error)
        else:
            self._inspections[entry.path] = entry, fingerprint, ""

    def get_error(self, entry: AgentEntry) -> str:
        inspection = self._inspections.get(entry.path)
        return inspection[2] if inspection else entry.error

    def get_results(self, entry: AgentEntry) -> AgentResults:
        inspection = self._inspections.get(entry.path)
        return self._results.get_agent(inspection[1]) if inspection else AgentResults()

    def find_entries(self, query: str, order: SortOrder) -> list[AgentEntry]:
        """Return those whose name or summary holds every word of `query`."""
        words = get_name_key(query).split()
        entries = [
            entry
            for entry in self.entries
            if all(word in _get_search_text(entry) for word in words)
        ]
        return entries if order == "name" else sorted(entries, key=self._get_score, reverse=True)

    def _get_score(self, entry: AgentEntry) -> tuple[bool, float]:
        """A proof precedes any evaluation, and no crash precedes any number of pipes."""
        results, variant_key = self.get_results(entry), self._app.profile.variant.key
        if results.is_proven_safe(variant_key):
            return True, math.inf
        if evaluation := results.evaluations.get(variant_key):
            score = compute_pipes_per_crash(evaluation.total_score, evaluation.crash_count)
            return not evaluation.crash_count, score
        return False, -1


def _get_search_text(entry: AgentEntry) -> str:
    summary = legacy.format_agent_summary(entry.metadata) if entry.metadata else ""
    return get_name_key(f"{entry.name} {summary} {'shipped' if entry.is_pretrained else 'yours'}")
