"""Saves the replay of a run's learning as a GIF, in a background process."""

from pathlib import Path

from game.app.core.app import App
from game.app.core.tasks import ProcessTask
from game.app.learning_gif import export_learning_gif
from game.app.shared.dialogs import TaskDialog
from game.app.shared.file_dialog import FileDialog, find_export_path
from game.jobs import BackgroundJob
from saves.names import encode_name


def choose_gif_path(app: App, name: str) -> None:
    def start_export(target: Path) -> None:
        path = find_export_path(target, f"{encode_name(name)}-learning", ".gif")
        job = BackgroundJob[float]().start(
            export_learning_gif, app.store, name, path, app.get_next_seed()
        )
        app.open_screen(
            TaskDialog,
            "Making the GIF",
            ProcessTask(job),
            lambda _: app.notifications.show_message(f"Saved {path}"),
        )

    app.open_screen(FileDialog, "Save a GIF", start_export, is_export=True, suffix=".gif")
