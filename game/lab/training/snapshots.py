"""Chooses the snapshots of a run, so that they are evenly spaced in log pipes per crash.

Every validated checkpoint is a snapshot at no cost. The score rises faster than validations follow
each other, so the weights between two of them are kept in memory as candidates. Short tests then
bisect the largest differences in score. Nothing here draws from the run's random streams.
"""

import bisect
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ai.network import Weights
from game.errors import USER_ERRORS
from game.lab.agent import Agent, create_agent
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.training.validation import run_short_evaluation
from saves.agent_store import AgentStore
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.snapshots import MAX_SNAPSHOT_COUNT, SnapshotInfo, SnapshotStore, get_snapshot_info

MAX_TIME_FRACTION = 0.06  # of the run's duration so far; above it, the short tests wait
MAX_DISK_BYTES = 32 * 2**20  # a large network therefore keeps fewer snapshots
MAX_CANDIDATE_BYTES = 16 * 2**20
_TEST_EPISODE_COUNT, _TEST_MAX_SCORE = 48, 5
_SCORE_OFFSET = 0.3  # in pipes per crash; it makes the logarithm of 0 pipes finite
# The rest are on the scale of `compute_log_score`.
_MAX_TESTED_SCORE = math.log(100)  # a short test cannot distinguish better agents
_MAX_SCORE_GAP = 0.4  # a larger difference between consecutive measurements is bisected
_MIN_SCORE_GAP = 0.12  # a candidate this close to a snapshot is not saved


class Snapshot(NamedTuple):
    path: Path
    info: SnapshotInfo
    agent: Agent

    @property
    def pipes_per_crash(self) -> float:
        return compute_pipes_per_crash(self.info.total_score, self.info.crash_count)


def load_snapshots(store: AgentStore, name: str, loaded: Sequence[Snapshot] = ()) -> list[Snapshot]:
    """Return the snapshots of the agent `name`, oldest first, reusing those in `loaded`.

    A file that is damaged, or that the run has just deleted, is omitted.
    """
    paths = []
    with suppress(*USER_ERRORS):  # a run that is starting has no directory yet
        paths = SnapshotStore(store.get_user_directory(name)).list_paths()
    known = {snapshot.path: snapshot for snapshot in loaded}
    snapshots = []
    for path in paths[-MAX_SNAPSHOT_COUNT:]:
        with suppress(*USER_ERRORS):
            snapshots.append(known.get(path) or _read_snapshot(path, name))
    return snapshots


def _read_snapshot(path: Path, name: str) -> Snapshot:
    checkpoint = read_checkpoint(path)
    info = get_snapshot_info(checkpoint.metadata, path)
    return Snapshot(path, info, create_agent(checkpoint, path, name))


def compute_log_score(info: SnapshotInfo) -> float:
    return math.log(compute_pipes_per_crash(info.total_score, info.crash_count) + _SCORE_OFFSET)


def find_redundant_snapshot(snapshots: Sequence[SnapshotInfo]) -> SnapshotInfo:
    """Return the one closest in score to another, or in steps on a tie. Never the first or last."""

    def compute_distance(info: SnapshotInfo) -> tuple[float, float]:
        return min(
            (
                round(abs(compute_log_score(info) - compute_log_score(other)), 1),
                abs(math.log1p(info.step_count) - math.log1p(other.step_count)),
            )
            for other in snapshots
            if other is not info
        )

    return min(snapshots[1:-1], key=compute_distance)


class SnapshotRecorder:
    """A snapshot that cannot be read or written is skipped: it must not end the run."""

    def __init__(
        self, store: SnapshotStore, initial: Checkpoint, get_seconds: Callable[[], float]
    ) -> None:
        """`initial` is where this session starts. `get_seconds` is the duration of the run."""
        self._store = store
        self._metadata = initial.metadata
        self._get_seconds = get_seconds
        self._spent_seconds = 0.0
        weight_bytes = sum(array.nbytes for array in initial.weights.values())
        self._max_count = min(MAX_DISK_BYTES // weight_bytes, MAX_SNAPSHOT_COUNT)
        self._max_candidate_count = MAX_CANDIDATE_BYTES // weight_bytes
        self._update_count = self._next_candidate_update = 0

        step_count = initial.metadata.step_count
        self._snapshots: list[SnapshotInfo] = []  # those on disk, by step count
        with suppress(*USER_ERRORS):
            for info in store.list_snapshots():
                if step_count and info.step_count <= step_count:
                    self._snapshots.append(info)
                else:  # of steps that a kill has lost, or of an earlier run in this directory
                    store.delete_snapshot(info)
            store.delete_partial_files()
        # The log score of every measured step count, whether or not its weights were saved.
        self._log_scores = {info.step_count: compute_log_score(info) for info in self._snapshots}
        self._candidates: dict[int, Weights] = {}  # by step count, in increasing order
        self._test: Iterator[None] | None = None  # the short test in progress
        self._has_work = False  # the tests begin after a validation, so they cannot delay the first
        if not self._snapshots:
            self._test = self._test_candidate(step_count, initial.weights)

    def record_update(self, step_count: int, get_weights: Callable[[], Weights]) -> None:
        """Call after each update. The first hundred are all candidates, and later ones 2% apart."""
        self._update_count += 1
        has_max_score = max(self._log_scores.values(), default=0) >= _MAX_TESTED_SCORE
        is_due = self._update_count >= self._next_candidate_update
        if has_max_score or not is_due or not self._max_candidate_count:
            return
        self._next_candidate_update = self._update_count + self._update_count // 50
        with self._count_time():
            self._candidates[step_count] = get_weights()
            if len(self._candidates) > self._max_candidate_count:
                self._candidates = dict(list(self._candidates.items())[1::2])

    def record_validation(self, checkpoint: Checkpoint) -> None:
        metrics = checkpoint.metadata.metrics
        if metrics is None or metrics.has_timed_out:
            return
        info = SnapshotInfo(
            step_count=metrics.step_count,
            total_score=metrics.total_score,
            crash_count=metrics.crash_count,
        )
        with self._count_time():
            self._log_scores[info.step_count] = compute_log_score(info)
            self._has_work = True
            self._save_snapshot(info, checkpoint.weights)

    def run_tests(self) -> Iterator[None]:
        """Test candidates while the time budget lasts. Yields after every tick."""
        while self._has_work:
            if self._spent_seconds > MAX_TIME_FRACTION * self._get_seconds():
                return
            with self._count_time():
                if self._test is None:
                    self._start_next_test()
                elif next(self._test, "done"):
                    self._test = None
            yield

    @contextmanager
    def _count_time(self) -> Iterator[None]:
        start_seconds = self._get_seconds()
        yield
        self._spent_seconds += self._get_seconds() - start_seconds

    def _start_next_test(self) -> None:
        """Take the middle candidate of the largest gap, and free those of the small gaps."""
        intervals = []
        for start, stop in pairwise(sorted(self._log_scores)):
            first, second = (
                min(self._log_scores[step], _MAX_TESTED_SCORE) for step in (start, stop)
            )
            steps = [step for step in self._candidates if start < step < stop]
            if steps and abs(second - first) > _MAX_SCORE_GAP:
                intervals.append((abs(second - first), steps[len(steps) // 2]))
                continue
            for step in steps:
                del self._candidates[step]
        self._has_work = bool(intervals)
        if intervals:
            _, step_count = max(intervals)
            self._test = self._test_candidate(step_count, self._candidates.pop(step_count))

    def _test_candidate(self, step_count: int, weights: Weights) -> Generator[None]:
        try:
            agent = Agent(Checkpoint(self._metadata, weights))
        except ValueError:  # the weights have diverged, which the trainer reports
            return
        result = yield from run_short_evaluation(agent, _TEST_EPISODE_COUNT, _TEST_MAX_SCORE)
        info = SnapshotInfo(step_count=step_count, **result._asdict())
        score = self._log_scores[step_count] = compute_log_score(info)
        gaps = (abs(score - compute_log_score(other)) for other in self._snapshots)
        if step_count == min(self._log_scores) or min(gaps, default=math.inf) >= _MIN_SCORE_GAP:
            self._save_snapshot(info, weights)

    def _save_snapshot(self, info: SnapshotInfo, weights: Weights) -> None:
        if self._max_count < 2:
            return
        snapshots = [other for other in self._snapshots if other.step_count != info.step_count]
        bisect.insort(snapshots, info, key=lambda each: each.step_count)
        with suppress(*USER_ERRORS):
            # Deleting first keeps the limit on disk whenever the process dies.
            while len(snapshots) > self._max_count:
                redundant = find_redundant_snapshot(snapshots)
                self._store.delete_snapshot(redundant)
                snapshots.remove(redundant)
            if info in snapshots:
                self._store.save_snapshot(info, Checkpoint(self._metadata, weights))
            self._snapshots = snapshots
