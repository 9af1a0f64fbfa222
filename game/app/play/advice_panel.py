"""The advice and the legend that Practice and the coach both show."""

from collections.abc import Sequence

from pygame import FRect

from assets.palette import GOLD, MUTED
from game.app.render.corridor_overlay import LegendEntry
from game.app.ui.canvas import Canvas
from game.app.ui.layout import GAP, Column, FontSize, Row
from game.lab.analysis.advice import Advice

LEGEND_ROW_HEIGHT = 38


def measure_advice_height(canvas: Canvas, advice: Advice, width: float) -> float:
    headline_height = canvas.measure_paragraph_height(advice.headline, width, FontSize.LARGE)
    return headline_height + GAP + canvas.measure_paragraph_height(advice.tip, width)


def draw_advice(canvas: Canvas, advice: Advice, area: FRect) -> None:
    column = Column(area)
    height = canvas.measure_paragraph_height(advice.headline, area.w, FontSize.LARGE)
    canvas.draw_paragraph(advice.headline, column.take(height), FontSize.LARGE, GOLD)
    canvas.draw_paragraph(advice.tip, column.rest)


def draw_legend(
    canvas: Canvas, entries: Sequence[LegendEntry], area: FRect, size: int = FontSize.SMALL
) -> None:
    rows = map(Row, Column(area, gap=4).split_evenly(len(entries)))
    for row, (icon, color, name, meaning) in zip(rows, entries, strict=True):
        canvas.draw_icon(icon, row.take(16), 16, color)
        name_area, meaning_area = Column(row.rest, gap=0).split_evenly(2)
        canvas.draw_text(name, name_area, FontSize.SMALL, face="bold")
        canvas.draw_text(meaning, meaning_area, size, MUTED)
