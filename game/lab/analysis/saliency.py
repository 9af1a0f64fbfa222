"""Occlusion saliency (Zeiler and Fergus 2014): the effect of each input patch on the action."""

from collections.abc import Iterator
from itertools import batched, product

import numpy as np
from numpy.typing import NDArray

from ai.policy import QFunction
from game.world.rendering import Frames
from game.world.rules import FLAP, NOOP

MAX_PATCH_ROWS, MAX_PATCH_COLUMNS = 16, 8
_PIXELS_PER_CHUNK = 2**14

type SaliencyMap = NDArray[np.float32]


def compute_occlusion_saliency(
    q_function: QFunction, frames: Frames
) -> Iterator[SaliencyMap | None]:
    """Yield None after each chunk of work, so that a window can draw, and then the result.

    Each pixel holds the absolute change in Q(FLAP) - Q(NOOP) when its patch is 0 in all frames.
    """
    _, row_count, column_count = frames.shape
    grid = product(
        _split_axis(row_count, MAX_PATCH_ROWS), _split_axis(column_count, MAX_PATCH_COLUMNS)
    )
    patches = [(rows, columns) for rows, columns in grid if frames[:, rows, columns].any()]
    baseline = _compute_q_differences(q_function, frames[None])[0]
    saliency = np.zeros((row_count, column_count), np.float32)
    for chunk in batched(patches, max(_PIXELS_PER_CHUNK // frames.size, 1), strict=False):
        yield None
        occluded = frames[None].repeat(len(chunk), axis=0)
        for observation, (rows, columns) in zip(occluded, chunk, strict=True):
            observation[:, rows, columns] = 0
        differences = _compute_q_differences(q_function, occluded)
        for patch, difference in zip(chunk, differences, strict=True):
            saliency[patch] = abs(difference - baseline)
    yield saliency


def _compute_q_differences(q_function: QFunction, observations: Frames) -> NDArray[np.float32]:
    q_values = q_function.compute_q_values(observations)
    return q_values[:, FLAP] - q_values[:, NOOP]


def _split_axis(length: int, max_count: int) -> list[slice]:
    size = -(-length // max_count)
    return [slice(start, start + size) for start in range(0, length, size)]
