import numpy as np
import pytest

from ai.replay_buffer import ReplayBuffer
from game import api
from game.lab.training.config import get_stored_config
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.tensorflow_setup import load_tensorflow
from saves.checkpoint import Checkpoint, write_checkpoint
from tests.helpers import NETWORK_PATH, TABLE_PATH


def create_learners(path, overrides):
    """Write a checkpoint whose two networks disagree, and return a real learner of each kind."""
    load_tensorflow()
    from ai.dqn import DQNLearner

    config = resolve_config({"seed": 1} | overrides)
    checkpoint = create_initial_checkpoint("run", config)
    learners = {
        name: DQNLearner(algorithm, config.learner, config.network, checkpoint.weights)
        for name, algorithm in (("dqn", "dqn"), ("double_dqn", "ddqn"))
    }
    state, rng = learners["dqn"].get_state(), np.random.default_rng(3)
    for name in ("online", "target"):
        state[name] = rng.normal(0, 0.15, state[name].shape).astype(np.float32)
    write_checkpoint(path, Checkpoint(checkpoint.metadata, checkpoint.weights, state))
    return learners, state


def find_last_tick(agent):
    """Return the tick on which the episode ends in training."""
    env = api.make_env(agent, rewards=api.get_value_units(agent).rewards)
    observation, _ = env.reset(options={"game_seed": 0})
    tick, terminated = -1, False
    while not terminated:
        observation, _, terminated, _, _ = env.step(agent.select_action(observation))
        tick += 1
    return tick


def replay_transition(agent, learner, tick, first_action):
    """Play as `explain_update` does, through the real environment and replay buffer."""
    config = get_stored_config(agent.metadata)
    rewards = api.get_value_units(agent).rewards
    envs = api.make_env(agent, 1, rewards=rewards)
    observations, _ = envs.reset(options={"game_seed": 0})
    for _ in range(tick):
        observations, *_ = envs.step(agent.select_actions(observations))
    buffer = ReplayBuffer(
        observations,
        capacity=100,
        max_bytes=10**6,
        frame_stack_size=1,
        n_step=config.learner.n_step,
        discount=config.learner.discount,
    )
    actions = np.array([first_action])
    for _ in range(config.learner.n_step):
        observations, *outcome, _ = envs.step(actions)
        buffer.add(actions, np.zeros(1, bool), *outcome, observations)
        actions = learner.compute_q_values(observations).argmax(axis=1)
    return buffer.get_transitions(np.array([0]))


@pytest.mark.parametrize(
    "overrides",
    [
        {
            "preset": "careful",
            "learner.n_step": 6,
            "learner.action_gap_scale": 0.7,
            "learner.loss": "cross_entropy",
        },
        {
            "learner.n_step": 3,
            "learner.loss": "huber",
            "rewards.tick": 0.6,
            "network.dueling": True,
        },
        {"learner.n_step": 1, "learner.loss": "squared_error", "learner.action_gap_scale": 0.5},
    ],
)
def test_the_numbers_are_those_of_the_real_learner(tmp_path, overrides):
    path = tmp_path / "run.safetensors"
    learners, state = create_learners(path, overrides)
    agent = api.load_agent(path)
    for learner in learners.values():
        learner.set_state(state)
    updates = []
    for tick, action in [(0, 0), (0, 1), (7, 0), (12, 1), (find_last_tick(agent), None)]:
        update = api.explain_update(agent, tick, action=action)
        updates.append(update)
        batch = replay_transition(agent, learners["dqn"], tick, update.action)
        assert (update.next_observation == batch.next_observations[0]).all()
        for name, learner in learners.items():
            computation = getattr(update, name)
            assert computation.td_error == pytest.approx(
                learner.compute_td_errors(batch)[0], abs=1e-4
            )
            learner.update(batch, 0, batch.observations)
            assert computation.loss == pytest.approx(learner.pop_mean_loss(), rel=1e-3, abs=1e-5)
            learner.set_state(state)
    assert update.terminated and update.dqn.td_target == update.reward
    assert update.has_target_network and "latest checkpoint" in str(update)
    assert any(each.dqn.td_target > each.double_dqn.td_target for each in updates)


def test_the_origin_of_the_networks_is_stated(tmp_path):
    best = api.explain_update(NETWORK_PATH, 20)
    assert best.has_target_network and best.online_q_values != best.target_q_values
    exported = api.explain_update(NETWORK_PATH.copy(tmp_path / "alone.safetensors"), 20)
    assert not exported.has_target_network and exported.dqn == exported.double_dqn
    assert "holds one network" in str(exported) and "<table>" in exported._repr_html_()
    table = api.explain_update(TABLE_PATH, 20)
    expected = table.reward + table.discount * max(table.next_online_q_values)
    assert table.dqn.td_target == pytest.approx(expected) and "A table" in str(table)


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        (NETWORK_PATH, {"tick": -1}, "tick must be an integer"),
        (NETWORK_PATH, {"action": 2}, "action must be an integer"),
        (NETWORK_PATH, {"tick": 2000, "rules": "Needle"}, "crashes on tick"),
        (api.create_policy(lambda _: 0), {}, "no trained agent"),
    ],
)
def test_a_request_without_an_update_is_refused(agent, options, message):
    with pytest.raises(api.FlappyLabError, match=message):
        api.explain_update(agent, **options)
