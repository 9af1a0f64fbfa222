import shlex

import numpy as np
import pytest

from game.errors import FlappyLabError
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.evaluation.results import evaluate_policy
from game.lab.recordings import write_recordings
from game.lab.training.config import get_stored_config
from game.lab.training.config.presets import FAST
from game.lab.training.dataset import DATASET_FILE_NAME
from game.world.envs import FlappyVectorEnv
from game.world.rules import CustomRules, GameRules, GameVariant
from tests.helpers import (
    SAMPLES_DIRECTORY,
    load_sample_agent,
    read_files,
    train_to_completion,
    train_until_step,
)
from tests.lab.training.recordings import create_recordings

QUICK = CustomRules("Quick", GameRules(pipe_speed=5))


@pytest.fixture
def dataset_path(tmp_path):
    path = tmp_path / "my games.flappy"
    write_recordings(path, create_recordings(GameVariant(QUICK), 4))
    return path


def have_equal_weights(store, first, second):
    return load_agent(store, first).fingerprint == load_agent(store, second).fingerprint


@pytest.mark.usefixtures("short_training")
def test_learns_without_an_environment_and_continues_online(store, tmp_path, monkeypatch):
    variant = GameVariant("moderate")
    write_recordings(tmp_path / "a.flappy", create_recordings(variant, 20))
    with monkeypatch.context() as patch:
        patch.delattr(FlappyVectorEnv, "step")
        patch.delattr(FlappyVectorEnv, "reset")
        progress = train_to_completion(store, "a", offline=tmp_path / "a.flappy", steps=15_000)
    agent = load_agent(store, "a")
    assert (agent.metadata.algorithm, agent.rule_set) == ("cql", "moderate")
    assert {(point.episode_count, point.training_score) for point in progress.curve} == {(0, None)}
    assert run_to_completion(evaluate_policy(agent, variant, 10, 20)).mean_score > 10

    train_to_completion(store, "b", initial_agent="a", difficulty="moderate", steps=100)
    continued = load_agent(store, "b")
    assert (continued.metadata.algorithm, continued.metadata.dataset) == ("ddqn", None)
    assert have_equal_weights(store, "a", "b")  # learning has not started yet


def test_frozen_sample_keeps_its_dataset_and_configuration():
    metadata = load_sample_agent(SAMPLES_DIRECTORY / "offline-2.safetensors").metadata
    assert (metadata.dataset.name, metadata.dataset.episode_count) == ("games.flappy", 2)
    assert get_stored_config(metadata).learner.conservative_weight == 0.07


def test_each_algorithm_has_its_own_loss_and_label(store, dataset_path):
    names = {"cql": "Conservative Q", "cloning": "Cloning", "ddqn": "Double DQN", "dqn": "DQN"}
    for algorithm, name in names.items():
        train_to_completion(store, algorithm, offline=dataset_path, algorithm=algorithm, steps=500)
        metadata = load_agent(store, algorithm).metadata
        assert metadata.description.startswith(name)
        assert "offline on" in metadata.description and "simulated play" in metadata.description
        assert metadata.has_q_values == (algorithm != "cloning")
    assert len({load_agent(store, name).fingerprint for name in names}) == 4


def test_recorded_command_reproduces_the_agent_and_has_no_path(
    store, dataset_path, run_flappy, monkeypatch
):
    result = run_flappy("train", "a", "--offline", dataset_path, "--steps", 500)
    assert result.exit_code == 0 and "minutes of simulated play" in result.stdout
    agent = load_agent(store, "a")
    assert (agent.rule_set, agent.observation_spec) == (QUICK, FAST.observation)
    assert dataset_path.parent.name.encode() not in store.resolve_path("a").read_bytes()
    monkeypatch.chdir(dataset_path.parent)
    _, _, _, *arguments = shlex.split(agent.metadata.command)
    assert run_flappy("train", "b", *arguments).exit_code == 0
    assert have_equal_weights(store, "a", "b")


@pytest.mark.usefixtures("short_training")
def test_resumes_from_its_own_copy_of_the_recordings(store, dataset_path):
    stopped = train_until_step(store, 200, "a", offline=dataset_path, steps=1500)
    assert stopped.state == "stopped"
    write_recordings(dataset_path, create_recordings(GameVariant(QUICK), 2))
    with pytest.raises(FlappyLabError, match="keeps its recordings"):
        train_to_completion(store, "a", resume=True, offline=dataset_path)
    dataset_path.unlink()
    resumed = train_to_completion(store, "a", resume=True)
    assert (resumed.step_count, resumed.dataset) == (1500, stopped.dataset)
    assert store.resolve_path("a").with_name(DATASET_FILE_NAME).exists()
    assert np.isfinite(resumed.curve[-1].loss)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offline": None, "algorithm": "cql"}, "--algorithm cql learns from recordings"),
        ({"offline": None, "preset": "offline"}, "--preset offline learns from recordings"),
        ({"algorithm": "q-table"}, "--algorithm is one of"),
        ({"preset": "careful"}, "cannot go with --preset"),
        ({"epsilon": 0.5}, "no effect with --offline"),
        ({"algorithm": "cloning", "discount": 0.5}, "no effect on cloning"),
        ({"algorithm": "ddqn", "set": ["conservative_weight=2"]}, "is for --algorithm cql"),
        ({"set": ["observation.kind=features"]}, "sees pixels"),
        ({"difficulty": "hard"}, "no game on hard: 4 on Quick"),
        ({"record": "log.flappy"}, "no experience of its own"),
        ({"offline": "missing.flappy"}, "no such file"),
    ],
)
def test_invalid_request_is_refused_and_writes_nothing(store, dataset_path, options, message):
    with pytest.raises(FlappyLabError, match=message):
        train_to_completion(store, "a", **{"offline": dataset_path} | options)
    assert not read_files(store.data_directory)
