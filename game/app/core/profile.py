"""What the window remembers about the player: preferences, scores and progress."""

from collections.abc import Callable
from pathlib import Path

from game.app.core.notifications import Notifications
from game.errors import USER_ERRORS, format_error
from game.lab.rule_sets import load_rules, resolve_variant
from game.world.rules import CustomRules, GameVariant, RuleSet, Spacing
from saves.json_store import JsonStore, VersionedDocument
from saves.preferences import UserPreferences, open_preferences
from saves.progress import PlayerProgress, open_progress
from saves.scores import PlayerScores, open_scores


class _SavedDocument[T: VersionedDocument]:
    """A document in memory and in its file, which other processes may change too."""

    def __init__(self, file: JsonStore[T], notifications: Notifications) -> None:
        self.value = file.document_type()
        self._file = file
        self._notifications = notifications
        self._unsaved_updates: list[Callable[[T], object]] = []
        with notifications.report_errors():
            self.value = file.read()

    def apply_update(self, update: Callable[[T], object]) -> None:
        update(self.value)
        self._unsaved_updates.append(update)
        self.save()

    def save(self) -> None:
        """Apply every unsaved update to the file's content. After a failure they stay unsaved."""
        if not self._unsaved_updates:
            return
        with self._notifications.report_errors():
            with self._file.edit() as saved:
                for update in self._unsaved_updates:
                    update(saved)
            self._unsaved_updates.clear()
            for name in saved.__struct_fields__:  # in place, as renderers hold `value`
                setattr(self.value, name, getattr(saved, name))


class PlayerProfile:
    """An `update` callback can run again after a failed save: bind its values, not its sources."""

    def __init__(self, data_directory: Path, notifications: Notifications) -> None:
        warn = notifications.show_error
        self._preferences = _SavedDocument(open_preferences(data_directory, warn), notifications)
        self._scores = _SavedDocument(open_scores(data_directory, warn), notifications)
        self._progress = _SavedDocument(open_progress(data_directory, warn), notifications)
        self.preferences = preferences = self._preferences.value
        self.scores = self._scores.value
        self.progress = self._progress.value
        self.variant = GameVariant(preferences.difficulty, preferences.spacing)
        if name := preferences.custom_rules:
            try:
                custom_rules = load_rules(data_directory, name)
                self.variant = resolve_variant(self.variant, custom_rules=custom_rules)
            except USER_ERRORS as error:
                warn(f"Playing {self.variant.name.title()}, not {name}. {format_error(error)}")

    def select_variant(
        self, rule_set: RuleSet | None = None, spacing: Spacing | None = None
    ) -> None:
        """Change and save the rule set or the spacing on which the player flies."""
        variant = GameVariant(rule_set or self.variant.rule_set, spacing or self.variant.spacing)
        self.variant = resolve_variant(variant)
        if isinstance(rule_set, CustomRules):
            self.update_preferences(custom_rules=rule_set.name)
        elif rule_set:
            self.update_preferences(difficulty=rule_set, custom_rules="")
        if spacing:
            self.update_preferences(spacing=spacing)

    def update_preferences(self, **changes: object) -> None:
        def apply_changes(target: UserPreferences) -> None:
            for name, value in changes.items():
                setattr(target, name, value)

        self._preferences.apply_update(apply_changes)

    def update_scores(self, update: Callable[[PlayerScores], object]) -> None:
        self._scores.apply_update(update)

    def update_progress(self, update: Callable[[PlayerProgress], object]) -> None:
        self._progress.apply_update(update)

    def save(self) -> None:
        """Retry the saves that have failed."""
        for document in (self._preferences, self._scores, self._progress):
            document.save()
