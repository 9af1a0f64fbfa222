"""Runs only with the `peers` dependency group."""

import gymnasium
import numpy as np
import pytest

vec_env = pytest.importorskip("stable_baselines3.common.vec_env")


@pytest.mark.parametrize("observation", ["features", "pixels"])
def test_it_equals_a_dummy_vec_env_through_crashes_and_truncations(observation):
    from game.api.sb3 import FlappyVecEnv

    options = {"observation": observation, "max_episode_steps": 40}
    envs = (
        FlappyVecEnv(4, **options),
        vec_env.DummyVecEnv([lambda: gymnasium.make("Flappy-v0", **options)] * 4),
    )
    for env in envs:
        env.seed(5)
    np.testing.assert_array_equal(envs[0].reset(), envs[1].reset())
    endings = set()
    for actions in np.random.default_rng(1).random((200, 4)) < 0.06:
        (*arrays, infos), (*expected_arrays, expected_infos) = (
            env.step(actions.astype(int)) for env in envs
        )
        for array, expected in zip(arrays, expected_arrays, strict=True):
            np.testing.assert_array_equal(array, expected, strict=True)
        for info, expected, is_done in zip(infos, expected_infos, arrays[2], strict=True):
            assert ("terminal_observation" in info) == is_done
            np.testing.assert_equal(info, {key: expected[key] for key in info})
            endings.add(info.get("TimeLimit.truncated"))
    assert endings == {None, False, True}
    np.testing.assert_array_equal(envs[0].reset(), envs[1].reset())
