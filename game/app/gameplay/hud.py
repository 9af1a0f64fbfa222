"""The layout of a game, and what surrounds its field in play: standings, goal and route."""

from collections.abc import Sequence

from pygame import FRect

from assets.palette import BORDER, GOLD, INSET, MUTED, TEXT
from assets.scenery_palettes import STAGE_PALETTES
from assets.sprites import BirdSkin
from game.app.gameplay.overlay import Milestone as Milestone
from game.app.gameplay.overlay import ScoreRow
from game.app.render.scene import FIELD_ASPECT_RATIO
from game.app.shared import components
from game.app.ui.canvas import Canvas
from game.app.ui.layout import HEIGHT, WIDTH

Standing = ScoreRow
FIELD = FRect((WIDTH - HEIGHT * FIELD_ASPECT_RATIO) / 2, 0, HEIGHT * FIELD_ASPECT_RATIO, HEIGHT)
SIDE_PANEL_WIDTH = 250
LEFT_PANEL_X, RIGHT_PANEL_X = 22, WIDTH - 22 - SIDE_PANEL_WIDTH
LEFT_PANEL = FRect(LEFT_PANEL_X, 74, SIDE_PANEL_WIDTH, 440)
RIGHT_PANEL = LEFT_PANEL.move_to(x=RIGHT_PANEL_X)
RESULT_CARD = FRect(FIELD.centerx - 150, 110, 300, 178)  # the part above its buttons
ROUTE_CARD = FRect(10, 548, WIDTH - 20, 44)
_STANDINGS_CARD = FRect(10, 62, 204, 0)
_GOAL_CARD = _STANDINGS_CARD.move_to(right=WIDTH - 10)
_MAX_STANDINGS, _ROW_HEIGHT = 7, 34
_ROUTE_LENGTH = 50  # pipes


def get_background_area(canvas: Canvas) -> FRect:
    return FRect(canvas.window_rect.x, 0, canvas.window_rect.w, HEIGHT)


def get_stage_name(stage_index: int) -> str:
    return STAGE_PALETTES[stage_index % len(STAGE_PALETTES)].name


def draw_card(canvas: Canvas, content_area: FRect) -> None:
    canvas.draw_panel(content_area.inflate(24, 24), radius=18)


def draw_standings(canvas: Canvas, standings: Sequence[Standing]) -> None:
    """Rank `standings` by score. The first is the player, whose row is always shown."""
    if len(standings) < 2:
        return
    ranking = sorted(standings, key=lambda row: (-row.score, not row.is_alive))
    rows = list(enumerate(ranking, 1))
    player_index = ranking.index(standings[0])
    rows = [*rows[: _MAX_STANDINGS - 1], *rows[max(player_index, _MAX_STANDINGS - 1) :][:1]]
    card = _STANDINGS_CARD.move_to(h=_ROW_HEIGHT * len(rows) + 12)
    canvas.draw_panel(card)
    for index, (rank, row) in enumerate(rows):
        y = card.y + 6 + _ROW_HEIGHT * (index + 0.5)
        if row is standings[0]:
            canvas.draw_panel((card.x + 5, y - 16, card.w - 10, 32), BORDER, 10)
        color = TEXT if row.is_alive else MUTED
        canvas.draw_text(str(rank), (card.x + 19, y), 12, MUTED, "bold", "center")
        components.draw_bird(canvas, row.skin, (card.x + 46, y + 1), 0.7, row.color)
        score_width = canvas.draw_text(
            f"{row.score:,}", (card.right - 14, y), 17, color, "display", "midright"
        )
        canvas.draw_text(row.name, (card.x + 68, y), 13, color, width=card.w - 86 - score_width)


def draw_goals(canvas: Canvas, milestones: Sequence[Milestone], score: int) -> None:
    """Draw the next three of `milestones`, with the distance to each."""
    goals = sorted((goal for goal in milestones if goal.score > score), key=lambda goal: goal.score)
    for index, goal in enumerate(goals[:3]):
        card = _GOAL_CARD.move_to(y=_GOAL_CARD.y + 68 * index, h=62)
        canvas.draw_panel(card)
        _draw_marker(canvas, goal, (card.x + 30, card.centery), 40)
        left, width = card.x + 58, card.w - 72
        canvas.draw_text(goal.name, (left, card.y + 16), 15, face="display", width=width)
        canvas.draw_text(f"{goal.score - score:,} to go", (left, card.y + 35), 12, MUTED)
        canvas.draw_progress_bar((left, card.y + 47, width, 5), score / goal.score, GOLD, INSET)


def draw_route(canvas: Canvas, milestones: Sequence[Milestone], score: int, skin: BirdSkin) -> None:
    """Draw the stretch of _ROUTE_LENGTH pipes that the player is on, with its milestones."""
    canvas.draw_panel(ROUTE_CARD)
    track = FRect(ROUTE_CARD.x + 28, ROUTE_CARD.y + 16, ROUTE_CARD.w - 56, 6)
    start = score - score % _ROUTE_LENGTH

    def get_x(value: int) -> float:
        return track.x + track.w * (value - start) / _ROUTE_LENGTH

    canvas.draw_progress_bar(track, (score - start) / _ROUTE_LENGTH, GOLD, INSET)
    for value in range(start, start + _ROUTE_LENGTH + 1, 5):
        position = get_x(value), ROUTE_CARD.bottom - 8
        canvas.draw_text(f"{value:,}", position, 10, MUTED, "bold", "center")
    for milestone in milestones:
        if start <= milestone.score <= start + _ROUTE_LENGTH:
            _draw_marker(canvas, milestone, (get_x(milestone.score), track.y - 1), 28)
    components.draw_bird(canvas, skin, (get_x(score), track.y), 0.8)


def draw_stage_banner(canvas: Canvas, stage_index: int) -> None:
    """It is low in the field, where it covers no gap."""
    canvas.draw_headline(f"Stage {stage_index + 1}", (FIELD.centerx, 446), 22)
    canvas.draw_headline(get_stage_name(stage_index), (FIELD.centerx, 484), 42, GOLD)


def draw_result_heading(canvas: Canvas, heading: str, color: str = TEXT) -> None:
    position = RESULT_CARD.centerx, RESULT_CARD.y + 36
    canvas.draw_text(heading, position, 30, color, "display", "center", RESULT_CARD.w - 24)


def draw_result_scores(
    canvas: Canvas, first: Standing, second: Standing, second_text: str = ""
) -> None:
    """Draw two birds and their scores in RESULT_CARD. `second_text` replaces the second score."""
    for offset, row, text in ((-66, first, ""), (66, second, second_text)):
        x, text = RESULT_CARD.centerx + offset, text or f"{row.score:,}"
        components.draw_bird(canvas, row.skin, (x, RESULT_CARD.y + 86), 1.25, row.color)
        canvas.draw_text(row.name, (x, RESULT_CARD.y + 118), 13, MUTED, anchor="center", width=124)
        canvas.draw_text(text, (x, RESULT_CARD.y + 146), 28, TEXT, "display", "center", 124)


def _draw_marker(
    canvas: Canvas, milestone: Milestone, position: tuple[float, float], size: float
) -> None:
    if milestone.medal:
        components.draw_medal(canvas, milestone.medal, position, size)
    else:
        canvas.draw_icon("flag", position, 0.8 * size, milestone.color)
