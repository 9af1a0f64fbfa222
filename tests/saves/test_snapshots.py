import shutil

import pytest
from msgspec.structs import replace

from saves.checkpoint import read_checkpoint
from saves.snapshots import FORMAT, SnapshotInfo, SnapshotStore
from tests.helpers import NETWORK_PATH, SAMPLES_DIRECTORY

INFO = SnapshotInfo(step_count=1280, total_score=40, crash_count=32)


@pytest.fixture
def snapshot_store(tmp_path):
    store = SnapshotStore(tmp_path)
    store.directory.mkdir()
    shutil.copy(SAMPLES_DIRECTORY / "snapshot-1.snapshot", store.directory / "00000001280.snapshot")
    return store


def test_format_1_opens(snapshot_store):
    assert snapshot_store.list_snapshots() == [INFO]


def test_unusable_files_are_omitted(snapshot_store):
    (snapshot_store.directory / "1.snapshot").write_bytes(b"damaged")
    shutil.copy(NETWORK_PATH, snapshot_store.directory / "2.snapshot")
    newer = replace(INFO, step_count=3, format=FORMAT + 1)
    snapshot_store.save_snapshot(newer, read_checkpoint(NETWORK_PATH))
    assert len(snapshot_store.list_paths()) == 4
    assert snapshot_store.list_snapshots() == [INFO]
