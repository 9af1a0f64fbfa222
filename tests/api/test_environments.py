"""An agent, its games and its values outside of Flappy Lab's own evaluation."""

import gymnasium
import numpy as np
import pytest
from msgspec import to_builtins

from ai.network import ConvLayerSpec, QNetworkSpec, initialize_weights
from ai.numpy_network import NumpyQNetwork
from examples import forward_pass
from game import api
from game.lab.recordings import write_recordings
from game.world.episode import Episode
from game.world.modes import create_marathon_spec
from game.world.recording import record_episode
from tests.helpers import NETWORK_PATH, ThresholdPolicy


def play_episode(agent, env, **reset_arguments):
    """Yield the observation, the action, the reward and the info of each step."""
    observation, _ = env.reset(**reset_arguments)
    terminated = truncated = False
    while not (terminated or truncated):
        action = agent.select_action(observation)
        next_observation, reward, terminated, truncated, info = env.step(action)
        yield observation, action, reward, info
        observation = next_observation


def test_recorded_and_evaluated_games_have_the_same_scores_in_the_environment(tmp_path):
    policy = api.create_policy(ThresholdPolicy(27).select_actions, batched=True)
    options = {"difficulty": "hard", "spacing": "wide", "games": 4, "max_score": 20, "seed": 5}
    result = api.record(policy, tmp_path, progress=False, **options)
    games = api.read_games(tmp_path)
    assert [game.score for game in games] == list(result.scores)
    assert len(set(result.scores)) > 1
    assert [game.reset_options["game_seed"] for game in games] == list(result.seeds)
    for game in games:
        env = api.make_env(policy, max_score=20, **game.env_options)
        _, actions, _, infos = zip(
            *play_episode(policy, env, options=game.reset_options), strict=True
        )
        assert (list(actions), infos[-1]["score"]) == (game.actions, game.score)


def test_a_marathon_game_is_read_but_has_no_environment(tmp_path):
    episode = Episode(create_marathon_spec(1))
    episode.step(1)
    write_recordings(tmp_path / "a.flappy", [record_episode(episode, "marathon")])
    [game] = api.read_games(tmp_path)
    with pytest.raises(api.FlappyLabError, match="Marathon"):
        gymnasium.make("Flappy-v0", **game.env_options)


def test_values_predict_the_return_in_their_own_units():
    agent = api.load_agent("champion")
    units = api.get_value_units(agent)
    env = api.make_env(agent, rewards=units.rewards, max_episode_steps=600)
    observations, _, rewards, _ = zip(*play_episode(agent, env, seed=1), strict=True)
    discounts = units.discount ** np.arange(400)
    returns = [discounts @ rewards[tick : tick + 400] for tick in range(200)]
    values = agent.compute_q_values(np.array(observations[:200])).max(axis=1)
    assert values.mean() == pytest.approx(np.mean(returns), abs=0.05)  # the game's would exceed 1


@pytest.mark.parametrize("name", ["champion", "dqn-general", "q-table-hard"])
def test_the_example_forward_pass_reproduces_every_action(name, store, tmp_path):
    agent = api.load_agent(name)
    metadata, tensors = forward_pass.read_agent(store.export_agent(name, tmp_path))
    env = api.make_env(agent, max_episode_steps=500)
    observations, expected, *_ = zip(*play_episode(agent, env, seed=1), strict=True)
    network = metadata["network"]
    actions = tuple(forward_pass.select_action(network, tensors, each) for each in observations)
    assert actions == expected
    assert set(actions) == {0, 1}


@pytest.mark.parametrize("padding", ["same", "valid"])
def test_the_example_forward_pass_handles_convolutions_and_a_dueling_head(padding):
    rng = np.random.default_rng(1)
    layers = ConvLayerSpec(4, (5, 4), (2, 3), padding, 2), ConvLayerSpec(3, (2, 2), (1, 1), padding)
    spec = QNetworkSpec(layers, (16,), dueling=True, frame_difference_scale=2, input_scale=0.01)
    weights = initialize_weights(spec.compute_weight_shapes((3, 21, 20), 2), 2, rng)
    weights = {
        name: each + rng.normal(0, 0.05, each.shape).astype(np.float32)
        for name, each in weights.items()
    }
    observations = rng.integers(256, size=(100, 3, 21, 20), dtype=np.uint8)
    # Shift the advantage of flapping to its median, so that both actions occur.
    outputs = NumpyQNetwork(spec, weights, 3).compute_outputs(observations)
    weights["3/bias"][-1] -= np.median(np.diff(outputs))
    expected = NumpyQNetwork(spec, weights, 3).compute_outputs(observations).argmax(axis=1)
    actions = [
        forward_pass.select_action(to_builtins(spec), weights, each) for each in observations
    ]
    assert actions == expected.tolist()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: api.load_agent(3), "name_or_path"),
        (lambda: api.create_policy("rule.py"), "function"),
        (lambda: api.create_policy(int, ["features"]), "observation"),
        (lambda: api.create_policy(int, batched="no"), "batched"),
        (lambda: api.create_policy(int, name=3), "name"),
        (lambda: api.make_env(3), "agent"),
        (lambda: api.make_env("champion", 2.5), "num_envs"),
        (lambda: api.make_env("champion", rules=3), "rules"),
        (lambda: api.make_env("champion", difficulty=3), "difficulty"),
        (lambda: api.make_env("champion", max_score="5"), "max_score"),
        (lambda: api.make_env("champion", max_episode_steps=2.5), "max_episode_steps"),
        (lambda: api.plot(3), "agent"),
        (lambda: api.plot(NETWORK_PATH, output=None), "output"),
        (lambda: api.read_games(None), "path"),
        (lambda: api.get_value_units(ThresholdPolicy()), "no Q-values"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, expected):
    with pytest.raises(api.FlappyLabError, match=expected):
        call()
