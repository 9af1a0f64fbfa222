"""What Your AIs lists: agents with their results, searched and sorted."""

from collections.abc import Generator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from game.app.core.app import App
from game.app.core.evaluation_queue import EvaluationRequest
from game.app.shared.formatting import describe_agent
from game.errors import USER_ERRORS
from game.lab.agent import create_agent
from game.lab.evaluation.metrics import PipesPerCrash, get_stored_pipes_per_crash
from game.world.rules import GameVariant, RuleSet
from saves.agent_store import AgentEntry
from saves.checkpoint import read_checkpoint
from saves.names import get_name_key
from saves.results import Results, load_all_results


class ListedResult(NamedTuple):
    request: EvaluationRequest  # which measures it
    pipes_per_crash: PipesPerCrash | None


class AgentLibrary:
    def __init__(self, app: App) -> None:
        self.entries: list[AgentEntry] = []
        self.variant: GameVariant | None = None  # of the results; None is each agent's own rules
        self.results: dict[str, ListedResult | None] = {}  # by name; None if it cannot be used
        self._app = app

    def reload_entries(self) -> None:
        self.entries = sorted(self._app.store.list_agents(), key=lambda entry: entry.is_pretrained)

    def load_results(self) -> Generator[None]:
        """Results are keyed by a hash of the weights, so this reads every file. Yields between."""
        stored = load_stored_results(self._app)
        for entry in self.entries:
            try:
                fingerprint, rule_set = _identify_agent(entry.path, entry.path.stat().st_mtime_ns)
            except USER_ERRORS:
                self.results[entry.name] = None
            else:
                variant = self.variant or GameVariant(rule_set)
                figure = get_stored_pipes_per_crash(stored.get_agent(fingerprint), variant.key)
                request = EvaluationRequest(entry.name, variant)
                self.results[entry.name] = ListedResult(request, figure)
            yield

    def find_entries(self, query: str) -> list[AgentEntry]:
        """Return those that match every word of `query`: under one `variant`, the best first."""
        words = get_name_key(query).split()
        entries = [
            entry
            for entry in self.entries
            if all(word in _get_search_text(entry) for word in words)
        ]
        return sorted(entries, key=self._get_sort_key, reverse=True) if self.variant else entries

    def _get_sort_key(self, entry: AgentEntry) -> tuple[float, bool]:
        result = self.results.get(entry.name)
        figure = result.pipes_per_crash if result else None
        return (figure.value, figure.never_crashes) if figure else (-1, False)


def load_stored_results(app: App) -> Results:
    """An unreadable file is reported, and gives no results."""
    with app.notifications.report_errors():
        return load_all_results(app.store.data_directory, app.notifications.show_error)
    return Results()


@lru_cache(maxsize=4096)
def _identify_agent(path: Path, modification_time: int) -> tuple[str, RuleSet]:
    """Return the fingerprint and the training rules. `modification_time` keys the cache."""
    agent = create_agent(read_checkpoint(path), path)
    return agent.fingerprint, agent.rule_set


def _get_search_text(entry: AgentEntry) -> str:
    texts = [entry.name, "shipped built-in" if entry.is_pretrained else "yours"]
    if entry.metadata:
        texts += [describe_agent(entry.metadata, is_technical) for is_technical in (False, True)]
    return get_name_key(" ".join(texts))
