import numpy as np
import pytest

from ai.config import DQNConfig
from ai.network import QNetworkSpec, initialize_weights
from ai.offline import NullActor, OfflineDQN, create_offline_learner
from ai.replay_buffer import EpisodeTransitions, FixedReplayBuffer, TransitionBatch
from tests.ai.helpers import create_dqn_config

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
        EpisodeTransitions(OBSERVATIONS, np.array([action]), np.array([reward]), np.array([True]))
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


def test_cql_bootstraps_as_double_dqn_does():
    config = create_dqn_config(batch_size=1, conservative_weight=0.0)
    # In the next state the online network prefers action 1, and the target network action 0.
    weights = {"0/kernel": np.float32([[1, 2], [3, 7]]), "0/bias": np.zeros(2, np.float32)}
    learner = create_offline_learner("cql", config, QNetworkSpec(), weights)
    learner.set_state(learner.get_state() | {"target": np.float32([4, 1, 6, -2, 0, 0])})
    states, half = np.eye(2, dtype=np.float32), np.float32([0.5])
    batch = TransitionBatch(
        observations=states[:1],
        actions=np.int32([1]),
        rewards=half,
        discounts=half,
        next_observations=states[1:],
    )
    learner.update(batch, 0, states)
    assert learner.pop_mean_loss() == pytest.approx((0.5 + 0.5 * -2 - 2) ** 2)
