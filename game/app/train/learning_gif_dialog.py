"""Saves the replay of a run's learning as a GIF, in a background process."""

from pathlib import Path

from assets.palette import GOLD, INSET, MUTED
from game.app.core.app import App
from game.app.learning_gif import export_learning_gif
from game.app.shared.dialogs import Dialog
from game.app.shared.export_paths import find_export_path
from game.app.shared.file_dialog import FileDialog
from game.app.ui.widgets import Widgets
from game.jobs import BackgroundJob
from saves.names import encode_name


def choose_gif_path(app: App, name: str) -> None:
    def start_export(target: Path) -> None:
        path = find_export_path(target, f"{encode_name(name)}-learning", ".gif")
        app.open_screen(LearningGifDialog(app, name, path))

    app.open_screen(FileDialog(app, "Save a GIF", start_export, is_export=True, suffix=".gif"))


class LearningGifDialog(Dialog):
    def __init__(self, app: App, name: str, path: Path) -> None:
        super().__init__(app, "Making the GIF")
        self._path = path
        self._job = BackgroundJob[float]()
        self._job.start(export_learning_gif, app.store, name, path, app.get_next_seed())

    def update(self, seconds: float) -> None:
        self._job.poll()
        if self._job.is_running:
            return
        if self._job.error:
            self.app.show_error(self._job.error)
        else:
            self.app.show_notification(f"Saved {self._path}")
        self.app.close_screen()

    def on_close(self) -> None:
        self._job.kill()

    def draw(self, ui: Widgets) -> None:
        self.draw_frame(ui)
        body = self.body
        ui.canvas.draw_text(self._path.name, (body.x, body.y + 12), 14, MUTED, width=body.w)
        progress = self._job.last_value or 0
        ui.canvas.draw_progress_bar((body.x, body.y + 38, body.w, 10), progress, GOLD, INSET)
        self.draw_cancel_button(ui, default=True)
