"""Line charts that are fast enough to redraw on every frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

import numpy as np
import pygame
from numpy.typing import ArrayLike, NDArray
from pygame import FRect
from pygame.typing import RectLike

from assets.palette import BLUE, BORDER, GOLD, GREEN, MUTED, PINK, TEXT
from game.app.ui.canvas import Canvas

# Each series has its own marker, so that series differ by more than color.
SERIES_STYLES = ((BLUE, "circle"), (GOLD, "triangle"), (PINK, "square"), (GREEN, "diamond"))
_MAX_POINTS, _MARKER_COUNT = 240, 7
_MIN_LOG_VALUE = 1e-9
_LEGEND_HEIGHT = 18
_DOT_SPACING = 6
_LOWER_BOUND_MARKER = "arrow_up"
_LOWER_BOUND_SPACING = 9  # minimum distance between two such markers


type Floats = NDArray[np.float64]
# "symlog" is linear from 0 to 1 and logarithmic above, so that it can show 0.
type Scale = Literal["linear", "log", "symlog"]


@dataclass(frozen=True)
class Series:
    name: str
    x: ArrayLike
    y: ArrayLike
    is_lower_bound: Sequence[bool] = ()  # per point; empty if every value is exact
    comparison_y: Sequence[float] = ()  # per point; drawn dotted, in the series' colour


@dataclass(frozen=True)
class Chart:
    title: str  # also labels the y axis
    x_label: str
    series: Sequence[Series]
    x_range: tuple[float, float] | None = None
    y_scale: Scale = "linear"
    includes_zero: bool = False  # whether the y axis extends to 0
    reference_line: tuple[str, float] | None = None  # label and y value of a dashed line
    lower_bound_label: str = "Lower bound"
    comparison_label: str = ""
    y_unit: str = ""
    y_range: tuple[float, float] | None = None  # fixed; by default it fits the series

    def draw(self, canvas: Canvas, area: RectLike) -> None:
        area = FRect(area)
        top = area.y + 26 + self._draw_heading(canvas, area)
        plot = FRect(area.x + 42, top, area.w - 52, area.bottom - top - 34)
        xs = [np.asarray(series.x, np.float64) for series in self.series]
        ys = [self.transform_y(series.y) for series in self.series]
        comparison_ys = [self.transform_y(series.comparison_y) for series in self.series]
        if not any(map(len, xs)):
            canvas.draw_text("No curve to show", area.center, 13, MUTED, anchor="center")
            return
        y_range = self.y_range or self._compute_y_range(ys + comparison_ys)
        axes = _Axes(plot, self.x_range or _compute_range(xs), y_range)
        self._draw_axes(canvas, axes)
        lines = [
            np.column_stack([axes.map_x(x), axes.map_y(y)]) for x, y in zip(xs, ys, strict=True)
        ]
        if self.reference_line:
            label, value = self.reference_line
            y = float(axes.map_y(self.transform_y(value)))
            _draw_reference_line(canvas, plot, label, y, lines[0])
        for x, comparison_y, (color, _) in zip(xs, comparison_ys, SERIES_STYLES, strict=False):
            if len(comparison_y):
                _draw_dotted_line(canvas, axes.map_x(x), axes.map_y(comparison_y), color)
        for series, line, style in zip(self.series, lines, SERIES_STYLES, strict=False):
            is_lower_bound = np.array(series.is_lower_bound or [False] * len(line), np.bool_)
            _draw_series(canvas, line, is_lower_bound, *style)

    def transform_y(self, values: ArrayLike) -> Floats:
        """Map `values` to axis coordinates, in which the scale is linear."""
        y = np.nan_to_num(np.asarray(values, np.float64))
        if self.y_scale == "linear":
            return y
        log_y: Floats = np.log10(np.maximum(y, _MIN_LOG_VALUE))
        return log_y if self.y_scale == "log" else np.where(y < 1, y, 1 + log_y)

    def _invert_y_tick(self, tick: float) -> float:
        match self.y_scale:
            case "log":
                return 10**tick
            case "symlog" if tick >= 1:
                return 10 ** (tick - 1)
            case _:
                return tick

    def _compute_y_range(self, ys: list[Floats]) -> tuple[float, float]:
        required_values = [0.0] if self.includes_zero else []
        if self.reference_line:
            required_values.append(self.reference_line[1])
        low, high = _compute_range([*ys, self.transform_y(required_values)])
        return (low, high) if self.y_scale == "linear" else (math.floor(low), math.ceil(high))

    def _draw_axes(self, canvas: Canvas, axes: _Axes) -> None:
        plot = axes.rect
        gridline_size = canvas.to_pixel_length(plot.w), 1
        is_logarithmic = self.y_scale != "linear"
        for tick in _compute_ticks(*axes.y_range, plot.h / 18, integers_only=is_logarithmic):
            y = float(axes.map_y(tick))
            canvas.surface.fill(BORDER, (canvas.to_pixel_point((plot.x, y)), gridline_size))
            label = format_compact_number(self._invert_y_tick(tick))
            canvas.draw_text(label, (plot.x - 6, y), 11, MUTED, anchor="midright")
        for tick in _compute_ticks(*axes.x_range, plot.w / 56, integers_only=True):
            position = float(axes.map_x(tick)), plot.bottom + 10
            canvas.draw_text(format_compact_number(tick), position, 11, MUTED, anchor="center")
        canvas.draw_text(self.x_label, (plot.centerx, plot.bottom + 26), 12, MUTED, anchor="center")

    def _draw_heading(self, canvas: Canvas, area: FRect) -> float:
        """Draw the title and the legends that apply. Return the height of the legends."""
        title_width = canvas.draw_text(
            self.title, (area.x, area.y + 8), 13, TEXT, "bold", width=area.w
        )
        height = 0
        if self.y_unit:
            unit = f"in {self.y_unit}"
            left = area.x + title_width + 8
            # The right end of the title row is left free for the caller.
            if left + canvas.measure_text_width(unit, 12) < area.right - 60:
                canvas.draw_text(unit, (left, area.y + 8), 12, MUTED)
            else:
                canvas.draw_text(unit, (area.x, area.y + 26), 11, MUTED, width=area.w)
                height += 14
        if len(self.series) > 1:
            x = area.x
            y = area.y + 27 + height
            max_width = area.w / len(self.series) - 28
            for series, (color, marker) in zip(self.series, SERIES_STYLES, strict=False):
                canvas.draw_icon(marker, (x + 6, y), 11, color)
                x += 28 + canvas.draw_text(series.name, (x + 16, y), 12, color, width=max_width)
            height += _LEGEND_HEIGHT
        if any(any(series.is_lower_bound) for series in self.series):
            y = area.y + 27 + height
            canvas.draw_icon(_LOWER_BOUND_MARKER, (area.x + 6, y), 13, MUTED)
            canvas.draw_text(self.lower_bound_label, (area.x + 16, y), 12, MUTED, width=area.w - 16)
            height += _LEGEND_HEIGHT + 6  # the markers extend above their points
        if self.comparison_label:
            y = area.y + 27 + height
            _draw_dotted_line(canvas, np.array([area.x, area.x + 13]), np.array([y, y]), MUTED)
            canvas.draw_text(self.comparison_label, (area.x + 20, y), 12, MUTED, width=area.w - 20)
            height += _LEGEND_HEIGHT
        return height


@dataclass(frozen=True)
class _Axes:
    """Maps axis coordinates to the layout rect of the plot."""

    rect: FRect
    x_range: tuple[float, float]
    y_range: tuple[float, float]

    def map_x(self, x: float | Floats) -> Floats:
        return np.asarray(np.interp(x, self.x_range, (self.rect.left, self.rect.right)))

    def map_y(self, y: float | Floats) -> Floats:
        return np.asarray(np.interp(y, self.y_range, (self.rect.bottom, self.rect.top)))


def format_compact_number(number: float) -> str:
    """Format `number` with an SI suffix, such as 1500000 as 1.5M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def _compute_range(arrays: Sequence[Floats]) -> tuple[float, float]:
    values = np.concatenate([[], *arrays])
    low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
    return low, high if high - low > 1e-9 * max(abs(low), 1) else low + max(abs(low), 1)


def _compute_ticks(low: float, high: float, max_count: float, integers_only: bool) -> list[float]:
    """Return about `max_count` or fewer round values from `low` to `high`."""
    min_step = max((high - low) / max(max_count, 2), 1 if integers_only else 0)
    power = 10 ** math.floor(math.log10(min_step))
    step = next(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= min_step)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _draw_reference_line(canvas: Canvas, plot: FRect, label: str, y: float, curve: Floats) -> None:
    for x in range(round(plot.left), round(plot.right) - 5, 10):
        canvas.surface.fill(GOLD, canvas.to_pixel_rect((x, y - 0.75, 6, 1.5)))
    width = canvas.measure_text_width(label, 12)
    height = 18
    lefts, tops = (plot.right - width, plot.left + 4), (y, y - height)
    candidates = [FRect(left, top, width, height) for left in lefts for top in tops]
    segments = list(pairwise(curve.tolist()))
    label_rect = min(
        (candidate for candidate in candidates if plot.inflate(2, 2).contains(candidate)),
        key=lambda candidate: sum(bool(candidate.clipline(segment)) for segment in segments),
        default=candidates[0],
    )
    canvas.draw_text(label, label_rect.midleft, 12, GOLD)


def _draw_dotted_line(canvas: Canvas, x: Floats, y: Floats, color: str) -> None:
    lengths = np.cumulative_sum(np.hypot(np.diff(x), np.diff(y)), include_initial=True)
    distances = np.arange(0, lengths[-1] + 1, max(_DOT_SPACING, lengths[-1] / _MAX_POINTS))
    for dot in zip(np.interp(distances, lengths, x), np.interp(distances, lengths, y), strict=True):
        canvas.surface.fill(color, canvas.to_pixel_rect((dot[0] - 1, dot[1] - 1, 2, 2)))


def _draw_series(
    canvas: Canvas, points: Floats, is_lower_bound: NDArray[np.bool_], color: str, marker: str
) -> None:
    """Draw exact values as a line, and lower bounds as arrows that no line connects."""
    indices = _subsample(np.arange(len(points)), _MAX_POINTS)
    exact_indices = indices[~is_lower_bound[indices]]
    for is_bound, group in groupby(indices.tolist(), key=is_lower_bound.__getitem__):
        if is_bound:
            continue
        group_points = points[list(group)]
        if len(group_points) > 1:
            _draw_polyline(canvas, group_points, color)
        canvas.draw_icon(marker, group_points[-1].tolist(), 10, color)
    for point in points[_subsample(exact_indices, _MARKER_COUNT)].tolist():
        canvas.draw_icon(marker, point, 10, color)
    previous_point = (-math.inf, -math.inf)
    for x, y in points[is_lower_bound].tolist():
        if math.dist((x, y), previous_point) >= _LOWER_BOUND_SPACING:
            canvas.draw_icon(_LOWER_BOUND_MARKER, (x, y - 5), 13, color)  # its base is at y
            previous_point = (x, y)


def _subsample(indices: NDArray[np.intp], max_count: int) -> NDArray[np.intp]:
    count = min(max_count, len(indices))
    return indices[np.linspace(0, len(indices) - 1, count, dtype=np.intp)]


def _draw_polyline(canvas: Canvas, points: Floats, color: str) -> None:
    pixels = points * canvas.scale + np.array(canvas.to_pixel_point((0, 0)))
    # Antialiased lines are one pixel wide, so a thick line is drawn as offset copies.
    for offset in np.linspace(-0.5, 0.5, canvas.to_pixel_length(1.5)) * canvas.scale:
        for shift in ((offset, 0), (0, offset)):
            pygame.draw.aalines(canvas.surface, color, False, (pixels + shift).tolist())
