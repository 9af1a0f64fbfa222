"""Trains the Rival from one level to the next, in a job that waits for the player's wins.

The run is a function of its seed. A new process therefore repeats it up to where it stood, which
restores its replay buffer too, and keeps a kept Rival's recorded command true.
"""

import math
import time
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.agent import Agent
from game.lab.evaluation.results import EvaluationResult, play_episodes
from game.lab.evaluation.rollout import Rollout
from game.lab.rival.levels import TOTAL_TIMESTEPS, Rival, get_pipes_per_crash
from game.lab.training.algorithms import create_algorithm
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.validation import run_short_evaluation
from game.world.rules import GameVariant
from game.world.seeds import VALIDATION_SEED_START
from saves.checkpoint import Checkpoint
from saves.rivals import RivalLevel

MIN_MEDIAN_SCORE = 3  # of every level
MIN_WIN_RATE = 2 / 3  # of a level against the previous one, on the same pipes
MAX_UPDATES_PER_WIN = 1500
# In pipes per crash. A checkpoint below these can hardly meet the two criteria above.
_MIN_TARGET, _TARGET_FACTOR = 4.8, 2.8
_SCREENING_EPISODE_COUNT, _CONFIRMATION_EPISODE_COUNT = 48, 256
_THRESHOLD_GROWTH = 1.2  # of the screening, after each failed confirmation, which is slow
_MAX_UNCONFIRMED_FRACTION = 0.9
_IDLE_POLL_SECONDS = 0.05


class RivalProgress(NamedTuple):
    fraction: float = 0  # of the training for the next level; it never decreases
    checkpoint: Checkpoint | None = None  # the newest weights; None unless they are past the level


@limit_blas_threads
def run_rival_trainer(data_directory: Path, variant: GameVariant) -> Job[RivalProgress]:
    """Train whenever the Rival's file says that it is due."""
    rival = Rival(data_directory, variant)
    rival.reload_state()
    trainer = RivalTrainer(rival)
    while rival.can_improve:
        if trainer.seed != rival.state.seed:
            trainer = RivalTrainer(rival)
        if rival.state.is_training_due:
            yield from (trainer.progress for _ in trainer.train_next_level())
        elif trainer.step_count < rival.state.trained_step_count:
            yield from (trainer.progress for _ in trainer.restore_run())
        else:
            time.sleep(_IDLE_POLL_SECONDS)
        yield trainer.progress
        rival.reload_state()
    return None


def is_next_level(candidate: EvaluationResult, previous: EvaluationResult) -> bool:
    """Both have played the same episodes. One in which both reached the cap decides nothing."""
    scores, previous_scores = np.array(candidate.scores), np.array(previous.scores)
    is_decided = np.minimum(scores, previous_scores) < candidate.max_score
    wins = (scores > previous_scores)[is_decided]
    return _exceeds_rate(scores >= MIN_MEDIAN_SCORE, 1 / 2) and _exceeds_rate(wins, MIN_WIN_RATE)


def _exceeds_rate(successes: np.ndarray, rate: float) -> bool:
    """By two standard errors, so that the rate holds on other pipes too."""
    count = len(successes)
    return bool(successes.sum() > count * rate + 2 * math.sqrt(count * rate * (1 - rate)))


class RivalTrainer:
    def __init__(self, rival: Rival) -> None:
        """Loads TensorFlow."""
        self._rival = rival
        self.seed = rival.state.seed
        self.progress = RivalProgress()
        config = rival.load_config()
        initial = create_initial_checkpoint("rival", config)
        self._metadata = initial.metadata
        self._algorithm = create_algorithm(config, initial, is_single_threaded=True)
        self._num_envs = config.learner.num_envs
        while not self._algorithm.is_learning:
            self._algorithm.step()

    @property
    def step_count(self) -> int:
        return self._algorithm.actor.step_count

    def restore_run(self) -> Iterator[None]:
        """Repeat the steps that earlier processes took."""
        yield from self._train_until(self._rival.state.trained_step_count)

    def train_next_level(self) -> Iterator[None]:
        """Train until `is_next_level` holds, or for MAX_UPDATES_PER_WIN. Saves the result."""
        yield from self.restore_run()
        result = yield from self._search_level()
        self.progress = RivalProgress()
        self._rival.finish_training(self.step_count, result)

    def _search_level(self) -> Generator[None, None, tuple[RivalLevel, Checkpoint] | None]:
        level, start_step = self._rival.level, self.step_count
        end_step = min(start_step + MAX_UPDATES_PER_WIN * self._num_envs, TOTAL_TIMESTEPS)
        start_pipes = get_pipes_per_crash(level)
        target = max(_TARGET_FACTOR * start_pipes, _MIN_TARGET)
        previous, pipes_per_crash, threshold = None, start_pipes, target
        while self.step_count < end_step:
            # The policy changes within a few updates at first, and ever more slowly later.
            stride = max(self.step_count // self._num_envs // 60, 1)
            stride *= 4 if pipes_per_crash < target / 8 else 1
            yield from self._train_until(self.step_count + stride * self._num_envs)
            metadata = replace(self._metadata, step_count=self.step_count)
            checkpoint = Checkpoint(metadata, self._algorithm.learner.get_weights())
            agent = Agent(checkpoint)
            screening = yield from run_short_evaluation(
                agent, _SCREENING_EPISODE_COUNT, _clip_score(target / 3, 4, 12), target / 2
            )
            pipes_per_crash = screening.pipes_per_crash
            gain = (pipes_per_crash - start_pipes) / (target - start_pipes)
            budget_fraction = (self.step_count - start_step) / (end_step - start_step)
            fraction = max(_MAX_UNCONFIRMED_FRACTION * min(gain, 1), budget_fraction)
            self.progress = RivalProgress(max(fraction, self.progress.fraction), checkpoint)
            if screening.crash_count and pipes_per_crash < threshold:
                continue
            previous = previous or (
                yield from self._play_episodes(self._rival.load_agent(), target)
            )
            result = yield from self._play_episodes(agent, target, min_pipes_per_crash=target)
            if result.is_finished and is_next_level(result, previous):
                next_level = RivalLevel(
                    level=level.level + 1,
                    step_count=self.step_count,
                    total_score=result.total_score,
                    crash_count=result.crash_count,
                )
                return next_level, checkpoint
            threshold *= _THRESHOLD_GROWTH
        return None

    def _play_episodes(
        self, agent: Agent, target: float, min_pipes_per_crash: float = 0
    ) -> Generator[None, None, EvaluationResult]:
        """On other pipes than the screening. It ends early below `min_pipes_per_crash`."""
        first_seed = VALIDATION_SEED_START + _SCREENING_EPISODE_COUNT
        seeds = list(range(first_seed, first_seed + _CONFIRMATION_EPISODE_COUNT))
        max_score = _clip_score(2 * target, 12, 30)
        for result in play_episodes(partial(Rollout, agent), self._rival.variant, seeds, max_score):
            max_total_score = result.total_score + (len(seeds) - result.crash_count) * max_score
            if max_total_score < min_pipes_per_crash * result.crash_count:
                break
            yield
        return result

    def _train_until(self, step_count: int) -> Iterator[None]:
        while self.step_count < min(step_count, TOTAL_TIMESTEPS):
            try:
                self._algorithm.step()
            except FloatingPointError as error:
                raise FlappyLabError(f"The Rival's training diverged: {error}.") from error
            yield


def _clip_score(score: float, low: int, high: int) -> int:
    return min(max(round(score), low), high)
