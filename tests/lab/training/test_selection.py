from itertools import pairwise

from game.lab.training.selection import get_selection_key
from tests.helpers import create_metrics


def test_checkpoints_rank_by_crashing_states_then_by_pipes_per_crash_over_both_tests():
    def create_point(crash_count, stress_crash_count=None, stress_score=None, **overrides):
        return create_metrics(
            **{"total_score": 5000} | overrides,
            crash_count=crash_count,
            stress_crash_count=stress_crash_count,
            stress_score=stress_score,
        )

    ascending = [
        create_point(100, step_count=9),
        create_point(2, total_score=4000, step_count=8),
        create_point(2),
        create_point(0, 3, 1000),  # taking the stress test outranks not qualifying for it
        create_point(1, 1, 5000),
        create_point(0, 1),  # as the first format stored it, without `stress_score`
        create_point(0, 0, 5000),
        create_point(0, 3, 20_000),  # a few crashes in a long test outrank a short lucky one
        create_point(0, 0, 30_000),
        create_point(0, 0, 29_990, step_count=1),  # a few pipes do not break a tie
        create_point(0, 0, 30_000, crashing_state_count=40),
        create_point(0, 3, 1000, crashing_state_count=7),
        create_point(0, crashing_state_count=0),
    ]
    for worse, better in pairwise(ascending):
        assert get_selection_key(worse) < get_selection_key(better)


def test_by_return_a_checkpoint_that_crashes_sooner_can_rank_first():
    survivor = create_metrics(total_score=5000, discounted_return=0.1, step_count=2)
    crasher = create_metrics(crash_count=128, discounted_return=0.9, step_count=1)
    assert get_selection_key(survivor) > get_selection_key(crasher)
    assert get_selection_key(survivor, "return") < get_selection_key(crasher, "return")
