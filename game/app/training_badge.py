"""The badge that shows a training run's progress on other screens."""

from assets.palette import GOLD, INSET, MUTED, PANEL
from game.app.core.app import App
from game.app.core.training_run import TrainingRun
from game.app.routes import Route
from game.app.shared.components import TRAINING_BADGE
from game.app.ui.layout import Column, FontSize, Row
from game.app.ui.widgets import Widgets


def draw_training_badge(ui: Widgets, app: App, run: TrainingRun, is_in_play: bool) -> None:
    """It is a button that opens Train, unless `is_in_play`, when a click on it must be a flap."""
    canvas = ui.canvas
    canvas.draw_panel(TRAINING_BADGE, PANEL, 10)
    if not is_in_play:
        opener = app.make_opener(Route.TRAIN)
        ui.draw_button(TRAINING_BADGE, "Show training", opener, "row", show_caption=False)
    column = Column(TRAINING_BADGE.inflate(-20, -10), gap=2)
    canvas.draw_progress_bar(column.take_last(5), run.progress, GOLD, INSET)
    row, status = Row(column.rest), f"{run.status} {run.progress:.0%}"
    row.take_last(canvas.draw_text(status, row.rest, FontSize.LABEL, MUTED, anchor="midright"))
    canvas.draw_text(run.name, row.rest, FontSize.SMALL, face="bold")
