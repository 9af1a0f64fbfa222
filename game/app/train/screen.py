"""The Train screen: the form before a run starts, then the monitor."""

from game.app.core.app import App, Screen
from game.app.core.training_run import TensorFlowPreloader
from game.app.shared import components
from game.app.shared.dialogs import Picker
from game.app.shared.formatting import format_experience
from game.app.train.form import TrainingForm
from game.app.train.monitor import TrainingMonitor
from game.app.train.snapshot_timeline import DETAILS_SWITCH_WIDTH
from game.app.ui.widgets import Action, Widgets
from game.lab.training.options import TrainingOptions
from game.lab.training.selection import is_run_proven
from game.world.rules import GameVariant
from saves.checkpoint import read_metadata
from saves.names import LATEST_FILE_NAME


class TrainScreen(Screen):
    """It shows `app.training.run`, or the form while that is None."""

    shows_training = True

    def __init__(self, app: App, initial_agent: str | None = None) -> None:
        super().__init__(app)
        self._preloader = TensorFlowPreloader()
        self.form = TrainingForm(app, self._preloader, initial_agent)
        self.monitor: TrainingMonitor | None = None
        if initial_agent:
            app.training.require_idle()
            app.training.clear_run()

    @property
    def is_animating(self) -> bool:
        return self.monitor is not None

    def update(self, seconds: float) -> None:
        run = self.app.training.run
        if run is not (self.monitor and self.monitor.run):
            self.app.tasks.cancel_tasks(self)
            self.monitor, self.focus = TrainingMonitor(self, run) if run else None, None
            self.form.refresh()
        if self.monitor:
            self.monitor.update(seconds)
        else:
            self._preloader.ensure_started()

    def on_resume(self) -> None:
        self.form.refresh()

    def on_close(self) -> None:
        self._preloader.close()

    def draw(self, ui: Widgets) -> None:
        header = components.draw_header(ui, self.app, "Train")
        components.draw_details_switch(ui, self.app, header.take_last(DETAILS_SWITCH_WIDTH))
        if self.monitor:
            self.monitor.draw(ui, header)
        else:
            self.form.draw(ui)


def create_offline_screen(app: App, variant: GameVariant | None = None) -> TrainScreen:
    """Train, set to learn from the player's games on `variant`. A run in progress shows first."""
    app.training.clear_run()
    screen = TrainScreen(app)
    screen.form.games.select_rule_set(variant.rule_set if variant else None)
    screen.form.select_mode(is_offline=True)
    return screen


def create_continuation_screen(app: App, name: str) -> Screen:
    """Offer to resume the agent `name` if it has training state, or to fine-tune a copy of it."""
    app.training.require_idle()
    latest_path = app.store.resolve_path(name).with_name(LATEST_FILE_NAME)
    if not latest_path.exists() or is_run_proven(metadata := read_metadata(latest_path)):
        return TrainScreen(app, name)
    steps, detail = metadata.total_timesteps, "from where it stopped"
    if metadata.step_count >= steps:
        steps, detail = 2 * metadata.step_count, "for as long again"
    if app.profile.preferences.technical_details:
        detail += f", up to {format_experience(steps, is_technical=True)}"

    def resume_run() -> None:
        app.training.start_run(TrainingOptions(name, resume=True, steps=steps))
        app.open_screen(TrainScreen)

    open_form = app.make_opener(TrainScreen, name)
    items = [
        Action("Carry on", resume_run, detail=detail),
        Action("Start a new AI from it", open_form, detail="on any course; this one is kept"),
    ]
    return Picker(app, "Train it more", items)
