"""A data directory that an earlier release wrote, with every format, opens whole and continues.

Its games are simulated play. The studies' figures and the lock files are left out.
"""

import csv
import json
import shutil

import numpy as np
import pytest

from game import api
from game.lab.recordings import RecordingStore
from game.lab.rival.levels import Rival
from game.lab.rule_sets import load_rules
from game.world.recording import recompute_result
from game.world.rules import GameRules, GameVariant
from saves.preferences import open_preferences
from saves.progress import open_progress
from saves.results import load_all_results, open_results
from saves.scores import open_scores
from saves.snapshots import SnapshotStore
from tests.helpers import FORMAT_2_DIRECTORY, SAMPLES_DIRECTORY, read_files, train_to_completion

EXPECTED = json.loads((SAMPLES_DIRECTORY / "data-directory-2.expected.json").read_bytes())["agents"]
NAMES = "stopped", "Quick AI", "table", "offline"
STUDY_SIZE = "--seeds 2 --steps 8000 --games 5 --max-score 10 --workers 1"
STUDY_ARGUMENTS = {
    "625d5858": f"study --algorithm dqn --exploration linear --difficulty general {STUDY_SIZE}",
    "a7c8ccd6": f"study --vary batch_size=32,64 {STUDY_SIZE}",
}


@pytest.fixture(autouse=True)
def _copy_sample(data_directory):
    shutil.copytree(FORMAT_2_DIRECTORY, data_directory)


def assert_contains(actual, expected):
    """A later format may add keys at any depth."""
    if not isinstance(expected, dict):
        assert actual == expected
        return
    for key in expected.keys() - {"format"}:
        assert_contains(actual[key], expected[key])


def read_rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("reference", EXPECTED)
def test_an_agent_has_the_same_identity_and_values(reference):
    agent, expected = api.load_agent(reference), EXPECTED[reference]
    env = api.make_env(agent)
    env.reset(seed=1)
    observations = np.array([env.step(int(tick % 19 == 0))[0] for tick in range(40)])
    assert {
        "fingerprint": agent.fingerprint,
        "steps": agent.metadata.step_count,
        "command": agent.metadata.command,
        "curve_length": len(agent.metadata.curve),
        "q_values": pytest.approx(agent.compute_q_values(observations)[-1].tolist(), rel=1e-4),
    } == expected


@pytest.mark.parametrize("name", NAMES)
def test_a_run_keeps_its_snapshots_and_resumes(store, name):
    snapshots = SnapshotStore(store.get_user_directory(name))
    assert len(snapshots.list_snapshots()) == len(snapshots.list_paths()) >= 2
    stored = api.load_agent(f"{name}:latest").metadata
    progress = train_to_completion(store, name, resume=True, steps=stored.step_count + 500)
    assert progress.curve[:-1] == stored.curve
    assert progress.step_count > stored.step_count


def test_listing_evaluating_and_plotting_change_no_file(run_flappy, data_directory, tmp_path):
    files = read_files(data_directory)
    rows = json.loads(run_flappy("agents", "--json").stdout)
    assert {row["name"] for row in rows if not row["shipped"]} == set(NAMES)
    assert "Quick" in run_flappy("evaluate", "Quick AI", "--games", 2, "--max-score", 3).stdout
    assert run_flappy("plot", *NAMES, "--output", tmp_path / "plots").exit_code == 0
    assert read_files(data_directory / "agents").items() <= files.items()


@pytest.mark.parametrize("open_file", [open_preferences, open_progress, open_results, open_scores])
def test_saving_keeps_every_value_of_a_json_file(data_directory, open_file):
    json_store = open_file(data_directory, pytest.fail)
    stored = json.loads(json_store.path.read_bytes())
    with json_store.edit():
        pass
    assert_contains(json.loads(json_store.path.read_bytes()), stored)


def test_records_stay_attached_to_their_rules_and_agents(data_directory):
    custom_rules = load_rules(data_directory, "Quick")
    agent, key = api.load_agent("Quick AI"), GameVariant(custom_rules).key
    assert custom_rules.rules == GameRules(pipe_speed=5, gap_sizes=(190, 220))
    assert agent.rule_set == custom_rules
    scores = open_scores(data_directory, pytest.fail).read()
    assert (scores.best[key], scores.get_record(key, agent.fingerprint).losses) == (4, 1)
    results = load_all_results(data_directory, pytest.fail)
    assert results.get_agent(agent.fingerprint).evaluations[key].episode_count == 100
    table_results = results.get_agent(EXPECTED["table"]["fingerprint"])
    assert table_results.verifications["easy/standard"].crashing_state_count == 1233


def test_every_recording_is_listed_and_replays_to_its_score(data_directory):
    entries = RecordingStore(data_directory).list_entries()
    assert (len(entries), sum(entry.is_received for entry in entries)) == (10, 1)
    expected_modes = {"classic", "marathon", "daily", "duel", "versus", "agent"}
    assert {entry.mode for entry in entries} == expected_modes
    for entry in entries:
        recording = entry.read_recording()
        assert recompute_result(recording) == recording
        assert (entry.score, entry.spec_digest) == (recording.score, recording.spec.digest)
        assert entry.variant_key == recording.spec.variant.key


def test_the_rival_keeps_its_level_and_its_configuration(data_directory):
    rival = Rival(data_directory, GameVariant("easy"), pytest.fail)
    rival.reload_state()
    assert (rival.level.level, rival.level.step_count) == (2, 10_368)
    assert rival.load_config().seed == 102


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", STUDY_ARGUMENTS)
def test_a_study_continues_by_its_stored_configuration_and_reports(
    run_flappy, data_directory, name
):
    path = data_directory / "studies" / name
    expected_rows = read_rows(path / "results.csv")
    removed_path = max(path.glob("runs/*-2-8000-*.json"))
    removed = json.loads(removed_path.read_bytes())
    removed_path.unlink()
    result = run_flappy(*STUDY_ARGUMENTS[name].split())
    assert result.stdout.strip() == str(path / "report.md")
    repeated = json.loads(removed_path.read_bytes())
    assert_contains(repeated["run"], removed["run"])
    for key in ("discount", "learning_rate", "batch_size", "n_step", "tau", "total_timesteps"):
        assert repeated["config"]["learner"][key] == removed["config"]["learner"][key]
    assert not list(path.glob("*.old-*"))
    for row, expected in zip(read_rows(path / "results.csv"), expected_rows, strict=True):
        assert row.items() >= expected.items() or row["seed"] == "2"
