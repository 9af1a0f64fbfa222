"""Ranks the checkpoints of a run by their validation."""

import math

from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.training.config import SelectionMetric, get_stored_config
from saves.checkpoint import CheckpointMetadata, CheckpointMetrics

# Added to every count, so that a short test that is free of crashes by chance does not outrank the
# longer test of a later checkpoint.
PRIOR_CRASH_COUNT = 5


def get_selection_metric(metadata: CheckpointMetadata) -> SelectionMetric:
    return get_stored_config(metadata).validation.metric


def get_selection_key(
    metrics: CheckpointMetrics, metric: SelectionMetric = "survival"
) -> tuple[float, bool, float, int]:
    """The best checkpoint has the greatest key. A tie goes to the later one."""
    if metric == "return":
        return -math.inf, False, metrics.discounted_return, metrics.step_count
    crashing_count = metrics.crashing_state_count
    negated_crashing_count = -math.inf if crashing_count is None else -crashing_count
    if metrics.stress_crash_count is None:
        pipes_per_crash = compute_pipes_per_crash(metrics.total_score, metrics.crash_count)
        return negated_crashing_count, False, pipes_per_crash, metrics.step_count
    # Without a `stress_score`, the stress test was as long as the validation.
    stress_score = metrics.total_score if metrics.stress_score is None else metrics.stress_score
    crash_count = metrics.crash_count + metrics.stress_crash_count + PRIOR_CRASH_COUNT
    pipes_per_crash = compute_pipes_per_crash(metrics.total_score + stress_score, crash_count)
    # Equal tests with equal crash counts differ by a few pipes, which must not break the tie.
    return negated_crashing_count, True, float(f"{pipes_per_crash:.2g}"), metrics.step_count


def is_within_mixture_noise(candidate: CheckpointMetadata, best: CheckpointMetrics) -> bool:
    """Return whether `candidate`, of a run on many rules, replaces a `best` that ranks above it.

    Its validation has one episode for each of a few rules, and the hardest of those decide it.
    That reveals a collapse, but not the progress on the others.
    """
    metrics = candidate.metrics
    if not (metrics and get_stored_config(candidate).mixture) or best.crash_count <= 1:
        return False
    new, old = (compute_pipes_per_crash(m.total_score, m.crash_count) for m in (metrics, best))
    return get_selection_metric(candidate) == "survival" and new > old / 2


def is_run_proven(metadata: CheckpointMetadata) -> bool:
    """Return whether the run has ended because a search found no crashing state."""
    return bool(metadata.curve) and metadata.curve[-1].crashing_state_count == 0
