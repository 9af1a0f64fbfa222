"""Pipes per crash: the expected score of an episode that has no score cap."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from saves.results import AgentResults, CrashRateEstimate, VerificationResult, load_limits

CONFIDENCE_LEVEL = 0.95
# The chance of a crash differs among the first pipes, and is taken as constant after these.
BURN_IN_PIPE_COUNT = 10
MIN_ESTIMATION_SCORE = 2 * BURN_IN_PIPE_COUNT  # a lower cap leaves too little play after them
_MIN_TAIL_CRASH_COUNT = 5
_SAMPLE_COUNT = 10_000


class PipesPerCrash(NamedTuple):
    """A figure with its confidence interval. An exact one is its own interval, and may be inf."""

    value: float
    low: float
    high: float
    crash_probability: float | None = None  # that an episode ever ends; known only if exact

    @property
    def is_exact(self) -> bool:
        return self.crash_probability is not None

    @property
    def never_crashes(self) -> bool:
        return self.crash_probability == 0

    @property
    def is_lower_bound(self) -> bool:
        """True if the score cap hides all but `low`, which is then also `value`."""
        return 0 < self.value == self.low < self.high == math.inf

    def format_value(self) -> str:
        if self.value == math.inf:
            return "never crashes" if self.never_crashes else "unlimited"
        if self.is_exact and self.value < 100:  # with the digits that show a ranking's order
            return f"{self.value:.2f}"
        return ("at least " if self.is_lower_bound else "") + format_pipe_count(self.value)

    def format_interval(self) -> str:
        if self.is_exact:
            return "exact"
        if self.high < math.inf:
            return f"{format_pipe_count(self.low)} to {format_pipe_count(self.high)}"
        return "no upper end" if self.is_lower_bound else ""

    def format_note(self) -> str:
        """Return the explanation of an unlimited figure, or else an empty string."""
        if self.value < math.inf or not self.crash_probability:
            return ""
        return f"{100 * self.crash_probability:.3g}% of games crash, and the others never end"

    def to_estimate(self) -> CrashRateEstimate:
        return CrashRateEstimate(self.value, self.low, get_finite(self.high))


def get_finite(value: float | None) -> float | None:
    """JSON has no infinity, so it is stored and printed as null."""
    return None if value == math.inf else value


def estimate_pipes_per_crash(scores: Sequence[int], crash_count: int) -> PipesPerCrash:
    """Of `scores`, `crash_count` ended in a crash, and the others at a cap.

    The distribution of the scores below the burn-in is unrestricted, and the rest are geometric.
    Each end of the interval is a quantile of the posterior that has one more episode, and one more
    pipe, against it. For a single probability, that is the Clopper-Pearson interval.
    """
    sorted_scores = np.sort(scores)
    capped_count = len(scores) - crash_count
    is_cap_too_low = capped_count > 0 and sorted_scores[-1] < MIN_ESTIMATION_SCORE
    if is_cap_too_low:
        burn_in = sorted_scores[-1]
    elif capped_count:
        burn_in = BURN_IN_PIPE_COUNT
    else:
        burn_in = min(BURN_IN_PIPE_COUNT, sorted_scores[-_MIN_TAIL_CRASH_COUNT:][0])
    counts = np.bincount(sorted_scores.clip(max=burn_in))  # the last is that of the tail
    tail_pipes = int((sorted_scores - burn_in).clip(min=0).sum())
    tail_crash_count = int(counts[-1]) - capped_count
    rng = np.random.default_rng(0)

    def compute_bound(is_upper: bool) -> float:
        is_added = np.arange(len(counts)) == (burn_in if is_upper else 0)
        weights = rng.dirichlet(counts + is_added, _SAMPLE_COUNT)
        pipes = rng.gamma(tail_pipes + is_upper, size=_SAMPLE_COUNT)
        crashes = rng.gamma(tail_crash_count + (not is_upper), size=_SAMPLE_COUNT)
        means = weights @ np.arange(len(counts)) + weights[:, -1] * pipes / crashes
        return float(np.quantile(means, 0.5 + CONFIDENCE_LEVEL * (0.5 if is_upper else -0.5)))

    low = compute_bound(is_upper=False)
    if is_cap_too_low or not tail_crash_count:
        return PipesPerCrash(low, low, math.inf)
    # Each capped episode is credited with the expected remainder of an episode in the tail.
    value = (sum(scores) + capped_count * tail_pipes / tail_crash_count) / len(scores)
    return PipesPerCrash(value, low, compute_bound(is_upper=True))


def get_exact_pipes_per_crash(verification: VerificationResult | None) -> PipesPerCrash | None:
    if verification and not verification.crashing_state_count:
        return PipesPerCrash(math.inf, math.inf, math.inf, 0.0)
    if not verification or verification.crash_probability is None:
        return None
    value = math.inf if verification.pipes_per_crash is None else verification.pipes_per_crash
    return PipesPerCrash(value, value, value, verification.crash_probability)


def get_stored_pipes_per_crash(results: AgentResults, variant_key: str) -> PipesPerCrash | None:
    """Return the best figure that `results` hold: the exact one, or else an estimate."""
    if exact := get_exact_pipes_per_crash(results.verifications.get(variant_key)):
        return exact
    if estimate := results.estimates.get(variant_key):
        high = math.inf if estimate.high is None else estimate.high
        return PipesPerCrash(estimate.pipes_per_crash, estimate.low, high)
    # Format 1 stored only totals, which give an interval only if every episode was capped.
    if not (summary := results.evaluations.get(variant_key)):
        return None
    if not summary.crash_count and summary.episode_count:
        scores = [summary.best_score] * min(summary.episode_count, _SAMPLE_COUNT)
        return estimate_pipes_per_crash(scores, 0)
    return PipesPerCrash(
        compute_pipes_per_crash(summary.total_score, summary.crash_count), 0, math.inf
    )


def get_limit(variant_key: str) -> float | None:
    """Return the best attainable pipes per crash, which may be inf. Only a challenge has one."""
    limits = load_limits().pipes_per_crash
    return (limits[variant_key] or math.inf) if variant_key in limits else None


def describe_limit(variant_key: str, figure: PipesPerCrash | None = None) -> str:
    """Return a sentence that compares `figure` with the limit, or without a limit an empty one."""
    if (limit := get_limit(variant_key)) is None:
        return ""
    if limit == math.inf:
        return "The best possible player never crashes on this course."
    text = f"The best possible player averages {format_pipe_count(limit)} pipes per crash here"
    if not figure or figure.value > limit:  # an estimate can be above it
        return f"{text}."
    qualifier = "" if figure.is_exact else "at least " if figure.is_lower_bound else "about "
    return f"{text}: this is {qualifier}{format_pipe_count(100 * figure.value / limit)}% of that."


def compute_pipes_per_crash(total_score: int, crash_count: int) -> float:
    """The ratio of totals, for comparing checkpoints under one cap. A low cap biases it."""
    return total_score / max(crash_count, 1)


def format_pipes_per_crash(
    total_score: int, crash_count: int, lower_bound_prefix: str = "more than "
) -> str:
    if not crash_count:
        return f"{lower_bound_prefix}{total_score:,}"
    return format_pipe_count(compute_pipes_per_crash(total_score, crash_count))


def format_pipe_count(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
