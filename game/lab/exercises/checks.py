"""What the checks of all questions share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]


class Check[File](NamedTuple):
    """A part of a question. `run` takes the file and a seed, and gives full points by returning."""

    max_points: int
    run: Callable[[File, int], str | None]  # it can return a remark


class AnswerError(Exception):
    """An answer is wrong. Each line of `feedback` names one mistake."""

    def __init__(self, *feedback: str, points: int = 0) -> None:
        super().__init__(*feedback)
        self.feedback: Sequence[str] = feedback
        self.points = points  # that it still earns


def convert_array(value: Any, shape: tuple[int, ...], description: str) -> FloatArray:
    """`value` came from the student's code, and `description` names it in the feedback."""
    if value is None:
        raise AnswerError(f"{description} is None. Is a `return` missing?")
    try:
        array = np.array(value, np.float64)
    except ValueError, TypeError, OverflowError:
        raise AnswerError(f"{description} must hold numbers, not {value!r:.80}.") from None
    if array.shape != shape:
        raise AnswerError(f"{description} has the shape {array.shape}, not {shape}.")
    return array
