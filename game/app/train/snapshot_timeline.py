"""The layout of a replay of learning, and its chart: one bar of skill for each snapshot."""

import math

from pygame import Color, FRect

from assets.palette import BORDER, MUTED, PANEL, TEXT
from game.app.render.scene import FIELD_ASPECT_RATIO
from game.app.shared import formatting, legacy
from game.app.shared.legacy import split_columns
from game.app.train.snapshot_replay import SnapshotReplay, get_age_color
from game.app.ui.canvas import Canvas
from game.app.ui.chart import format_compact_number
from game.lab.evaluation.metrics import compute_pipes_per_crash

FIELD = FRect(20, 62, 472 * FIELD_ASPECT_RATIO, 472)
MAP_PANEL = FIELD.move(FIELD.w + 10, 0)
SIDE_PANEL = FRect(MAP_PANEL.right + 10, FIELD.y, 930 - MAP_PANEL.right, FIELD.h)
INTRODUCTION = (
    "Each bird is the same AI at another age, from its first try in violet to its latest in "
    "yellow. The map shows where the tagged one would flap, and how safe it feels."
)
_AXIS_WIDTH, _MIN_BAR_HEIGHT, _MAX_BAR_WIDTH = 26, 4, 16
_KNOB_RADIUS = 9


def draw_introduction(canvas: Canvas, heading: str) -> FRect:
    """Draw the top of SIDE_PANEL, and return the area below it."""
    panel = SIDE_PANEL.move_to(h=132)
    canvas.draw_panel(panel)
    content = panel.inflate(-32, 0)
    canvas.draw_text(heading, (content.x, panel.y + 26), 20, face="display", width=content.w)
    canvas.draw_paragraph(INTRODUCTION, (content.x, panel.y + 44, content.w, 84), 13, MUTED)
    return FRect(panel.x, panel.bottom + 8, panel.w, SIDE_PANEL.h - panel.h - 8)


def draw_timeline(canvas: Canvas, area: FRect, replay: SnapshotReplay) -> FRect:
    """Draw within `area`, and return the area of a slider whose positions are under the bars."""
    info, count = replay.selected.info, len(replay.snapshots)
    color = get_age_color(replay.selected_index, count)
    steps = format_compact_number(info.step_count)
    statistics = {
        f"Bird {replay.selected_index + 1} of {count}": f"{steps} steps",
        "Pipes per crash": formatting.format_score(info.total_score, info.crash_count),
    }
    for cell, (name, value) in zip(split_columns(area, 2), statistics.items(), strict=True):
        legacy.draw_statistic(canvas, name, value, (cell.x, cell.y + 6), cell.w - 16, color)
    slider = FRect(area.x + _AXIS_WIDTH, area.bottom - 24, area.w - _AXIS_WIDTH, 24)
    plot = FRect(slider.x, area.y + 64, slider.w, slider.y - area.y - 66)
    _draw_bars(canvas, plot.inflate(-2 * _KNOB_RADIUS, 0), replay)
    return slider


def _draw_bars(canvas: Canvas, plot: FRect, replay: SnapshotReplay) -> None:
    """A bar is bright while its bird flies. The centres of the bars span the width of `plot`."""
    snapshots, selected_index = replay.snapshots, replay.selected_index
    skills = [
        compute_pipes_per_crash(each.info.total_score, each.info.crash_count) for each in snapshots
    ]
    max_skill = max(*skills, 10)

    def compute_height(skill: float) -> float:
        fraction = math.log1p(skill) / math.log1p(max_skill)
        return _MIN_BAR_HEIGHT + (plot.h - _MIN_BAR_HEIGHT) * fraction

    for exponent in range(int(math.log10(max_skill)) + 1):
        y = plot.bottom - compute_height(10**exponent)
        canvas.surface.fill(
            BORDER, canvas.to_pixel_rect((plot.x - 8, y, plot.w + 16, 0)).move_to(h=1)
        )
        label = format_compact_number(10**exponent)
        canvas.draw_text(label, (plot.x - 13, y), 11, MUTED, anchor="midright")
    pitch = plot.w / max(len(snapshots) - 1, 1)
    for index, (snapshot, skill) in enumerate(zip(snapshots, skills, strict=True)):
        color = get_age_color(index, len(snapshots))
        if index > selected_index:
            color = BORDER
        elif not replay.is_flying(snapshot):
            color = Color(color).lerp(PANEL, 0.62).hex[:7]
        bar = FRect(0, 0, min(pitch - 3, _MAX_BAR_WIDTH), compute_height(skill))
        bar.midbottom = plot.x + index * pitch, plot.bottom
        canvas.draw_panel(bar, color, 2)
        if index == selected_index:
            canvas.draw_icon("down", (bar.centerx, bar.y - 8), 12, TEXT)
