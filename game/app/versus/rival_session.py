"""The Rival of one variant while its screen is open, and the process that trains it."""

from collections.abc import Iterator
from contextlib import contextmanager

from game.app.core.app import App
from game.errors import USER_ERRORS, format_error
from game.jobs import BackgroundJob
from game.lab.agent import Agent
from game.lab.training.rival import Rival
from game.lab.training.rival_training import run_rival_trainer

_POLL_INTERVAL_SECONDS = 0.1


class RivalSession:
    """The process starts at once, so that TensorFlow is loaded before the first win."""

    def __init__(self, app: App) -> None:
        self._app = app
        self.rival = Rival(
            app.store.data_directory, app.profile.variant, app.notifications.show_error
        )
        self.agent: Agent | None = None  # of `rival.level`; None if it cannot be loaded
        self.error = ""  # why it cannot be loaded or trained
        self._job: BackgroundJob[int] | None = None
        self._seconds_to_poll = 0.0
        with self._catch_errors():
            self.rival.load_or_create(app.get_next_seed())
            self._load_and_start()

    @property
    def is_training(self) -> bool:
        return self.rival.state.is_training_due and self._job is not None

    @property
    def step_count(self) -> int | None:
        """Of the run in the process. None while TensorFlow loads."""
        return self._job.last_value if self._job else None

    def update(self, seconds: float) -> None:
        self._seconds_to_poll -= seconds
        if self._job is None or self._seconds_to_poll > 0:
            return
        self._seconds_to_poll = _POLL_INTERVAL_SECONDS
        job = self._job
        job.poll()
        if not job.is_running:
            self.error, self._job = job.error, None
        if self.rival.state.is_training_due:
            with self._catch_errors():
                self.rival.reload_state()
                if not self.rival.state.is_training_due:
                    self.agent = self.rival.load_agent()

    def report_win(self) -> None:
        with self._catch_errors():
            self.rival.request_training()
            self._load_and_start()  # a process that has failed gets another try

    def start_over(self) -> None:
        self.close()
        self.rival.start_over(self._app.get_next_seed())
        self._load_and_start()

    def close(self) -> None:
        """Unfinished training stays due, and the next session repeats it."""
        if self._job:
            self._job.kill()
            self._job = None

    def _load_and_start(self) -> None:
        self.agent = self.rival.load_agent()
        self.error = ""
        if self._job is None and self.rival.can_improve:
            self._job = BackgroundJob()
            self._job.start(run_rival_trainer, self._app.store.data_directory, self.rival.variant)

    @contextmanager
    def _catch_errors(self) -> Iterator[None]:
        try:
            yield
        except USER_ERRORS as error:
            self.close()
            self.agent, self.error = None, format_error(error)
