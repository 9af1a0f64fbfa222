"""The stored game of Stump it while its screen is open, and the process that trains it."""

from collections.abc import Iterator
from contextlib import contextmanager

from game.app.core.app import App
from game.app.core.tasks import ProcessTask
from game.errors import USER_ERRORS, format_error
from game.jobs import BackgroundJob
from game.lab.stump.levels import StumpGame
from game.lab.stump.training import LessonProgress, run_stump_trainer
from game.world.rules import GameVariant

_RELOAD_INTERVAL_SECONDS = 0.1


class StumpSession:
    """The process starts at once, so that TensorFlow loads while the player looks for a trap."""

    def __init__(self, app: App, variant: GameVariant, starts_over: bool) -> None:
        self._app = app
        self.game = game = StumpGame(
            app.store.data_directory, variant, app.notifications.show_error
        )
        self.error = ""  # why the game cannot go on
        self._trainer: ProcessTask[LessonProgress | None] | None = None
        self._seconds_to_reload = 0.0
        with self.catch_errors():
            (game.start_over if starts_over else game.load_or_create)(app.get_next_seed())
            if not game.is_perfect:
                job = BackgroundJob[LessonProgress | None]()
                job.start(run_stump_trainer, game.data_directory, game.variant)
                # The screen shows the error when a lesson is due, so it needs no notification.
                self._trainer = app.tasks.submit(ProcessTask(job), self, on_error=lambda _: None)

    @property
    def progress(self) -> LessonProgress | None:
        """None until the current level's lesson has begun."""
        progress = self._trainer.progress if self._trainer else None
        return progress if progress and progress.level_number == self.game.level_number else None

    def poll_lesson(self, seconds: float) -> None:
        """Load the next level once the process has saved it."""
        self._seconds_to_reload -= seconds
        if self._seconds_to_reload <= 0 and self.game.level.is_training_due:
            self._seconds_to_reload = _RELOAD_INTERVAL_SECONDS
            with self.catch_errors():
                self.game.reload_state()
            if self._trainer and self._trainer.error and self.game.level.is_training_due:
                self.error = self._trainer.error

    def close(self) -> None:
        """An unfinished lesson stays due, and the next session starts it again."""
        self._app.tasks.cancel_tasks(self)

    @contextmanager
    def catch_errors(self) -> Iterator[None]:
        try:
            yield
        except USER_ERRORS as error:
            self.error = format_error(error)
