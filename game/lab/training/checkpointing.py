"""The files of a run: its latest checkpoint, its best, and its snapshots."""

from pathlib import Path

from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.training.selection import (
    get_selection_key,
    get_selection_metric,
    is_within_mixture_noise,
)
from saves.checkpoint import Checkpoint, CheckpointMetrics, read_checkpoint, write_checkpoint
from saves.files import StorageError
from saves.names import BEST_FILE_NAME, LATEST_FILE_NAME
from saves.snapshots import SnapshotStore


class CheckpointManager:
    def __init__(self, directory: Path) -> None:
        """Raises FlappyLabError if the best checkpoint exists but cannot be read."""
        self.latest_path = directory / LATEST_FILE_NAME
        self._best_path = directory / BEST_FILE_NAME
        self.snapshots = SnapshotStore(directory)
        self.best: Checkpoint | None = None
        if self._best_path.exists():
            try:
                self.best = read_checkpoint(self._best_path)
            except StorageError as error:
                raise FlappyLabError(
                    f"{error} Training would replace that file. To resume without it, move it away."
                ) from error

    @property
    def best_metrics(self) -> CheckpointMetrics | None:
        return self.best.metadata.metrics if self.best else None

    def save_latest(self, checkpoint: Checkpoint) -> None:
        write_checkpoint(self.latest_path, checkpoint)

    def is_ranked(self, checkpoint: Checkpoint) -> bool:
        """Return whether `update_best` has completed for `checkpoint`."""
        has_same_curve = self.best and self.best.metadata.curve == checkpoint.metadata.curve
        return bool(checkpoint.metadata.metrics and has_same_curve)

    def update_best(self, candidate: Checkpoint) -> None:
        """`candidate` is validated. The best file gets its curve, even if not its weights."""
        metrics, best_metrics = candidate.metadata.metrics, self.best_metrics
        assert metrics is not None
        metric = get_selection_metric(candidate.metadata)
        best = candidate
        if (
            self.best
            and best_metrics
            and get_selection_key(best_metrics, metric) > get_selection_key(metrics, metric)
            and not is_within_mixture_noise(candidate.metadata, best_metrics)
        ):
            best = self.best
        metadata = replace(candidate.metadata, step_count=best.metadata.step_count)
        write_checkpoint(self._best_path, Checkpoint(metadata, best.weights))
        self.best = Checkpoint(metadata, best.weights)
