import math

import numpy as np
import pytest
from msgspec.structs import replace

from game.lab.study.config import StudyConfig
from game.lab.study.statistics import estimate_ratio, estimate_score
from game.lab.study.storage import CHECKPOINT_KINDS
from game.world.rules import SPACINGS
from saves.results import EvaluationSummary
from tests.lab.study.helpers import create_result

TRIALS = StudyConfig(("ddqn",), ("linear",), ("hard",), seed_count=5).list_trials()
EPISODE_COUNT = MAX_SCORE = 100
STUDY_COUNT = 600


def create_results(scores, crash_count=1):
    return [create_result(*each, crash_count) for each in zip(TRIALS, scores, strict=False)]


def simulate_results(results, log_scores, rng):
    """Evaluate one agent for each of `log_scores`, whose every pipe has the same risk."""
    probabilities = 1 / (1 + np.exp(log_scores))
    scores = rng.geometric(probabilities[:, None], (len(log_scores), EPISODE_COUNT)) - 1
    pipe_counts, crash_counts = scores.clip(max=MAX_SCORE).sum(1), (scores < MAX_SCORE).sum(1)
    summaries = (
        EvaluationSummary(EPISODE_COUNT, 0, int(pipes), int(crashes), 0)
        for pipes, crashes in zip(pipe_counts, crash_counts, strict=True)
    )
    return [
        replace(
            result, evaluations={kind: dict.fromkeys(SPACINGS, each) for kind in CHECKPOINT_KINDS}
        )
        for result, each in zip(results, summaries, strict=False)
    ]


def misses_value(estimate, value):
    return bool(estimate and estimate.low) and not estimate.low <= value <= estimate.high


def test_the_interval_of_three_scores_matches_a_hand_calculation():
    # The logarithms are 1, 2 and 3, with a standard error of 1/sqrt(3); t is 4.303.
    factor = 10 ** (4.303 / math.sqrt(3))
    estimate = estimate_score(create_results([10, 100, 1000]), "best")
    assert estimate[:3] == pytest.approx([100, 100 / factor, 100 * factor], rel=0.01)


@pytest.mark.parametrize("seed_count", [2, 5])
@pytest.mark.parametrize("score", [5, 200, 5000])
def test_at_most_about_5_percent_of_simulated_studies_print_a_wrong_interval(score, seed_count):
    """At 5,000 pipes per crash many runs never crash, and most studies print only a bound."""
    rng, results = np.random.default_rng(1), create_results([1] * seed_count)
    misses = np.zeros(2)
    for _ in range(STUDY_COUNT):
        shared_logs = math.log(score) + rng.normal(0, 0.7, seed_count)
        baseline, treatment = (
            simulate_results(results, shared_logs + rng.normal(effect, 0.7, seed_count), rng)
            for effect in (0, math.log(2))
        )
        misses += (
            misses_value(estimate_score(baseline, "best"), score),
            misses_value(estimate_ratio(treatment, baseline, "best"), 2),
        )
    assert (misses / STUDY_COUNT < 0.075).all()
    assert score == 5000 or (misses / STUDY_COUNT > 0.025).all()  # nor are they too wide


def test_pairing_removes_the_effect_of_the_seed_and_of_the_other_factor():
    results = {"dqn": [], "ddqn": []}
    for trial in StudyConfig(seed_count=3).list_trials():
        score = 10**trial.seed
        score *= 3 if trial.algorithm == "ddqn" else 1
        score *= 7 if trial.epsilon_schedule == "linear" else 1
        if trial.has_target_network:
            results[trial.algorithm].append(create_result(trial, score))
    ratio = estimate_ratio(results["ddqn"][::-1], results["dqn"], "best")
    assert ratio[:3] == pytest.approx((3, 3, 3))


def test_a_ratio_is_bounded_on_the_side_of_the_runs_that_never_crashed():
    exact, bounds = create_results([10, 10]), create_results([20, 20], crash_count=0)
    assert f"{estimate_ratio(bounds, exact, 'best'):.1f}" == "at least 2.0"
    assert f"{estimate_ratio(exact, bounds, 'best'):.1f}" == "at most 0.5"
    assert estimate_ratio([exact[0], bounds[1]], bounds, "best") is None


def test_a_score_of_0_gives_a_finite_ratio():
    ratio = estimate_ratio(create_results([1, 1]), create_results([0, 0]), "last")
    assert all(map(math.isfinite, ratio[:3]))
