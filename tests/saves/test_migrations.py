"""What an earlier release stored still opens whole. The samples are never changed."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from ai.config import DQNConfig
from game.errors import FlappyLabError
from game.lab.agent import import_agent, load_agent
from game.lab.evaluation.rollout import Rollout
from game.lab.study import report
from game.lab.study.config import StudyConfig
from game.lab.study.runner import run_study
from game.lab.study.storage import StudyDirectory
from game.lab.training import validation
from game.lab.training.config import get_stored_config
from game.world.gap_sampling import GapSamplingConfig
from game.world.rewards import RewardConfig
from game.world.rules import DIFFICULTY_RULES
from game.world.simulation import Simulation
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
FORMAT_1_STUDY = StudyConfig(("dqn",), ("linear",), ("hard",), 1, 400_000, 30, 400, False)


@pytest.fixture
def format_1_data(data_directory, monkeypatch):
    monkeypatch.setattr(validation, "NUM_ENVS", 16)
    shutil.copytree(FORMAT_1_DIRECTORY, data_directory)


def read_raw_metadata(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["flappy-lab"])


def copy_trial_sample(sample_name, path):
    directory = StudyDirectory(path)
    directory.trials_path.mkdir()
    target = directory.trials_path / "dqn-linear-hard-1-400000-30x400.json"
    (SAMPLES_DIRECTORY / sample_name).copy(target)
    return directory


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


def test_a_trial_without_a_digest_counts_as_finished_but_is_not_extended(tmp_path):
    directory = copy_trial_sample("study-run-1.json", tmp_path)
    (trial,) = FORMAT_1_STUDY.list_trials()
    result = directory.read_trial(trial)
    assert result.trial == trial
    assert result.evaluations["last"]["wide"].episode_count == 30
    assert result.best_step_count in [point.step_count for point in result.curve]
    assert not list(run_study(FORMAT_1_STUDY, directory, worker_count=1))
    report_path = report.write_report(FORMAT_1_STUDY, directory, pytest.fail)
    assert "dqn, linear" in report_path.read_text(encoding="utf-8")
    with pytest.raises(FlappyLabError, match="another release's recipe"):
        next(run_study(replace(FORMAT_1_STUDY, seed_count=2), directory, worker_count=1))
    assert directory.read_trial(trial) == result


def test_a_trial_with_a_digest_has_its_releases_configuration(tmp_path):
    directory = copy_trial_sample("study-run-1-with-digest.json", tmp_path)
    (trial,) = FORMAT_1_STUDY.list_trials()
    config = directory.read_trial(trial).config
    assert config.observation.shape == (4, 32, 8)
    assert (config.learner.total_timesteps, config.learner.tau) == (400_000, 0.06)
    assert trial.resolve_config(config) == config


@pytest.mark.usefixtures("format_1_data")
class TestDataDirectory:
    @pytest.mark.parametrize("reference", EXPECTED["agents"])
    def test_an_agent_has_the_same_fingerprint_and_scores(self, store, run_flappy, reference):
        expected = EXPECTED["agents"][reference]
        files = read_files(store.data_directory)
        result = run_flappy("evaluate", reference, "--games", 10, "--max-score", 20, "--json")
        assert json.loads(result.stdout) == expected["evaluate"]
        assert load_agent(store, reference).fingerprint == expected["fingerprint"]
        assert read_files(store.data_directory) == files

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

    def test_verify_json_and_results_json_are_unchanged(self, data_directory, run_flappy):
        results_path = data_directory / "results.json"
        stored = json.loads(results_path.read_bytes())
        verdict = json.loads(run_flappy("verify", "table", "--json").stdout)
        expected = EXPECTED["verify"]["table"]
        assert verdict.keys() == expected.keys()
        assert verdict["crash_tick"] == expected["crash_tick"]
        # How states are counted, and which shortest crash is found, may change between releases.
        fingerprint = EXPECTED["agents"]["table"]["fingerprint"]
        proof = stored["agents"][fingerprint]["proofs"]["hard/standard"]
        proof.update({key: verdict[key] for key in proof})
        assert json.loads(results_path.read_bytes()) == stored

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

    def test_a_stopped_run_finishes_on_its_schedule_and_keeps_its_skill(self, store):
        stored_curve = load_agent(store, "stopped").metadata.curve
        curve = train_to_completion(store, "stopped", resume=True).curve
        expected = EXPECTED["resumed_curve"][-1]
        assert curve[: len(stored_curve)] == stored_curve
        assert curve[-1].step_count == expected["steps"]
        assert curve[-1].epsilon == pytest.approx(expected["epsilon"])
        assert curve[-1].total_score > 10 * curve[-1].crash_count

    def test_an_unfinished_study_continues_with_its_own_configuration(
        self, data_directory, run_flappy, monkeypatch
    ):
        monkeypatch.setattr(report, "render_figure", lambda name, results: b"figure")
        expected = EXPECTED["study"]
        study_path = data_directory / expected["directory"]
        finished_files = read_files(study_path)
        result = run_flappy(*expected["arguments"].split(), "--workers", 1)
        assert result.stdout.strip() == str(study_path / "report.md")
        assert read_files(study_path).items() >= finished_files.items()
        assert {path.name for path in study_path.iterdir()} >= set(expected["files"])

        old_trial, new_trial = (
            json.loads(path.read_bytes()) for path in sorted(study_path.glob("runs/*.json"))
        )
        assert new_trial.keys() >= old_trial.keys()
        assert new_trial["run"].items() >= (old_trial["run"] | {"seed": 2}).items()

        for name in ("results.csv", "curves.csv"):
            reader = csv.DictReader((study_path / name).read_text().splitlines())
            expected_reader = csv.DictReader(expected[name])
            expected_columns = expected_reader.fieldnames
            assert reader.fieldnames[: len(expected_columns)] == expected_columns
            for row, expected_row in zip(reader, expected_reader, strict=True):
                if row["seed"] == "1":
                    assert row.items() >= expected_row.items()
                elif name == "curves.csv":
                    # These depend on the configuration and the seed, but not on the machine.
                    assert row["steps"] == expected_row["steps"]
                    assert float(row["epsilon"]) == pytest.approx(float(expected_row["epsilon"]))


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


def test_a_format_2_study_run_opens_with_its_configuration(tmp_path):
    trial = StudyConfig(("dqn",), ("linear",), ("general",), 1, 150_000, 100, 100).list_trials()[-1]
    directory = StudyDirectory(tmp_path)
    directory.trials_path.mkdir()
    name = "dqn-linear-no-target-from-easy-general-1-150000-100x100.json"
    shutil.copy(SAMPLES_DIRECTORY / "study-run-2.json", directory.trials_path / name)
    result = directory.read_trial(trial)
    assert result.trial.is_pretrained
    assert (result.config.learner.tau, result.config.observation.follows_bird) == (1, True)
    assert result.evaluations["last"]["wide"].episode_count == 100
