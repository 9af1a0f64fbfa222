"""The card before a battle: its rules, and how the opponent attacks."""

from pygame import FRect

from assets import sprites
from assets.palette import GOLD, MUTED, RED, TEXT
from game.app.gameplay.overlay import draw_card
from game.app.ui.canvas import Canvas
from game.app.ui.layout import GAP, PADDING, FontSize, Row
from game.app.versus.opponent_card import describe_input
from game.lab.battle.aim import Aim
from game.lab.battle.attacks import get_style
from game.lab.battle.rounds import ATTACK_COST, HEART_COUNT
from game.lab.versus.opponents import RaceOpponent
from game.world.rules import GameVariant

_RULES = (
    ("bolt", GOLD, "Touch the gold by a pipe to charge."),
    ("", "", f"{ATTACK_COST} charges throw a nasty pipe into the other lane."),
    ("heart", RED, f"{HEART_COUNT} hearts a round. Best of three rounds."),
)
_RULE_HEIGHT = 42


def draw_battle_card(
    canvas: Canvas,
    area: FRect,
    opponent: RaceOpponent | None,
    variant: GameVariant,
    aim: Aim,
    age_detail: str,
) -> None:
    note = f"{_describe_opponent(opponent, variant, aim)} {age_detail}".strip() if opponent else ""
    note_height = canvas.measure_paragraph_height(note, area.w - 2 * PADDING, FontSize.SMALL)
    height = len(_RULES) * (_RULE_HEIGHT + GAP) + (note_height if note else -GAP)
    column = draw_card(canvas, area, height)
    for icon, color, text in _RULES:
        row = Row(column.take(_RULE_HEIGHT))
        if icon:
            canvas.draw_icon(icon, row.take(36), 34, color)
        else:
            canvas.draw_image(sprites.render_thrown_pipe(0.6 * canvas.scale), row.take(36))
        canvas.draw_paragraph(text, row.rest, FontSize.BODY, TEXT)
    if note:
        canvas.draw_paragraph(note, column.rest, FontSize.SMALL, GOLD if aim.weakness else MUTED)


def _describe_opponent(opponent: RaceOpponent, variant: GameVariant, aim: Aim) -> str:
    text = f"{opponent.name} {get_style(opponent.skin).description}"
    if kind := aim.weakness:
        crashes, pipes = aim.crash_counts[kind], aim.pipe_counts[kind]
        text += f" It knows that you hate {kind}s: you missed {crashes:,} of your last {pipes:,}."
    if opponent.is_untrained_on(variant):
        text += " It has never flown this course."
    return text + describe_input(opponent)
