from unittest.mock import Mock

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, logit

from ai.dqn import DQN, DQNActor, DQNLearner
from ai.network import QNetworkSpec, initialize_weights
from ai.numpy_network import NumpyQNetwork
from ai.replay_buffer import ReplayBuffer, TransitionBatch
from tests.ai.helpers import (
    INITIAL_OBSERVATIONS,
    OPTIMAL_Q_VALUES,
    create_dqn_config,
    create_vector_env,
    train_until_step,
)

# A linear network on one-hot states is a table. These are flattened as `get_state` returns them:
# Q(s0, 0), Q(s0, 1), Q(s1, 0), Q(s1, 1), and two biases. The networks disagree in both states.
ONLINE = np.array([1, 2, 3, 7, 0, 0], np.float32)
TARGET = np.array([4, 1, 6, -2, 0, 0], np.float32)
STATES = np.eye(2, dtype=np.float32)
BATCH = TransitionBatch(
    observations=STATES[[0]],
    actions=np.array([1], np.int32),
    rewards=np.array([0.5], np.float32),
    discounts=np.array([0.5], np.float32),
    next_observations=STATES[[1]],
)
UPDATED_PARAMETERS = np.array([0, 1, 0, 0, 0, 1])  # those of Q(s0, 1)

MLP = QNetworkSpec(hidden_sizes=(32, 32))


def create_linear_learner(algorithm="dqn", value_range=None, **overrides):
    """Its moving average starts at `ONLINE`."""
    config = create_dqn_config(**{"learning_rate": 0.1, "batch_size": 1} | overrides)
    weights = {"0/kernel": ONLINE[:4].reshape(2, 2), "0/bias": ONLINE[4:]}
    learner = DQNLearner(algorithm, config, QNetworkSpec(value_range=value_range), weights)
    learner.set_state(learner.get_state() | {"target": TARGET})
    return learner


def create_actor(**overrides):
    config = create_dqn_config(**overrides)
    return DQNActor(create_vector_env(config.num_envs), config, np.random.default_rng(0))


def create_dqn(algorithm="ddqn", seed=0, **overrides):
    config = create_dqn_config(final_learning_rate_fraction=0.05, **overrides)
    rng = np.random.default_rng(seed)
    weights = initialize_weights(MLP.compute_weight_shapes((3,), 2), 1, rng)
    actor = DQNActor(create_vector_env(), config, rng)
    replay_buffer = ReplayBuffer(
        actor.observations,
        capacity=config.replay_capacity,
        max_bytes=config.max_replay_bytes,
        frame_stack_size=1,
        n_step=config.n_step,
        discount=config.discount,
    )
    return DQN(actor, replay_buffer, DQNLearner(algorithm, config, MLP, weights))


def compute_initial_q_values(dqn):
    network = NumpyQNetwork(MLP, dqn.learner.get_weights(), channel_count=3)
    return network.compute_q_values(INITIAL_OBSERVATIONS)


def measure_action_frequencies(actor):
    """Return how often each environment selects action 1, when action 0 is greedy."""
    q_values = np.tile([1.0, 0.0], (actor.env.num_envs, 1))
    actions = [actor.select_actions(q_values) for _ in range(3000)]
    return np.mean(actions, axis=0)


@pytest.mark.parametrize(
    ("algorithm", "overrides", "td_target"),
    [
        ("dqn", {}, 0.5 + 0.5 * 6),
        ("ddqn", {}, 0.5 + 0.5 * -2),
        # In the target network, the action lies 4 - 1 below the best.
        ("dqn", {"action_gap_scale": 0.25, "max_action_gap": 10}, 3.5 - 0.25 * 3),
        ("ddqn", {"action_gap_scale": 0.25, "max_action_gap": 2}, -0.5 - 0.25 * 2),
    ],
)
def test_one_update_moves_the_taken_action_toward_its_td_target(algorithm, overrides, td_target):
    learner = create_linear_learner(algorithm, **overrides)
    learner.update(BATCH, 0, STATES)
    state = learner.get_state()
    td_error = td_target - 2
    gradient = -2 * td_error * UPDATED_PARAMETERS
    assert learner.pop_mean_loss() == pytest.approx(td_error**2)
    assert state["first_moment"] == pytest.approx(0.1 * gradient, rel=1e-4)
    # Adam's first step has the size of the learning rate.
    assert state["online"] == pytest.approx(ONLINE - 0.1 * np.sign(gradient), abs=1e-5)


@pytest.mark.parametrize(
    ("algorithm", "action_gap_scale", "bootstrap_logit"), [("dqn", 0, 6), ("ddqn", 0.25, -2)]
)
def test_with_a_value_range_one_update_minimizes_cross_entropy(
    algorithm, action_gap_scale, bootstrap_logit
):
    learner = create_linear_learner(
        algorithm, value_range=(-3, 5), action_gap_scale=action_gap_scale, max_action_gap=10
    )
    learner.update(BATCH, 0, STATES)
    td_target = 0.5 + 0.5 * (-3 + 8 * expit(bootstrap_logit))
    label = expit(logit((td_target + 3) / 8) - action_gap_scale * 3)
    gradient = (expit(2) - label) * UPDATED_PARAMETERS
    assert learner.get_state()["first_moment"] == pytest.approx(0.1 * gradient, rel=1e-4)


def test_weight_decay_is_decoupled_from_the_gradient():
    learner = create_linear_learner(weight_decay=0.5)
    learner.update(BATCH, 0, STATES)
    expected = (1 - 0.1 * 0.5) * ONLINE + 0.1 * UPDATED_PARAMETERS
    assert learner.get_state()["online"] == pytest.approx(expected, abs=1e-5)


def test_a_terminal_transition_does_not_bootstrap():
    learner = create_linear_learner()
    learner.update(BATCH._replace(discounts=np.zeros(1, np.float32)), 0, STATES)
    assert learner.pop_mean_loss() == pytest.approx((0.5 - 2) ** 2)


def test_an_update_uses_the_learning_rate_at_its_step_count():
    learner = create_linear_learner(total_timesteps=1000, final_learning_rate_fraction=0)
    learner.update(BATCH, 750, STATES)
    expected = ONLINE + 0.025 * UPDATED_PARAMETERS
    assert learner.get_state()["online"] == pytest.approx(expected, abs=1e-5)


def test_the_target_and_the_average_follow_the_updated_online_network():
    learner = create_linear_learner(tau=0.25, ema_rate=0.1)
    learner.update(BATCH, 0, STATES)
    online = ONLINE + 0.1 * UPDATED_PARAMETERS
    average = 0.9 * ONLINE + 0.1 * online
    assert learner.get_state()["target"] == pytest.approx(0.75 * TARGET + 0.25 * online, abs=1e-5)
    assert learner.get_weights()["0/kernel"].ravel() == pytest.approx(average[:4], abs=1e-5)


def test_the_target_is_copied_once_in_each_target_update_period():
    learner = create_linear_learner(num_envs=4, target_update_period=2)
    is_copied = []
    for step_count in range(4, 28, 4):
        learner.update(BATCH, step_count, STATES)
        state = learner.get_state()
        is_copied.append(np.array_equal(state["target"], state["online"]))
    assert is_copied == [False, True] * 3


def test_the_actor_gets_the_online_q_values_from_before_the_update():
    learner = create_linear_learner(ema_rate=0.1)
    assert learner.update(BATCH, 0, STATES).tolist() == [[1, 2], [3, 7]]
    np.testing.assert_allclose(learner.compute_q_values(STATES), [[1, 2.2], [3, 7.1]], atol=1e-5)


def test_the_mean_loss_covers_the_updates_since_the_last_call():
    learner = create_linear_learner(learning_rate=1e-8, tau=0)
    learner.update(BATCH, 0, STATES)
    learner.update(BATCH._replace(rewards=np.array([2], np.float32)), 0, STATES)
    assert learner.pop_mean_loss() == pytest.approx((1.5**2 + 3**2) / 2)
    assert learner.pop_mean_loss() == 0


def test_a_loss_that_is_not_finite_raises():
    batch = BATCH._replace(rewards=np.array([np.nan], np.float32))
    with pytest.raises(FloatingPointError, match="loss is nan"):
        create_linear_learner().update(batch, 0, STATES)


def test_tensorflows_allocation_failure_becomes_a_memory_error(monkeypatch):
    error = tf.errors.ResourceExhaustedError(None, None, "OOM when allocating tensor")
    monkeypatch.setattr(DQNLearner, "_update", Mock(side_effect=error))
    with pytest.raises(MemoryError, match="batch_size=1"):
        create_linear_learner().update(BATCH, 0, STATES)


def test_a_restored_learner_makes_the_same_next_update():
    original = create_linear_learner(tau=0.25)
    restored = create_linear_learner(tau=0.25)
    original.update(BATCH._replace(actions=np.array([0], np.int32)), 0, STATES)
    restored.set_state(original.get_state())
    for learner in (original, restored):
        learner.update(BATCH, 8, STATES)
    np.testing.assert_equal(restored.get_state(), original.get_state())


def test_a_state_of_another_shape_is_rejected():
    learner = create_linear_learner()
    with pytest.raises(ValueError, match="shapes"):
        learner.set_state(learner.get_state() | {"target": TARGET[:-1]})


def test_epsilon_is_spread_geometrically_over_the_environments():
    actor = create_actor(
        num_envs=3,
        initial_epsilon=0.8,
        per_env_epsilon_ratio=16,
        exploration_action_probabilities=(0, 1),
    )
    assert measure_action_frequencies(actor) == pytest.approx([0.05, 0.2, 0.8], abs=0.025)


@pytest.mark.parametrize(("probabilities", "expected"), [((), 0.5), ((0.9, 0.1), 0.1)])
def test_random_actions_follow_their_probabilities(probabilities, expected):
    actor = create_actor(initial_epsilon=1, exploration_action_probabilities=probabilities)
    assert measure_action_frequencies(actor).mean() == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(("step_count", "expected"), [(99, 0.3), (100, 0)])
def test_warmup_probabilities_apply_until_learning_starts(step_count, expected):
    actor = create_actor(epsilon_schedule="greedy", warmup_action_probabilities=(0.7, 0.3))
    actor.step_count = step_count
    assert measure_action_frequencies(actor).mean() == pytest.approx(expected, abs=0.015)


def test_the_actor_marks_exactly_the_non_greedy_actions_as_exploratory():
    actor = create_actor(num_envs=64, initial_epsilon=1)
    replay_buffer = Mock()
    actor.collect_transitions(np.tile([0.0, 1.0], (64, 1)), replay_buffer)
    actions, is_exploratory, *_, next_observations = replay_buffer.add.call_args.args
    assert set(actions) == {0, 1}
    assert np.array_equal(is_exploratory, actions == 0)
    assert (next_observations[:, 0] == 1).all()


@pytest.mark.parametrize("initial_step_count", [0, 5000])
def test_updates_wait_for_learning_starts_new_transitions_even_in_a_resumed_run(initial_step_count):
    dqn = create_dqn()
    dqn.actor.step_count = initial_step_count
    train_until_step(dqn, initial_step_count + 104)
    assert dqn.learner.pop_mean_loss() == 0
    assert dqn.actor.episode_count == 2 * 8
    dqn.learner.update = Mock(wraps=dqn.learner.update)
    dqn.step()
    batch, step_count, _ = dqn.learner.update.call_args.args
    assert len(batch.actions) == 64
    assert step_count == initial_step_count + 104


def test_without_warmup_the_first_update_waits_for_a_complete_return():
    dqn = create_dqn(learning_starts=0, n_step=3)
    train_until_step(dqn, 3 * 8)
    assert dqn.learner.pop_mean_loss() == 0
    dqn.step()
    assert dqn.learner.pop_mean_loss() > 0


@pytest.mark.parametrize(
    "overrides",
    [
        {"algorithm": "dqn"},
        {"algorithm": "ddqn", "target_update_period": 20},
        {"n_step": 3, "tau": 0.1, "ema_rate": 0.05},
    ],
)
def test_it_learns_the_optimal_q_values_of_a_delayed_reward(overrides):
    dqn = create_dqn(**overrides)
    train_until_step(dqn, 6000)
    np.testing.assert_allclose(compute_initial_q_values(dqn), OPTIMAL_Q_VALUES, atol=0.04)


def test_advantage_learning_widens_the_gap_and_keeps_the_best_value():
    dqn = create_dqn(action_gap_scale=0.8, max_action_gap=0.5)
    train_until_step(dqn, 6000)
    expected = [0.9**3, 0.2 - 0.8 * 0.5]
    np.testing.assert_allclose(compute_initial_q_values(dqn)[0], expected, atol=0.04)


def test_a_sharded_batch_gives_the_same_updates():
    whole = create_dqn(batch_shard_count=1)
    sharded = create_dqn(batch_shard_count=2)
    train_until_step(whole, 200)
    train_until_step(sharded, 200)
    sharded_state = sharded.learner.get_state()
    assert sharded_state["first_moment"].any()
    for name, array in whole.learner.get_state().items():
        np.testing.assert_allclose(sharded_state[name], array, atol=1e-4)
