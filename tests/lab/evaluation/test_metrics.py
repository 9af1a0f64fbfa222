import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from game import api
from game.lab.evaluation import metrics
from game.lab.evaluation.metrics import estimate_pipes_per_crash, format_pipes_per_crash
from saves.results import AgentResults, EvaluationSummary


def estimate_under_cap(scores, cap):
    scores = np.asarray(scores)
    return estimate_pipes_per_crash(scores.clip(max=cap).tolist(), int((scores < cap).sum()))


def assert_coverage(samples, cap, expected, monkeypatch):
    monkeypatch.setattr(metrics, "_SAMPLE_COUNT", 1000)
    figures = [estimate_under_cap(sample, cap) for sample in samples]
    assert np.mean([each.low <= expected <= each.high for each in figures]) >= 0.92
    if cap < metrics.MIN_ESTIMATION_SCORE:
        assert all(each.is_lower_bound for each in figures)
    else:
        assert np.median([each.value for each in figures]) == pytest.approx(expected, rel=0.12)
        assert np.median([each.high / each.low for each in figures]) < 5


@pytest.mark.parametrize(
    ("total_score", "crash_count", "expected"),
    [(5000, 0, "more than 5,000"), (5000, 4, "1,250"), (3, 2, "1.5")],
)
def test_pipes_per_crash_is_formatted_by_its_size(total_score, crash_count, expected):
    assert format_pipes_per_crash(total_score, crash_count) == expected


def test_the_interval_covers_the_exact_figure_under_every_cap(monkeypatch):
    evaluation = api.evaluate("champion", rules="Sprint", games=1500, max_score=100)
    assert evaluation.exact
    samples = np.random.default_rng(0).choice(evaluation.scores, (100, 50))
    for cap in (5, 20, 100):
        assert_coverage(samples, cap, evaluation.pipes_per_crash, monkeypatch)


@pytest.mark.parametrize("cap", [5, 20, 100, 3000])
@pytest.mark.parametrize("first_crash_probability", [0, 0.5])
def test_the_interval_holds_if_the_first_pipe_differs(first_crash_probability, cap, monkeypatch):
    rng, shape = np.random.default_rng(0), (150, 100)
    scores = rng.geometric(1 / 25, shape) * (rng.random(shape) >= first_crash_probability)
    assert_coverage(scores, cap, 25 * (1 - first_crash_probability), monkeypatch)


@given(st.lists(st.integers(0, 200), min_size=1, max_size=30), st.integers(1, 300))
def test_the_figure_lies_in_its_interval_and_is_the_mean_without_a_cap(scores, cap):
    figure = estimate_under_cap(scores, cap)
    assert 0 <= figure.low <= figure.value <= figure.high
    if max(scores) < cap:
        assert (figure.value, figure.high < math.inf) == (pytest.approx(np.mean(scores)), True)


def test_early_crashes_alone_give_only_a_lower_bound():
    figure = estimate_under_cap([0] * 30 + [100] * 70, 100)
    assert figure.format_value().startswith("at least 1,")


def test_stored_totals_without_a_pipe_are_no_lower_bound():
    results = AgentResults(evaluations={"hard/wide": EvaluationSummary(100, 0, 0, 100, 0)})
    assert metrics.get_stored_pipes_per_crash(results, "hard/wide").format_value() == "0.0"
