import math

import pytest

from game.lab.study.config import StudyConfig
from game.lab.study.statistics import compute_geometric_mean_interval, compute_paired_ratio
from tests.lab.study.helpers import create_result


def test_the_interval_of_three_scores_matches_a_hand_calculation():
    # The logarithms are 1, 2 and 3, with a standard error of 1/sqrt(3); t is 4.303.
    estimate, low, high = compute_geometric_mean_interval([10, 100, 1000])
    factor = 10 ** (4.303 / math.sqrt(3))
    assert estimate == pytest.approx(100)
    assert [low, high] == pytest.approx([100 / factor, 100 * factor], rel=0.01)


def test_pairing_removes_the_effect_of_the_seed_and_of_the_other_factor():
    results = {"dqn": [], "ddqn": []}
    for trial in StudyConfig(seed_count=3, includes_thesis_dqn=False).list_trials():
        score = 10**trial.seed
        score *= 3 if trial.algorithm == "ddqn" else 1
        score *= 7 if trial.epsilon_schedule == "linear" else 1
        results[trial.algorithm].append(create_result(trial, score))
    ratio = compute_paired_ratio(results["ddqn"][::-1], results["dqn"], "best")
    assert ratio == pytest.approx((3, 3, 3))


def test_a_score_of_0_gives_a_finite_ratio():
    trials = StudyConfig(("ddqn",), ("linear",), ("hard",), seed_count=2).list_trials()
    treatment = [create_result(trial, 1) for trial in trials]
    baseline = [create_result(trial, 0) for trial in trials]
    assert all(map(math.isfinite, compute_paired_ratio(treatment, baseline, "last")))
