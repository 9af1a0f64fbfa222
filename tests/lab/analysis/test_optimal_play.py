import math

import numpy as np
import pytest

from game.jobs import run_to_completion
from game.lab.analysis.optimal_play import compute_optimal_pipes_per_crash
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.metrics import PipesPerCrash, describe_limit, get_limit
from game.lab.rule_sets import CHALLENGES, load_challenge
from game.world.rules import CustomRules, GameRules, GameVariant
from game.world.simulation import Simulation
from tests.helpers import ThresholdPolicy

FAST_PIPES = {"pipe_speed": 12, "pipe_distance": 180, "flap_velocity": -6, "max_velocity": 6}


def plan_by_recursion(rules, tick_count):
    """The optimal expected score in `tick_count` ticks, for rules with a single gap."""
    simulation, ticks = Simulation(0, rules), []
    for _ in range(tick_count):
        simulation.step(0)
        bounds = simulation.schedule.get_y_bounds(simulation.phase, simulation.gaps)
        ticks.append((int(simulation.scored), *map(int, bounds)))
    y, velocity = np.ogrid[:380, -8:9]
    values = np.zeros((2, 380, 17))  # by the last action, y, and the velocity + 8
    for scored, min_y, max_y in reversed(ticks):
        after = np.zeros_like(values)  # by the action that takes effect
        for action in (0, 1):
            for gust, share in ((0, 0.7), (-2, 0.15), (2, 0.15)):
                speed = np.maximum(np.where(action, -6, np.minimum(velocity + 1, 6)) + gust, -8)
                is_alive = (min_y <= y + speed) & (y + speed <= max_y)
                after[action] += share * is_alive * values[action, (y + speed) % 380, speed + 8]
        values = scored + 0.8 * after.max(axis=0) + 0.2 * after
    return values[0, 244, 8]


def test_the_limit_equals_plain_backward_induction():
    chance = {"gust_probability": 0.3, "sticky_probability": 0.2}
    rules = GameRules(gap_sizes=(36,), gap_tops=(200,), **FAST_PIPES, **chance)
    expected = plan_by_recursion(rules, 300)
    assert 0.5 < expected < 2  # so that few episodes outlast the ticks
    assert compute_optimal_pipes_per_crash(rules) == pytest.approx(expected, rel=1e-4)


def test_the_limit_bounds_every_policy_and_falls_with_more_kinds_of_gap():
    values = FAST_PIPES | {"gap_sizes": (60,), "gust_probability": 0.2}
    rules = GameRules(gap_tops=(170, 220), **values)
    variant = GameVariant(CustomRules("test", rules))
    best = max(
        run_to_completion(verify_policy(ThresholdPolicy(threshold), variant)).result.pipes_per_crash
        for threshold in (30, 36, 42)
    )
    level_limit = compute_optimal_pipes_per_crash(GameRules(gap_tops=(220,), **values))
    assert 1 < best < compute_optimal_pipes_per_crash(rules) < level_limit


def test_rules_that_show_three_pipes_are_refused():
    with pytest.raises(ValueError, match="at most two pipes"):
        compute_optimal_pipes_per_crash(GameRules(pipe_distance=120, sticky_probability=0.1))


@pytest.mark.parametrize("name", CHALLENGES)
def test_every_challenge_has_a_stored_limit(name):
    custom_rules = load_challenge(name)
    assert custom_rules.name == name
    for spacing in custom_rules.rules.spacings:
        limit = get_limit(GameVariant(custom_rules, spacing).key)
        if custom_rules.rules.has_chance:
            assert 100 < limit < math.inf
        else:
            assert limit == compute_optimal_pipes_per_crash(custom_rules.rules, spacing)


def test_the_description_compares_a_figure_with_the_limit():
    key = GameVariant(load_challenge("Storm")).key
    half = get_limit(key) / 2
    assert describe_limit(key, PipesPerCrash(half, half, half, 1)).endswith("this is 50% of that.")
    assert "about 50%" in describe_limit(key, PipesPerCrash(half, 1, 900))
    assert "%" not in describe_limit(key, PipesPerCrash(3 * half, 1, 900))
    assert describe_limit("hard/standard") == ""
