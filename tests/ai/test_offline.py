import numpy as np
import pytest

from ai.config import DQNConfig
from ai.network import QNetworkSpec, initialize_weights
from ai.offline import NullActor, OfflineDQN, create_offline_learner
from ai.replay_buffer import Episode, FixedReplayBuffer

OBSERVATIONS = np.ones((2, 1), np.float32)


def train_on_bandit(algorithm, rewards_by_action, conservative_weight=0.0):
    """Each (action, reward) is an episode of one step. Returns the two learned outputs."""
    config = DQNConfig(
        total_timesteps=300,
        discount=0.9,
        learning_rate=0.05,
        final_learning_rate_fraction=0.01,
        epsilon_schedule="greedy",
        initial_epsilon=0,
        learning_starts=0,
        replay_capacity=1,
        batch_size=256,
        conservative_weight=conservative_weight,
    )
    spec, rng = QNetworkSpec(), np.random.default_rng(0)
    episodes = [
        Episode(OBSERVATIONS, np.array([action]), np.array([reward]), np.array([True]))
        for action, reward in rewards_by_action
    ]
    weights = initialize_weights(spec.compute_weight_shapes((1,), 2), 1, rng)
    offline = OfflineDQN(
        NullActor(config, rng),
        FixedReplayBuffer(episodes, frame_stack_size=1, n_step=1, discount=0.9),
        create_offline_learner(algorithm, config, spec, weights),
    )
    while offline.actor.step_count < config.total_timesteps:
        offline.step()
    return offline.learner.compute_q_values(OBSERVATIONS)[0]


def test_cloning_learns_the_frequency_of_actions_and_ignores_rewards():
    noop, flap = train_on_bandit("cloning", [(0, -1), (0, -1), (0, -1), (1, 1)])
    assert noop - flap == pytest.approx(np.log(3), abs=0.1)


def test_cql_prefers_the_rewarded_action_to_the_frequent_one():
    assert train_on_bandit("cql", [(0, -1), (0, -1), (0, -1), (1, 1)], 0.5).argmax() == 1


def test_only_cql_lowers_an_unrecorded_action():
    assert train_on_bandit("ddqn", [(0, -1)]).argmax() == 1
    assert train_on_bandit("cql", [(0, -1)], 0.5).argmax() == 0
