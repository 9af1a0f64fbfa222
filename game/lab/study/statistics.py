"""Scores vary by orders of magnitude between seeds, so they are averaged as logarithms."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.study.storage import CheckpointKind, TrialResult

MIN_SEED_COUNT = 2  # for an interval
_MIN_SCORE = 0.1  # an agent that passes no pipe still needs a logarithm


class Interval(NamedTuple):
    estimate: float
    low: float  # both ends are NaN below MIN_SEED_COUNT
    high: float


def get_trial_score(result: TrialResult, kind: CheckpointKind) -> float:
    """Return the pipes per crash on standard spacing."""
    summary = result.evaluations[kind]["standard"]
    return max(compute_pipes_per_crash(summary.total_score, summary.crash_count), _MIN_SCORE)


def compute_geometric_mean_interval(values: Sequence[float]) -> Interval:
    """Return the geometric mean, and its 95% t-interval."""
    logs = np.log(values)
    half_width = math.nan
    if len(logs) >= MIN_SEED_COUNT:
        half_width = stats.sem(logs) * stats.t.ppf(0.975, len(logs) - 1)
    return Interval(*np.exp(logs.mean() + np.array([0, -half_width, half_width])))


def compute_paired_ratio(
    treatment: list[TrialResult], baseline: list[TrialResult], kind: CheckpointKind
) -> Interval:
    """Return the ratio of the scores of `treatment` to those of `baseline`, paired by seed."""
    treatment_logs = _compute_mean_log_scores(treatment, kind)
    baseline_logs = _compute_mean_log_scores(baseline, kind)
    ratios = [math.exp(treatment_logs[seed] - baseline_logs[seed]) for seed in baseline_logs]
    return compute_geometric_mean_interval(ratios)


def _compute_mean_log_scores(results: list[TrialResult], kind: CheckpointKind) -> dict[int, float]:
    logs = defaultdict(list)
    for result in results:
        logs[result.trial.seed].append(math.log(get_trial_score(result, kind)))
    return {seed: float(np.mean(values)) for seed, values in logs.items()}
