"""Evaluates agents one at a time in a background process, whichever screen is open."""

from typing import NamedTuple

from game.app.core.evaluation_job import EvaluationProgress, evaluate_agent
from game.app.core.notifications import Notifications
from game.app.core.tasks import ProcessTask, TaskRunner
from game.jobs import BackgroundJob
from game.lab.rule_sets import format_variant
from game.world.rules import GameVariant
from saves.agent_store import AgentStore


class EvaluationRequest(NamedTuple):
    name: str
    variant: GameVariant


class EvaluationQueue:
    def __init__(self, store: AgentStore, tasks: TaskRunner, notifications: Notifications) -> None:
        self.requests: list[EvaluationRequest] = []  # the first is running
        self.finished_count = 0
        self._store = store
        self._tasks = tasks
        self._notifications = notifications
        self._task: ProcessTask[EvaluationProgress] | None = None

    def add_request(self, request: EvaluationRequest) -> None:
        if request not in self.requests:
            self.requests.append(request)
            self._start_first_request()

    def cancel_requests(self, name: str | None = None) -> None:
        """Cancel those for the agent `name`, by default all."""
        kept = [each for each in self.requests if name not in (None, each.name)]
        if self._task and self.requests and self.requests[0] not in kept:
            self._task.cancel()
        self.requests = kept
        self._start_first_request()

    def get_progress(self, request: EvaluationRequest) -> float | None:
        """Return a fraction, which is 0 while `request` waits, or None if it is not queued."""
        if request not in self.requests:
            return None
        state = self._task.progress if self._task and request == self.requests[0] else None
        return state.fraction if state else 0

    def _start_first_request(self) -> None:
        if self.requests and not (self._task and self._task.is_running):
            job = BackgroundJob[EvaluationProgress]()
            job.start(evaluate_agent, self._store, *self.requests[0])
            self._task = ProcessTask(job)
            self._tasks.submit(self._task, None, self._report_result, self._report_failure)

    def _pop_request(self) -> EvaluationRequest:
        request = self.requests.pop(0)
        self._start_first_request()
        return request

    def _report_failure(self, error: str) -> None:
        self._notifications.show_error(f"Evaluating {self._pop_request().name} failed. {error}")

    def _report_result(self, state: EvaluationProgress) -> None:
        name, variant = self._pop_request()
        self.finished_count += 1
        unit = " pipes per crash" if state.pipes_per_crash[-1].isdigit() else ""
        self._notifications.show_message(
            f"{name} on {format_variant(variant)}: {state.pipes_per_crash}{unit}."
        )
        for warning in state.warnings:
            self._notifications.show_error(warning)
