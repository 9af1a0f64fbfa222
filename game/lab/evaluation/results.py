"""Evaluates a policy on whole episodes, each truncated at a score cap."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real

import numpy as np

from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.agent import GamePolicy
from game.lab.evaluation.metrics import PipesPerCrash, estimate_pipes_per_crash
from game.lab.evaluation.rollout import Rollout
from game.world.rules import GameVariant, IntArray
from game.world.seeds import MAX_EVALUATION_EPISODE_COUNT, MAX_USER_SEED, get_episode_seed
from game.world.simulation import Simulation
from saves.results import EvaluationSummary

DEFAULT_EPISODE_COUNT, DEFAULT_MAX_SCORE = 100, 3000
MAX_SCORE_CAP = 10**9
MAX_BATCH_SIZE = 512
_REPORT_INTERVAL_TICKS = 100


@dataclass(frozen=True)
class EvaluationResult:
    """Until `is_finished`, the scores include episodes that are still running."""

    scores: tuple[int, ...]
    crash_count: int
    max_score: int  # the cap
    progress: float  # from 0 to 1
    step_count: int = 0  # the ticks of all episodes

    @property
    def is_finished(self) -> bool:
        return self.progress == 1

    @property
    def capped_count(self) -> int:
        return sum(score >= self.max_score for score in self.scores)

    @property
    def total_score(self) -> int:
        return sum(self.scores)

    @property
    def mean_score(self) -> float:
        """A lower bound if any episode was capped."""
        return self.total_score / len(self.scores)

    @property
    def pipes_per_crash(self) -> float:
        return self.estimate_pipes_per_crash().value

    def estimate_pipes_per_crash(self) -> PipesPerCrash:
        return estimate_pipes_per_crash(self.scores, self.crash_count)

    def summarize(self) -> EvaluationSummary:
        return EvaluationSummary(
            episode_count=len(self.scores),
            capped_count=self.capped_count,
            total_score=self.total_score,
            crash_count=self.crash_count,
            best_score=max(self.scores),
        )


def check_number(
    name: str, value: object, minimum: int, maximum: int, is_integer: bool = True
) -> None:
    """Raises FlappyLabError unless `value`, the user's argument `name`, is such a number."""
    is_number = isinstance(value, Integral if is_integer else Real) and not isinstance(value, bool)
    if not (is_number and minimum <= value <= maximum):  # type: ignore[operator]
        kind = "a whole number" if is_integer else "a number"
        raise FlappyLabError(
            f"Expected {name} to be {kind} from {minimum} to {maximum:,}, not {value!r:.60}."
        )


def check_episode_options(
    episode_count: int,
    max_score: int,
    seed: int,
    max_episode_count: int = MAX_EVALUATION_EPISODE_COUNT,
) -> None:
    check_number("games", episode_count, 1, max_episode_count)
    check_number("max_score", max_score, 1, MAX_SCORE_CAP)
    check_number("seed", seed, 0, MAX_USER_SEED)


def get_episode_seeds(seed: int, episode_count: int) -> list[int]:
    return [get_episode_seed(int(seed), index) for index in range(episode_count)]


def evaluate_policy(
    policy: GamePolicy,
    variant: GameVariant,
    episode_count: int = DEFAULT_EPISODE_COUNT,
    max_score: int = DEFAULT_MAX_SCORE,
    seed: int = 0,
) -> Job[EvaluationResult]:
    """Play the first `episode_count` episodes of the series `seed`."""
    check_episode_options(episode_count, max_score, seed)
    seeds = get_episode_seeds(seed, episode_count)
    return play_episodes(partial(Rollout, policy), variant, seeds, int(max_score))


@limit_blas_threads
def play_episodes(
    create_rollout: Callable[[Simulation], Rollout],
    variant: GameVariant,
    seeds: list[int],
    max_score: int,
    max_ticks: float = math.inf,
    on_tick: Callable[[Rollout], None] | None = None,
) -> Job[EvaluationResult]:
    """Play one episode for each of `seeds`, in batches. The last value is the finished result."""
    scores: IntArray = np.zeros(len(seeds), np.int64)
    crashed = np.zeros(len(seeds), np.bool_)
    step_count = 0

    def get_result(progress: float) -> EvaluationResult:
        crash_count = int(crashed.sum())
        return EvaluationResult(
            tuple(scores.tolist()), crash_count, max_score, progress, step_count
        )

    for start in range(0, len(seeds), MAX_BATCH_SIZE):
        batch = slice(start, start + MAX_BATCH_SIZE)
        rollout = create_rollout(Simulation(seeds[batch], variant.rules, variant.spacing))
        # These views make the rollout write into the whole evaluation's arrays.
        rollout.scores, rollout.crashed = scores[batch], crashed[batch]
        for _ in rollout.run_episodes(max_score, max_ticks):
            step_count += len(rollout.env_indices)
            if on_tick:
                on_tick(rollout)
            if rollout.tick_count % _REPORT_INTERVAL_TICKS == 0:
                yield get_result(np.where(crashed, 1, scores / max_score).mean().item())
    yield get_result(1)
    return None
