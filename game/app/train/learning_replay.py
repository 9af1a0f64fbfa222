"""Replays how an agent learned, from the snapshots of its run."""

from assets.palette import GOLD, MUTED
from game.app.core.app import App, Screen
from game.app.shared import components
from game.app.train.snapshot_timeline import FIELD, draw_introduction
from game.app.train.snapshot_view import SnapshotView
from game.app.ui.widgets import Widgets


class LearningReplayScreen(Screen):
    def __init__(self, app: App, name: str) -> None:
        super().__init__(app)
        self._name = name
        self.view = SnapshotView(app, name)

    @property
    def is_animating(self) -> bool:
        return True

    def update(self, seconds: float) -> None:
        self.view.update(seconds)

    def draw(self, ui: Widgets) -> None:
        canvas, view = ui.canvas, self.view
        components.draw_header(ui, self.app, "See it learn")
        canvas.draw_text(self._name, (284, 33), 20, GOLD, "display", width=400)
        view.draw_field(canvas, "None of its snapshots can be read." if view.has_loaded else "")
        view.draw_map(canvas)
        view.draw_controls(ui, draw_introduction(canvas, "One run, many ages"), is_default=True)
        hint = "Move the slider to go back in its training. A bar is bright while its bird flies."
        canvas.draw_text(hint, (FIELD.x + 4, 567), 13, MUTED)
