"""The side panels of the Rival screen: its levels, and what it has just gained."""

from pygame import FRect

from assets import sprites
from assets.palette import BORDER, GOLD, GREEN, INSET, MUTED, RED, TEXT
from game.app.shared import components, formatting, legacy
from game.app.shared.legacy import split_columns
from game.app.ui.canvas import Canvas
from game.app.versus.rival_session import RivalSession
from game.lab.training.rival import Rival
from game.world.rules import TICKS_PER_SECOND
from saves.rivals import MAX_LEVEL, RivalLevel

_ROW_HEIGHT = 31


def format_skill(level: RivalLevel) -> str:
    return formatting.format_score(level.total_score, level.crash_count)


def format_practice_time(step_count: int) -> str:
    """Return how long a person would play for that many steps."""
    minutes = round(step_count / TICKS_PER_SECOND / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes / 60:.1f} h"


def draw_levels(canvas: Canvas, area: FRect, rival: Rival, highest_level_beaten: int) -> None:
    record = f"Level {highest_level_beaten}" if highest_level_beaten else "None yet"
    color = GOLD if highest_level_beaten else MUTED
    position = area.x, area.y + 8
    legacy.draw_statistic(canvas, "Highest level you beat", record, position, area.w, color)
    components.draw_label(canvas, "Level", (area.x + 6, area.y + 68))
    components.draw_label(canvas, "Pipes a game", (area.right - 8, area.y + 68), "midright")
    reached = {level.level: level for level in rival.levels}
    current_number = max(reached, default=0)
    for number in range(1, MAX_LEVEL + 1):
        top = area.y + 80 + _ROW_HEIGHT * (MAX_LEVEL - number)
        row = FRect(area.x, top, area.w, _ROW_HEIGHT - 3)
        level = reached.get(number)
        canvas.draw_panel(row, BORDER if number == current_number else INSET, 8)
        bird_color = None if level else BORDER
        text_color = TEXT if level else MUTED
        canvas.draw_text(
            str(number), (row.x + 20, row.centery), 16, text_color, "display", "center"
        )
        components.draw_bird(canvas, "rival", (row.x + 58, row.centery + 1), 0.62, bird_color)
        if number == highest_level_beaten:
            canvas.draw_icon("flag", (row.x + 92, row.centery), 15, GOLD)
        text = format_skill(level) if level else "skipped" if number < current_number else "?"
        position = row.right - 10, row.centery
        canvas.draw_text(text, position, 14, text_color, "bold" if level else "body", "midright")


def draw_status(canvas: Canvas, area: FRect, session: RivalSession) -> None:
    components.draw_bird(canvas, "rival", (area.x + 32, area.y + 30), 1.6)
    color = sprites.get_bird_colors("rival")[0]
    if session.agent is None:
        canvas.draw_text("Rival", (area.x + 76, area.y + 28), 26, color, "display")
        detail = f"{session.error} A new rival replaces it, and keeps your record."
        canvas.draw_paragraph(detail, (area.x, area.y + 64, area.w, area.h - 64), 13, RED)
        return
    level = session.rival.level
    canvas.draw_text(f"Level {level.level}", (area.x + 76, area.y + 28), 26, color, "display")
    heading, detail, heading_color = _describe_status(session)
    canvas.draw_text(heading, (area.x, area.y + 76), 16, heading_color, "bold", width=area.w)
    detail_height = area.h - 90 if session.error else 104
    canvas.draw_paragraph(detail, (area.x, area.y + 90, area.w, detail_height), 13)
    if session.error:
        return
    step_count = level.step_count
    if session.is_training:
        step_count = max(session.step_count or 0, step_count)
    statistics = {
        "Pipes a game": format_skill(level),
        "Has played": format_practice_time(step_count),
    }
    for cell, (name, value) in zip(split_columns(area, 2), statistics.items(), strict=True):
        legacy.draw_statistic(canvas, name, value, (cell.x, area.bottom - 48), cell.w)


def _describe_status(session: RivalSession) -> tuple[str, str, str]:
    """Return a heading, its detail and its colour."""
    rival = session.rival
    if session.error:
        return "It cannot learn now", f"You can still race this level. {session.error}", RED
    if session.is_training:
        detail = "It plays many games at once, very fast, and learns from every crash."
        if session.step_count is None:
            detail = "It is warming up, which takes a few seconds."
        return "It is practising…", detail, GOLD
    if rival.state.has_stalled:
        advice = "Win again and it tries again." if rival.can_improve else "Try a new rival."
        return (
            "It got no better",
            f"It practised, but this course is too hard for it. {advice}",
            GOLD,
        )
    if len(rival.levels) == 1:
        detail = "It has never played. Each time you beat it, it practises and comes back better."
        return "It knows nothing", detail, TEXT
    previous, level = rival.levels[-2:]
    detail = (
        f"Practice took it from {format_skill(previous)} to {format_skill(level)} pipes a game. "
        + ("Beat it and it learns more." if rival.can_improve else "This is its last level.")
        + " It always flies as well as it can."
    )
    return "It has learned", detail, GREEN
