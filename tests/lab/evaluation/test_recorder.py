import pytest

from game.errors import FlappyLabError
from game.jobs import run_to_completion
from game.lab.evaluation import results
from game.lab.evaluation.recorder import record_policy
from game.lab.evaluation.results import evaluate_policy
from game.lab.recordings import read_recordings
from game.world.recording import recompute_result
from game.world.rules import GameVariant
from tests.helpers import NETWORK_PATH, load_sample_agent

VARIANT = GameVariant("hard", "wide")


def record_sample(output, **options):
    options = {"episode_count": 5, "max_score": 8, "seed": 3} | options
    agent = load_sample_agent(NETWORK_PATH)
    return run_to_completion(record_policy(agent, VARIANT, output, **options))


def test_records_the_episodes_of_an_evaluation_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "MAX_BATCH_SIZE", 2)
    result = record_sample(tmp_path / "a.flappy")
    expected = run_to_completion(evaluate_policy(load_sample_agent(NETWORK_PATH), VARIANT, 5, 8, 3))
    recordings = read_recordings(result.path)
    assert tuple(each.score for each in recordings) == result.scores == expected.scores
    assert recordings == list(map(recompute_result, recordings))
    assert [each.spec.seed for each in recordings] == results.get_episode_seeds(3, 5)
    assert result.step_count == sum(len(each.actions) for each in recordings)


@pytest.mark.parametrize("errors", [{"epsilon": 0.2}, {"timing_error": 3}])
def test_simulated_errors_are_recorded_and_reproducible(tmp_path, errors):
    first, second = (read_recordings(record_sample(tmp_path, **errors).path) for _ in range(2))
    assert [each.actions for each in first] == [each.actions for each in second]
    assert first == list(map(recompute_result, first))
    assert sum(each.score for each in first) < record_sample(tmp_path).total_score / 2


def test_never_overwrites_a_recording(tmp_path):
    paths = [record_sample(tmp_path / "games", max_score=1).path for _ in range(2)]
    assert paths == [tmp_path / "games" / f"sample-{number}.flappy" for number in (1, 2)]
    content = paths[0].read_bytes()
    with pytest.raises(FlappyLabError, match="exists already"):
        record_sample(paths[0])
    assert paths[0].read_bytes() == content


@pytest.mark.parametrize(
    "options", [{"episode_count": 20_001}, {"epsilon": float("nan")}, {"timing_error": -1}]
)
def test_option_out_of_range_is_refused(tmp_path, options):
    with pytest.raises(FlappyLabError, match="number from"):
        record_sample(tmp_path / "a.flappy", **options)
