"""The Rival of one variant while it is the opponent, and the process that trains it."""

from collections.abc import Iterator
from contextlib import contextmanager

from pygame import FRect

from game.app.core.app import App
from game.app.core.tasks import ProcessTask
from game.app.gameplay.overlay import FIELD
from game.app.ui.widgets import Widgets
from game.app.versus.rival_attempts import AttemptsView, get_progress_area
from game.errors import USER_ERRORS, format_error
from game.jobs import BackgroundJob
from game.lab.agent import Agent
from game.lab.rival.levels import Rival, get_record_key
from game.lab.rival.training import RivalProgress, run_rival_trainer
from game.world.rules import GameVariant

_RELOAD_INTERVAL_SECONDS = 0.1


class RivalSession:
    """The process starts at once, so that TensorFlow is loaded before a win."""

    def __init__(self, app: App, variant: GameVariant) -> None:
        self._app = app
        self.rival = Rival(app.store.data_directory, variant, app.notifications.show_error)
        self.agent: Agent | None = None  # of `rival.level`; None if it cannot be loaded
        self.error = ""  # why it cannot be loaded or trained
        self.practice: AttemptsView | None = None  # from the start of training to `end_practice`
        self._task: ProcessTask[RivalProgress] | None = None
        self._progress = RivalProgress()
        self._seconds_to_reload = 0.0
        with self._catch_errors():
            self.rival.load_or_create(app.get_next_seed())
            self._load_and_start()

    @property
    def is_training(self) -> bool:
        """It stays true after the process has ended, until `update` has loaded its last level."""
        return self.rival.state.is_training_due and self._task is not None

    @property
    def can_race(self) -> bool:
        return self.agent is not None and not self.is_training

    @property
    def record_key(self) -> str:
        return get_record_key(self.rival.level.level)

    def update(self, seconds: float) -> None:
        if self.practice:
            self.practice.update(seconds)
        self._seconds_to_reload -= seconds
        if self._task is None or self._seconds_to_reload > 0:
            return
        self._seconds_to_reload = _RELOAD_INTERVAL_SECONDS
        progress = self._task.progress
        if not self._task.is_running:
            self.error, self._task = self._task.error, None
        if self.practice and self.rival.state.is_training_due:
            with self._catch_errors():
                self._follow_training(progress)
        if self.error:
            self.practice = None

    def end_practice(self) -> None:
        """Stop showing it, unless the training is still running."""
        if not self.is_training:
            self.practice = None

    def hold_default_focus(self, ui: Widgets) -> None:
        """Give it to the progress panel, or a flap key would press Back. It draws nothing."""
        with ui.canvas.clip_to((0, 0, 0, 0)):
            ui.draw_button(get_progress_area(FIELD), "Practice", self.end_practice, default=True)
        if ui.is_default_focused:
            ui.hide_focus_ring()

    def draw_practice(self, ui: Widgets) -> None:
        assert self.practice
        canvas, fraction = ui.canvas, self._progress.fraction
        if self.is_training:
            number = self.rival.level.level + 1
            caption = (
                f"Practising for level {number}…" if self._progress.checkpoint else "Warming up…"
            )
        elif self.rival.state.has_stalled:
            caption, fraction = "Its practice is over", 1
        else:
            caption, fraction = f"Level {self.rival.level.level} is ready", 1
        background_area = FRect(canvas.window_rect.x, FIELD.y, canvas.window_rect.w, FIELD.h)
        self.practice.draw(canvas, FIELD, background_area)
        self.practice.draw_progress(canvas, FIELD, fraction, caption)
        ui.reserved_areas.append(FIELD)

    def report_win(self) -> None:
        with self._catch_errors():
            self.rival.request_training()
            self._load_and_start()  # a process that has failed gets another attempt

    def start_over(self) -> None:
        self.close()
        self.rival.start_over(self._app.get_next_seed())
        self._load_and_start()

    def close(self) -> None:
        """Unfinished training stays due, and the next session repeats it."""
        if self._task:
            self._task.cancel()
        self._task = self.practice = None

    def _follow_training(self, progress: RivalProgress | None) -> None:
        assert self.practice
        self.rival.reload_state()
        if not self.rival.state.is_training_due:
            self.agent = self.rival.load_agent()
            self.practice.set_policy(self.agent)
        elif progress and progress.checkpoint and progress is not self._progress:
            self._progress = progress
            self.practice.set_policy(Agent(progress.checkpoint))

    def _load_and_start(self) -> None:
        self.agent = self.rival.load_agent()
        self.error = ""
        if self._task is None and self.rival.can_improve:
            arguments = self._app.store.data_directory, self.rival.variant
            job = BackgroundJob[RivalProgress]().start(run_rival_trainer, *arguments)
            # The Rival's card shows the error, so it needs no notification.
            self._task = self._app.tasks.submit(ProcessTask(job), self, on_error=lambda _: None)
        if self.is_training:
            self.practice = AttemptsView(self._app, self.agent, self.rival.variant)
            self._progress = RivalProgress()

    @contextmanager
    def _catch_errors(self) -> Iterator[None]:
        try:
            yield
        except USER_ERRORS as error:
            self.close()
            self.agent, self.error = None, format_error(error)
