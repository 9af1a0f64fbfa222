"""What a mode declares about a game that has ended, and the cards that show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pygame import FRect

from assets.palette import GOLD, MUTED, TEXT
from assets.sprites import BirdSkin
from game.app.gameplay.overlay import ScoreRow, draw_card
from game.app.shared.achievements import format_bird_name
from game.app.shared.components import draw_bird, draw_label, draw_medal, find_fitting_size
from game.app.ui.canvas import Canvas
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    GAP,
    LARGE_BUTTON_HEIGHT,
    PADDING,
    Column,
    FontSize,
    Row,
)
from game.app.ui.widgets import Action, Widgets

_HEADING_HEIGHT, _SCORES_HEIGHT = 36, 104


@dataclass(frozen=True)
class Result:
    heading: str
    scores: Sequence[ScoreRow]  # the player's, and in a race the opponent's
    primary: Action  # which the flap keys trigger too
    secondary: Sequence[Action] = ()  # three at most
    color: str = TEXT  # of the heading
    detail: str = ""
    medal: str | None = None  # replaces the bird beside a single score, or lies between two


def draw_result_card(ui: Widgets, area: FRect, result: Result) -> None:
    """Draw at the top of `area`. Without scores, it is the pause card."""
    canvas, width = ui.canvas, area.w - 2 * PADDING
    heights = [
        _HEADING_HEIGHT,
        _SCORES_HEIGHT if result.scores else 0,
        canvas.measure_paragraph_height(result.detail, width) + GAP if result.detail else 0,
        LARGE_BUTTON_HEIGHT,
        *[BUTTON_HEIGHT] * len(result.secondary),
    ]
    column = draw_card(canvas, area, sum(height + GAP for height in heights if height) - GAP)
    heading_area, scores_area, detail_area, *button_areas = (
        column.take(height) if height else FRect() for height in heights
    )
    _draw_fitted_text(canvas, result.heading, heading_area, FontSize.TITLE, result.color)
    if len(result.scores) == 1:
        _draw_single_score(canvas, scores_area, result.scores[0], result.medal)
    elif result.scores:
        cells = Row(scores_area).split_evenly(len(result.scores))
        for cell, row in zip(cells, result.scores, strict=True):
            _draw_race_score(canvas, cell, row)
        if result.medal:
            draw_medal(canvas, result.medal, scores_area, 48)
    if result.detail:
        canvas.draw_paragraph(result.detail, detail_area, color=MUTED, centered=True)
    actions = replace(result.primary, style="primary"), *result.secondary
    for button_area, action in zip(button_areas, actions, strict=True):
        ui.draw_action(button_area, action)


def draw_unlock_card(ui: Widgets, area: FRect, skin: BirdSkin, action: Action) -> None:
    column = draw_card(ui.canvas, area, 190)
    draw_label(ui.canvas, "New bird", column.take(14), "center")
    ui.draw_action(column.take_last(BUTTON_HEIGHT), action)
    _draw_fitted_text(ui.canvas, format_bird_name(skin), column.take(28), FontSize.TITLE, GOLD)
    draw_bird(ui.canvas, skin, column.rest, 2.2)


def _draw_single_score(canvas: Canvas, area: FRect, row: ScoreRow, medal: str | None) -> None:
    picture_area, score_area = Row(area).split_evenly(2)
    if medal:
        draw_medal(canvas, medal, picture_area, 80)
    else:
        draw_bird(canvas, row.skin, picture_area, 1.8, row.color)
    _draw_fitted_text(canvas, row.text or f"{row.score:,}", score_area, FontSize.HERO, GOLD)


def _draw_race_score(canvas: Canvas, area: FRect, row: ScoreRow) -> None:
    bird_area, name_area, score_area = Column(area, gap=0).split(5, 2, 4)
    draw_bird(canvas, row.skin, bird_area, 1.25, row.color)
    canvas.draw_text(row.name, name_area, FontSize.SMALL, MUTED, anchor="center")
    _draw_fitted_text(canvas, row.text or f"{row.score:,}", score_area, FontSize.TITLE, TEXT)


def _draw_fitted_text(canvas: Canvas, text: str, area: FRect, max_size: int, color: str) -> None:
    size = find_fitting_size(canvas, text, area.w, max_size)
    canvas.draw_text(text, area, size, color, "display", "center")
