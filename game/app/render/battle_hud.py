"""What surrounds a battle's lanes: hearts, charge, rounds won, and the AI's reactions."""

import math
from collections.abc import Sequence

from pygame import FRect

from assets import sprites
from assets.palette import BORDER, DARK, GOLD, GREEN, MUTED, RED, TEXT
from game.app.render.battle_frame import BattleFrame, LaneFrame
from game.app.ui.canvas import Canvas
from game.app.ui.layout import GAP, MARGIN, PADDING, Column, FontSize, Row, align_rect, inset_rect
from game.lab.battle.pressure import PRESSURE_SECONDS
from game.lab.battle.reactions import Mood, Reaction, find_reaction, get_line
from game.lab.battle.rounds import ATTACK_COST, HEART_COUNT
from game.world.outcomes import Outcome
from game.world.rules import TICKS_PER_SECOND

_STATUS_HEIGHT, _SCORE_WIDTH = 46, 112
_ANNOUNCEMENT_TICKS = 60
_PRESSURE_TEXTS = {PRESSURE_SECONDS[1]: "The gaps shrink!", PRESSURE_SECONDS[2]: "Sudden death!"}


def draw_status(canvas: Canvas, lane_area: FRect, name: str, lane: LaneFrame) -> None:
    """Draw over the ground: the name, the hearts, and the charge towards the next throw."""
    area = Column(lane_area.inflate(-2 * MARGIN, -GAP)).take_last(_STATUS_HEIGHT)
    canvas.draw_panel(area)
    row = Row(area.inflate(-PADDING, 0), gap=0)
    saved_count, charge = divmod(lane.charge, ATTACK_COST)
    pipe_area = row.take_last(34)
    canvas.draw_image(sprites.render_thrown_pipe(0.6 * canvas.scale), pipe_area)
    if saved_count:
        canvas.draw_headline(f"×{saved_count}", pipe_area.move(8, 8), FontSize.LARGE)
    canvas.draw_icon("right", row.take_last(18), 14, MUTED)
    for index in reversed(range(ATTACK_COST)):
        canvas.draw_icon("bolt", row.take_last(26), 32, GOLD if index < charge else BORDER)
    row.take_last(MARGIN)
    for index in reversed(range(HEART_COUNT)):
        icon, color = ("heart", RED) if index < lane.heart_count else ("heart_outline", BORDER)
        canvas.draw_icon(icon, row.take_last(36), 34, color)
    row.skip(GAP)
    is_short = canvas.measure_text_width(name, FontSize.HEADING, "display") < row.rest.w
    canvas.draw_text(
        name, row.rest, FontSize.HEADING if is_short else FontSize.SMALL, face="display"
    )


def draw_round_score(canvas: Canvas, area: FRect, frame: BattleFrame) -> None:
    panel = align_rect(inset_rect(area, GAP), _SCORE_WIDTH, 58, "midtop")
    canvas.draw_panel(panel)
    label_area, score_area = Column(panel, 0, 4).split(1, 2)
    label = f"Round {frame.round_index + 1}"
    canvas.draw_text(label, label_area, FontSize.SMALL, MUTED, "bold", "center")
    score = f"{frame.round_outcomes.count('win')} – {frame.round_outcomes.count('loss')}"
    canvas.draw_text(score, score_area, FontSize.TITLE, TEXT, "display", "center")


def draw_announcement(
    canvas: Canvas, area: FRect, frame: BattleFrame, names: Sequence[str]
) -> None:
    if frame.is_over:
        outcome = frame.round_outcomes[-1]
        if outcome in ("win", "loss"):
            name = names[outcome == "loss"]
            draw_banner(
                canvas,
                area,
                outcome,
                name,
                "take the round!" if name == "You" else "takes the round!",
            )
        elif outcome:
            draw_banner(canvas, area, outcome, "A draw", "Both are out!")
        return
    for seconds, text in _PRESSURE_TEXTS.items():
        if 0 <= frame.tick - seconds * TICKS_PER_SECOND < _ANNOUNCEMENT_TICKS:
            canvas.draw_headline(
                text, Column(area).split_evenly(9)[1].move(0, PADDING), FontSize.TITLE, RED
            )


def draw_banner(
    canvas: Canvas, area: FRect, outcome: Outcome | None, title: str, text: str
) -> None:
    """Draw in the loser's lane, to the right of its bird."""
    lane_area = Row(area).split_evenly(2)[outcome == "win"]
    _, banner_area = Row(lane_area).split(1, 3)
    title_area, text_area = Column(banner_area, gap=0).split_evenly(10)[4:6]
    width = canvas.measure_text_width(title, FontSize.HERO, "display")
    size = FontSize.HERO * min(0.9 * banner_area.w / max(width, 1), 1)
    canvas.draw_headline(title, title_area, size, GREEN if outcome == "win" else GOLD)
    canvas.draw_headline(text, text_area, FontSize.TITLE)


def draw_reaction(
    canvas: Canvas, lane_area: FRect, frame: BattleFrame, is_motion_reduced: bool
) -> None:
    """Draw the second bird's portrait and what it says, clear of the gaps or of a result card."""
    player, lane = frame.lanes
    skin = lane.bird.skin
    reaction: Reaction | None
    if player.bird.crashed or lane.bird.crashed:
        mood: Mood = "loss" if lane.bird.crashed else "win"
        reaction = Reaction(mood, get_line(skin, mood), frame.tick - frame.end_tick)
    else:
        reaction = find_reaction(skin, frame.tick, lane.events, player.events, player.attacks)
    if reaction is None:
        return
    column = Column(lane_area, PADDING + GAP, GAP)
    column.take_last(_STATUS_HEIGHT)
    row = Row(column.take_last(72) if frame.is_over else column.take(72), gap=12)
    row.skip(lane_area.w / 4 + PADDING if frame.is_over else _SCORE_WIDTH / 2 + GAP)
    portrait_area = row.take(72)
    canvas.draw_panel(portrait_area, TEXT, 36)
    canvas.draw_panel(inset_rect(portrait_area, 3), radius=36)
    is_down = reaction.mood in ("hurt", "loss")
    wave = 0 if is_motion_reduced else math.sin(reaction.age_ticks / 2)
    if reaction.mood in ("gloat", "win", "throw"):
        portrait_area.y -= 7 * abs(wave)
    elif reaction.mood != "loss":
        portrait_area.x += 4 * wave
    tilt, wing_angle = (24, 30) if is_down else (-12, -38 if wave > 0 else 8)
    canvas.draw_image(
        sprites.render_bird(skin, 1.5 * canvas.scale, tilt, wing_angle, is_down), portrait_area
    )
    width = canvas.measure_text_width(reaction.text, FontSize.HEADING, "display") + 2 * PADDING
    bubble = align_rect(row.rest, width, 44, "midleft")
    canvas.draw_icon("diamond", bubble.midleft, 22, TEXT)
    canvas.draw_panel(bubble, TEXT, 16)
    canvas.draw_text(reaction.text, bubble, FontSize.HEADING, DARK, "display", "center")
