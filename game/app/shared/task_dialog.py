"""Runs a few seconds of work in slices between frames, behind a progress bar."""

import time
from collections.abc import Callable, Generator

from assets.palette import GOLD, INSET
from game.app.core.app import App
from game.app.shared.dialogs import Dialog
from game.app.ui.widgets import Widgets

type Task[T] = Generator[float, None, T]  # yields its progress from 0 to 1, and returns its result

_SLICE_SECONDS = 0.006


class TaskDialog[T](Dialog):
    size = (480, 170)

    def __init__(self, app: App, title: str, task: Task[T], on_done: Callable[[T], object]) -> None:
        super().__init__(app, title)
        self._task = task
        self._on_done = on_done
        self._progress = 0.0

    @property
    def is_animating(self) -> bool:
        return True

    def update(self, seconds: float) -> None:
        deadline = time.perf_counter() + _SLICE_SECONDS
        try:
            while time.perf_counter() < deadline:
                self._progress = next(self._task)
        except StopIteration as stop:
            self.app.close_screen()
            self._on_done(stop.value)
        except Exception:
            self.app.close_screen()
            raise

    def draw(self, ui: Widgets) -> None:
        self.draw_frame(ui)
        track = self.body.x, self.body.y + 10, self.body.w, 12
        ui.canvas.draw_progress_bar(track, self._progress, GOLD, INSET)
        self.draw_cancel_button(ui, default=True)

    def on_close(self) -> None:
        self._task.close()


def run_task[T](app: App, title: str, task: Task[T], on_done: Callable[[T], object]) -> None:
    """A task that ends within its first slice is never seen."""
    app.open_screen(TaskDialog(app, title, task, on_done))
