"""The layout of a game, and what surrounds its field in play: the goal and the scoreboard."""

from collections.abc import Sequence
from typing import NamedTuple

from pygame import FRect

from assets.palette import BORDER, GOLD, INSET, MUTED, TEXT
from assets.sprites import BirdSkin
from game.app.render.scene import FIELD_ASPECT_RATIO
from game.app.shared.components import draw_bird, draw_medal
from game.app.ui.canvas import Canvas
from game.app.ui.layout import (
    CONTENT,
    GAP,
    HEIGHT,
    PADDING,
    SCREEN,
    Column,
    FontSize,
    Row,
    align_rect,
)

FIELD = align_rect(SCREEN, HEIGHT * FIELD_ASPECT_RATIO, HEIGHT)
LEFT_COLUMN, RIGHT_COLUMN = Row(CONTENT, gap=FIELD.w + 2 * PADDING).split_evenly(2)
_FIELD_BANDS = Column(FIELD, gap=0).split_evenly(10)
MESSAGE_AREA = _FIELD_BANDS[2]  # below the score
PROMPT_AREA = _FIELD_BANDS[7].union(_FIELD_BANDS[8])  # low in the field, where it covers no gap
GROUND_AREA = Column(FIELD).take_last(92)
GOAL_HEIGHT = 72
_MAX_ROW_COUNT, _ROW_HEIGHT = 5, 34


class ScoreRow(NamedTuple):
    name: str
    skin: BirdSkin
    score: int
    is_alive: bool = True
    color: str | None = None  # replaces the skin's
    text: str = ""  # replaces the score on a result card


class Milestone(NamedTuple):
    score: int
    name: str
    medal: str | None = None  # without one, it is drawn as a flag
    color: str = GOLD  # of the flag


def draw_card(canvas: Canvas, area: FRect, content_height: float, gap: float = GAP) -> Column:
    """Draw a panel at the top of `area`, and return the column of its content."""
    card = Column(area).take(content_height + 2 * PADDING)
    canvas.draw_panel(card, radius=18)
    return Column(card, gap, PADDING)


def draw_scoreboard(canvas: Canvas, area: FRect, rows: Sequence[ScoreRow]) -> None:
    """Rank `rows` by score. The first is the player's, which is always shown."""
    ranking = list(enumerate(sorted(rows, key=lambda row: (-row.score, not row.is_alive)), 1))
    player_index = next(rank - 1 for rank, row in ranking if row is rows[0])
    last_index = _MAX_ROW_COUNT - 1
    visible_rows = [*ranking[:last_index], *ranking[max(player_index, last_index) :][:1]]
    card = Column(area).take(_ROW_HEIGHT * len(visible_rows) + 2 * GAP)
    canvas.draw_panel(card)
    column = Column(card, 0, GAP)
    for rank, row in visible_rows:
        line = column.take(_ROW_HEIGHT)
        if row is rows[0]:
            canvas.draw_panel(line, BORDER, 10)
        cells, color = Row(line.inflate(-PADDING, 0)), TEXT if row.is_alive else MUTED
        canvas.draw_text(str(rank), cells.take(18), FontSize.SMALL, MUTED, "bold", "center")
        draw_bird(canvas, row.skin, cells.take(28), 0.7, row.color)
        score = f"{row.score:,}"
        score_area = cells.take_last(
            canvas.measure_text_width(score, FontSize.LARGE, "display") + 2
        )
        canvas.draw_text(score, score_area, FontSize.LARGE, color, "display")
        canvas.draw_text(row.name, cells.rest, FontSize.SMALL, color)


def draw_goal(canvas: Canvas, area: FRect, goal: Milestone, score: int) -> None:
    canvas.draw_panel(area, radius=18)
    row = Row(area, 12, 12)
    if goal.medal:
        draw_medal(canvas, goal.medal, row.take(44), 44)
    else:
        canvas.draw_icon("flag", row.take(44), 32, goal.color)
    column = Column(row.rest, gap=2)
    canvas.draw_progress_bar(column.take_last(5), score / goal.score, GOLD, INSET)
    name_area, distance_area = column.split_evenly(2)
    canvas.draw_text(goal.name, name_area, FontSize.BODY, face="display")
    canvas.draw_text(f"{goal.score - score:,} to go", distance_area, FontSize.SMALL, MUTED)
