import numpy as np
import pytest
from msgspec.structs import replace

from ai import losses
from game.lab.training.algorithms import create_algorithm, create_training_env
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.world.gap_sampling import GapSamplingConfig
from game.world.rewards import RewardConfig


def create_config(**overrides):
    config = resolve_config({"seed": 1} | overrides)
    learner = replace(config.learner, num_envs=8, learning_starts=10**6, replay_capacity=1000)
    rewards = RewardConfig(tick=0.25, pipe=0.25, crash=-7)
    return replace(config, learner=learner, rewards=rewards)


def create_dqn(config):
    return create_algorithm(config, create_initial_checkpoint("bird", config), True)


def test_the_environment_has_the_configured_variant_and_gaps():
    config = create_config(preset="fast", difficulty="hard", spacing="wide")
    config = replace(config, gap_sampling=GapSamplingConfig(extreme_gap_weight=1000))
    env = create_training_env(config)
    observations, _ = env.reset(seed=0)
    gaps = set(map(tuple, env.simulation.gaps.reshape(-1, 2).tolist()))
    assert observations.shape == (8, *config.observation.shape)
    assert gaps == {(100, 200), (170, 270)}
    assert (env.simulation.pipe_x[:, 1] != 432).all()


def test_the_replay_buffer_has_the_configured_rewards_discount_and_n_step():
    dqn = create_dqn(create_config(discount=0.5, n_step=2))
    for _ in range(100):
        dqn.step()
    batch = dqn.replay_buffer.sample(2000, np.random.default_rng(0))
    pairs = set(zip(batch.rewards.tolist(), batch.discounts.tolist(), strict=True))
    assert pairs == {(0.25, 0.5), (0.375, 0.25), (-7, 0), (-3.25, 0)}


@pytest.mark.parametrize("algorithm", ["dqn", "ddqn"])
def test_the_learner_has_the_configured_bootstrap(monkeypatch, algorithm):
    monkeypatch.delitem(losses.BOOTSTRAP_FUNCTIONS, algorithm)
    with pytest.raises(KeyError, match=f"'{algorithm}'"):
        create_dqn(create_config(algorithm=algorithm))
