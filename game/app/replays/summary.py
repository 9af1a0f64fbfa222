"""Who played a recorded game, when, and with what result."""

from pygame import FRect

from assets.palette import GOLD, MUTED, TEXT
from game.app.shared import components, recording_actions
from game.app.ui.canvas import Canvas
from game.app.ui.layout import LINE_HEIGHT, Column, FontSize
from game.lab.race_text import describe_outcome, format_scores
from game.world.recording import TWO_PLAYER_MODES, EpisodeRecording

SUMMARY_HEIGHT = 186


def get_player_name(recording: EpisodeRecording, is_received: bool) -> str:
    if recording.mode in TWO_PLAYER_MODES and recording.opponent:
        return f"{recording.player} and {recording.opponent.player}"
    if recording.mode == "agent":
        return recording.player or "An AI"
    return recording.player or ("A friend" if is_received else "You")


def draw_summary(
    canvas: Canvas, area: FRect, recording: EpisodeRecording, is_received: bool
) -> None:
    """`area` is SUMMARY_HEIGHT high."""
    column, time = Column(area, gap=0), recording.date.astimezone()
    name = get_player_name(recording, is_received)
    canvas.draw_text(name, column.take(30), FontSize.LARGE, face="display")
    canvas.draw_text(recording_actions.format_game(recording), column.take(LINE_HEIGHT))
    date = f"{time.day} {time:%B %Y, %H:%M}"
    canvas.draw_text(date, column.take(LINE_HEIGHT), FontSize.SMALL, MUTED)
    column.skip(10)
    score_area = column.take(components.STATISTIC_HEIGHT)
    components.draw_statistic(canvas, "Pipes", format_scores(recording), score_area, GOLD)
    column.skip(6)
    canvas.draw_paragraph(describe_outcome(recording), column.rest, FontSize.BODY, TEXT)
