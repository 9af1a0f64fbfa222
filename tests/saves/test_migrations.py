"""What an earlier release stored still opens whole. The samples are never changed."""

import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest
import safetensors.numpy

from ai.config import DQNConfig
from game.lab.agent import import_agent, load_agent
from game.lab.evaluation.rollout import Rollout
from game.lab.training import validation
from game.lab.training.config import get_stored_config
from game.world.gap_sampling import GapSamplingConfig
from game.world.rewards import RewardConfig
from game.world.rules import DIFFICULTY_RULES, GameVariant
from game.world.simulation import Simulation
from saves.checkpoint import Override, read_metadata
from saves.migrations import add_agent_overrides
from saves.preferences import open_preferences
from saves.results import load_all_results
from saves.scores import MatchRecord, open_scores
from tests.helpers import (
    FORMAT_1_DIRECTORY,
    NETWORK_PATH,
    SAMPLES_DIRECTORY,
    read_files,
    read_stored_checkpoint,
    train_to_completion,
    train_until_step,
)

EXPECTED = json.loads((SAMPLES_DIRECTORY / "data-directory-1.expected.json").read_bytes())


@pytest.fixture
def format_1_data(data_directory, monkeypatch):
    monkeypatch.setattr(validation, "NUM_ENVS", 16)
    shutil.copytree(FORMAT_1_DIRECTORY, data_directory)


def read_raw_metadata(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["flappy-lab"])


@pytest.mark.parametrize(
    ("sample_name", "expected_q_values"),
    [("network-1", [0.03369097, 0.00284989]), ("table-1", [-0.7024106, 0.59492236])],
)
def test_an_agent_has_the_same_q_values_and_its_run_resumes(store, sample_name, expected_q_values):
    directory = store.agents_directory / "old"
    directory.mkdir(parents=True)
    (SAMPLES_DIRECTORY / f"{sample_name}.safetensors").copy(directory / "latest.safetensors")
    agent = load_agent(store, "old")
    rollout = Rollout(agent, Simulation([0], DIFFICULTY_RULES["hard"]))
    for tick in range(40):
        rollout.step([tick % 19 == 0])
    assert rollout.q_values[0] == pytest.approx(expected_q_values, rel=1e-4)
    progress = train_to_completion(store, "old", resume=True, steps=agent.metadata.step_count + 500)
    assert progress.curve[:-1] == agent.metadata.curve != ()


def test_an_imitation_agent_without_settings_opens_and_can_be_imported(store, tmp_path):
    metadata = read_raw_metadata(NETWORK_PATH)
    metadata |= {"algorithm": "imitation", "preset": "champion", "settings": {}, "curve": []}
    path = tmp_path / "imitator.safetensors"
    weights = safetensors.numpy.load_file(NETWORK_PATH)
    safetensors.numpy.save_file(weights, path, {"flappy-lab": json.dumps(metadata)})
    agent = load_agent(store, import_agent(store, path))
    assert agent.metadata.algorithm == "imitation"
    assert agent.fingerprint == EXPECTED["agents"]["stopped"]["fingerprint"]


def test_results_still_belong_to_their_agent(store, data_directory):
    data_directory.mkdir()
    (SAMPLES_DIRECTORY / "results-1.json").copy(data_directory / "results.json")
    agent = load_agent(store, str(SAMPLES_DIRECTORY / "table-1.safetensors"))
    results = load_all_results(data_directory, pytest.fail).get_agent(agent.fingerprint)
    assert results.evaluations["hard/standard"].episode_count == 100
    assert results.verifications["hard/standard"].pipe_sequence


@pytest.mark.usefixtures("format_1_data")
class TestDataDirectory:
    @pytest.mark.parametrize("reference", EXPECTED["agents"])
    def test_an_agent_has_the_same_fingerprint_and_scores(self, store, run_flappy, reference):
        expected = EXPECTED["agents"][reference]
        files = read_files(store.agents_directory)
        result = run_flappy("evaluate", reference, "--games", 10, "--max-score", 20, "--json")
        assert json.loads(result.stdout).keys() >= expected["evaluate"].keys()
        # That release's games had consecutive seeds.
        agent = load_agent(store, reference)
        rollout = Rollout(agent, Simulation(range(10), GameVariant(agent.rule_set).rules))
        for _ in rollout.run_episodes(20):
            pass
        assert rollout.scores.tolist() == expected["evaluate"]["scores"]
        assert load_agent(store, reference).fingerprint == expected["fingerprint"]
        assert read_files(store.agents_directory) == files

    @pytest.mark.parametrize("reference", EXPECTED["agents"])
    def test_a_fingerprint_survives_export_in_the_current_format(self, store, tmp_path, reference):
        path = store.export_agent(reference, tmp_path)
        old_metadata = read_raw_metadata(store.resolve_path(reference))
        new_metadata = read_raw_metadata(path)
        expected = EXPECTED["agents"][reference]["fingerprint"]
        assert load_agent(store, str(path)).fingerprint == expected
        assert new_metadata["format"] > 1
        for key in old_metadata.keys() - {"format", "network", "settings", "curve"}:
            assert new_metadata[key] == old_metadata[key]
        for new, old in zip(new_metadata["curve"], old_metadata["curve"], strict=True):
            assert new.items() >= old.items()

    def test_agents_json_is_unchanged(self, data_directory, run_flappy):
        rows = json.loads(run_flappy("agents", "--json").stdout)
        user_rows = [row for row in rows if not row["shipped"]]
        for row, expected in zip(user_rows, EXPECTED["agents_json"], strict=True):
            row["path"] = Path(row["path"]).relative_to(data_directory).as_posix()
            assert row.items() >= expected.items()

    def test_verify_json_and_results_json_keep_their_keys(self, data_directory, run_flappy):
        results_path = data_directory / "results.json"
        stored = json.loads(results_path.read_bytes())
        verdict = json.loads(run_flappy("verify", "table", "--json").stdout)
        expected = EXPECTED["verify"]["table"]
        assert verdict.keys() >= expected.keys()
        assert verdict["crash_tick"] == expected["crash_tick"]
        # How states are counted, and which shortest crash is found, may change between releases.
        fingerprint = EXPECTED["agents"]["table"]["fingerprint"]
        proof = stored["agents"][fingerprint]["proofs"]["hard/standard"]
        proof.update({key: verdict[key] for key in proof})
        saved = json.loads(results_path.read_bytes())["agents"]
        assert saved.keys() == stored["agents"].keys()
        assert saved[fingerprint]["proofs"]["hard/standard"].items() >= proof.items()

    def test_records_stay_attached_to_their_agents(self, store, data_directory):
        scores = open_scores(data_directory, pytest.fail).read()
        for name, record in [("stopped", MatchRecord(1, 0, 2)), ("table", MatchRecord(0, 1, 0))]:
            fingerprint = load_agent(store, name).fingerprint
            results = load_all_results(data_directory, pytest.fail).get_agent(fingerprint)
            verification = results.verifications["hard/standard"]
            assert verification.crashing_state_count == EXPECTED["verify"][name]["crashing_states"]
            assert scores.get_record("hard/standard", fingerprint) == record

    @pytest.mark.parametrize("open_store", [open_scores, open_preferences])
    def test_saving_keeps_every_key_of_a_json_file(self, data_directory, open_store):
        json_store = open_store(data_directory, pytest.fail)
        stored = json.loads(json_store.path.read_bytes())
        del stored["format"]
        with json_store.edit():
            pass
        assert json.loads(json_store.path.read_bytes()).items() >= stored.items()

    def test_a_stopped_run_resumes_with_its_own_settings_and_optimizer(self, store):
        old_tensors = safetensors.numpy.load_file(store.resolve_path("stopped:latest"))
        train_until_step(store, 0, "stopped", resume=True)
        latest = read_stored_checkpoint(store, "stopped:latest")
        for name, old_name in [
            ("online", "online"),
            ("target", "target"),
            ("first_moment", "mean"),
            ("second_moment", "square"),
            ("beta_powers", "powers"),
            ("episode_count", "games"),
        ]:
            np.testing.assert_equal(
                latest.training_state[name], old_tensors[f"training/{old_name}"]
            )

        config = get_stored_config(latest.metadata)
        assert config.learner == DQNConfig(
            total_timesteps=190_000,
            schedule_steps=190_000,
            num_envs=128,
            discount=0.95,
            learning_rate=0.0013,
            learning_rate_decay_steps=1_500_000,
            final_learning_rate_fraction=0.2,
            epsilon_schedule="sinusoidal",
            initial_epsilon=0.3,
            epsilon_cycle_count=2.5,
            per_env_epsilon_ratio=30,
            exploration_action_probabilities=(0.85, 0.15),
            learning_starts=20_000,
            warmup_action_probabilities=(0.9, 0.1),
            replay_capacity=1_000_000,
            batch_size=128,
            n_step=3,
            action_gap_scale=0.7,
            max_action_gap=0.5,
            init_variance_scale=0.7,
            tau=0.06,
            ema_rate=0.01,
        )
        assert config.rewards == RewardConfig(
            pipe=0.1, collision_margin=5, proximity_penalty=0.3, proximity_range=14
        )
        assert config.gap_sampling == GapSamplingConfig(narrow_gap_weight=5, extreme_gap_weight=3)
        assert (config.algorithm, config.spacing, config.seed) == ("ddqn", "mixed", 4)

    def test_a_stopped_run_finishes_on_its_schedule_and_keeps_its_score(self, store):
        stored_curve = load_agent(store, "stopped").metadata.curve
        curve = train_to_completion(store, "stopped", resume=True).curve
        expected = EXPECTED["resumed_curve"][-1]
        assert curve[: len(stored_curve)] == stored_curve
        assert curve[-1].step_count == expected["steps"]
        assert curve[-1].epsilon == pytest.approx(expected["epsilon"])
        assert curve[-1].total_score > 10 * curve[-1].crash_count


def test_a_format_2_agent_sees_the_same_and_its_run_resumes(store):
    directory = store.agents_directory / "old"
    directory.mkdir(parents=True)
    shutil.copy(SAMPLES_DIRECTORY / "network-2.safetensors", directory / "latest.safetensors")
    agent = load_agent(store, "old")
    assert agent.fingerprint == "d601edb755a7380552923c4dfef3c63e"
    rollout = Rollout(agent, Simulation([0], DIFFICULTY_RULES["general"]))
    for tick in range(40):
        rollout.step([tick % 19 == 0])
    assert rollout.q_values[0] == pytest.approx([-0.03120011, -0.1997504], rel=1e-4)
    progress = train_to_completion(store, "old", resume=True, steps=896_500)
    assert progress.curve[:-1] == agent.metadata.curve


@pytest.mark.parametrize(
    ("sample_path", "expected"),
    [
        (SAMPLES_DIRECTORY / "network-1.safetensors", []),
        (SAMPLES_DIRECTORY / "table-1.safetensors", []),
        (NETWORK_PATH, [Override("learner.discount", "0.95")]),
        (SAMPLES_DIRECTORY / "network-2.safetensors", []),
        (SAMPLES_DIRECTORY / "offline-2.safetensors", [Override("network.hidden_sizes", "4")]),
        (
            SAMPLES_DIRECTORY / "network-3.safetensors",
            [Override("network.hidden_sizes", "4", "64,64"), Override("rewards.crash", "-5", "-1")],
        ),
    ],
)
def test_an_agents_overrides_are_relative_to_its_own_releases_preset(sample_path, expected):
    assert list(read_metadata(sample_path).overrides) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "flappy train 'a b' --set rules.gravity=2 --set 'a.b=[8, 8]'",
            [Override("a.b", "[8, 8]")],
        ),
        ('flappy train "Ben\'s" --network thesis --from x', [Override("network.size", "thesis")]),
        ("flappy champion a --seed 1", []),
        ("flappy train 'unclosed", []),
    ],
)
def test_a_format_2_command_gives_the_overrides(command, expected):
    fields = add_agent_overrides({"command": command})
    assert msgspec.convert(fields["overrides"], list[Override]) == expected


def test_a_format_3_run_resumes_and_keeps_its_overrides(store):
    directory = store.agents_directory / "old"
    directory.mkdir(parents=True)
    shutil.copy(SAMPLES_DIRECTORY / "network-3.safetensors", directory / "latest.safetensors")
    stored = load_agent(store, "old").metadata
    progress = train_to_completion(store, "old", resume=True, steps=stored.step_count + 500)
    assert progress.curve[:-1] == stored.curve
    assert load_agent(store, "old").metadata.overrides == stored.overrides
