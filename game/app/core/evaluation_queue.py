"""Evaluates agents one at a time in a background process, whichever screen is open."""

from collections.abc import Callable
from typing import NamedTuple

from game.app.core.evaluation_job import EvaluationProgress, evaluate_agent
from game.jobs import BackgroundJob
from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.rule_sets import format_variant
from game.world.rules import GameVariant
from saves.agent_store import AgentStore
from saves.results import save_result


class EvaluationRequest(NamedTuple):
    name: str
    variant: GameVariant


class EvaluationQueue:
    def __init__(
        self, store: AgentStore, on_result: Callable[[str], None], on_error: Callable[[str], None]
    ) -> None:
        """The callbacks receive a message for the user."""
        self.requests: list[EvaluationRequest] = []  # the first is running
        self.finished_count = 0
        self._store = store
        self._on_result = on_result
        self._on_error = on_error
        self._job: BackgroundJob[EvaluationProgress] | None = None

    def add_request(self, request: EvaluationRequest) -> None:
        if request not in self.requests:
            self.requests.append(request)

    def cancel_requests(self, name: str | None = None) -> None:
        """Cancel those for the agent `name`, by default all."""
        kept = [each for each in self.requests if name not in (None, each.name)]
        if self._job and self.requests[0] not in kept:
            self._job.stop()  # it has no state to save, so there is no need to wait
            self._job = None
        self.requests = kept

    def get_progress(self, request: EvaluationRequest) -> float | None:
        """Return a fraction, which is 0 while `request` waits, or None if it is not queued."""
        if request not in self.requests:
            return None
        state = self._job.last_value if self._job and request == self.requests[0] else None
        return state.result.progress if state else 0

    def poll(self) -> None:
        """Call once per frame."""
        if not self.requests:
            return
        if self._job is None:
            self._job = BackgroundJob()
            self._job.start(evaluate_agent, self._store, *self.requests[0])
        job = self._job
        job.poll()
        if job.is_running:
            return
        request = self.requests.pop(0)
        self._job = None
        if job.error or job.last_value is None:
            self._on_error(f"Evaluating {request.name} failed. {job.error}")
        else:
            self._save_result(request, job.last_value)

    def _save_result(self, request: EvaluationRequest, state: EvaluationProgress) -> None:
        result, directory = state.result, self._store.data_directory
        summary = result.summarize()
        save_result(directory, state.fingerprint, request.variant.key, summary, self._on_error)
        self.finished_count += 1
        score = format_pipes_per_crash(result.total_score, result.crash_count)
        prefix = "at least " if result.capped_count else ""
        self._on_result(
            f"{request.name} on {format_variant(request.variant)}: {score} pipes per crash. "
            f"Its mean score in {len(result.scores)} games is {prefix}{result.mean_score:,.0f}."
        )
