"""The snapshots of a run: earlier weights with their pipes per crash, beside its checkpoints.

Each is an agent file whose `settings` hold only a `SnapshotInfo`. There is no index to keep
consistent, so a kill or a damaged file costs one snapshot at most.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from saves.checkpoint import (
    MAX_TEXT_LENGTH,
    Checkpoint,
    CheckpointMetadata,
    Count,
    FormatHeader,
    encode_checkpoint,
    read_metadata,
)
from saves.files import StorageError, write_atomically
from saves.names import BEST_FILE_NAME, LATEST_FILE_NAME

FORMAT = 1
SUFFIX = ".snapshot"  # so that a search for agent files does not find them
MAX_SNAPSHOT_COUNT = 20


class SnapshotInfo(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    step_count: Count = msgspec.field(name="steps")
    # Of greedy validation episodes.
    total_score: Count = msgspec.field(name="pipes")
    crash_count: Count = msgspec.field(name="crashes")


class SnapshotStore:
    def __init__(self, agent_directory: Path) -> None:
        self.directory = agent_directory / "snapshots"

    def list_paths(self) -> list[Path]:
        """Return the files from the oldest to the newest."""
        return sorted(self.directory.glob(f"[0-9]*{SUFFIX}"))

    def list_snapshots(self) -> list[SnapshotInfo]:
        """Omits the files that are damaged or of a newer format."""
        snapshots = []
        for path in self.list_paths():
            with suppress(StorageError):
                snapshots.append(get_snapshot_info(read_metadata(path), path))
        return snapshots

    def save_snapshot(self, info: SnapshotInfo, checkpoint: Checkpoint) -> None:
        metadata = replace(
            checkpoint.metadata,
            settings={"snapshot": msgspec.to_builtins(info)},
            step_count=info.step_count,
            description=f"A snapshot of: {checkpoint.metadata.description}"[:MAX_TEXT_LENGTH],
            curve=(),
        )
        data = encode_checkpoint(Checkpoint(metadata, checkpoint.weights))
        # Waiting for a slow disk would use up the time that training can spare.
        write_atomically(self._get_path(info), data, is_durable=False)

    def delete_snapshot(self, info: SnapshotInfo) -> None:
        self._get_path(info).unlink(missing_ok=True)

    def delete_partial_files(self) -> None:
        """A kill during a write leaves one."""
        for path in self.directory.glob(".*.partial"):
            path.unlink()

    def _get_path(self, info: SnapshotInfo) -> Path:
        return self.directory / f"{info.step_count:011}{SUFFIX}"


def get_snapshot_info(metadata: CheckpointMetadata, path: Path) -> SnapshotInfo:
    """`path` is where `metadata` was read, for the error message."""
    fields = metadata.settings.get("snapshot")
    try:
        if msgspec.convert(fields, FormatHeader).format > FORMAT:
            raise StorageError(f"Cannot use {path}: it needs a newer Flappy Lab.")
        return msgspec.convert(fields, SnapshotInfo)
    except msgspec.ValidationError as error:
        raise StorageError(f"Cannot use {path}: it is not a snapshot ({error}).") from error


def has_snapshots(agent_path: Path) -> bool:
    is_in_run_directory = agent_path.name in (BEST_FILE_NAME, LATEST_FILE_NAME)
    return is_in_run_directory and bool(SnapshotStore(agent_path.parent).list_paths())
