"""What snapshots cost: the CPU time of the same seeded runs, with and without them.

TensorFlow is loaded beforehand, as in the window. Its import would make the cost look smaller.
"""

import statistics
import time
from contextlib import nullcontext
from unittest.mock import patch

import click

from benchmarks.common import REPORTED_TRAINING_SEED, RUN_NAME, create_temporary_store
from benchmarks.skill import THESIS_MEANS
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.training import trainer
from game.lab.training.options import TrainingOptions
from game.lab.training.session import train
from game.lab.training.tensorflow_setup import load_tensorflow
from saves.snapshots import SnapshotStore


class NoRecorder:
    def __init__(self, *args: object) -> None:
        self.record_update = self.record_validation = lambda *args: None
        self.run_tests = tuple


def measure_run(seed: int, keeps_snapshots: bool) -> tuple[float, float, int]:
    """Return the CPU seconds to the thesis's mean and to the end, and the snapshot count."""
    recorder = (
        nullcontext() if keeps_snapshots else patch.object(trainer, "SnapshotRecorder", NoRecorder)
    )
    with create_temporary_store() as store, recorder:
        start_seconds, seconds_to_mean = time.process_time(), 0.0
        for progress in train(store, TrainingOptions(RUN_NAME, seed=seed), is_single_threaded=True):
            best = progress.best
            rate = compute_pipes_per_crash(best.total_score, best.crash_count) if best else 0
            if not seconds_to_mean and rate > THESIS_MEANS["general"]:
                seconds_to_mean = time.process_time() - start_seconds
        snapshot_count = len(SnapshotStore(store.get_user_directory(RUN_NAME)).list_paths())
        return seconds_to_mean, time.process_time() - start_seconds, snapshot_count


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=5)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
def main(seed_count: int, first_seed: int) -> None:
    load_tensorflow(is_single_threaded=True)
    with create_temporary_store() as store:  # the first run of a process is slower
        list(train(store, TrainingOptions(RUN_NAME, steps=10_000)))
    pairs = []
    for seed in range(first_seed, first_seed + seed_count):
        order = (False, True) if seed % 2 else (True, False)
        runs = {keeps_snapshots: measure_run(seed, keeps_snapshots) for keeps_snapshots in order}
        pairs.append((runs[False], runs[True]))
        print(
            f"Seed {seed}: to 1,023 {runs[False][0]:.2f} s without and {runs[True][0]:.2f} s with, "
            f"to the end {runs[False][1]:.1f} s and {runs[True][1]:.1f} s; "
            f"{runs[True][2]} snapshots",
            flush=True,
        )
    for index, title in enumerate(("To the thesis's mean", "To the end")):
        ratios = [kept[index] / plain[index] - 1 for plain, kept in pairs if plain[index]]
        print(f"{title}: median {statistics.median(ratios):+.1%}, worst {max(ratios):+.1%}")


if __name__ == "__main__":
    main()
