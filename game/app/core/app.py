"""The services that all screens share, the `Screen` base class, and the stack of screens."""

import pkgutil
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from assets.sounds import SoundEffect
from game.app.core.audio import load_sounds
from game.app.core.evaluation_queue import EvaluationQueue
from game.app.core.notifications import Notifications
from game.app.core.profile import PlayerProfile
from game.app.core.tasks import TaskRunner
from game.app.core.training_run import TrainingManager
from game.app.routes import Route
from game.app.ui.commands import Command
from game.app.ui.widgets import Callback, WidgetKey, Widgets
from game.lab.recordings import RecordingStore
from saves.agent_store import AgentStore

type ScreenFactory = Route | Callable[..., Screen]  # called with the app first


class App:
    def __init__(self, store: AgentStore) -> None:
        self.store = store
        self.recordings = RecordingStore(store.data_directory)
        self.notifications = Notifications()
        self.profile = PlayerProfile(store.data_directory, self.notifications)
        self.tasks = TaskRunner(self.notifications.show_error)
        self.navigator = Navigator(self.tasks.cancel_tasks)
        self.training = TrainingManager(
            store, self.tasks, self.notifications, lambda: self.navigator.top.shows_training
        )
        self.evaluations = EvaluationQueue(store, self.tasks, self.notifications)
        self.seed: int | None = None  # if set, every episode uses this seed
        self.last_directory: Path | None = None  # where the file dialog opens
        self._sounds = load_sounds()

    def create_screen(self, factory: ScreenFactory, *args: Any, **kwargs: Any) -> Screen:
        function = pkgutil.resolve_name(factory) if isinstance(factory, Route) else factory
        return function(self, *args, **kwargs)

    def open_screen(self, factory: ScreenFactory, *args: Any, **kwargs: Any) -> None:
        self.navigator.open_screen(self.create_screen(factory, *args, **kwargs))

    def make_opener(self, factory: ScreenFactory, *args: Any, **kwargs: Any) -> Callback:
        return lambda: self.open_screen(factory, *args, **kwargs)

    def get_next_seed(self) -> int:
        return secrets.randbits(63) if self.seed is None else self.seed

    def play_sound(self, effect: SoundEffect) -> None:
        preferences = self.profile.preferences
        if preferences.volume and not preferences.muted and effect in self._sounds:
            self._sounds[effect].set_volume(preferences.volume / 100)
            self._sounds[effect].play()

    def close(self) -> None:
        """Save the game in progress and the training run, and stop all other work.

        An exception may have left a screen broken, so each step runs even if another raises.
        """
        run = self.training.run
        _call_all(
            self.navigator.close_all_screens,
            self.profile.save,
            *([run.job.close] if run else []),
            partial(self.tasks.cancel_tasks, owner=None),
        )


class Screen:
    is_dialog = False  # a dialog is drawn over the screen below it
    shows_training = False  # if False, a status overlay is drawn during training

    def __init__(self, app: App) -> None:
        self.app = app
        self.focus: WidgetKey | None = None

    @property
    def is_animating(self) -> bool:
        """Whether the screen needs the full frame rate while there is no input."""
        return False

    @property
    def is_in_play(self) -> bool:
        """Whether a click or a key may be meant for a game."""
        return False

    def update(self, seconds: float) -> None:
        """Advance the screen's state by `seconds`."""

    def draw(self, ui: Widgets) -> None:
        raise NotImplementedError

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        """Handle `command` before the widgets do. Return whether it was consumed."""
        return False

    def handle_dropped_files(self, paths: list[Path]) -> bool:
        """Return whether this screen took `paths`. Recordings are handled on every screen."""
        return False

    def get_quit_warning(self) -> str:
        """Return what closing the window now costs. Unless it is empty, the user is asked."""
        return ""

    def on_resume(self) -> None:
        """Called when the screen above this one closes."""

    def on_close(self) -> None:
        """Called when this screen or the window closes."""


class Navigator:
    """The stack of open screens. The window closes when it is empty."""

    def __init__(self, on_close: Callable[[Screen], object]) -> None:
        self.screens: list[Screen] = []
        self._on_close = on_close

    @property
    def top(self) -> Screen:
        return self.screens[-1]

    def open_screen(self, screen: Screen) -> None:
        self.screens.append(screen)

    def replace_screen(self, screen: Screen) -> None:
        self._remove_screen(self.top)
        self.screens.append(screen)

    def close_screen(self, screen: Screen | None = None) -> None:
        """Close `screen`, by default the top one. A screen that this uncovers is resumed."""
        was_on_top = screen in (None, self.top)
        self._remove_screen(screen or self.top)
        if was_on_top and self.screens:
            self.top.on_resume()

    def close_all_screens(self) -> None:
        """From the top down. The others close even if one raises."""
        _call_all(*(partial(self._remove_screen, screen) for screen in reversed(self.screens)))

    def _remove_screen(self, screen: Screen) -> None:
        self.screens.remove(screen)
        screen.on_close()
        self._on_close(screen)


def _call_all(*callbacks: Callback) -> None:
    """Call each, even if an earlier one raises. `ExitStack` would lose the exceptions' context."""
    if callbacks:
        try:
            callbacks[0]()
        finally:
            _call_all(*callbacks[1:])
