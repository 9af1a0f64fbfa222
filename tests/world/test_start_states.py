import numpy as np
import pytest

from game.world.envs import FlappyVectorEnv
from game.world.sight import View
from game.world.start_states import StartStates, StartStateSampler

VIEW = View(48, 0, 288, 404, 32, 16)


def record_state(env, tick_count):
    observations, _ = env.reset(seed=5)
    for _ in range(tick_count):
        observations, *_ = env.step(env.simulation.y > 235)
    simulation = env.simulation
    arrays = simulation.y, simulation.velocity, simulation.phase, simulation.gaps, observations
    return StartStates(*(array.copy() for array in arrays))


@pytest.mark.parametrize("observation", ["pixels", "features"])
def test_an_episode_from_a_start_state_continues_the_original(observation):
    original, restarted = (
        FlappyVectorEnv(difficulty="easy", observation=observation, view=VIEW) for _ in range(2)
    )
    pool = record_state(original, 45)
    sampler = StartStateSampler(pool, 1, np.random.default_rng(0))
    restarted.set_episode_starts(sampler, np.array([np.inf]))
    observations, _ = restarted.reset(seed=99)
    np.testing.assert_array_equal(observations, pool.observations)
    for _ in range(60):  # past the removal of the first pipe, which samples new gaps
        actions = original.simulation.y > 235
        expected = original.step(actions)
        np.testing.assert_equal(restarted.step(actions)[:4], expected[:4])
        assert not expected[2].any()
    assert original.simulation.despawn_count == 1


def test_only_resetting_environments_start_from_the_pool_with_its_probability():
    pool = record_state(FlappyVectorEnv(observation="features"), 45)
    env = FlappyVectorEnv(2000, observation="features")
    env.reset(seed=0)
    is_limited = np.arange(2000) % 2 == 0
    sampler = StartStateSampler(pool, 0.7, np.random.default_rng(0))
    env.set_episode_starts(sampler, np.where(is_limited, 1, np.inf))
    actions = np.zeros(2000, int)
    _, _, _, truncated, _ = env.step(actions)
    env.step(actions)
    is_from_pool = env.simulation.phase == pool.phase
    assert np.array_equal(truncated, is_limited)
    assert not is_from_pool[~is_limited].any()
    assert is_from_pool[is_limited].mean() == pytest.approx(0.7, abs=0.05)
