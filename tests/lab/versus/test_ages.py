from types import SimpleNamespace

import pytest

from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.versus.ages import Age, compute_player_score, find_nearest_age, measure_ages
from game.world.rules import CustomRules, GameRules, GameVariant


@pytest.mark.parametrize(
    ("player_score", "expected_index"), [(0, 0), (None, 2), (9, 3), (28, 4), (5000, 4)]
)
def test_the_nearest_age_is_nearest_by_ratio_and_the_later_of_equals(player_score, expected_index):
    ages = [Age(None, score, 1) for score in (0, 3, 3, 12, 50)]
    assert find_nearest_age(ages, player_score) == expected_index


def test_the_players_score_is_that_of_recent_games_on_the_variant():
    easy, hard = GameVariant("easy"), GameVariant("hard")
    games = [(hard, 1), *[(easy, 4), (easy, 8)] * 10, (easy, 900)]
    entries = [SimpleNamespace(variant_key=variant.key, score=score) for variant, score in games]
    assert compute_player_score(entries, easy) == 6
    assert compute_player_score(entries, GameVariant("general")) is None


def test_ages_are_measured_again_on_other_rules(store):
    ages = [Age(load_agent(store, "ddqn-easy"), 1000, 1)]
    variant = GameVariant(CustomRules("narrow", GameRules(gap_sizes=(75,))))
    (age,) = run_to_completion(measure_ages(ages, variant))
    assert age.pipes_per_crash < 5
