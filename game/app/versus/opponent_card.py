"""The card that introduces an opponent, and the words about each."""

from pygame import FRect

from assets import sprites
from assets.palette import GOLD, GREEN, MUTED, RED, TEXT
from assets.sprites import BirdSkin
from game.app.gameplay.overlay import draw_card
from game.app.shared import formatting
from game.app.shared.components import draw_bird
from game.app.ui.canvas import Canvas
from game.app.ui.layout import GAP, LINE_HEIGHT, PADDING, FontSize, Row
from game.app.versus.rival_session import RivalSession
from game.lab.agent import Agent
from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.versus.opponents import RIVAL_NAME, RaceOpponent
from game.world.observations import RulesView
from game.world.outcomes import DRAW_SCORE
from game.world.rules import GameVariant
from saves.rivals import RivalLevel
from saves.scores import MatchRecord

_RULE = f"The higher score wins. Once you pass {DRAW_SCORE} pipes, you cannot lose."
_TITLE_HEIGHT = 48


def format_level_score(level: RivalLevel) -> str:
    return format_pipes_per_crash(level.total_score, level.crash_count)


def summarize_opponent(opponent: RaceOpponent, record: MatchRecord) -> str:
    race_count = record.wins + record.draws + record.losses
    wins = f" · you won {record.wins:,} of {race_count:,}" if race_count else ""
    return _describe_strength(opponent) + wins


def describe_input(opponent: RaceOpponent) -> str:
    """Return a sentence to append, if the opponent gets more than the picture."""
    is_told = isinstance(opponent.policy.observation_spec, RulesView)
    return " It is told this course’s rules." if is_told else ""


def draw_opponent_card(
    canvas: Canvas,
    area: FRect,
    opponent: RaceOpponent,
    variant: GameVariant,
    age: tuple[str, str] | None,
) -> None:
    """`age` is a heading and its detail, for an agent that has snapshots."""
    if opponent.built_in:
        detail = (
            f"{opponent.built_in.character.description} It is a trained AI with a handicap: "
            "some of its flaps come a little early or late. No crash is scripted."
        )
    elif not isinstance(opponent.policy, Agent):
        detail = "It has no handicap, and these races are not counted."
    elif opponent.is_untrained_on(variant):
        detail = "It has never flown this course, so it may crash at once."
    else:
        detail = "It has no handicap: it flies as well as it can."
    heading, detail = age or (_describe_strength(opponent), detail)
    status = heading, detail + describe_input(opponent), TEXT
    _draw_card(
        canvas, area, opponent.name, opponent.skin, status, _RULE if opponent.mode == "race" else ""
    )


def draw_rival_card(canvas: Canvas, area: FRect, session: RivalSession) -> None:
    if session.agent is None:
        detail = f"{session.error} A new rival replaces it, and keeps your record."
        _draw_card(canvas, area, RIVAL_NAME, "rival", ("It cannot be opened", detail, RED), "")
        return
    level = session.rival.level
    name = f"Level {level.level}" if level.level else RIVAL_NAME
    note = f"It has played for {formatting.format_experience(level.step_count)}."
    is_note_current = level.step_count and not session.is_training
    _draw_card(
        canvas, area, name, "rival", _describe_rival(session), note if is_note_current else ""
    )


def _describe_strength(opponent: RaceOpponent) -> str:
    if built_in := opponent.built_in:
        verb = "Should score" if built_in.is_estimated else "Usually scores"
        return f"{verb} about {built_in.handicap.median_score:.0f}"
    if isinstance(opponent.policy, Agent):
        return f"Learned on {formatting.format_training_rules(opponent.policy.metadata)}"
    return "A program of your own"


def _describe_rival(session: RivalSession) -> tuple[str, str, str]:
    """Return a heading, its detail and its color."""
    rival = session.rival
    if session.error:
        advice = "You can still race this level."
        if not rival.level.step_count:
            advice = "It has never played, so it crashes at once: choose another opponent."
        return "It cannot learn now", f"{advice} {session.error}", RED
    if session.is_training:
        start = "You beat it, so it" if rival.level.level else "It starts knowing nothing. It"
        detail = f"{start} plays many games at once, very fast, and learns from every crash."
        return "It is practising…", f"{detail} You are watching it try what it has learned.", GOLD
    if rival.state.has_stalled:
        advice = "Win again and it tries again." if rival.can_improve else "Try a new rival."
        detail = f"It practised, but this course is too hard for it. {advice}"
        return "It got no better", detail, GOLD
    if not rival.level.step_count:
        detail = "It has never played. Each time you beat it, it practises and comes back better."
        return "It knows nothing", detail, TEXT
    previous, after = rival.levels[-2:][0], format_level_score(rival.level)
    before = format_level_score(previous) if previous.step_count else "0"
    advice = "Beat it and it learns more." if rival.can_improve else "This is its last level."
    detail = f"Practice took it from {before} to {after} pipes a game. {advice}"
    return "It has learned", f"{detail} It always flies as well as it can.", GREEN


def _draw_card(
    canvas: Canvas, area: FRect, name: str, skin: BirdSkin, status: tuple[str, str, str], note: str
) -> None:
    heading, detail, heading_color = status
    width = area.w - 2 * PADDING
    detail_height = canvas.measure_paragraph_height(detail, width, FontSize.SMALL)
    note_height = canvas.measure_paragraph_height(note, width, FontSize.SMALL)
    heights = _TITLE_HEIGHT, LINE_HEIGHT, detail_height, note_height
    column = draw_card(canvas, area, sum(heights) + 3 * GAP if note else sum(heights[:3]) + 2 * GAP)
    title_area, heading_area, detail_area, note_area = map(column.take, heights)
    row = Row(title_area)
    draw_bird(canvas, skin, row.take(60), 1.4)
    is_short = canvas.measure_text_width(name, FontSize.TITLE, "display") < row.rest.w
    size, color = FontSize.TITLE if is_short else FontSize.BODY, sprites.get_bird_colors(skin)[0]
    canvas.draw_text(name, row.rest, size, color, "display")
    canvas.draw_text(heading, heading_area, FontSize.BODY, heading_color, "bold")
    canvas.draw_paragraph(detail, detail_area, FontSize.SMALL)
    canvas.draw_paragraph(note, note_area, FontSize.SMALL, MUTED)
