"""The training run started by this window, in a background process."""

from functools import partial

from game.jobs import BackgroundJob
from game.lab.agent import is_high_resolution
from game.lab.training.config import TrainingConfig
from game.lab.training.options import TrainingOptions
from game.lab.training.session import SessionState, TrainingProgress, train
from game.lab.training.tensorflow_setup import load_tensorflow
from saves.agent_store import AgentStore

type TrainingJob = BackgroundJob[TrainingProgress]

_IS_SINGLE_THREADED = True  # leaves a core for the window
_FINAL_STATUSES = {"finished": "Finished", "timed_out": "Time is up"}


class TrainingRun:
    def __init__(
        self, store: AgentStore, options: TrainingOptions, job: TrainingJob | None = None
    ) -> None:
        self.name = options.name
        self.offers_race = False  # if True, Train's primary button is Race instead of Watch
        self.job: TrainingJob = job or BackgroundJob()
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


class TensorFlowPreloader:
    """Owns a process that imports TensorFlow before a run is requested."""

    def __init__(self) -> None:
        self._job: TrainingJob | None = None

    def ensure_started(self) -> None:
        if self._job is None:
            preload = partial(load_tensorflow, is_single_threaded=_IS_SINGLE_THREADED)
            self._job = BackgroundJob(preload)

    def take_job(self, config: TrainingConfig) -> TrainingJob | None:
        """Hand over the process if it is alive and suits `config`. Otherwise end it."""
        job = self._job
        if job is None:
            return None
        job.poll()
        # The table needs no TensorFlow, and a large network needs it configured differently.
        is_suitable = config.algorithm != "q-table" and not is_high_resolution(config.observation)
        if job.is_running and is_suitable:
            self._job = None
            return job
        self.close()
        return None

    def close(self) -> None:
        if self._job:
            self._job.close()
            self._job = None
