import json
from dataclasses import replace

import gymnasium
import msgspec
import numpy as np
import pytest
import safetensors.numpy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from game.errors import USER_ERRORS
from game.jobs import run_to_completion
from game.lab.agent import import_agent, load_agent
from game.lab.evaluation.results import evaluate_policy
from game.lab.rule_sets import CHALLENGES, load_challenge
from game.lab.study.thesis_results import get_best_thesis_mean
from game.world.rules import SPACINGS, GameVariant
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import FORMAT, MAX_FILE_BYTES, encode_checkpoint, read_checkpoint
from saves.results import load_all_results
from tests.helpers import NETWORK_PATH

PRETRAINED_NAMES = sorted(path.stem for path in PRETRAINED_DIRECTORY.glob("*.safetensors"))
CHECKPOINT = read_checkpoint(NETWORK_PATH)


def get_metadata_json():
    return json.loads(msgspec.json.encode(CHECKPOINT.metadata))


def encode_with_metadata(**overrides):
    """A dictionary in `overrides` is merged into that field."""
    metadata = get_metadata_json()
    for key, value in overrides.items():
        metadata[key] = metadata[key] | value if isinstance(value, dict) else value
    return safetensors.numpy.save(CHECKPOINT.weights, {"flappy-lab": json.dumps(metadata)})


def encode_with_weights(transform):
    weights = {name: transform(array) for name, array in CHECKPOINT.weights.items()}
    return encode_checkpoint(replace(CHECKPOINT, weights=weights))


INVALID_FILES = {
    "it is empty": lambda: b"",
    "truncated": lambda: NETWORK_PATH.read_bytes()[:-100],
    "not an agent file": lambda: b"PK\x03\x04 a zip file, or any other",
    "another program's": lambda: safetensors.numpy.save({"a": np.zeros(3)}),
    "shapes": lambda: encode_with_weights(lambda array: array[..., :-1]),
    "NaN": lambda: encode_with_weights(lambda array: array * np.nan),
    "could overflow": lambda: encode_with_weights(lambda array: array + 1e30),
    "not float32": lambda: encode_with_weights(lambda array: array.astype(np.float64)),
    "hidden_sizes": lambda: encode_with_metadata(network={"hidden_sizes": [10**12, 10**12]}),
    "at most 16 layers": lambda: encode_with_metadata(network={"hidden_sizes": [1] * 5000}),
    "unknown field `dense`": lambda: encode_with_metadata(network={"dense": [128, 128]}),
    "a view must crop": lambda: encode_with_metadata(observation={"rows": 10**9}),
    "'sonar'": lambda: encode_with_metadata(observation={"kind": "sonar"}),
    "newer Flappy Lab": lambda: encode_with_metadata(format=FORMAT + 1, algorithm="unknown"),
    "metadata is damaged": lambda: encode_with_metadata(steps="many"),
    "larger than the limit": lambda: bytes(MAX_FILE_BYTES + 1),
}
JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.integers(-2, 9) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@pytest.mark.parametrize("reason", INVALID_FILES)
def test_an_invalid_file_is_rejected_with_its_reason_and_not_imported(store, tmp_path, reason):
    path = tmp_path / "invalid.safetensors"
    path.write_bytes(INVALID_FILES[reason]())
    with pytest.raises(USER_ERRORS) as error:
        import_agent(store, path)
    message = str(error.value).replace(str(path), "")
    assert reason in message
    assert "\n" not in message
    assert not store.has_agent("invalid")


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_altered_spec_gives_finite_q_values_or_is_rejected(store, tmp_path, data):
    metadata = get_metadata_json()
    network, observation = metadata["network"], metadata["observation"]
    network["value_range"] = None
    observation.update(frame_stack_size=4, follows_bird=False)
    section = data.draw(st.sampled_from([network, observation, *network["convolutions"]]))
    key = data.draw(st.sampled_from(sorted(section)))
    section[key] = data.draw(JSON_VALUES)
    path = tmp_path / "altered.safetensors"
    path.write_bytes(encode_with_metadata(network=network, observation=observation))
    try:
        agent = load_agent(store, str(path))
    except USER_ERRORS as error:
        assert str(path) in str(error)
    else:
        observations = np.full((1, *agent.observation_spec.shape), 255, np.uint8)
        assert np.isfinite(agent.compute_q_values(observations)).all()


@pytest.mark.parametrize("name", PRETRAINED_NAMES)
def test_every_pretrained_agent_plays_well_and_has_its_results(store, data_directory, name):
    agent = load_agent(store, name)
    difficulty, variant = agent.metadata.difficulty, GameVariant(agent.rule_set)
    job = evaluate_policy(agent, variant, episode_count=32, max_score=40)
    assert run_to_completion(job).mean_score > (28 if variant.rules.has_chance else 33)
    assert "--seed" in agent.metadata.command
    results = load_all_results(data_directory, pytest.fail).get_agent(agent.fingerprint)
    if name == "champion":
        crashing_counts = [each.crashing_state_count for each in results.verifications.values()]
        assert crashing_counts == [0] * 8
    if name.title() in CHALLENGES:
        assert agent.rule_set == load_challenge(name.title())
        is_proven = results.verifications[variant.key].crashing_state_count == 0
        assert is_proven != variant.rules.has_chance
    for spacing in SPACINGS if "dqn" in name else []:
        summary = results.evaluations[GameVariant(difficulty, spacing).key]
        pipes_per_crash = summary.total_score / max(summary.crash_count, 1)
        assert pipes_per_crash >= 2 * get_best_thesis_mean(difficulty, spacing)


def test_an_agent_plays_in_the_gymnasium_environment(store):
    agent = load_agent(store, "ddqn-general")
    env = gymnasium.make("game:Flappy-v0", view=agent.observation_spec)
    observation, info = env.reset(seed=0)
    while info["score"] < 20:
        (action,) = agent.select_actions(observation[None])
        observation, _, terminated, _, info = env.step(action)
        assert not terminated


def test_saturated_q_values_do_not_change_the_action(store, tmp_path):
    path = tmp_path / "saturated.safetensors"
    metadata = get_metadata_json()
    metadata["observation"] = {"kind": "features"}
    metadata["network"] = {"kind": "network", "value_range": [-1, 0]}
    weights = {"0/kernel": np.zeros((3, 2), np.float32), "0/bias": np.float32([-60, -50])}
    safetensors.numpy.save_file(weights, path, {"flappy-lab": json.dumps(metadata)})
    agent = load_agent(store, str(path))
    observations = np.zeros((1, 3), np.float32)
    assert agent.compute_q_values(observations).tolist() == [[-1, -1]]
    assert agent.select_actions(observations).tolist() == [1]
