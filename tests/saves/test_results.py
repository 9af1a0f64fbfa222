import json

import pytest

from game.lab.agent import load_agent
from game.lab.evaluation.metrics import get_stored_pipes_per_crash
from saves.results import VerificationResult, load_all_results, save_result
from tests.helpers import SAMPLES_DIRECTORY


def test_a_users_result_overlays_only_the_same_pretrained_entry(store, data_directory):
    fingerprint = load_agent(store, "champion").fingerprint
    pretrained = load_all_results(data_directory, pytest.fail).get_agent(fingerprint)
    result = VerificationResult(10, 1, ((100, 100),))
    save_result(data_directory, fingerprint, "hard/wide", result, pytest.fail)
    merged = load_all_results(data_directory, pytest.fail).get_agent(fingerprint)
    assert merged.verifications == pretrained.verifications | {"hard/wide": result}
    assert merged.evaluations == pretrained.evaluations
    assert load_all_results(data_directory, pytest.fail).get_agent("other").verifications == {}


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        (1, {"hard/standard": ("0.9", "")}),
        (2, {"hard/standard": ("0.84", "exact"), "general/standard": ("0.3", "0.2 to 0.5")}),
    ],
)
def test_every_format_gives_its_figures_and_survives_a_save(data_directory, version, expected):
    data_directory.mkdir()
    path = (SAMPLES_DIRECTORY / f"results-{version}.json").copy(data_directory / "results.json")
    (fingerprint,) = json.loads(path.read_text())["agents"]
    stored = load_all_results(data_directory, pytest.fail).get_agent(fingerprint)
    figures = {key: get_stored_pipes_per_crash(stored, key) for key in stored.evaluations}
    assert {k: (v.format_value(), v.format_interval()) for k, v in figures.items()} == expected
    save_result(data_directory, "other", "hard/wide", VerificationResult(1, 0), pytest.fail)
    assert json.loads(path.read_text())["format"] == 2
    assert load_all_results(data_directory, pytest.fail).get_agent(fingerprint) == stored
