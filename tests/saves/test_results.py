import pytest

from game.lab.agent import load_agent
from saves.results import VerificationResult, load_all_results, save_result


def test_a_users_result_overlays_only_the_same_shipped_entry(store, data_directory):
    fingerprint = load_agent(store, "champion").fingerprint
    shipped = load_all_results(data_directory, pytest.fail).get_agent(fingerprint)
    result = VerificationResult(10, 1, ((100, 100),))
    save_result(data_directory, fingerprint, "hard/wide", result, pytest.fail)
    merged = load_all_results(data_directory, pytest.fail).get_agent(fingerprint)
    assert merged.verifications == shipped.verifications | {"hard/wide": result}
    assert merged.evaluations == shipped.evaluations
    assert load_all_results(data_directory, pytest.fail).get_agent("other").verifications == {}
