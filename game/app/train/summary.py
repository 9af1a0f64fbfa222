"""A run in a player's words: its state, what to do next, and how far the agent gets."""

from typing import NamedTuple

from pygame import FRect

from assets.palette import BLUE, GOLD, GREEN, INSET, MUTED, RED, TEXT
from game.app.core.tasks import ProcessTask
from game.app.core.training_run import TrainingRun
from game.app.shared.components import draw_label
from game.app.shared.formatting import describe_pipes_per_crash, format_duration, format_experience
from game.app.shared.snapshot_text import describe_score
from game.app.train.snapshot_timeline import INTRODUCTION, SCORE_LABEL
from game.app.ui.canvas import Canvas
from game.app.ui.layout import LINE_HEIGHT, MARGIN, PADDING, Column, FontSize, Row
from game.lab.demonstrations import Comparison, Verdict
from game.lab.training.session import TrainingProgress

type ComparisonTask = ProcessTask[float | Comparison]

_BAR_HEIGHT, _CARD_HEIGHT = 12, 84


class Message(NamedTuple):
    heading: str
    advice: str
    color: str = TEXT


_RESUME_ADVICE = "It is saved. Race it as it is, or choose Resume to go on from here."
_ADVICE = {  # by status
    "Starting": "It is getting ready, which takes a few seconds.",
    "Training": "It learns far faster than real time. Go and play if you like: it keeps training.",
    "Paused": "Resume goes on from here.",
    "Saving": "One moment: it is saving what it has learned.",
    "Stopped": _RESUME_ADVICE,
    "Time is up": _RESUME_ADVICE,
    "Finished": "It is saved, and ready to race you.",
}
_UNPROVEN_ADVICE = (
    "Its training ended before it was proven never to crash. Its best version is saved: "
    "race it, or choose Train more on its page."
)
_VERDICTS: dict[Verdict, Message] = {
    "agent": Message("It flies further than you", "Can you beat it all the same?", GREEN),
    "player": Message("You fly further", "Let it practise, or play more and train again.", GOLD),
    "similar": Message("About as good as you", "More games, or practice, will help it."),
    "unknown": Message("Too few crashes to compare", "A race will settle it."),
}


def describe_run(run: TrainingRun) -> Message:
    progress, error, status = run.job.last_value, run.job.error, run.status
    if error and progress:
        return Message(status, f"{error} Choose New AI, or Resume from its last good save.", RED)
    if error:
        return Message(status, f"{error} Choose New AI to try again.", RED)
    if run.diagnosis:
        return Message("It did not learn to fly", run.diagnosis, RED)
    if status == "Stopped" and not progress:
        return Message(status, "It had not begun to learn. Choose New AI to start again.")
    if status == "Finished" and progress and progress.awaits_proof:
        return Message("Not proven yet", _UNPROVEN_ADVICE, GOLD)
    return Message(status, _ADVICE[status], GREEN if status == "Finished" else TEXT)


def draw_summary(
    canvas: Canvas, panel: FRect, run: TrainingRun, comparison_task: ComparisonTask | None
) -> None:
    canvas.draw_panel(panel)
    column, progress = Column(panel, gap=MARGIN, padding=28), run.job.last_value
    _draw_message(canvas, column, describe_run(run), FontSize.TITLE)
    if run.job.is_running or (progress and not (run.has_failed or comparison_task)):
        _draw_bar(canvas, column, "Progress", _format_progress(run), run.progress, GOLD)
    if not progress:
        return
    if comparison_task and not comparison_task.error:
        _draw_comparison(canvas, column, comparison_task.progress or 0.0)
        return
    canvas.draw_paragraph(INTRODUCTION, column.take_last(40), FontSize.SMALL, MUTED)
    cards = Column(column.rest)
    for name, value in _format_statistics(progress).items():
        card = cards.take(min(_CARD_HEIGHT, column.rest.h / 2))
        canvas.draw_panel(card, INSET)
        row = Row(card, padding=MARGIN)
        canvas.draw_text(name, row.rest, FontSize.LARGE, MUTED)
        canvas.draw_text(value, row.rest, FontSize.TITLE, BLUE, "display", "midright")


def draw_progress_panel(canvas: Canvas, area: FRect, run: TrainingRun) -> FRect:
    """Draw at the bottom of `area`, and return the rest of it."""
    column = Column(area)
    panel = column.take_last(LINE_HEIGHT + _BAR_HEIGHT + 2 * MARGIN)
    canvas.draw_panel(panel)
    label, text = "Meanwhile", _format_progress(run)
    content = Column(panel, padding=PADDING)
    _draw_bar(canvas, content, label, f"{run.status}: {text}", run.progress, GOLD)
    return column.rest


def _format_progress(run: TrainingRun) -> str:
    text = f"{run.progress:.0%}"
    if run.remaining_seconds is not None and (progress := run.job.last_value):
        bound = "at most" if progress.awaits_proof else "about"
        text += f", {bound} {format_duration(run.remaining_seconds)} left"
    return text


def _format_statistics(progress: TrainingProgress) -> dict[str, str]:
    best, score = progress.best, "not tested yet"
    if best and best.crashing_state_count == 0:
        score = "it never crashes"
    elif best:
        score = describe_score(best.total_score, best.crash_count)
    if progress.dataset:
        return {
            "Play to learn from": format_experience(progress.dataset.step_count),
            SCORE_LABEL: score,
        }
    return {"It has played": format_experience(progress.step_count), SCORE_LABEL: score}


def _draw_comparison(canvas: Canvas, column: Column, state: float | Comparison) -> None:
    if not isinstance(state, Comparison):
        _draw_bar(canvas, column, "Testing it on new pipes", f"{state:.0%}", state, BLUE)
        return
    max_value = max(1, state.player.value, state.agent.value)
    for name, figure, color in (("You", state.player, GOLD), ("Your AI", state.agent, BLUE)):
        text = describe_pipes_per_crash(figure)
        _draw_bar(canvas, column, name, text, figure.value / max_value, color)
    _draw_message(canvas, column, _VERDICTS[state.verdict], FontSize.HEADING)


def _draw_message(canvas: Canvas, column: Column, message: Message, size: FontSize) -> None:
    height = canvas.measure_paragraph_height(message.advice, column.rest.w, FontSize.BODY)
    lines = Column(column.take(size + 16 + max(height, LINE_HEIGHT)), gap=6)
    canvas.draw_text(message.heading, lines.take(size + 10), size, message.color, "display")
    canvas.draw_paragraph(message.advice, lines.rest, FontSize.BODY, MUTED)


def _draw_bar(
    canvas: Canvas, column: Column, label: str, text: str, fraction: float, color: str
) -> None:
    lines = Column(column.take(LINE_HEIGHT + 4 + _BAR_HEIGHT), gap=4)
    caption_area = lines.take(LINE_HEIGHT)
    draw_label(canvas, label, caption_area)
    canvas.draw_text(text, caption_area, face="bold", anchor="midright")
    canvas.draw_progress_bar(lines.rest, fraction, color, INSET)
