"""Greyscale frames: the full-size picture, and its resized crops rendered directly."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from game.world.pipe_schedule import PipeSchedule
from game.world.rules import (
    BIRD_HEIGHT,
    BIRD_WIDTH,
    BIRD_X,
    COLLISION_MASK,
    FIELD_HEIGHT,
    FIELD_WIDTH,
    GROUND_Y,
    PIPE_WIDTH,
    IntArray,
)
from game.world.sight import View

type Frames = NDArray[np.uint8]

BIRD_GREY, PIPE_GREY, GROUND_GREY = 255, 128, 64


def render_full_frame(y: int, pipe_x: IntArray, gaps: IntArray) -> Frames:
    """Return one environment's whole field. It is the reference for the renderers."""
    frame = np.zeros((FIELD_HEIGHT, FIELD_WIDTH), np.uint8)
    frame[GROUND_Y:] = GROUND_GREY
    for x, (top, bottom) in zip(pipe_x, gaps, strict=True):
        columns = slice(max(x, 0), x + PIPE_WIDTH)
        frame[:top, columns] = PIPE_GREY
        frame[bottom:GROUND_Y, columns] = PIPE_GREY
    mask_rows, mask_columns = np.nonzero(COLLISION_MASK)
    rows = mask_rows + y
    is_visible = (rows >= 0) & (rows < FIELD_HEIGHT)
    frame[rows[is_visible], BIRD_X + mask_columns[is_visible]] = BIRD_GREY
    return frame


class _CachedRenderer:
    def __init__(self, view: View, schedule: PipeSchedule) -> None:
        self._arguments = view, schedule

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy refers to the cached renderer, whose tables take megabytes."""
        return get_frame_renderer, self._arguments


class FixedViewRenderer(_CachedRenderer):
    """Renders a fixed view's frames without the full-size picture.

    Area resizing is linear, and nothing overlaps before a crash. A frame is therefore the sum of
    its sprites, and each sprite is resized in advance.
    """

    def __init__(self, view: View, schedule: PipeSchedule) -> None:
        super().__init__(view, schedule)
        row_weights = _compute_resize_weights(FIELD_HEIGHT, view.top, view.bottom, view.rows)
        column_weights = _compute_resize_weights(FIELD_WIDTH, view.left, view.right, view.columns)
        # A rectangle is the outer product of its coverage of each row and of each column.
        above = np.cumulative_sum(row_weights, axis=0, include_initial=True)
        left_of = np.cumulative_sum(column_weights, axis=0, include_initial=True)
        self._upper_pipe = _quantize(PIPE_GREY * above, 32)
        self._lower_pipe = _quantize(PIPE_GREY * (above[GROUND_Y] - above), 32)
        edges = np.clip([schedule.pipe_x, schedule.pipe_x + PIPE_WIDTH], 0, FIELD_WIDTH)
        self._pipe_columns = _quantize(left_of[edges[1]] - left_of[edges[0]], 1024)

        bird_columns = COLLISION_MASK @ column_weights[BIRD_X : BIRD_X + BIRD_WIDTH]
        padded = np.pad(row_weights, ((BIRD_HEIGHT, BIRD_HEIGHT), (0, 0)))
        bird_rows = np.lib.stride_tricks.sliding_window_view(padded, BIRD_HEIGHT, axis=0)
        ground = GROUND_GREY * (above[-1] - above[GROUND_Y])[:, None]
        # One image for each y. Adding 0.5 makes the cast to uint8 round.
        self._bird_and_ground = _quantize(BIRD_GREY * bird_rows @ bird_columns + ground + 0.5, 32)

    def render_frames(self, y: IntArray, phase: IntArray, gaps: IntArray) -> Frames:
        """Return one frame for each environment: (..., rows, columns)."""
        pipe_rows = self._upper_pipe.take(gaps[..., 0], axis=0)
        pipe_rows += self._lower_pipe.take(gaps[..., 1], axis=0)
        frames: NDArray[np.float32] = pipe_rows.mT @ self._pipe_columns.take(phase, axis=0)
        frames += self._bird_and_ground.take(y + BIRD_HEIGHT, axis=0, mode="clip")
        np.minimum(frames, BIRD_GREY, out=frames)
        return frames.astype(np.uint8)


class FollowingViewRenderer(_CachedRenderer):
    """Renders the frames of a view with `follows_bird`, without the full-size picture.

    Each resized pixel is the mean of a whole block of full-size pixels. The sums are integers
    below 2**24, which float32 holds exactly, so every machine renders the same bytes.
    """

    def __init__(self, view: View, schedule: PipeSchedule) -> None:
        super().__init__(view, schedule)
        block_height = (view.bottom - view.top) // view.rows
        block_width = (view.right - view.left) // view.columns
        self._block_area = np.float32(block_height * block_width)

        # For a line at each distance below the bird's y: how many of a block's rows are above it.
        distances = np.arange(-FIELD_HEIGHT, FIELD_HEIGHT)[:, None]
        block_tops = BIRD_HEIGHT // 2 + view.top + block_height * np.arange(view.rows)
        self._rows_above = np.clip(distances - block_tops, 0, block_height).astype(np.float32)
        # For each phase and slot: the grey that one row of the pipe adds to each block.
        offsets = schedule.pipe_x[..., None] - view.left - block_width * np.arange(view.columns)
        widths = np.clip(offsets + PIPE_WIDTH, 0, block_width) - np.clip(offsets, 0, block_width)
        self._pipe_columns = (PIPE_GREY * widths).astype(np.float32)

        y = np.arange(-BIRD_HEIGHT, GROUND_Y)
        self._field_rows = self._count_rows_above(GROUND_Y - y) - self._count_rows_above(-y)
        outside = GROUND_GREY * block_width * (block_height - self._field_rows)
        # Adding half of the area makes the cast to uint8 round.
        self._background = (outside + self._block_area // 2)[..., None].repeat(view.columns, 2)

    def render_frames(self, y: IntArray, phase: IntArray, gaps: IntArray) -> Frames:
        """Return one frame for each environment: (..., rows, columns)."""
        y_indices = y + BIRD_HEIGHT
        edges = self._count_rows_above(gaps - y[..., None, None])
        pipe_rows = edges[..., 0, :] - edges[..., 1, :]
        pipe_rows += self._field_rows.take(y_indices, axis=0, mode="clip")[..., None, :]
        sums: NDArray[np.float32] = pipe_rows.mT @ self._pipe_columns.take(phase, axis=0)
        sums += self._background.take(y_indices, axis=0, mode="clip")
        sums /= self._block_area
        return sums.astype(np.uint8)

    def _count_rows_above(self, distances: IntArray) -> NDArray[np.float32]:
        return np.take(self._rows_above, distances + FIELD_HEIGHT, axis=0, mode="clip")


@lru_cache(maxsize=4)
def get_frame_renderer(
    view: View, schedule: PipeSchedule
) -> FixedViewRenderer | FollowingViewRenderer:
    renderer_type = FollowingViewRenderer if view.follows_bird else FixedViewRenderer
    return renderer_type(view, schedule)


def _compute_resize_weights(length: int, start: int, stop: int, size: int) -> NDArray[np.float64]:
    """Return (length, size): the weight of each full-size pixel in each resized pixel."""
    import cv2  # the menu imports this module, and must not wait for OpenCV

    identity_crop = np.eye(length)[:, start:stop]
    return np.asarray(cv2.resize(identity_crop, (size, length), interpolation=cv2.INTER_AREA))


def _quantize(values: NDArray[np.float64], denominator: int) -> NDArray[np.float32]:
    """Binary fractions add and multiply exactly, so every machine renders the same bytes."""
    return (np.round(values * denominator) / denominator).astype(np.float32)
