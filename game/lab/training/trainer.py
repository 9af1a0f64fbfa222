"""The training loop: it steps the algorithm, validates it, and saves checkpoints and snapshots."""

import math
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import cast

import numpy as np
from msgspec.structs import replace

from game.lab.agent import Agent
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.training.algorithms import TrainingAlgorithm, get_training_state
from game.lab.training.checkpointing import CheckpointManager
from game.lab.training.config import TrainingConfig
from game.lab.training.crash_search import CrashSearcher, VerificationHandler
from game.lab.training.selection import is_run_proven
from game.lab.training.snapshots import SnapshotRecorder
from game.lab.training.validation import get_next_validation_step, validate_checkpoint
from game.world.envs import FlappyVectorEnv
from saves.checkpoint import Checkpoint, CheckpointMetadata, CheckpointMetrics

SAVE_INTERVAL_SECONDS = 5  # the most work that a kill can lose
MAX_CURVE_POINTS = 1000


class Trainer:
    """Its methods raise FloatingPointError rather than save weights that are not finite."""

    def __init__(
        self,
        config: TrainingConfig,
        metadata: CheckpointMetadata,
        algorithm: TrainingAlgorithm,
        checkpoints: CheckpointManager,
        get_seconds: Callable[[], float],
        on_verified: VerificationHandler,
    ) -> None:
        """`get_seconds` returns the duration of the whole run so far."""
        self.config = config
        self.metadata = metadata
        self.algorithm = algorithm
        self.checkpoints = checkpoints
        self.validation_seconds = 0.0  # of the last validation
        self.update_count = 0  # of this session
        self._get_seconds = get_seconds
        self._last_save_seconds = get_seconds()
        self._stop_deadline = math.inf
        self._env = cast(FlappyVectorEnv | None, algorithm.actor.env)  # None if offline
        self._searcher: CrashSearcher | None = None
        if config.crash_search and self._env:
            rng = algorithm.actor.rng
            self._searcher = CrashSearcher(config.crash_search, self._env, rng, on_verified)
        self._training_score = 0  # since the last validation
        initial = Checkpoint(metadata, algorithm.learner.get_weights())
        self._snapshots = SnapshotRecorder(checkpoints.snapshots, initial, get_seconds)

    @property
    def step_count(self) -> int:
        return self.algorithm.actor.step_count

    @property
    def is_complete(self) -> bool:
        is_proven = is_run_proven(self.metadata)
        return is_proven or self.step_count >= self.config.learner.total_timesteps

    def run_steps(self) -> Iterator[None]:
        """Yields after each step. Validation follows the step count, so a seed is reproducible."""
        yield from self._rank_latest()  # a killed run has not ranked its latest weights
        while not self._should_stop():
            validation_step = self._get_next_validation_step()
            while self.step_count < validation_step and not self._should_stop():
                self._step_algorithm()
                yield
                yield from self._test_snapshots()
            yield from self._rank_latest()
            yield from self._test_snapshots()

    def request_stop(self, deadline: float) -> None:
        """Make `run_steps` rank the newest weights and end, before `get_seconds` is `deadline`."""
        self._stop_deadline = min(self._stop_deadline, deadline)

    def save_latest(self) -> None:
        checkpoint = self._get_checkpoint()
        state = get_training_state(self.algorithm)
        for name, array in state.items():
            if not np.isfinite(array).all():
                raise FloatingPointError(f"the tensor {name!r} is not finite")
        self.checkpoints.save_latest(Checkpoint(checkpoint.metadata, checkpoint.weights, state))
        self._last_save_seconds = self._get_seconds()

    def _step_algorithm(self) -> None:
        is_update = self.algorithm.is_learning
        self.algorithm.step()
        if self._env:
            self._training_score += int(np.count_nonzero(self._env.simulation.scored))
        if is_update:
            self.update_count += 1
            self._snapshots.record_update(self.step_count, self.algorithm.learner.get_weights)
        if self._get_seconds() - self._last_save_seconds > SAVE_INTERVAL_SECONDS:
            self.save_latest()

    def _test_snapshots(self) -> Iterator[None]:
        return takewhile(lambda _: not self._has_timed_out(), self._snapshots.run_tests())

    def _should_stop(self) -> bool:
        return self.is_complete or self._stop_deadline < math.inf

    def _get_searcher(self) -> CrashSearcher | None:
        """Return None while no search is due."""
        learner = self.config.learner
        first_search_step = min(learner.schedule_steps or 0, learner.total_timesteps)
        return self._searcher if self.step_count >= first_search_step else None

    def _get_next_validation_step(self) -> int:
        if searcher := self._get_searcher():
            return self.step_count + searcher.config.interval
        return get_next_validation_step(self.config.validation, self.step_count)

    def _has_timed_out(self) -> bool:
        return self._get_seconds() >= self._stop_deadline

    def _rank_latest(self) -> Iterator[None]:
        checkpoint = self._get_checkpoint()
        metrics = checkpoint.metadata.metrics
        can_repeat = self._stop_deadline == math.inf
        if self.step_count and (metrics is None or (metrics.has_timed_out and can_repeat)):
            yield from self._validate(checkpoint)
        elif self.step_count == 0 or self.checkpoints.is_ranked(checkpoint):
            return
        self.save_latest()
        checkpoint = self._get_checkpoint()
        self.checkpoints.update_best(checkpoint)
        self._snapshots.record_validation(checkpoint)

    def _validate(self, checkpoint: Checkpoint) -> Iterator[None]:
        start_seconds = self._get_seconds()
        agent = Agent(checkpoint)
        result = yield from validate_checkpoint(agent, self.config, self._has_timed_out)
        crashing_state_count = None
        if searcher := self._get_searcher():
            crashing_state_count = yield from searcher.search(agent, self._has_timed_out)
        self.validation_seconds = self._get_seconds() - start_seconds
        loss = self.algorithm.learner.pop_mean_loss()
        if not max(abs(loss), abs(result.predicted_value)) < 1e30:
            raise FloatingPointError(
                f"the loss is {loss:.2g} and the mean Q-value {result.predicted_value:.2g}"
            )
        episode_count = self.algorithm.actor.episode_count
        earlier_count = self.metadata.curve[-1].episode_count if self.metadata.curve else 0
        training_score = compute_pipes_per_crash(
            self._training_score, episode_count - earlier_count
        )
        self._training_score = 0
        metrics = CheckpointMetrics(
            step_count=self.step_count,
            seconds=self._get_seconds(),
            episode_count=episode_count,
            epsilon=self.algorithm.actor.epsilon,
            loss=loss,
            crashing_state_count=crashing_state_count,
            training_score=training_score if self._env else None,
            has_timed_out=self._has_timed_out(),
            **result._asdict(),
        )
        curve = self.metadata.curve
        if repeated := checkpoint.metadata.metrics:
            metrics = replace(metrics, loss=repeated.loss, training_score=repeated.training_score)
            curve = curve[:-1]
        curve = (*curve, metrics)
        if len(curve) > MAX_CURVE_POINTS:
            required = self.checkpoints.best_metrics, metrics
            curve = tuple(each for i, each in enumerate(curve) if i % 2 == 0 or each in required)
        self.metadata = replace(self.metadata, curve=curve)

    def _get_checkpoint(self) -> Checkpoint:
        metadata = replace(self.metadata, step_count=self.step_count)
        checkpoint = Checkpoint(metadata, self.algorithm.learner.get_weights())
        try:
            Agent(checkpoint)
        except ValueError as error:  # a file that cannot be loaded must not replace a valid one
            raise FloatingPointError(error) from error
        return checkpoint
