"""The Rival of one variant while it is the opponent, and the process that trains it."""

from collections.abc import Iterator
from contextlib import contextmanager

from game.app.core.app import App
from game.app.core.tasks import ProcessTask
from game.errors import USER_ERRORS, format_error
from game.jobs import BackgroundJob
from game.lab.agent import Agent
from game.lab.rival.levels import Rival, get_record_key
from game.lab.rival.training import run_rival_trainer
from game.world.rules import GameVariant

_RELOAD_INTERVAL_SECONDS = 0.1


class RivalSession:
    """The process starts at once, so that TensorFlow is loaded before the first win."""

    def __init__(self, app: App, variant: GameVariant) -> None:
        self._app = app
        self.rival = Rival(app.store.data_directory, variant, app.notifications.show_error)
        self.agent: Agent | None = None  # of `rival.level`; None if it cannot be loaded
        self.error = ""  # why it cannot be loaded or trained
        self._task: ProcessTask[int] | None = None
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

    @property
    def step_count(self) -> int | None:
        """Of the run in the process. None while TensorFlow loads."""
        return self._task.progress if self._task else None

    def update(self, seconds: float) -> None:
        self._seconds_to_reload -= seconds
        if self._task is None or self._seconds_to_reload > 0:
            return
        self._seconds_to_reload = _RELOAD_INTERVAL_SECONDS
        if not self._task.is_running:
            self.error, self._task = self._task.error, None
        if self.rival.state.is_training_due:
            with self._catch_errors():
                self.rival.reload_state()
                if not self.rival.state.is_training_due:
                    self.agent = self.rival.load_agent()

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
            self._task = None

    def _load_and_start(self) -> None:
        self.agent = self.rival.load_agent()
        self.error = ""
        if self._task is None and self.rival.can_improve:
            arguments = self._app.store.data_directory, self.rival.variant
            job = BackgroundJob[int]().start(run_rival_trainer, *arguments)
            # The Rival's card shows the error, so it needs no notification.
            self._task = self._app.tasks.submit(ProcessTask(job), self, on_error=lambda _: None)

    @contextmanager
    def _catch_errors(self) -> Iterator[None]:
        try:
            yield
        except USER_ERRORS as error:
            self.close()
            self.agent, self.error = None, format_error(error)
