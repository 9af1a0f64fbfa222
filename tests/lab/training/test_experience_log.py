from collections import Counter

import numpy as np
import pytest

from ai.replay_buffer import ReplayBuffer
from game.errors import FlappyLabError
from game.lab.agent import load_agent
from game.lab.recordings import read_recordings
from game.lab.training import experience_log
from game.lab.training.config import get_stored_config
from game.lab.training.dataset import load_dataset
from game.world.recording import recompute_result
from tests.helpers import call_after, train_to_completion, train_until_step

pytestmark = pytest.mark.usefixtures("short_training")


def count_transitions(buffer):
    indices = np.unique(buffer.sample_indices(20 * len(buffer), np.random.default_rng(0)))
    return Counter(
        tuple(value.tobytes() for value in transition)
        for transition in zip(*buffer.get_transitions(indices), strict=True)
    )


def test_log_reproduces_the_replay_buffer_and_changes_no_weight(store, tmp_path, monkeypatch):
    buffers = []
    call_after(monkeypatch, ReplayBuffer, "__init__", buffers.append)
    options = {"initial_agent": "ddqn-general", "steps": 9000, "n_step": 1}
    progress = train_to_completion(store, "a", record=tmp_path / "log", **options)
    train_to_completion(store, "b", **options)
    agent = load_agent(store, "a:latest")
    assert agent.fingerprint == load_agent(store, "b:latest").fingerprint

    recordings = read_recordings(progress.log_path)
    dataset = load_dataset(tmp_path / "log", None, pytest.fail)
    assert dataset.recordings == recordings  # so the stored results are the simulated ones
    assert len(recordings) > 50 and max(each.score for each in recordings) >= 3
    replayed = dataset.create_replay_buffer(get_stored_config(agent.metadata))
    assert count_transitions(replayed) == count_transitions(buffers[0])


def test_stopped_run_writes_its_log_and_never_overwrites_it(store, tmp_path, monkeypatch):
    monkeypatch.setattr(experience_log, "MAX_EPISODE_TICKS", 5)
    path = tmp_path / "log.flappy"
    assert train_until_step(store, 500, "a", record=path, steps=5000).log_path == path
    recordings = read_recordings(path)
    assert {len(each.actions) for each in recordings} == {5}
    assert recordings == list(map(recompute_result, recordings))
    with pytest.raises(FlappyLabError, match="exists already"):
        train_to_completion(store, "a", resume=True, record=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"preset": "auto"}, "Use --preset fast"), ({"steps": 10**7}, "at most 2,000,000 steps")],
)
def test_run_that_a_recording_cannot_hold_is_refused(store, tmp_path, options, message):
    with pytest.raises(FlappyLabError, match=message):
        train_to_completion(store, "a", record=tmp_path / "log.flappy", **options)
