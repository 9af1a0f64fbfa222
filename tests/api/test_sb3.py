"""Runs only with the `peers` dependency group."""

import gymnasium
import numpy as np
import pytest

vec_env = pytest.importorskip("stable_baselines3.common.vec_env")


@pytest.mark.parametrize(
    "reset_options", [None, [{}, {"pipes": [(10, 300)]}, {"game_seed": 4}, {}]]
)
@pytest.mark.parametrize("observation", ["features", "pixels"])
def test_it_equals_a_dummy_vec_env_through_crashes_and_truncations(observation, reset_options):
    from game.api.sb3 import FlappyVecEnv

    options = {"observation": observation, "max_episode_steps": 40}
    envs = (
        FlappyVecEnv(4, **options),
        vec_env.DummyVecEnv([lambda: gymnasium.make("Flappy-v0", **options)] * 4),
    )
    for env in envs:
        env.seed(5)
        env.set_options(reset_options)
    np.testing.assert_array_equal(envs[0].reset(), envs[1].reset())
    endings = set()
    for actions in np.random.default_rng(1).random((200, 4)) < 0.06:
        (*arrays, infos), (*expected_arrays, expected_infos) = (
            env.step(actions.astype(int)) for env in envs
        )
        for array, expected in zip(arrays, expected_arrays, strict=True):
            np.testing.assert_array_equal(array, expected, strict=True)
        np.testing.assert_equal(infos, expected_infos)
        assert envs[0].reset_infos == envs[1].reset_infos
        endings |= {info["TimeLimit.truncated"] for info in infos if "terminal_observation" in info}
    assert endings == {False, True}
    np.testing.assert_array_equal(envs[0].reset(), envs[1].reset())


def test_render_returns_nothing_in_human_mode(monkeypatch):
    from game.api.sb3 import FlappyVecEnv

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = FlappyVecEnv(2, render_mode="human")
    env.reset()
    assert env.render() is None
    env.close()
