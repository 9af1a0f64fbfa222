"""The Custom screen: choose or design a course, with a live preview and a verdict."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, RED
from game.app.core.app import App, Screen
from game.app.menu.rules_draft import RULE_SLIDERS, RulesCheck, RuleSlider, check_rules
from game.app.render.scene import FIELD_ASPECT_RATIO, Scene
from game.app.render.timestep import FixedTimestep
from game.app.shared import components
from game.app.shared.dialogs import ConfirmDialog, NameDialog
from game.app.shared.legacy import split_columns
from game.app.train.screen import open_training
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from game.lab import rule_sets
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules, GameRules, GameVariant, RuleSet

_LIST_PANEL = FRect(20, 62, 190, 524)
_EDITOR_PANEL = FRect(222, 62, 378, 524)
_FIELD = FRect(940 - 524 * FIELD_ASPECT_RATIO, 62, 524 * FIELD_ASPECT_RATIO, 524)
_PREVIEW_START_DISTANCE = 200  # in pixels; by then the first pipes are in the field
_DEFAULT_NAME = "My course"
_checker = ThreadPoolExecutor(1)


class CustomScreen(Screen):
    """`name` is that of the opened course, which `rules` may have changed since."""

    def __init__(self, app: App, rule_set: RuleSet, on_select: Callable[[RuleSet], object]) -> None:
        super().__init__(app)
        self._on_select = on_select
        self._paths = rule_sets.list_rules(app.store.data_directory)
        self._rows = ScrollList(FRect(_LIST_PANEL.x + 10, 104, _LIST_PANEL.w - 20, 378), 9)
        self._scene = Scene(app.profile.preferences)
        self._timestep = FixedTimestep()
        self._distance = _PREVIEW_START_DISTANCE
        self.name = rule_set.name if isinstance(rule_set, CustomRules) else ""
        self.rules = GameVariant(rule_set).rules
        self._saved_rules: GameRules | None = self.rules
        self._suggested_name = _DEFAULT_NAME
        # The rules of `--rules FILE` or of an agent can share a name with another, saved course.
        if not rule_sets.is_saved(app.store.data_directory, CustomRules(self.name, self.rules)):
            self._suggested_name = self.name or self._suggested_name
            self.name, self._saved_rules = "", None
        self._on_dialog_closed: Callable[[], object] | None = None
        self.check = check_rules(self.rules)
        self._pending_check = _checker.submit(lambda: self.check)

    @property
    def is_animating(self) -> bool:
        return True

    def update(self, seconds: float) -> None:
        if self._pending_check.done():
            self.check = self._pending_check.result()
            if self.check.rules != self.rules:
                self._pending_check = _checker.submit(check_rules, self.rules)
        self._distance += self._timestep.advance(seconds) * self.check.rules.pipe_speed

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self._rows.handle_command(ui, command)

    def handle_dropped_files(self, paths: list[Path]) -> bool:
        course = rule_sets.load_rules(self.app.store.data_directory, paths[0])
        self.name, self.rules, self._saved_rules = "", course.rules, None
        self._suggested_name = course.name
        self._save(lambda _: None)
        return True

    def draw(self, ui: Widgets) -> None:
        components.draw_header(ui, self.app, "Custom course")
        self._draw_list(ui)
        self._draw_editor(ui)
        self._draw_preview(ui.canvas)

    @property
    def _is_own_course(self) -> bool:
        path = self._paths.get(self.name)
        return bool(path and path.parent != rule_sets.SHIPPED_RULES_DIRECTORY)

    def _open_course(self, name: str) -> None:
        rules = GameRules()
        if name:
            rules = rule_sets.load_rules(self.app.store.data_directory, name).rules
        self.name, self.rules, self._saved_rules = name, rules, rules if name else None
        self._suggested_name = _DEFAULT_NAME
        self._distance = _PREVIEW_START_DISTANCE

    def _move_slider(self, slider: RuleSlider, value: int) -> None:
        self.rules = slider.apply_value(self.rules, value)
        if slider.list_index is not None:
            self._distance = _PREVIEW_START_DISTANCE

    def _save(self, on_saved: Callable[[CustomRules], object]) -> None:
        """Ask for a name if there are unsaved changes, and pass the course to `on_saved`."""
        if self.rules == self._saved_rules:
            on_saved(CustomRules(self.name, self.rules))
            return

        def save_as(name: str) -> None:
            directory = self.app.store.data_directory
            existing_path = rule_sets.find_rules(directory, name)
            if existing_path not in (None, self._paths.get(self.name)):
                raise FlappyLabError(f"A course called {name.strip()!r} exists already.")
            course = rule_sets.save_rules(directory, name, self.rules)
            self._paths = rule_sets.list_rules(directory)
            self.name, self._saved_rules = course.name, course.rules
            self._on_dialog_closed = partial(on_saved, course)

        if self._is_own_course:
            name = self.name
        else:
            name = f"My {self.name}" if self.name else self._suggested_name
            name = rule_sets.find_unused_name(self.app.store.data_directory, name)
        self.app.navigator.open_screen(
            NameDialog(self.app, "Name this course", name, "Save", save_as)
        )

    def on_resume(self) -> None:
        callback, self._on_dialog_closed = self._on_dialog_closed, None
        if callback:
            callback()

    def _use_course(self, course: CustomRules) -> None:
        self.app.navigator.close_screen()
        self._on_select(course)

    def _train_opponent(self, course: CustomRules) -> None:
        self.app.training.require_idle()
        self._use_course(course)
        name = self.app.store.find_unused_name(f"{course.name[:30]} AI")
        open_training(self.app, TrainingOptions(name, custom_rules=course), offers_race=True)

    def _confirm_delete(self) -> None:
        def delete_course() -> None:
            self._paths.pop(self.name).unlink(missing_ok=True)
            self.name, self._saved_rules = "", None

        detail = "Its scores stay, and so do the agents that trained on it."
        title = f"Delete {self.name}?"
        self.app.navigator.open_screen(
            ConfirmDialog(self.app, title, detail, "Delete", delete_course, "danger")
        )

    def _draw_list(self, ui: Widgets) -> None:
        ui.canvas.draw_panel(_LIST_PANEL)
        left, width = _LIST_PANEL.x + 10, _LIST_PANEL.w - 20
        components.draw_label(ui.canvas, "Courses", (left + 8, 86))
        names = list(self._paths)
        for index, row in self._rows.draw(ui, len(names)):
            name = names[index]
            ui.draw_button(
                row, name, partial(self._open_course, name), "row", selected=name == self.name
            )
        new_rect, delete_rect = split_columns((left, 532, width, 38), 2, 6)
        ui.draw_button(new_rect, "New", partial(self._open_course, ""))
        ui.draw_button(delete_rect, "Delete", self._confirm_delete, enabled=self._is_own_course)

    def _draw_editor(self, ui: Widgets) -> None:
        canvas = ui.canvas
        canvas.draw_panel(_EDITOR_PANEL)
        left, width = _EDITOR_PANEL.x + 18, _EDITOR_PANEL.w - 36
        for row, slider in enumerate(RULE_SLIDERS):
            y = 88 + 33 * row + 10 * (row >= 3) + 10 * (row >= 5)
            value = slider.get_value(self.rules)
            text = str(value) if getattr(self.rules, slider.key) else "Classic"
            canvas.draw_text(slider.caption, (left, y), 14)
            canvas.draw_text(text, (left + width, y), 14, GOLD, "bold", "midright")
            on_change = partial(self._move_slider, slider)
            ui.draw_slider(
                (left + 106, y - 12, 182, 24), slider.caption, value, slider.values, on_change
            )
        _draw_verdict(canvas, self.check, FRect(left, 400, width, 72))

        is_usable = self.check.is_passable
        is_changed = self.rules != self._saved_rules
        save, train = partial(self._save, lambda _: None), partial(self._save, self._train_opponent)
        ui.draw_button((left, 482, 104, 38), "Save", save, enabled=is_usable and is_changed)
        train_rect = (left + 112, 482, width - 112, 38)
        ui.draw_button(train_rect, "Train an opponent", train, icon="curve", enabled=is_usable)
        ui.draw_button(
            (left, 528, width, 42),
            "Use this course",
            partial(self._save, self._use_course),
            "primary",
            icon="check",
            enabled=is_usable,
            default=True,
        )

    def _draw_preview(self, canvas: Canvas) -> None:
        preview, speed = self.check.preview, self.check.rules.pipe_speed
        if self._distance // speed >= len(preview):
            self._distance = 0
        state = preview[self._distance // speed]
        self._scene.draw(
            canvas, _FIELD, replace(state, interpolation_alpha=self._timestep.interpolation_alpha)
        )
        canvas.mask_corners(_FIELD)
        canvas.draw_headline("Preview, on autopilot", (_FIELD.centerx, _FIELD.bottom - 26), 17)


def _draw_verdict(canvas: Canvas, check: RulesCheck, area: FRect) -> None:
    icon, color, title = "check", GREEN, "Perfect play is possible"
    detail = "Whichever pipes come, there is a way through."
    if not check.is_passable:
        icon, color, title = "cross", RED, "No bird fits through"
        detail = "Widen the narrowest gap, or weaken the flap."
    elif not check.allows_perfect_play:
        icon, color, title = "flag", GOLD, "Perfect play is impossible"
        detail = "Some pipes cannot be reached in time. Widen the gaps or move the pipes apart."
    canvas.draw_panel(area, INSET, 10)
    canvas.draw_icon(icon, (area.x + 26, area.centery), 24, color)
    canvas.draw_text(title, (area.x + 50, area.y + 19), 16, color, "bold")
    canvas.draw_paragraph(detail, (area.x + 50, area.y + 32, area.w - 58, 38), 12, MUTED)
