import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from ai.actor import Actor
from tests.ai.helpers import DelayedRewardEnv, create_dqn_config, create_vector_env


def create_actor(env, seed=0):
    config = create_dqn_config(num_envs=env.num_envs)
    return Actor(env, config, np.random.default_rng(seed))


def test_the_generator_seeds_the_environment():
    first, second, third = (create_actor(create_vector_env(32), seed) for seed in (0, 0, 1))
    assert np.array_equal(first.observations, second.observations)
    assert not np.array_equal(first.observations, third.observations)


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.DISABLED])
def test_an_unsupported_autoreset_mode_is_rejected_by_name(mode, monkeypatch):
    # `SyncVectorEnv` can write the mode into the metadata of the environment's class.
    monkeypatch.setattr(DelayedRewardEnv, "metadata", {"render_modes": []})
    with pytest.raises(ValueError, match=f"autoreset_mode .*{mode.name}"):
        create_actor(create_vector_env(autoreset_mode=mode))


@pytest.mark.parametrize(
    ("attribute", "space", "message"),
    [
        ("observation_space", spaces.Discrete(5), r"observation space .*Discrete\(5\)"),
        ("observation_space", spaces.Box(0, 1, ()), "observation space .*axes"),
        ("observation_space", spaces.Dict(x=spaces.Box(0, 1)), "observation space .*Dict"),
        ("action_space", spaces.Box(-1, 1), "action space .*Box"),
        ("action_space", spaces.Discrete(2, start=1), "action space .*start=1"),
    ],
)
def test_an_unsupported_space_is_rejected_by_name(attribute, space, message, monkeypatch):
    monkeypatch.setattr(DelayedRewardEnv, attribute, space)
    with pytest.raises(ValueError, match=message):
        create_actor(create_vector_env())


def test_the_wrapper_that_the_error_suggests_makes_discrete_observations_usable():
    wrappers = [gymnasium.wrappers.FlattenObservation]
    env = gymnasium.make_vec("FrozenLake-v1", 2, vectorization_mode="sync", wrappers=wrappers)
    assert create_actor(env).observations.shape == (2, 16)


def test_a_conflicting_num_envs_is_rejected_by_name():
    """The learner counts its updates by `config.num_envs`, for `target_update_period`."""
    config = create_dqn_config(num_envs=1)
    with pytest.raises(ValueError, match="num_envs"):
        Actor(create_vector_env(8), config, np.random.default_rng(0))
