import numpy as np
import pytest

from game.world.envs import FlappyVectorEnv
from game.world.mixed_simulation import MIXED_EPISODE_TICKS, MixedSimulation, RuleTable
from game.world.observations import RulesView, create_observer
from game.world.rules import GameRules
from game.world.sight import View
from game.world.simulation import Simulation

ALL_RULES = [
    GameRules(),
    GameRules(gravity=2, flap_velocity=-13, max_velocity=18, pipe_speed=7, pipe_distance=200),
    GameRules(gap_sizes=(100,), gap_amplitude=24),
    GameRules(flap_velocity=-6, pipe_speed=9, gap_tops=(20, 150), gust_probability=0.2),
    GameRules(pipe_speed=7, pipe_distance=200, gap_amplitude=5, sticky_probability=0.3),
]
TABLE = RuleTable(ALL_RULES, [rules.gaps for rules in ALL_RULES])
CROP = {"top": -200, "bottom": 200, "rows": 10, "columns": 6, "follows_bird": True}
VIEW = RulesView(**CROP)


def test_each_episode_equals_that_of_its_own_rules():
    seeds, spacings = np.arange(14), ["standard", "wide"] * 7
    mixed = MixedSimulation(seeds, TABLE, spacings)
    assert set(mixed.rule_indices) == set(range(len(ALL_RULES)))
    singles = [
        Simulation([seed], ALL_RULES[index], spacing)
        for seed, index, spacing in zip(seeds, mixed.rule_indices, spacings, strict=True)
    ]
    observer, observers = create_observer(VIEW, mixed), [create_observer(VIEW, s) for s in singles]
    for tick in range(160):
        if tick == 100:
            mixed.select_envs(kept := np.arange(13, 2, -1))
            observer.select_envs(kept)
            singles, observers = singles[:2:-1], observers[:2:-1]
        actions = mixed.y > 220
        mixed.step(actions)
        for simulation, action in zip(singles, actions, strict=True):
            simulation.step([action])
        for name in ("y", "score", "clearance", "gaps", "pipe_x"):
            expected = np.concatenate([getattr(each, name) for each in singles])
            assert np.array_equal(getattr(mixed, name), expected), (name, tick)
        expected = np.concatenate([each.observe() for each in observers])
        assert np.array_equal(observer.observe(), expected)


@pytest.mark.parametrize(("tick_count", "expected_share"), [(30, 0.88), (MIXED_EPISODE_TICKS, 0.2)])
def test_rules_usually_stay_after_an_early_crash_only(tick_count, expected_share):
    simulation = MixedSimulation(np.arange(500), TABLE)
    old_indices = simulation.rule_indices.copy()
    for _ in range(tick_count):
        simulation.step(simulation.y > 220)
    simulation.reset(np.ones(500, np.bool_), np.arange(500, 1000))
    share = (simulation.rule_indices == old_indices).mean()
    assert share == pytest.approx(expected_share, abs=0.06)


def test_an_environment_tells_each_new_episode_its_rules():
    env = FlappyVectorEnv(8, rules=TABLE, view=VIEW)
    first_observations, _ = env.reset(seed=0)
    for _ in range(200):
        observations, *_ = env.step(np.zeros(8, int))
        gravities = [ALL_RULES[index].gravity for index in env.simulation.rule_indices]
        assert (51 * np.array(gravities) == observations[:, :, VIEW.rows, 0].T).all()
    assert observations in env.observation_space
    assert not np.array_equal(observations[:, 0, VIEW.rows], first_observations[:, 0, VIEW.rows])


def test_only_a_rules_view_depends_on_more_than_the_picture():
    simulations = [Simulation([0], GameRules(flap_velocity=velocity)) for velocity in (-9, -10)]
    pixels = [create_observer(View(**CROP), each).observe() for each in simulations]
    told = [create_observer(VIEW, each).observe() for each in simulations]
    assert np.array_equal(*pixels)
    assert not np.array_equal(*told)
    assert np.array_equal(told[0][:, :, : VIEW.rows], pixels[0])
