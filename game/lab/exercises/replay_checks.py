"""Checks a replay buffer. Transition n, from 1, has the reward n, which identifies it."""

from collections import Counter
from typing import Any

import numpy as np

from game.lab.exercises.checks import AnswerError, convert_array
from game.lab.policies.policy_file import CodeFile

_CAPACITY, _BATCH_SIZE = 8, 4
_BATCH_COUNT, _UNIFORMITY_BATCH_COUNT = 25, 100
_MAX_COUNT_ERROR = 0.66  # relative; five standard errors
_FIELD_NAMES = "observations", "actions", "rewards", "next_observations", "terminated"


def check_length(file: CodeFile, seed: int) -> None:
    file.call_function("ReplayBuffer", _CAPACITY)
    for count in range(2 * _CAPACITY + 2):
        length, _ = file.call_function("instance.__len__")
        if length != (expected := min(count, _CAPACITY)):
            cause = ""
            if length == count:
                cause = " It grows past its capacity."
            elif length == _CAPACITY:
                cause = " It counts empty slots."
            elif length == count % _CAPACITY:
                cause = " It returns the next index to write, which wraps around."
            raise AnswerError(
                f"With a capacity of {_CAPACITY} and {count} transitions added, the length is "
                f"{length!r:.40}, not {expected}.{cause}"
            )
        file.call_function("instance.add", *_create_transition(count + 1))


def check_batches(file: CodeFile, seed: int) -> None:
    _sample_batches(file, seed, transition_count=_CAPACITY - 3)


def check_eviction(file: CodeFile, seed: int) -> None:
    count = 2 * _CAPACITY + 3
    numbers = {number for batch in _sample_batches(file, seed, count) for number in batch}
    if (oldest := min(numbers)) > count - _CAPACITY:
        return
    cause = "A new transition must replace the oldest."
    if max(numbers) <= _CAPACITY:
        cause = "A full buffer ignores new transitions, but each must replace the oldest."
    raise AnswerError(
        f"With a capacity of {_CAPACITY} and {count} transitions added, it still returns "
        f"number {oldest}. {cause}"
    )


def check_uniformity(file: CodeFile, seed: int) -> None:
    # The second buffer has wrapped around, so its next index to write is not its length.
    for count in (_CAPACITY, _CAPACITY + 5):
        batches = _sample_batches(file, seed, count, _UNIFORMITY_BATCH_COUNT)
        if len(set(batches)) == 1:
            raise AnswerError(
                f"Every batch is the same: transitions {list(batches[0])} of {count}. Draw new "
                "indices from rng for each."
            )
        if all(np.all(np.diff(batch) % _CAPACITY == 1) for batch in batches):
            raise AnswerError("A batch is consecutive transitions. Draw each index on its own.")
        counts = Counter(number for batch in batches for number in batch)
        if min(counts) <= count - _CAPACITY:
            return  # `check_eviction` reports that
        expected = _UNIFORMITY_BATCH_COUNT * _BATCH_SIZE / _CAPACITY
        numbers = range(count - _CAPACITY + 1, count + 1)
        number = min(numbers, key=lambda each: (counts[each] > 0, -abs(counts[each] - expected)))
        if abs(counts[number] / expected - 1) > _MAX_COUNT_ERROR:
            cause = "" if counts[number] else " Check the upper limit of the random indices."
            raise AnswerError(
                f"Sampling is not uniform: with a capacity of {_CAPACITY} and {count} transitions "
                f"added, number {number} came {counts[number]} times, not {expected:g}.{cause}"
            )


def _create_transition(number: float) -> tuple[Any, ...]:
    observation = np.array([number, number + 0.25, -number], np.float32)
    return observation, int(number % 2), float(number), observation + 0.5, bool(number % 3 == 0)


def _sample_batches(
    file: CodeFile, seed: int, transition_count: int, batch_count: int = _BATCH_COUNT
) -> list[tuple[int, ...]]:
    """Fill a new buffer, and return the numbers of the transitions in each of many batches."""
    file.call_function("ReplayBuffer", _CAPACITY)
    for number in range(1, transition_count + 1):
        file.call_function("instance.add", *_create_transition(number))
    return [
        _identify_batch(
            file.call_function("instance.sample", _BATCH_SIZE, rng)[0], transition_count
        )
        for rng in np.random.default_rng(seed).spawn(batch_count)
    ]


def _identify_batch(batch: Any, transition_count: int) -> tuple[int, ...]:
    if not isinstance(batch, list) or len(batch) != len(_FIELD_NAMES):
        is_rows = isinstance(batch, list) and len(batch) == _BATCH_SIZE
        given = "a list of transitions" if is_rows else f"{batch!r:.60}"
        raise AnswerError(f"sample returned {given}, not five arrays: {', '.join(_FIELD_NAMES)}.")
    arrays = [
        convert_array(values, (_BATCH_SIZE, *np.shape(example)), f"The array {name} from sample")
        for name, values, example in zip(_FIELD_NAMES, batch, _create_transition(1), strict=True)
    ]
    numbers = arrays[2]
    if not np.isin(numbers, range(1, transition_count + 1)).all():
        cause = "an empty slot: draw only from the transitions that it holds"
        if (
            transition_count >= _CAPACITY
            or np.isin(arrays[1], range(2, transition_count + 1)).any()
        ):
            cause = "rewards that were never added: check the order of the five arrays"
        raise AnswerError(f"sample returned {cause}.")
    expected_arrays = zip(*map(_create_transition, numbers), strict=True)
    for name, actual, expected in zip(_FIELD_NAMES, arrays, expected_arrays, strict=True):
        if not np.array_equal(actual, expected):
            raise AnswerError(
                f"In a batch, the {name} do not belong to the same transitions as the rewards. "
                "Store each as it is given, and take all five by the same indices."
            )
    return tuple(map(int, numbers))
