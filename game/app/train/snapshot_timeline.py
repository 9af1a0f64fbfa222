"""The layout of a replay of learning, and its chart: a bar of pipes per crash for each snapshot."""

import math

from pygame import Color, FRect

from assets.palette import BORDER, GOLD, MUTED, PANEL, TEXT
from game.app.render.scene import FIELD_ASPECT_RATIO
from game.app.shared import formatting
from game.app.shared.components import STATISTIC_HEIGHT, draw_statistic
from game.app.shared.snapshot_text import describe_age, describe_score
from game.app.train.snapshot_replay import SnapshotReplay, get_age_color
from game.app.ui.canvas import Canvas
from game.app.ui.chart import format_compact_number
from game.app.ui.layout import BUTTON_HEIGHT, CONTENT, PADDING, Column, FontSize, Row, align_rect
from game.lab.training.story import BIRD_COUNT

_column = Column(CONTENT)
FOOTER = _column.take_last(BUTTON_HEIGHT)
_row = Row(_column.rest)
FIELD = _row.take(_row.rest.h * FIELD_ASPECT_RATIO)
BESIDE_FIELD = _row.rest.copy()
MAP_PANEL, SIDE_PANEL = _row.take(FIELD.w), _row.rest
DETAILS_SWITCH_WIDTH = 140

INTRODUCTION = (
    "Each bird is the same AI at another age: the first is violet, and the latest is yellow."
)
_MAP_INTRODUCTION = " The map shows where the tagged one would flap."
SCORE_LABEL = "Between crashes"
_AXIS_WIDTH, _SLIDER_HEIGHT, _MIN_BAR_HEIGHT, _MAX_BAR_WIDTH = 26, 24, 4, 16
_KNOB_RADIUS = 9


def draw_field(canvas: Canvas, replay: SnapshotReplay) -> None:
    replay.playback.draw(canvas, FIELD)
    if replay.story:
        area = Column(FIELD, gap=0).split_evenly(10)[8]  # below the lowest gap
        canvas.draw_headline(replay.story.caption, area, FontSize.TITLE, GOLD)


def draw_placeholder(canvas: Canvas, panel: FRect, icon: str, text: str) -> None:
    canvas.draw_panel(panel)
    column = Column(align_rect(panel, 220, 140))
    canvas.draw_icon(icon, column.take(64), 56, BORDER)
    canvas.draw_paragraph(text, column.rest, FontSize.BODY, MUTED, centered=True)


def draw_introduction(canvas: Canvas, replay: SnapshotReplay | None, has_map: bool) -> FRect:
    """Draw beside the field, or beside its map, and return the area below."""
    heading, text = "One AI, many ages", INTRODUCTION + (_MAP_INTRODUCTION if has_map else "")
    if replay and replay.story:
        heading = describe_age(replay.selected.agent.metadata)
        text = f"{BIRD_COUNT} real tries by the AI as it was then, each from a different height."
        text += " They are speeded up." if replay.story.chapter.speed > 1 else ""
    column = Column(SIDE_PANEL if has_map else BESIDE_FIELD)
    panel = column.take(136 if has_map else 88)
    canvas.draw_panel(panel)
    size = FontSize.LARGE if has_map else FontSize.HEADING
    lines = Column(panel, gap=4, padding=PADDING)
    canvas.draw_text(heading, lines.take(26), size, face="display")
    canvas.draw_paragraph(text, lines.rest, FontSize.SMALL, MUTED)
    return column.rest


def draw_timeline(canvas: Canvas, area: FRect, replay: SnapshotReplay) -> FRect:
    """Draw within `area`, and return the area of a slider whose positions are under the bars."""
    info, index, count = replay.selected.info, replay.selected_index, len(replay.snapshots)
    column, color = Column(area, gap=2), get_age_color(index, count)
    age_area, score_area = Row(column.take(STATISTIC_HEIGHT)).split_evenly(2)
    draw_statistic(canvas, f"Age {index + 1} of {count}", replay.format_age(), age_area, color)
    label, format_score = SCORE_LABEL, describe_score
    if replay.preferences.technical_details:
        label, format_score = "Pipes per crash", formatting.format_score
    draw_statistic(
        canvas, label, format_score(info.total_score, info.crash_count), score_area, color
    )
    column.skip(PADDING)
    chart = Row(column.rest)
    chart.skip(_AXIS_WIDTH)
    column = Column(chart.rest, gap=2)
    slider_area = column.take_last(_SLIDER_HEIGHT)
    _draw_bars(canvas, column.rest.inflate(-2 * _KNOB_RADIUS, 0), replay)
    return slider_area


def _draw_bars(canvas: Canvas, plot: FRect, replay: SnapshotReplay) -> None:
    """A bar is bright while its bird flies. The centres of the bars span the width of `plot`."""
    snapshots, selected_index = replay.snapshots, replay.selected_index
    scores = [each.pipes_per_crash for each in snapshots]
    max_score = max(*scores, 10)

    def compute_height(score: float) -> float:
        fraction = math.log1p(score) / math.log1p(max_score)
        return _MIN_BAR_HEIGHT + (plot.h - _MIN_BAR_HEIGHT) * fraction

    for exponent in range(int(math.log10(max_score)) + 1):
        y = plot.bottom - compute_height(10**exponent)
        canvas.surface.fill(
            BORDER, canvas.to_pixel_rect((plot.x - 8, y, plot.w + 16, 0)).move_to(h=1)
        )
        label = format_compact_number(10**exponent)
        canvas.draw_text(label, (plot.x - 13, y), 11, MUTED, anchor="midright")
    pitch = plot.w / max(len(snapshots) - 1, 1)
    for index, (snapshot, score) in enumerate(zip(snapshots, scores, strict=True)):
        color = get_age_color(index, len(snapshots))
        if index > selected_index:
            color = BORDER
        elif not replay.is_flying(snapshot):
            color = Color(color).lerp(PANEL, 0.62).hex[:7]
        bar = FRect(0, 0, min(pitch - 3, _MAX_BAR_WIDTH), compute_height(score))
        bar.midbottom = plot.x + index * pitch, plot.bottom
        canvas.draw_panel(bar, color, 2)
        if index == selected_index:
            canvas.draw_icon("down", (bar.centerx, bar.y - 8), 12, TEXT)
