"""Application state shared by all screens, and the `Screen` base class."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Concatenate

from assets.sounds import SoundEffect
from game.app.core.audio import Audio
from game.app.core.evaluation_queue import EvaluationQueue
from game.app.core.training_run import TrainingJob, TrainingRun
from game.app.ui.commands import Command
from game.app.ui.widgets import Callback, WidgetKey, Widgets
from game.errors import USER_ERRORS, FlappyLabError, format_error
from game.lab.recordings import RecordingStore
from game.lab.rule_sets import load_rules, resolve_variant
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules, GameVariant, RuleSet, Spacing
from saves.agent_store import AgentStore
from saves.json_store import JsonStore, VersionedDocument
from saves.preferences import UserPreferences, open_preferences
from saves.progress import PlayerProgress, open_progress
from saves.scores import PlayerScores, open_scores

_MAX_NOTIFICATIONS = 3


@dataclass
class Notification:
    text: str
    is_error: bool
    remaining_seconds: float


class App:
    def __init__(self, store: AgentStore) -> None:
        self.store = store
        self.recordings = RecordingStore(store.data_directory)
        self.screens: list[Screen] = []  # a stack; the app exits when it is empty
        self.notifications: list[Notification] = []
        self.training: TrainingRun | None = None
        self.evaluations = EvaluationQueue(store, self.show_notification, self.show_error)
        self.seed: int | None = None  # if set, every episode uses this seed
        self.last_directory: Path | None = None  # where the file dialog opens
        self.preferences = UserPreferences()
        self.scores = PlayerScores()
        self.progress = PlayerProgress()
        self._audio = Audio()
        with self.report_errors():
            self.preferences = open_preferences(self.store.data_directory, self.show_error).read()
        with self.report_errors():
            self.scores = open_scores(self.store.data_directory, self.show_error).read()
        with self.report_errors():
            self.progress = open_progress(self.store.data_directory, self.show_error).read()
        self.variant = GameVariant(self.preferences.difficulty, self.preferences.spacing)
        if self.preferences.custom_rules:
            with suppress(*USER_ERRORS):  # the file may have been deleted since
                custom_rules = load_rules(self.store.data_directory, self.preferences.custom_rules)
                self.variant = resolve_variant(self.variant, custom_rules=custom_rules)

    def select_variant(
        self, rule_set: RuleSet | None = None, spacing: Spacing | None = None
    ) -> None:
        """Change and save the rule set or the spacing that every screen plays."""
        variant = GameVariant(rule_set or self.variant.rule_set, spacing or self.variant.spacing)
        self.variant = resolve_variant(variant)
        if isinstance(rule_set, CustomRules):
            self.update_preferences(custom_rules=rule_set.name)
        elif rule_set:
            self.update_preferences(difficulty=rule_set, custom_rules="")
        if spacing:
            self.update_preferences(spacing=spacing)

    def get_next_seed(self) -> int:
        return secrets.randbits(63) if self.seed is None else self.seed

    def open_screen(self, screen: Screen) -> None:
        self.screens.append(screen)

    def make_screen_opener[**P](
        self,
        screen_factory: Callable[Concatenate[App, P], Screen],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Callback:
        """Return a callback that constructs a screen with `screen_factory` and opens it."""
        return lambda: self.open_screen(screen_factory(self, *args, **kwargs))

    def replace_screen(self, screen: Screen) -> None:
        self.screens.pop().on_close()
        self.screens.append(screen)

    def close_screen(self) -> None:
        """Pop the top screen and resume the one below it."""
        self.screens.pop().on_close()
        if self.screens:
            self.screens[-1].on_resume()

    def close_all_screens(self) -> None:
        while self.screens:
            self.screens.pop().on_close()

    @property
    def is_training(self) -> bool:
        return bool(self.training and self.training.job.is_running)

    def require_idle(self) -> None:
        if self.training and self.is_training:
            raise FlappyLabError(f"One agent trains at a time. Stop {self.training.name} first.")

    def start_training(self, options: TrainingOptions, job: TrainingJob | None = None) -> None:
        """`job` is a process that has not started a job yet, by default a new one."""
        self.require_idle()
        self.training = TrainingRun(self.store, options, job)

    def poll_training(self) -> None:
        """Call once per frame. Notifies the user on any screen when the run ends."""
        training = self.training
        if training is None or not training.job.is_running:
            return
        training.job.poll()
        if training.job.is_running:
            return
        for warning in training.job.last_value.warnings if training.job.last_value else ():
            self.show_error(warning)
        if self.screens[-1].shows_training:
            return
        if training.job.error:
            self.show_error(f"Training {training.name} failed. {training.job.error}")
        elif training.diagnosis:
            self.show_error(f"{training.name} has ended. {training.diagnosis}")
        elif training.state == "finished":
            self.show_notification(f"{training.name} has finished training.")
        elif training.state == "timed_out":
            self.show_notification(f"{training.name} reached its time limit. Train can resume it.")

    def clear_training(self, name: str) -> None:
        """Drop the ended training job of agent `name`, which was renamed or deleted."""
        if self.training and self.training.name == name and not self.is_training:
            self.training = None

    def play_sound(self, effect: SoundEffect) -> None:
        self._audio.play_effect(
            effect, 0 if self.preferences.muted else self.preferences.volume / 100
        )

    def show_notification(self, text: str, is_error: bool = False) -> None:
        notifications = [other for other in self.notifications if other.text != text]
        notifications.append(Notification(text, is_error, 3 + len(text) / 14))
        self.notifications = notifications[-_MAX_NOTIFICATIONS:]

    def show_error(self, text: str) -> None:
        self.show_notification(text, is_error=True)

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Catch user errors raised in the block and show them as notifications."""
        try:
            yield
        except USER_ERRORS as error:
            self.show_error(format_error(error))

    def update_preferences(self, **changes: object) -> None:
        """Apply `changes` and save them. They apply in memory even if saving fails."""

        def apply_changes(target: UserPreferences) -> None:
            for name, value in changes.items():
                setattr(target, name, value)

        apply_changes(self.preferences)
        with (
            self.report_errors(),
            open_preferences(self.store.data_directory, self.show_error).edit() as saved,
        ):
            apply_changes(saved)

    def update_scores(self, update: Callable[[PlayerScores], None]) -> None:
        file = open_scores(self.store.data_directory, self.show_error)
        self.scores = self._update_document(self.scores, file, update)

    def update_progress(self, update: Callable[[PlayerProgress], None]) -> None:
        file = open_progress(self.store.data_directory, self.show_error)
        self.progress = self._update_document(self.progress, file, update)

    def _update_document[T: VersionedDocument](
        self, document: T, file: JsonStore[T], update: Callable[[T], None]
    ) -> T:
        """Apply `update` in memory and to `file`, which another process may have changed."""
        update(document)
        with self.report_errors():
            with file.edit() as saved:
                update(saved)
            return saved
        return document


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

    def on_resume(self) -> None:
        """Called when the screen above this one closes."""

    def on_close(self) -> None:
        """Called when this screen or the window closes."""
