import shutil
from itertools import count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from game.lab.agent import load_agent
from game.lab.training import snapshots
from game.lab.training.snapshots import SnapshotRecorder, compute_log_score, find_redundant_snapshot
from game.lab.training.validation import ScoreTotals
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.snapshots import MAX_SNAPSHOT_COUNT, SnapshotInfo, SnapshotStore, has_snapshots
from tests.helpers import (
    NETWORK_PATH,
    create_metrics,
    load_sample_agent,
    train_to_completion,
    train_until_step,
)

TABLE = {"algorithm": "q-table", "difficulty": "hard"}
SAMPLE = read_checkpoint(NETWORK_PATH)


def list_step_counts(store, name):
    infos = SnapshotStore(store.get_user_directory(name)).list_snapshots()
    return [info.step_count for info in infos]


def compute_result(step_count):
    """The score is 0 until update 40, and then doubles every 6 updates."""
    score = 0 if step_count < 40 else min(0.2 * 2 ** ((step_count - 40) / 6), 2000)
    return ScoreTotals(round(score * 10), 10)


def record_simulated_run(directory, monkeypatch, test_seconds=0.0):
    """One step is one update and takes 1 s. Returns the store and the run's duration."""
    seconds = 0.0

    def run_short_evaluation(agent, *args):
        nonlocal seconds
        seconds += test_seconds
        yield
        return compute_result(int(agent.weights["0/bias"][0]))

    def get_weights(step_count):
        return SAMPLE.weights | {"0/bias": SAMPLE.weights["0/bias"] * 0 + step_count}

    def create_checkpoint(step_count):
        metrics = create_metrics(step_count=step_count, **compute_result(step_count)._asdict())
        metadata = load_sample_agent(NETWORK_PATH, step_count=step_count, curve=(metrics,)).metadata
        return Checkpoint(metadata, get_weights(step_count))

    monkeypatch.setattr(snapshots, "run_short_evaluation", run_short_evaluation)
    store = SnapshotStore(directory)
    recorder = SnapshotRecorder(store, create_checkpoint(0), lambda: seconds)
    for step_count in range(1, 1101):
        seconds += 1
        recorder.record_update(step_count, lambda step=step_count: get_weights(step))
        if step_count % 110 == 0:
            recorder.record_validation(create_checkpoint(step_count))
        list(recorder.run_tests())
    return store, seconds


def test_snapshots_resolve_a_jump_in_score_between_two_validations(tmp_path, monkeypatch):
    store, _ = record_simulated_run(tmp_path, monkeypatch)
    infos = store.list_snapshots()
    assert len(infos) == MAX_SNAPSHOT_COUNT
    assert (infos[0].step_count, infos[-1].step_count) == (0, 1100)
    log_scores = [compute_log_score(info) for info in infos if info.total_score <= 1000]
    assert len(log_scores) >= 14
    assert all(0.1 < later - earlier < 0.75 for earlier, later in pairwise(log_scores))
    for info, path in zip(infos, store.list_paths(), strict=True):
        assert read_checkpoint(path).weights["0/bias"][0] == info.step_count


def test_slow_tests_stay_within_their_share_of_the_time(tmp_path, monkeypatch):
    _, seconds = record_simulated_run(tmp_path, monkeypatch, test_seconds=10)
    assert 1100 < seconds < 1.1 * 1100


def test_large_weights_keep_fewer_snapshots(tmp_path, monkeypatch):
    weight_bytes = sum(array.nbytes for array in SAMPLE.weights.values())
    monkeypatch.setattr(snapshots, "MAX_DISK_BYTES", 5 * weight_bytes)
    store, _ = record_simulated_run(tmp_path, monkeypatch)
    assert len(store.list_paths()) == 5


@given(st.lists(st.integers(0, 3000), min_size=3, max_size=21))
def test_the_first_and_the_newest_snapshot_are_never_redundant(scores):
    infos = [
        SnapshotInfo(step_count=step, total_score=score, crash_count=1)
        for step, score in zip(count(), scores)
    ]
    assert find_redundant_snapshot(infos) in infos[1:-1]


def test_snapshots_do_not_change_the_agent(store, short_training, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_TIME_FRACTION", 1)
    monkeypatch.setattr(snapshots, "_MAX_SCORE_GAP", -1)  # every candidate is tested
    train_to_completion(store, "with", steps=2000)
    monkeypatch.setattr(SnapshotRecorder, "record_update", lambda *_: None)
    monkeypatch.setattr(SnapshotRecorder, "record_validation", lambda *_: None)
    train_to_completion(store, "without", steps=2000)
    fingerprints = {load_agent(store, f"{name}:latest").fingerprint for name in ("with", "without")}
    assert len(fingerprints) == 1
    assert has_snapshots(store.resolve_path("with"))
    assert not has_snapshots(store.resolve_path("without"))
    newest_path = SnapshotStore(store.get_user_directory("with")).list_paths()[-1]
    assert load_agent(store, str(newest_path)).fingerprint in fingerprints


def test_snapshots_follow_a_run_through_damage_resume_rename_and_delete(store, short_training):
    train_until_step(store, 2500, "bird", steps=4000, **TABLE)
    snapshot_store = SnapshotStore(store.get_user_directory("bird"))
    paths = {int(path.stem): path for path in snapshot_store.list_paths()}
    paths[1000].write_bytes(paths[1000].read_bytes()[:-9])
    partial_path = snapshot_store.directory / ".killed.snapshot.partial"
    partial_path.touch()
    lost = SnapshotInfo(step_count=3333, total_score=0, crash_count=1)
    snapshot_store.save_snapshot(lost, SAMPLE)

    train_to_completion(store, "bird", resume=True)
    assert not partial_path.exists()
    store.rename_agent("bird", "other")
    step_counts = set(list_step_counts(store, "other"))
    assert step_counts >= {2000, 2500, 4000}
    assert not step_counts & {1000, 3333}
    store.delete_agent("other")
    assert not list(store.agents_directory.iterdir())


@pytest.mark.parametrize("resume", [False, True])
def test_an_unwritable_snapshot_directory_does_not_end_the_run(store, short_training, resume):
    path = store.agents_directory / "bird" / "snapshots"
    if resume:
        train_to_completion(store, "bird", steps=1000, **TABLE)
        shutil.rmtree(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("a file in place of the directory")
    assert (
        train_to_completion(store, "bird", steps=2000, resume=resume, **TABLE).state == "finished"
    )
