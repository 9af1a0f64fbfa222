"""Overlays drawn above every screen: training status and notifications."""

from pygame import FRect

from assets.palette import DARK, GOLD, INSET, MUTED, PANEL, RED, TEXT
from game.app.core.app import App
from game.app.core.training_run import TrainingRun
from game.app.navigation import make_opener
from game.app.ui.canvas import HEIGHT, WIDTH, Canvas
from game.app.ui.widgets import Widgets

_MAX_NOTIFICATION_WIDTH = 560
_STATUS_RECT = FRect(700, 12, 240, 40)


def draw_training_badge(ui: Widgets, app: App, training: TrainingRun, is_in_play: bool) -> None:
    """It is a button that opens Train, unless `is_in_play`, when a click on it must be a flap."""
    ui.canvas.draw_panel(_STATUS_RECT, PANEL, 10)
    if not is_in_play:
        opener = make_opener("train", app)
        ui.draw_button(_STATUS_RECT, "Show training", opener, "row", show_caption=False)
        ui.canvas.draw_icon("right", (_STATUS_RECT.right - 14, _STATUS_RECT.centery), 14, MUTED)
    _draw_training_status(ui.canvas, training)


def _draw_training_status(canvas: Canvas, training: TrainingRun) -> None:
    content = _STATUS_RECT.inflate(-40, 0).move(-8, 0)
    status = f"{training.status} {training.progress:.0%}"
    status_width = canvas.draw_text(
        status, (content.right, content.y + 15), 12, MUTED, anchor="midright"
    )
    canvas.draw_text(
        training.name,
        (content.x, content.y + 15),
        13,
        face="bold",
        width=content.w - status_width - 8,
    )
    canvas.draw_progress_bar(
        (content.x, content.y + 28, content.w, 5), training.progress, GOLD, INSET
    )


def draw_notifications(canvas: Canvas, app: App, seconds: float) -> None:
    """During a game they stack up from the ground, to leave the score and the gaps in view."""
    is_in_game = app.screens[-1].is_in_play and app.screens[-1].is_animating
    offset = 21.0
    for notification in reversed(app.notifications):
        notification.remaining_seconds -= seconds
        width = min(canvas.measure_text_width(notification.text, 14) + 8, _MAX_NOTIFICATION_WIDTH)
        rect = FRect(0, 0, width, canvas.measure_paragraph_height(notification.text, width))
        rect.midtop = WIDTH / 2, (HEIGHT - offset - rect.h if is_in_game else offset)
        canvas.draw_panel(rect.inflate(32, 18), RED if notification.is_error else TEXT, 10)
        canvas.draw_paragraph(notification.text, rect, 14, DARK, centered=True)
        offset += rect.h + 26
    app.notifications = [
        notification for notification in app.notifications if notification.remaining_seconds > 0
    ]
