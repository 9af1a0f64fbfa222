from collections import Counter

from game.world.gap_sampling import GapSamplingConfig, create_gap_pool
from game.world.rules import DIFFICULTY_RULES, GROUND_Y, GameRules


def list_gaps(rules, **weights):
    return create_gap_pool(GapSamplingConfig(**weights), rules).tolist()


def test_the_default_pool_is_the_games():
    assert list_gaps(GameRules()) == GameRules().gaps.tolist()


def test_the_weights_of_narrow_and_extreme_gaps_multiply():
    rules = GameRules(gap_sizes=(100, 200), gap_tops=(10, 20, 30))
    gaps = list_gaps(rules, narrow_gap_weight=5, extreme_gap_weight=3)
    assert Counter(map(tuple, gaps)) == {
        (10, 110): 15,
        (20, 120): 5,
        (30, 130): 15,
        (10, 210): 3,
        (20, 220): 1,
        (30, 230): 3,
    }


def test_an_offset_adds_gaps_beyond_the_extremes_and_keeps_the_others():
    rules = DIFFICULTY_RULES["hard"]
    without_offset = list_gaps(rules, extreme_gap_weight=2)
    with_offset = list_gaps(rules, extreme_gap_weight=2, extreme_gap_offset=10)
    assert sorted(with_offset) == sorted(without_offset + 2 * [[90, 190], [180, 280]])


def test_an_offset_gap_is_clipped_at_the_ground():
    gaps = list_gaps(DIFFICULTY_RULES["easy"], extreme_gap_offset=10)
    assert max(bottom for _, bottom in gaps) == GROUND_Y
