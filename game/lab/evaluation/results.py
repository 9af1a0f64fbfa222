"""Evaluates a policy on whole episodes, each truncated at a score cap."""

from dataclasses import dataclass

import numpy as np

from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.agent import GamePolicy
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.evaluation.rollout import Rollout
from game.world.rules import GameVariant
from game.world.seeds import MAX_USER_SEED
from game.world.simulation import Simulation
from saves.results import EvaluationSummary

DEFAULT_EPISODE_COUNT, DEFAULT_MAX_SCORE = 100, 3000
MAX_EPISODE_COUNT, MAX_SCORE_CAP = 100_000, 10**9
_MAX_NUM_ENVS = 512
_REPORT_INTERVAL_TICKS = 100


@dataclass(frozen=True)
class EvaluationResult:
    """Until `is_finished`, the scores include episodes that are still running."""

    scores: tuple[int, ...]
    crash_count: int
    max_score: int  # the cap
    progress: float  # from 0 to 1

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
        return compute_pipes_per_crash(self.total_score, self.crash_count)

    def summarize(self) -> EvaluationSummary:
        return EvaluationSummary(
            episode_count=len(self.scores),
            capped_count=self.capped_count,
            total_score=self.total_score,
            crash_count=self.crash_count,
            best_score=max(self.scores),
        )


def check_episode_options(episode_count: int, max_score: int, seed: int) -> None:
    for name, value, minimum, maximum in (
        ("games", episode_count, 1, MAX_EPISODE_COUNT),
        ("max_score", max_score, 1, MAX_SCORE_CAP),
        ("seed", seed, 0, MAX_USER_SEED),
    ):
        if not (isinstance(value, int | np.integer) and minimum <= value <= maximum):
            raise FlappyLabError(
                f"An evaluation needs {name} to be a whole number from {minimum} to {maximum:,}, "
                f"not {value!r}."
            )


@limit_blas_threads
def evaluate_policy(
    policy: GamePolicy,
    variant: GameVariant,
    episode_count: int = DEFAULT_EPISODE_COUNT,
    max_score: int = DEFAULT_MAX_SCORE,
    seed: int = 0,
) -> Job[EvaluationResult]:
    """Episode i has the pipes of seed `seed + i`. The last value is the finished result."""
    check_episode_options(episode_count, max_score, seed)
    seeds = seed + np.arange(episode_count)
    scores = np.zeros(episode_count, np.int64)
    crashed = np.zeros(episode_count, np.bool_)

    def get_result() -> EvaluationResult:
        progress = np.where(crashed, 1, scores / max_score).mean().item()
        return EvaluationResult(tuple(scores.tolist()), int(crashed.sum()), max_score, progress)

    for start in range(0, episode_count, _MAX_NUM_ENVS):
        batch = slice(start, start + _MAX_NUM_ENVS)
        rollout = Rollout(policy, Simulation(seeds[batch], variant.rules, variant.spacing))
        # These views make the rollout write into the whole evaluation's arrays.
        rollout.scores, rollout.crashed = scores[batch], crashed[batch]
        for _ in rollout.run_episodes(max_score):
            if rollout.tick_count % _REPORT_INTERVAL_TICKS == 0:
                yield get_result()
    yield get_result()
    return None
