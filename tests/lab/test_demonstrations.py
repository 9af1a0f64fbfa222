import math

import pytest

from game.lab.demonstrations import Comparison, Demonstrations
from game.lab.evaluation.metrics import PipesPerCrash
from game.lab.recordings import HistoryEntry


@pytest.mark.parametrize(
    ("minutes", "expected"), [(0, "none"), (4, "too_little"), (5, "some"), (20, "enough")]
)
def test_sufficiency_follows_the_total_time(minutes, expected):
    entry = HistoryEntry(*[None] * len(HistoryEntry._fields))._replace(tick_count=1800)
    assert Demonstrations("hard", [entry] * minutes).sufficiency == expected


def create_estimate(value):
    return PipesPerCrash(value, value / 2, value * 2)


def create_lower_bound(value):
    return PipesPerCrash(value, value, math.inf)


@pytest.mark.parametrize(
    ("player", "agent", "expected"),
    [
        (create_estimate(10), create_estimate(14), "agent"),
        (create_estimate(14), create_estimate(10), "player"),
        (create_estimate(10), create_estimate(12), "similar"),
        (create_estimate(0), create_estimate(0.9), "similar"),
        (create_estimate(10), create_lower_bound(6000), "agent"),
        (create_estimate(10), create_lower_bound(11), "unknown"),
        (create_lower_bound(3), create_estimate(50), "unknown"),
    ],
)
def test_the_verdict_claims_only_what_the_figures_show(player, agent, expected):
    assert Comparison(player, agent).verdict == expected
