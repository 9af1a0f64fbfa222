import json
import re
import sys
from types import SimpleNamespace

import pytest

from saves.results import load_all_results
from tests.cli.helpers import parse_suggested_command
from tests.helpers import NETWORK_PATH, SAMPLES_DIRECTORY, load_sample_agent

WEAK_TABLE_PATH = SAMPLES_DIRECTORY / "table-1.safetensors"


def test_a_low_cap_is_reported_as_a_lower_bound(run_flappy):
    options = "--difficulty", "general", "--games", 3, "--max-score", 1
    stdout = run_flappy("evaluate", NETWORK_PATH, *options).stdout
    assert "mean at least" in stdout
    assert re.search(r"at least 0\.\d pipes per crash .*\nA cap below 20", stdout)


def test_a_stored_proof_replaces_the_estimate(run_flappy):
    arguments = "evaluate", "champion", "--games", 3, "--max-score", 5
    assert "never crashes" in run_flappy(*arguments).stdout
    output = json.loads(run_flappy(*arguments, "--json").stdout, parse_constant=pytest.fail)
    assert (output["pipes_per_crash"], output["exact"]) == (None, True)


def test_the_exact_figure_is_that_of_verify_under_any_cap(run_flappy):
    arguments = WEAK_TABLE_PATH, "--rules", "Sprint", "--json"
    outputs = [
        json.loads(run_flappy(command, *arguments, *options).stdout)
        for command, *options in (["evaluate", "--max-score", 1], ["evaluate"], ["verify"])
    ]
    (figure,) = {output["pipes_per_crash"] for output in outputs}
    assert figure > 0


def test_the_suggested_seed_is_that_of_the_lowest_score(run_flappy):
    arguments = "evaluate", WEAK_TABLE_PATH, "--games", 30, "--seed", 4
    output = json.loads(run_flappy(*arguments, "--json").stdout)
    *_, flag, seed = parse_suggested_command(run_flappy(*arguments).stdout)
    assert (flag, output["seeds"][0]) == ("--seed", 4)
    assert output["scores"][output["seeds"].index(int(seed))] == min(output["scores"])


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
