"""The training run started by this window, in a background process."""

from collections.abc import Callable
from functools import partial

from game.app.core.notifications import Notifications
from game.app.core.tasks import ProcessTask, TaskRunner
from game.errors import FlappyLabError
from game.jobs import BackgroundJob
from game.lab.agent import is_high_resolution
from game.lab.training.config import TrainingConfig
from game.lab.training.options import TrainingOptions
from game.lab.training.session import SessionState, TrainingProgress, train
from game.lab.training.tensorflow_setup import load_tensorflow
from game.world.rules import CustomRules
from saves.agent_store import AgentStore

type TrainingJob = BackgroundJob[TrainingProgress]

_IS_SINGLE_THREADED = True  # leaves a core for the window
_FINAL_STATUSES = {"finished": "Finished", "timed_out": "Time is up"}


class TrainingRun:
    def __init__(
        self, store: AgentStore, options: TrainingOptions, job: TrainingJob | None = None
    ) -> None:
        self.name = options.name
        self.is_resumed = options.resume
        self.job: TrainingJob = job or BackgroundJob(is_low_priority=True)
        self.job.start(train, store, options, _IS_SINGLE_THREADED)

    @property
    def state(self) -> SessionState:
        return self.job.last_value.state if self.job.last_value else "running"

    @property
    def progress(self) -> float:
        return self.job.last_value.progress if self.job.last_value else 0

    @property
    def diagnosis(self) -> str:
        return self.job.last_value.diagnosis if self.job.last_value else ""

    @property
    def has_failed(self) -> bool:
        return bool(self.job.error or self.diagnosis)

    @property
    def remaining_seconds(self) -> float | None:
        job = self.job
        is_learning = job.is_running and not job.is_stopping
        return job.last_value.remaining_seconds if is_learning and job.last_value else None

    @property
    def status(self) -> str:
        job = self.job
        if job.error:
            return "Failed"
        if job.last_value and job.last_value.has_diverged:
            return "Diverged"
        if not job.is_running:
            return _FINAL_STATUSES.get(self.state, "Stopped")
        if job.is_stopping:
            return "Saving"
        if job.is_paused:
            return "Paused"
        return "Training" if job.last_value else "Starting"


class TrainingManager:
    """One agent trains at a time, whichever screen is open."""

    def __init__(
        self,
        store: AgentStore,
        tasks: TaskRunner,
        notifications: Notifications,
        is_shown: Callable[[], bool],
    ) -> None:
        """While `is_shown()`, the screen itself reports how the run has ended."""
        self.run: TrainingRun | None = None  # the last one started
        self._store = store
        self._tasks = tasks
        self._notifications = notifications
        self._is_shown = is_shown

    @property
    def is_running(self) -> bool:
        return bool(self.run and self.run.job.is_running)

    def require_idle(self) -> None:
        if self.run and self.is_running:
            raise FlappyLabError(f"One AI trains at a time. Stop {self.run.name} first.")

    def start_run(self, options: TrainingOptions, job: TrainingJob | None = None) -> None:
        """`job` is a process that has not started a job yet, by default a new one."""
        self.require_idle()
        self.run = TrainingRun(self._store, options, job)
        report = partial(self._report_end, self.run)
        self._tasks.submit(ProcessTask(self.run.job), on_done=report, on_error=report)

    def start_opponent_run(self, custom_rules: CustomRules) -> str:
        """Train a new agent on a course, with the defaults. Returns its name."""
        name = self._store.find_unused_name(f"{custom_rules.name[:30]} AI")
        self.start_run(TrainingOptions(name, custom_rules=custom_rules))
        return name

    def clear_run(self, name: str | None = None) -> None:
        """Drop the run if it has ended. With `name`, only if it is that agent's."""
        if self.run and name in (None, self.run.name) and not self.is_running:
            self.run = None

    def _report_end(self, run: TrainingRun, _: object) -> None:
        notifications = self._notifications
        for warning in run.job.last_value.warnings if run.job.last_value else ():
            notifications.show_error(warning)
        if self._is_shown():
            return
        if run.job.error:
            notifications.show_error(f"Training {run.name} failed. {run.job.error}")
        elif run.diagnosis:
            notifications.show_error(f"{run.name} has ended. {run.diagnosis}")
        elif run.state == "finished":
            notifications.show_message(f"{run.name} has finished training.")
        elif run.state == "timed_out":
            notifications.show_message(f"{run.name} reached its time limit. Train can resume it.")


class TensorFlowPreloader:
    """Owns a process that imports TensorFlow before a run is requested."""

    def __init__(self) -> None:
        self._job: TrainingJob | None = None

    def ensure_started(self) -> None:
        if self._job is None:
            preload = partial(load_tensorflow, is_single_threaded=_IS_SINGLE_THREADED)
            self._job = BackgroundJob(preload, is_low_priority=True)

    def take_job(self, config: TrainingConfig | None) -> TrainingJob | None:
        """Hand over the process if it is alive and suits `config`. Otherwise end it.

        None stands for a preset with a small network.
        """
        job = self._job
        if job is None:
            return None
        job.poll()
        # The table needs no TensorFlow, and a large network needs it configured differently.
        is_suitable = not config or not (
            config.algorithm == "q-table" or is_high_resolution(config.observation)
        )
        if job.is_running and is_suitable:
            self._job = None
            return job
        self.close()
        return None

    def close(self) -> None:
        if self._job:
            self._job.close()
            self._job = None
