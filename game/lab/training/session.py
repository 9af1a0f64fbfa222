"""One session of a training run, as a job: its lock, its time limit, its progress and its end."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from ai.plugins import NO_PLUGINS, PluginError, Plugins
from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.agent import Agent, load_agent
from game.lab.recordings import write_recordings
from game.lab.training.algorithms import create_algorithm
from game.lab.training.checkpointing import CheckpointManager
from game.lab.training.config import get_stored_config
from game.lab.training.dataset import DATASET_FILE_NAME, Dataset
from game.lab.training.diagnosis import describe_unfinished_warmup, diagnose_run, has_diverged
from game.lab.training.experience_log import ExperienceLog
from game.lab.training.initialization import create_initial_checkpoint, load_resumed_checkpoint
from game.lab.training.offline import load_resumed_dataset, resolve_run
from game.lab.training.options import TrainingOptions
from game.lab.training.plugins import check_resumed_plugins, format_resume_call, record_plugins
from game.lab.training.selection import is_run_proven
from game.lab.training.trainer import Trainer
from game.shell import format_command
from game.world.rules import GameVariant
from saves.agent_store import AgentStore
from saves.checkpoint import Checkpoint, CheckpointMetrics, DatasetSummary, read_metadata
from saves.names import LATEST_FILE_NAME, decode_name, validate_name
from saves.results import VerificationResult, save_result

REPORT_INTERVAL_SECONDS = 0.1
FINAL_VALIDATION_TIMEOUT_SECONDS = 5  # after a request to stop
MIN_VALIDATION_RESERVE_SECONDS = 2  # of a time limit, for the final validation
_MIN_RATE_SAMPLE_SECONDS = 1

type SessionState = Literal["running", "finished", "stopped", "timed_out"]


@dataclass(frozen=True)
class TrainingProgress:
    name: str
    state: SessionState
    step_count: int
    total_timesteps: int
    seconds: float  # of the whole run, including earlier sessions
    progress: float  # from 0 to 1, by the steps or by the time limit, whichever is greater
    remaining_seconds: float | None  # None until the speed of learning is known
    curve: tuple[CheckpointMetrics, ...]
    best: CheckpointMetrics | None
    diagnosis: str = ""  # why a finished run failed to learn, and what to try
    has_diverged: bool = False
    # The run ends when a search finds no crashing state, so `total_timesteps` is only a budget.
    awaits_proof: bool = False
    warnings: tuple[str, ...] = ()
    dataset: DatasetSummary | None = None  # of an offline run
    log_path: Path | None = None  # of the session's experience, once it is written


def train(
    store: AgentStore, options: TrainingOptions, is_single_threaded: bool = False
) -> Job[TrainingProgress]:
    """`open_session` and `TrainingSession.run`, as one job."""
    with open_session(store, options, is_single_threaded) as session:
        try:
            yield from session.run()
        except GeneratorExit:
            return session.get_progress()
    return None


@contextmanager
def open_session(
    store: AgentStore,
    options: TrainingOptions,
    is_single_threaded: bool = False,
    plugins: Plugins = NO_PLUGINS,
) -> Iterator[TrainingSession]:
    """Lock the name, validate the request and load TensorFlow. No agent file is written yet."""
    name = options.name if options.resume else validate_name(options.name)
    warnings: list[str] = []
    with store.lock_name(name):
        if options.resume:
            directory = store.get_user_directory(name)
            checkpoint = load_resumed_checkpoint(options, directory / LATEST_FILE_NAME)
            check_resumed_plugins(name, checkpoint.metadata, plugins)
            dataset = load_resumed_dataset(options, checkpoint.metadata, directory, warnings.append)
        else:
            check_name_is_unused(store, name)
            directory = store.get_new_directory(name)
            initial_agent = (
                load_agent(store, options.initial_agent) if options.initial_agent else None
            )
            config, dataset = resolve_run(options, initial_agent, warnings.append)
            summary = dataset.summarize() if dataset else None
            checkpoint = create_initial_checkpoint(
                name, config, initial_agent, summary, options.overrides
            )
            checkpoint = record_plugins(checkpoint, plugins)
        time_limit = 60 * options.overrides.get("minutes", math.inf)
        yield TrainingSession(
            directory,
            checkpoint,
            time_limit,
            is_single_threaded,
            store.data_directory,
            dataset=dataset,
            log_output=options.record,
            warnings=warnings,
            plugins=plugins,
        )


def check_name_is_unused(store: AgentStore, name: str, resume_advice: str = "") -> None:
    """If a resumable run has `name`, the error gives its progress and the way to continue it."""
    if store.has_agent(name):
        latest_path = store.resolve_path(name).with_name(LATEST_FILE_NAME)
        if latest_path.exists() and not is_run_proven(metadata := read_metadata(latest_path)):
            command = format_resume_command(name, metadata.step_count, metadata.total_timesteps)
            command = format_resume_call(name, metadata) if metadata.plugins else command
            raise FlappyLabError(
                f"An agent called {name!r} exists already, at {metadata.step_count:,} of "
                f"{metadata.total_timesteps:,} steps. Choose another name, or continue it"
                f"{resume_advice or f': {command}'}"
            )
    store.validate_new_name(name)


def format_resume_command(name: str, step_count: int, total_timesteps: int) -> str:
    """For a finished run, the command doubles its length."""
    extension = ["--steps", 2 * step_count] if step_count >= total_timesteps else []
    return format_command("train", name, "--resume", *extension)


class TrainingSession:
    def __init__(
        self,
        directory: Path,
        checkpoint: Checkpoint,
        time_limit: float = math.inf,
        is_single_threaded: bool = False,
        results_directory: Path | None = None,
        *,
        dataset: Dataset | None = None,
        log_output: Path | None = None,
        warnings: Sequence[str] = (),
        plugins: Plugins = NO_PLUGINS,
    ) -> None:
        """`time_limit` is in seconds, and includes loading TensorFlow.

        A proof that the agent never crashes is saved in the data directory `results_directory`.
        An offline run needs its `dataset`. An online run writes its experience to `log_output`.
        """
        self._results_directory = results_directory
        self._warnings = list(warnings)
        self._dataset = dataset
        self._log_path: Path | None = None
        metadata = checkpoint.metadata
        self.name = decode_name(directory)
        self._start_seconds = metadata.curve[-1].seconds if metadata.curve else 0.0
        self._clock_offset = self._start_seconds - time.monotonic()
        self._start_step_count = metadata.step_count
        self._time_limit = time_limit
        self._state: SessionState = "running"
        self._rate_origin: tuple[float, int] | None = None  # (seconds, step count)

        checkpoints = CheckpointManager(directory)
        if is_run_proven(metadata) and checkpoints.is_ranked(checkpoint):
            raise FlappyLabError(f"{self.name!r} never crashes, so its run is complete.")
        is_validated = metadata.metrics is not None and not metadata.metrics.has_timed_out
        is_complete = metadata.step_count >= metadata.total_timesteps and is_validated
        if is_complete and checkpoints.is_ranked(checkpoint):
            command = format_resume_command(self.name, metadata.step_count, 0)
            raise FlappyLabError(
                f"{self.name!r} has made {metadata.step_count:,} steps. "
                f"To train it further, give a larger --steps: {command}"
            )
        config = get_stored_config(metadata)
        self._log = None
        if log_output:
            self._log = ExperienceLog(log_output, self.name, config, metadata.step_count)
        try:
            algorithm = create_algorithm(
                config, checkpoint, is_single_threaded, dataset, self._log, plugins
            )
        except ValueError as error:
            if not checkpoint.training_state:  # a new run, so a plugin raised it
                raise
            raise FlappyLabError(f"Cannot resume {self.name!r}: {error}.") from error
        self.trainer = Trainer(
            config, metadata, algorithm, checkpoints, self._get_seconds, self._save_verification
        )

    @limit_blas_threads
    def run(self) -> Job[TrainingProgress]:
        """However it ends, even by closing or Ctrl-C, the newest weights are saved and ranked."""
        try:
            return (yield from self._run_until_stopped())
        except FloatingPointError as error:
            raise FlappyLabError(
                f"Training diverged: {error}. The last valid checkpoint is kept. "
                "Try a lower learning rate."
            ) from error
        except PluginError as error:
            raise FlappyLabError(f"Cannot train {self.name!r}: {error}.") from error
        finally:
            self._save_log()

    def get_progress(self) -> TrainingProgress:
        trainer = self.trainer
        total_timesteps = trainer.config.learner.total_timesteps
        curve = trainer.metadata.curve
        is_finished = self._state == "finished"
        time_fraction = (self._get_seconds() - self._start_seconds) / self._time_limit
        progress = max(trainer.step_count / total_timesteps, time_fraction)
        return TrainingProgress(
            name=self.name,
            state=self._state,
            step_count=trainer.step_count,
            total_timesteps=total_timesteps,
            seconds=self._get_seconds(),
            progress=1.0 if self._state in ("finished", "timed_out") else min(progress, 1),
            remaining_seconds=self._estimate_remaining_seconds(),
            curve=curve,
            best=trainer.checkpoints.best_metrics,
            diagnosis=self._diagnose_run() if is_finished else "",
            has_diverged=is_finished and has_diverged(trainer.config, curve),
            awaits_proof=bool(trainer.config.crash_search) and not is_run_proven(trainer.metadata),
            warnings=tuple(dict.fromkeys(self._warnings)),
            dataset=trainer.metadata.dataset,
            log_path=self._log_path,
        )

    def _diagnose_run(self) -> str:
        trainer = self.trainer
        step_count = trainer.step_count - self._start_step_count
        if step_count and not trainer.update_count:
            return describe_unfinished_warmup(trainer.config, step_count)
        return diagnose_run(trainer.config, trainer.metadata.curve)

    def _run_until_stopped(self) -> Job[TrainingProgress]:
        trainer = self.trainer
        trainer.save_latest()
        dataset_path = trainer.checkpoints.latest_path.with_name(DATASET_FILE_NAME)
        if self._dataset and not dataset_path.exists():
            write_recordings(dataset_path, self._dataset.recordings)
        steps = trainer.run_steps()
        try:
            yield from self._report_steps(steps)
        except (GeneratorExit, KeyboardInterrupt) as interruption:
            trainer.save_latest()
            trainer.request_stop(self._get_seconds() + FINAL_VALIDATION_TIMEOUT_SECONDS)
            # If the interruption has ended `steps`, a new generator does the final validation.
            for _ in chain(steps, trainer.run_steps()):
                self._enforce_time_limit()
            self._state = "finished" if trainer.is_complete else "stopped"
            self._save_log()
            if isinstance(interruption, KeyboardInterrupt):
                raise
            return self.get_progress()
        self._state = "finished" if trainer.is_complete else "timed_out"
        self._save_log()
        yield self.get_progress()
        return None

    def _report_steps(self, steps: Iterator[None]) -> Iterator[TrainingProgress]:
        last_report_seconds = -math.inf
        for _ in steps:
            self._enforce_time_limit()
            seconds = self._get_seconds()
            if seconds - last_report_seconds < REPORT_INTERVAL_SECONDS:
                continue
            last_report_seconds = seconds
            try:
                yield self.get_progress()
            finally:  # exclude the time for which the caller pauses the job
                self._clock_offset = seconds - time.monotonic()

    def _enforce_time_limit(self) -> None:
        deadline = self._start_seconds + self._time_limit
        reserve = max(1.5 * self.trainer.validation_seconds, MIN_VALIDATION_RESERVE_SECONDS)
        if self._get_seconds() >= deadline - min(reserve, self._time_limit / 3):
            self.trainer.request_stop(deadline)

    def _estimate_remaining_seconds(self) -> float | None:
        """Warm-up steps are far faster than learning steps, so the rate excludes them."""
        if self._state != "running":
            return 0.0
        trainer, seconds = self.trainer, self._get_seconds()
        if self._rate_origin is None:
            if trainer.algorithm.is_learning:
                self._rate_origin = seconds, trainer.step_count
            return None
        sample_seconds = seconds - self._rate_origin[0]
        sample_steps = trainer.step_count - self._rate_origin[1]
        min_sample_steps = 20 * trainer.config.learner.num_envs  # the first update also compiles
        if sample_seconds < _MIN_RATE_SAMPLE_SECONDS or sample_steps < min_sample_steps:
            return None
        remaining_steps = trainer.config.learner.total_timesteps - trainer.step_count
        until_time_limit = self._start_seconds + self._time_limit - seconds
        return max(min(remaining_steps * sample_seconds / sample_steps, until_time_limit), 0)

    def _save_log(self) -> None:
        log, self._log = self._log, None
        if log:
            self._log_path = log.save(self._warnings.append)

    def _save_verification(
        self, agent: Agent, variant: GameVariant, result: VerificationResult
    ) -> None:
        if self._results_directory:
            on_warning = self._warnings.append
            save_result(self._results_directory, agent.fingerprint, variant.key, result, on_warning)

    def _get_seconds(self) -> float:
        return time.monotonic() + self._clock_offset
