"""The story of a run: which snapshots to show, for how long, and what is true of them.

A caption states a result only after the birds on the screen have produced it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from game.lab.training.snapshots import Snapshot, compute_log_score

BIRD_COUNT = 8  # copies of one snapshot, which start at different heights
RESULT_SECONDS = 2.5  # for which a result stays
MAX_WAIT_SECONDS = 20  # for a run in progress to save the next chapter's snapshot
_MAX_ATTEMPT_COUNT = 3
_MAX_ATTEMPT_SECONDS = 20  # custom rules can put the pipes far apart


class Chapter(NamedTuple):
    # Of the snapshots that can show it, in pipes per crash: from, preferably, and below.
    pipes_per_crash: tuple[float, float, float]
    goal_score: int  # 0 if it has none
    question: str
    result: str
    speed: float = 1  # simulated seconds per second


CHAPTERS = (
    Chapter((0, 0, 0.5), 0, "It cannot fly yet", "They all crash"),
    Chapter((0.5, 1, 5), 1, "Can it pass a pipe?", "The first pipe!"),
    Chapter((5, 25, 100), 10, "Can it pass ten?", "Ten pipes!", speed=2),
    Chapter((100, 1e9, math.inf), 15, "Has it mastered it?", "Not one crash!", speed=2),
)


def find_snapshot(chapter: Chapter, snapshots: Sequence[Snapshot]) -> Snapshot | None:
    low, preferred, high = chapter.pipes_per_crash
    target = math.log(preferred)
    candidates = [each for each in snapshots if low <= each.pipes_per_crash < high]
    return min(
        candidates, key=lambda each: abs(compute_log_score(each.info) - target), default=None
    )


class Story:
    """The caller flies `snapshot`, anew whenever `update` returns true, until `is_finished`."""

    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        """`snapshots` are oldest first, and must not be empty."""
        self.snapshot = snapshots[0]
        self.chapter_index = sum(
            self.snapshot.pipes_per_crash >= each.pipes_per_crash[0] for each in CHAPTERS[1:]
        )
        self.is_finished = False
        self._result = ""
        self._attempt_count = 1
        self._has_failed = False
        self._seconds = self._wait_seconds = 0.0  # since the attempt started, or its result

    @property
    def chapter(self) -> Chapter:
        return CHAPTERS[self.chapter_index]

    @property
    def caption(self) -> str:
        return self._result or self.chapter.question

    def update(
        self,
        seconds: float,
        scores: Sequence[int],
        alive_count: int,
        snapshots: Sequence[Snapshot],
        is_live: bool,
    ) -> bool:
        """`scores` are the birds'. With `is_live`, more `snapshots` can arrive."""
        self._seconds += seconds
        if not self._result:
            self._check_result(max(scores), alive_count)
        if self._result == CHAPTERS[-1].result and alive_count < BIRD_COUNT:
            self._result = "It seldom crashes"
        if not self._result or self._seconds < RESULT_SECONDS:
            return False
        if self._has_failed and self._attempt_count < _MAX_ATTEMPT_COUNT:
            self._attempt_count += 1
            return self._start_attempt()
        later_indices = range(self.chapter_index + 1, len(CHAPTERS))
        self._wait_seconds += seconds
        for index in later_indices:
            later = [
                each for each in snapshots if each.info.step_count > self.snapshot.info.step_count
            ]
            if snapshot := find_snapshot(CHAPTERS[index], later):
                self.chapter_index, self.snapshot = index, snapshot
                self._attempt_count, self._wait_seconds = 1, 0.0
                return self._start_attempt()
            if is_live and self._wait_seconds < MAX_WAIT_SECONDS:
                if alive_count:
                    return False
                self._wait_seconds += 2 * RESULT_SECONDS  # about the length of the repetition
                return self._start_attempt()
        self.is_finished = True
        return False

    def _check_result(self, best_score: int, alive_count: int) -> None:
        goal_score = self.chapter.goal_score
        has_succeeded = best_score >= goal_score if goal_score else not alive_count
        if has_succeeded or not alive_count or self._seconds > _MAX_ATTEMPT_SECONDS:
            self._result = self.chapter.result if has_succeeded else "Not this time"
            self._has_failed, self._seconds = not (has_succeeded or alive_count), 0.0

    def _start_attempt(self) -> bool:
        self._result, self._seconds = "", 0.0
        return True
