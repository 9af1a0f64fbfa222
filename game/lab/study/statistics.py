"""Scores vary by orders of magnitude between seeds, so they are averaged as logarithms."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.study.storage import CheckpointKind, TrialResult

type Results = Sequence[TrialResult]
type Bound = Literal["lower", "upper"] | None

MIN_SEED_COUNT = 2  # for an interval
MIN_SCORE = 0.1  # an agent that passes no pipe still needs a logarithm


class Estimate(NamedTuple):
    """A mean. It has no interval for one seed, or if it is only a `bound`."""

    value: float
    low: float | None = None
    high: float | None = None
    bound: Bound = None

    def __format__(self, spec: str) -> str:
        if self.bound:
            return f"{'at least' if self.bound == 'lower' else 'at most'} {self.value:{spec}}"
        interval = "" if self.low is None else f" ({self.low:{spec}} to {self.high:{spec}})"
        return f"{self.value:{spec}}{interval}"


def get_trial_score(result: TrialResult, kind: CheckpointKind) -> tuple[float, bool]:
    """Return the pipes per crash on standard spacing, and whether that is only a lower bound."""
    summary = result.evaluations[kind]["standard"]
    score = compute_pipes_per_crash(summary.total_score, summary.crash_count)
    return max(score, MIN_SCORE), not summary.crash_count


def count_lower_bounds(results: Results, kind: CheckpointKind) -> int:
    return sum(get_trial_score(result, kind)[1] for result in results)


def are_at_min_score(results: Results, kind: CheckpointKind) -> bool:
    """If so, their logarithms are all equal, and an interval would have no width."""
    return all(get_trial_score(result, kind) == (MIN_SCORE, False) for result in results)


def estimate_score(results: Results, kind: CheckpointKind) -> Estimate:
    """`results` are the seeds of one condition."""
    bound: Bound = "lower" if count_lower_bounds(results, kind) else None
    if are_at_min_score(results, kind):
        bound = "upper"
    return _estimate_from_logs(_get_logs(results, kind), bound)


def estimate_ratio(treatment: Results, baseline: Results, kind: CheckpointKind) -> Estimate | None:
    """Return the ratio of the scores, paired by seed, or None if the runs do not bound it."""
    sides = [
        group_results(side, lambda result: result.trial.seed) for side in (treatment, baseline)
    ]
    # In an unfinished study, a seed can lack some of its conditions.
    complete_seeds = [
        {seed for seed in side if len(side[seed]) == max(map(len, side.values()))} for side in sides
    ]
    seeds = sorted(set.intersection(*complete_seeds))
    is_lower, is_upper = (any(count_lower_bounds(side[s], kind) for s in seeds) for side in sides)
    if not seeds or (is_lower and is_upper) or are_at_min_score([*treatment, *baseline], kind):
        return None
    logs = [[np.mean(_get_logs(side[seed], kind)) for seed in seeds] for side in sides]
    bound: Bound = "lower" if is_lower else "upper" if is_upper else None
    return _estimate_from_logs(np.subtract(logs[0], logs[1]).tolist(), bound)


def estimate_value_error(results: Results, baseline: Results = ()) -> Estimate | None:
    """Return the mean of the last validation's predicted value minus its real return.

    With a `baseline`, it is the difference from that, paired by seed: None if no seed has both.
    """
    errors, subtracted = (
        {
            result.trial.seed: result.curve[-1].predicted_value - result.curve[-1].discounted_return
            for result in side
        }
        for side in (results, baseline)
    )
    if baseline:
        errors = {seed: errors[seed] - subtracted[seed] for seed in errors if seed in subtracted}
    return _estimate_mean(list(errors.values())) if errors else None


def group_results[Key](
    results: Iterable[TrialResult], get_key: Callable[[TrialResult], Key]
) -> dict[Key, list[TrialResult]]:
    groups: dict[Key, list[TrialResult]] = {}
    for result in results:
        groups.setdefault(get_key(result), []).append(result)
    return groups


def _get_logs(results: Results, kind: CheckpointKind) -> list[float]:
    return [math.log(get_trial_score(result, kind)[0]) for result in results]


def _estimate_from_logs(logs: Sequence[float], bound: Bound) -> Estimate:
    """Return the geometric mean."""
    mean, low, high, _ = _estimate_mean(logs)
    if bound or low is None or high is None:
        return Estimate(math.exp(mean), bound=bound)
    return Estimate(math.exp(mean), math.exp(low), math.exp(high))


def _estimate_mean(samples: Sequence[float]) -> Estimate:
    """Return the arithmetic mean, and its 95% t-interval."""
    from scipy.special import stdtrit  # slow to import

    mean, count = float(np.mean(samples)), len(samples)
    if count < MIN_SEED_COUNT:
        return Estimate(mean)
    half_width = stdtrit(count - 1, 0.975) * np.std(samples, ddof=1) / math.sqrt(count)
    return Estimate(mean, mean - half_width, mean + half_width)
