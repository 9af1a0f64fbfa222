"""The Custom screen: choose or design a course, with a live preview and a verdict."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, RED
from game.app.core.app import App, Screen
from game.app.core.tasks import ThreadTask
from game.app.menu.rules_draft import RULE_SLIDERS, RulesCheck, RuleSlider, check_rules
from game.app.render.scene import FIELD_ASPECT_RATIO, Scene
from game.app.render.timestep import FixedTimestep
from game.app.routes import Route
from game.app.shared.components import draw_header, draw_label
from game.app.shared.dialogs import ConfirmDialog, NameDialog, Picker
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    CONTENT,
    GAP,
    LINE_HEIGHT,
    PADDING,
    Column,
    FontSize,
    Row,
)
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Action, Widgets
from game.errors import FlappyLabError
from game.lab import rule_sets
from game.world.rules import CustomRules, GameRules, GameVariant, RuleSet

_PANELS = Row(CONTENT, gap=12)
_LIST_PANEL, _FIELD = _PANELS.take(180), _PANELS.take_last(CONTENT.h * FIELD_ASPECT_RATIO)
_EDITOR_PANEL = _PANELS.rest
_PREVIEW_START_DISTANCE = 200  # in pixels; by then the first pipes are in the field
_DEFAULT_NAME = "My course"


class CustomScreen(Screen):
    """`name` is that of the opened course, which `rules` may have changed since."""

    def __init__(self, app: App, rule_set: RuleSet, on_select: Callable[[RuleSet], object]) -> None:
        super().__init__(app)
        self._on_select = on_select
        self._paths = rule_sets.list_rules(app.store.data_directory)
        column = Column(_LIST_PANEL, padding=10)
        self._label_area, self._new_area = column.take(LINE_HEIGHT), column.take_last(BUTTON_HEIGHT)
        self._rows = ScrollList(column.rest, 9)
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
        self._check_task: ThreadTask[RulesCheck] | None = None

    @property
    def is_animating(self) -> bool:
        return True

    def update(self, seconds: float) -> None:
        if self.check.rules != self.rules and not (
            self._check_task and self._check_task.is_running
        ):
            task = ThreadTask(check_rules, self.rules)
            self._check_task = self.app.tasks.submit(task, self, partial(setattr, self, "check"))
        self._distance += self._timestep.advance(seconds) * self.check.rules.pipe_speed

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self._rows.handle_command(ui, command)

    def handle_dropped_files(self, paths: list[Path]) -> bool:
        custom_rules = rule_sets.load_rules(self.app.store.data_directory, paths[0])
        self.name, self.rules, self._saved_rules = "", custom_rules.rules, None
        self._suggested_name = custom_rules.name
        self._save(lambda _: None)
        return True

    def draw(self, ui: Widgets) -> None:
        draw_header(ui, self.app, "Custom course")
        self._draw_list(ui)
        self._draw_editor(ui)
        self._draw_preview(ui.canvas)

    @property
    def _is_user_file(self) -> bool:
        path = self._paths.get(self.name)
        return bool(path and path.parent != rule_sets.BUILT_IN_RULES_DIRECTORY)

    def _open_rules(self, name: str) -> None:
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
            custom_rules = rule_sets.save_rules(directory, name, self.rules)
            self._paths = rule_sets.list_rules(directory)
            self.name, self._saved_rules = custom_rules.name, custom_rules.rules
            self._on_dialog_closed = partial(on_saved, custom_rules)

        if self._is_user_file:
            name = self.name
        else:
            name = f"My {self.name}" if self.name else self._suggested_name
            name = rule_sets.find_unused_name(self.app.store.data_directory, name)
        self.app.open_screen(NameDialog, "Name this course", name, "Save", save_as)

    def on_resume(self) -> None:
        callback, self._on_dialog_closed = self._on_dialog_closed, None
        if callback:
            callback()

    def _select_rules(self, custom_rules: CustomRules) -> None:
        self.app.navigator.close_screen()
        self._on_select(custom_rules)

    def _train_opponent(self, custom_rules: CustomRules) -> None:
        self.app.training.require_idle()
        self._select_rules(custom_rules)
        self.app.training.start_opponent_run(custom_rules)
        self.app.open_screen(Route.TRAIN)

    def _confirm_delete(self) -> None:
        def delete_file() -> None:
            self._paths.pop(self.name).unlink(missing_ok=True)
            self.name, self._saved_rules = "", None

        detail = "Its scores stay, and so do the AIs that trained on it."
        self.app.open_screen(ConfirmDialog, f"Delete {self.name}?", detail, "Delete", delete_file)

    def _open_more(self) -> None:
        is_usable, is_changed = self.check.is_passable, self.rules != self._saved_rules
        save, train = partial(self._save, lambda _: None), partial(self._save, self._train_opponent)
        items = [
            Action(
                "Save",
                save,
                "check",
                "Keep it, and go on editing",
                enabled=is_usable and is_changed,
            ),
            Action(
                "Train an opponent", train, "curve", "An AI learns this course", enabled=is_usable
            ),
            Action("Delete", self._confirm_delete, "cross", enabled=self._is_user_file),
        ]
        self.app.open_screen(Picker, self.name or "This course", items)

    def _draw_list(self, ui: Widgets) -> None:
        ui.canvas.draw_panel(_LIST_PANEL)
        draw_label(ui.canvas, "Courses", self._label_area, "center")
        names = list(self._paths)
        for index, row in self._rows.draw(ui, len(names)):
            name = names[index]
            ui.draw_button(
                row, name, partial(self._open_rules, name), "row", selected=name == self.name
            )
        ui.draw_button(self._new_area, "New", partial(self._open_rules, ""), icon="plus")

    def _draw_editor(self, ui: Widgets) -> None:
        canvas, column = ui.canvas, Column(_EDITOR_PANEL, GAP, PADDING)
        canvas.draw_panel(_EDITOR_PANEL)
        more_area, use_area = Row(column.take_last(BUTTON_HEIGHT)).split(1, 2)
        _draw_verdict(canvas, self.check, column.take_last(76))
        slider_areas = Column(column.rest, gap=2).split_evenly(len(RULE_SLIDERS))
        for area, slider in zip(slider_areas, RULE_SLIDERS, strict=True):
            row, value = Row(area), slider.get_value(self.rules)
            text = slider.format_value(self.rules)
            canvas.draw_text(slider.caption, row.take(112))
            canvas.draw_text(text, row.take_last(46), FontSize.BODY, GOLD, "bold", "midright")
            on_change = partial(self._move_slider, slider)
            ui.draw_slider(row.rest, slider.caption, value, slider.values, on_change)
        ui.draw_button(more_area, "More", self._open_more)
        use = partial(self._save, self._select_rules)
        ui.draw_action(
            use_area,
            Action(
                "Use this course", use, "check", style="primary", enabled=self.check.is_passable
            ),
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
        canvas.draw_headline("Preview, on autopilot", Column(_FIELD).take_last(52), FontSize.LARGE)


def _draw_verdict(canvas: Canvas, check: RulesCheck, area: FRect) -> None:
    icon, color, title = "check", GREEN, "A fair course"
    detail = "Whichever pipes come, there is a way through."
    if not check.is_passable:
        icon, color, title = "cross", RED, "No bird fits through"
        detail = "Widen the narrowest gap, or weaken the flap."
    elif not check.allows_perfect_play:
        icon, color, title = "flag", GOLD, "Sometimes unfair"
        detail = "Some gaps are out of anyone’s reach. Widen them, or add room between pipes."
    elif check.rules.has_chance:
        icon, color, title = "flag", GOLD, "Luck plays a part"
        detail = "Every gap is in reach, but a gust or the ice can spoil a good flight."
    canvas.draw_panel(area, INSET, 10)
    row = Row(area, padding=GAP)
    canvas.draw_icon(icon, row.take(32), 24, color)
    column = Column(row.rest, gap=0)
    canvas.draw_text(title, column.take(22), FontSize.BODY, color, "bold")
    canvas.draw_paragraph(detail, column.rest, FontSize.SMALL, MUTED)
