import json
import sys
from types import SimpleNamespace

import pytest

from saves.results import load_all_results
from tests.cli.helpers import parse_suggested_command
from tests.helpers import SAMPLES_DIRECTORY, load_sample_agent

WEAK_TABLE_PATH = SAMPLES_DIRECTORY / "table-1.safetensors"


def test_capped_episodes_are_reported_as_a_lower_bound(run_flappy):
    stdout = run_flappy("evaluate", "champion", "--games", 3, "--max-score", 5).stdout
    assert "mean at least 5.0" in stdout
    assert "more than 15 pipes per crash" in stdout


def test_verify_saves_its_result_and_prints_a_replay_command(
    run_flappy, data_directory, monkeypatch
):
    arguments = "verify", WEAK_TABLE_PATH, "--difficulty", "moderate", "--spacing", "wide"
    output = json.loads(run_flappy(*arguments, "--json").stdout)
    fingerprint = load_sample_agent(WEAK_TABLE_PATH).fingerprint
    saved = (
        load_all_results(data_directory, pytest.fail)
        .get_agent(fingerprint)
        .verifications["moderate/wide"]
    )
    assert 0 < saved.crashing_state_count == output["crashing_states"] < output["states"]

    window_options = {}
    monkeypatch.setitem(sys.modules, "game.app.main", SimpleNamespace(run=window_options.update))
    run_flappy(*parse_suggested_command(run_flappy(*arguments).stdout))
    assert window_options == {
        "screen": "watch",
        "agent": str(WEAK_TABLE_PATH),
        "difficulty": "moderate",
        "spacing": "wide",
        "custom_rules": None,
        "seed": None,
        "pipes": list(saved.pipe_sequence),
    }


def test_an_unwritable_data_directory_fails_no_measurement(run_flappy, data_directory):
    data_directory.write_text("a file, so that even root cannot write below it")
    verification = run_flappy("verify", WEAK_TABLE_PATH, "--json")
    assert verification.exit_code == 0
    assert json.loads(verification.stdout)["crashing_states"] > 0
    assert "not saved" in verification.stderr
    assert run_flappy("evaluate", "champion", "--games", 1, "--max-score", 1).exit_code == 0
    assert run_flappy("agents").exit_code == 0


def test_a_damaged_agent_is_reported_and_the_json_stays_valid(run_flappy, store):
    (store.agents_directory / "damaged").mkdir(parents=True)
    (store.agents_directory / "damaged" / "best.safetensors").write_bytes(b"")
    result = run_flappy("agents", "--json")
    assert "champion" in [row["name"] for row in json.loads(result.stdout)]
    assert "it is empty" in result.stderr
