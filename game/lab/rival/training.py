"""Trains the Rival from one level to the next, in a job that waits for the player's wins.

The run is a function of its seed. A new process therefore repeats it up to where it stood, which
restores its replay buffer too, and keeps a kept Rival's recorded command true.
"""

import bisect
import time
from collections.abc import Generator, Iterator
from pathlib import Path

from msgspec.structs import replace

from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.agent import Agent
from game.lab.rival.levels import TOTAL_TIMESTEPS, Rival, get_pipes_per_crash
from game.lab.training.algorithms import create_algorithm
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.validation import ScoreTotals, run_short_evaluation
from game.world.rules import GameVariant
from saves.checkpoint import Checkpoint
from saves.rivals import MAX_LEVEL, RivalLevel

LEVEL_TARGETS = 0, 1, 2, 4, 8, 16, 32, 64, 200, 3000  # each level's target, in pipes per crash
MIN_GAIN_FACTOR = 1.4  # over the previous level; well above the error of the measurement
MAX_UPDATES_PER_WIN = 1500
# A screening must reach the target, and its confirmation this fraction of it. Otherwise a policy
# just below the target would cost one long confirmation after another.
_ACCEPTED_FRACTION = 0.75
_MIN_PARTIAL_PIPES = 0.5  # the least that counts as better than level 1
_SCREENING_EPISODE_COUNT, _CONFIRMATION_EPISODE_COUNT = 48, 256
_IDLE_POLL_SECONDS = 0.05


@limit_blas_threads
def run_rival_trainer(data_directory: Path, variant: GameVariant) -> Job[int]:
    """Train whenever the Rival's file says that it is due. Yields the run's step count."""
    rival = Rival(data_directory, variant)
    rival.reload_state()
    trainer = RivalTrainer(rival)
    while rival.can_improve:
        if trainer.seed != rival.state.seed:
            trainer = RivalTrainer(rival)
        if rival.state.is_training_due:
            yield from (trainer.step_count for _ in trainer.train_next_level())
        elif trainer.step_count < rival.state.trained_step_count:
            yield from (trainer.step_count for _ in trainer.restore_run())
        else:
            time.sleep(_IDLE_POLL_SECONDS)
        yield trainer.step_count
        rival.reload_state()
    return None


class RivalTrainer:
    def __init__(self, rival: Rival) -> None:
        """Loads TensorFlow."""
        self._rival = rival
        self.seed = rival.state.seed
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
        """Train to the next level's target, or for MAX_UPDATES_PER_WIN. Saves the result."""
        yield from self.restore_run()
        current = self._rival.level
        min_pipes = max(MIN_GAIN_FACTOR * get_pipes_per_crash(current), _MIN_PARTIAL_PIPES)
        found = yield from self._search_checkpoint(
            max(LEVEL_TARGETS[current.level], min_pipes), min_pipes
        )
        if found is None:
            self._rival.finish_training(self.step_count, None)
            return
        checkpoint, result = found
        # One update can pass a level. Where the rules allow fewer pipes, any clear gain is a level.
        level = max(bisect.bisect_right(LEVEL_TARGETS, result.pipes_per_crash), current.level + 1)
        next_level = RivalLevel(
            level=min(level, MAX_LEVEL),
            step_count=checkpoint.metadata.step_count,
            **result._asdict(),
        )
        self._rival.finish_training(self.step_count, (next_level, checkpoint))

    def _search_checkpoint(
        self, target_pipes: float, min_pipes: float
    ) -> Generator[None, None, tuple[Checkpoint, ScoreTotals] | None]:
        """Return the first with `target_pipes` per crash, or else the best with `min_pipes`."""
        end_step = min(self.step_count + MAX_UPDATES_PER_WIN * self._num_envs, TOTAL_TIMESTEPS)
        accepted_pipes = max(_ACCEPTED_FRACTION * target_pipes, min_pipes)
        best: Checkpoint | None = None
        best_pipes, stride = 0.0, 1
        while self.step_count < end_step:
            yield from self._train_until(self.step_count + stride * self._num_envs)
            checkpoint = self._get_checkpoint()
            agent = Agent(checkpoint)
            max_score = _clip_score(target_pipes / 3, 4, 12)
            result = yield from run_short_evaluation(
                agent, _SCREENING_EPISODE_COUNT, max_score, min_pipes
            )
            if not result.crash_count or result.pipes_per_crash >= target_pipes:
                result = yield from self._confirm_checkpoint(agent, accepted_pipes)
                if result.pipes_per_crash >= accepted_pipes:
                    return checkpoint, result
            if result.pipes_per_crash >= best_pipes:
                best, best_pipes = checkpoint, result.pipes_per_crash
            # The policy changes within a few updates at first, and ever more slowly later.
            stride = max(self.step_count // self._num_envs // 60, 1)
        if best and best_pipes >= min_pipes:
            result = yield from self._confirm_checkpoint(Agent(best), min_pipes)
            if result.pipes_per_crash >= min_pipes:
                return best, result
        return None

    def _confirm_checkpoint(
        self, agent: Agent, min_pipes: float
    ) -> Generator[None, None, ScoreTotals]:
        """On other pipes than the screening, whose luck must not become the reported figure."""
        max_score = _clip_score(3 * min_pipes, 20, 30)
        return run_short_evaluation(
            agent, _CONFIRMATION_EPISODE_COUNT, max_score, min_pipes, _SCREENING_EPISODE_COUNT
        )

    def _train_until(self, step_count: int) -> Iterator[None]:
        while self.step_count < min(step_count, TOTAL_TIMESTEPS):
            try:
                self._algorithm.step()
            except FloatingPointError as error:
                raise FlappyLabError(f"The Rival's training diverged: {error}.") from error
            yield

    def _get_checkpoint(self) -> Checkpoint:
        metadata = replace(self._metadata, step_count=self.step_count)
        return Checkpoint(metadata, self._algorithm.learner.get_weights())


def _clip_score(score: float, low: int, high: int) -> int:
    return min(max(round(score), low), high)
