"""The Train screen: the form before a run starts, then the monitor."""

from functools import partial

from game.app.core.app import App, Screen
from game.app.core.training_run import TensorFlowPreloader
from game.app.shared import components
from game.app.shared.dialogs import Picker
from game.app.shared.formatting import format_experience
from game.app.train.form import TrainingForm
from game.app.train.monitor import TrainingMonitor
from game.app.ui.widgets import Action, Widgets
from game.lab.training.config import TrainingConfig
from game.lab.training.options import TrainingOptions
from game.lab.training.selection import is_run_proven
from saves.agent_store import AgentEntry
from saves.checkpoint import read_metadata
from saves.names import LATEST_FILE_NAME


class TrainScreen(Screen):
    shows_training = True

    def __init__(self, app: App, initial_agent: str | None = None) -> None:
        super().__init__(app)
        if initial_agent:
            app.training.require_idle()
            app.training.run = None
        self._preloader = TensorFlowPreloader()
        self.form = TrainingForm(app, self._start_training, initial_agent)
        self.monitor: TrainingMonitor | None = None

    @property
    def is_animating(self) -> bool:
        return self.monitor is not None

    def update(self, seconds: float) -> None:
        training = self.app.training.run
        if training is not (self.monitor and self.monitor.training):
            self.monitor = TrainingMonitor(self.app, training) if training else None
            self.focus = None
        if self.monitor:
            self.monitor.update(seconds)
        else:
            self._preloader.ensure_started()

    def on_close(self) -> None:
        self._preloader.close()

    def draw(self, ui: Widgets) -> None:
        components.draw_header(ui, self.app, "Train")
        if self.monitor:
            self.monitor.draw(ui, self._show_form)
        else:
            self.form.draw(ui)

    def _start_training(self, options: TrainingOptions, config: TrainingConfig) -> None:
        self.app.training.start_run(options, self._preloader.take_job(config))

    def _show_form(self) -> None:
        self.app.training.run = None
        self.form.suggest_name()


def open_training(app: App, options: TrainingOptions, offers_race: bool = False) -> None:
    """Start a run and show it. Raises FlappyLabError if another is in progress.

    With `offers_race`, the primary button races the agent under its own rules.
    """
    app.training.start_run(options)
    assert app.training.run
    app.training.run.offers_race = offers_race
    app.navigator.open_screen(TrainScreen(app))


def create_continuation_screen(app: App, name: str) -> Screen:
    """Offer to resume the agent `name` if it has training state, or to fine-tune a copy of it."""
    app.training.require_idle()
    latest_path = app.store.resolve_path(name).with_name(LATEST_FILE_NAME)
    if not latest_path.exists() or is_run_proven(metadata := read_metadata(latest_path)):
        return TrainScreen(app, name)
    steps = metadata.total_timesteps
    if metadata.step_count >= steps:
        steps = 2 * metadata.step_count
    is_technical = app.profile.preferences.technical_details
    extension = format_experience(steps - metadata.step_count, is_technical)
    resume = partial(open_training, app, TrainingOptions(name, resume=True, steps=steps))
    open_form = app.make_opener(TrainScreen, name)
    items = [
        Action("Carry on", resume, detail=f"another {extension} of practice"),
        Action("Start a new AI from it", open_form, detail="on any course; this one is kept"),
    ]
    return Picker(app, "Train it more", items)


def continue_training(app: App, entry: AgentEntry) -> None:
    app.open_screen(create_continuation_screen, entry.name)
