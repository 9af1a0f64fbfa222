"""The form that starts a run: a name, a course and a way to learn. The rest is in Lab details."""

from collections.abc import Callable
from functools import partial

from pygame import FRect

from assets.palette import BLUE, GOLD, INSET, MUTED, RED
from game.app.core.app import App
from game.app.core.training_run import TensorFlowPreloader
from game.app.shared import components
from game.app.shared.course_picker import draw_course_button
from game.app.train.draft import TrainingDraft
from game.app.train.games_panel import GamesPanel
from game.app.train.settings import SettingsPages, take_field
from game.app.ui.canvas import Canvas
from game.app.ui.layout import CONTENT, LARGE_BUTTON_HEIGHT, MARGIN, Column, FontSize, Row
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Action, Widgets
from game.errors import USER_ERRORS, format_error
from game.lab.demonstrations import create_offline_options
from game.lab.training.session import check_name_is_unused
from game.world.rules import GameVariant
from saves.names import validate_name

_CHOICES_PANEL, _SIDE_PANEL = Row(CONTENT, gap=12).split(4, 5)
_MODE_ROW_HEIGHT = 60
_MODES = (  # online, then offline
    ("It practises by itself", "target", "It tries, crashes and improves."),
    ("It learns from your games", "people", "It studies what you did, and only that."),
)
_INTRODUCTION = {
    "It sees the game": "Thirty times a second it may flap or wait. Nobody tells it which.",
    "It plays, and remembers": "Every crash earns a penalty. Now and then it tries a random move.",
    "It learns what moves are worth": "It goes over its memories, and you watch it improve.",
}
_TABLE_NOTE = (
    "The table has its own steps, exploration, learning rate and rewards, "
    "so more than the algorithm differs from a DQN run."
)
_NO_TARGET_NETWORK_NOTE = "With this preset DQN also has no target network, as in the thesis."


class TrainingForm:
    def __init__(self, app: App, preloader: TensorFlowPreloader, initial_agent: str | None) -> None:
        self._app = app
        self._preloader = preloader
        self._name = TextState(is_suggestion=True)
        self._error_message = ""
        self.is_offline = False
        self.draft = TrainingDraft(app.store, initial_agent)
        self.games = GamesPanel(app)
        self._pages = SettingsPages(app, self.draft, self._attempt, self._submit)
        self.refresh()

    def refresh(self) -> None:
        """Follow the agents and the games, which other screens change."""
        if self._name.is_suggestion:
            stem = "pupil" if self.is_offline else "my-agent"
            self._name.text = self._app.store.find_unused_name(stem)
        if self.is_offline:
            self.games.reload_games()

    def select_mode(self, is_offline: bool) -> None:
        self.is_offline, self._error_message = is_offline, ""
        self.refresh()

    def draw(self, ui: Widgets) -> None:
        ui.canvas.draw_panel(_CHOICES_PANEL)
        ui.canvas.draw_panel(_SIDE_PANEL)
        self._draw_choices(ui, Column(_CHOICES_PANEL, gap=14, padding=MARGIN))
        if self.is_offline:
            self.games.draw(ui, _SIDE_PANEL)
        elif self._app.profile.preferences.technical_details:
            self._pages.draw(ui, _SIDE_PANEL)
        else:
            _draw_introduction(ui.canvas, _SIDE_PANEL, self.draft.initial_agent_name)

    def _draw_choices(self, ui: Widgets, column: Column) -> None:
        canvas = ui.canvas
        ui.draw_text_entry(take_field(canvas, column, "Name"), "Name", self._name, self._submit)
        area = take_field(canvas, column, "Course")
        if self.is_offline:
            self.games.draw_course_button(ui, area)
        else:
            variant = GameVariant(self.draft.config.rule_set)
            draw_course_button(ui, self._app, area, variant, self._select_course, has_spacing=False)
        rows = Column(take_field(canvas, column, "How it learns", 2 * _MODE_ROW_HEIGHT))
        for is_offline, area in zip((False, True), rows.split_evenly(2), strict=True):
            caption, icon, detail = _MODES[is_offline]
            is_selected = is_offline == self.is_offline
            select = partial(self.select_mode, is_offline)
            icon = "check" if is_selected else icon
            action = Action(caption, select, icon, detail, selected=is_selected)
            components.draw_list_row(ui, area, action)
        can_start = not self.is_offline or bool(self.games.selected.entries)
        start = Action("Start", self._submit, "play", style="primary", enabled=can_start)
        ui.draw_action(column.take_last(LARGE_BUTTON_HEIGHT), start)
        color = RED if self._error_message else GOLD
        message = self._error_message or self._get_note()
        canvas.draw_paragraph(message, column.rest, FontSize.SMALL, color)

    def _get_note(self) -> str:
        """Name what affects the run but is not in view."""
        if self.is_offline:
            return ""
        if not self._app.profile.preferences.technical_details:
            return "Your changes in Lab details apply too." if self.draft.changed_names else ""
        if self.draft.config.algorithm == "q-table":
            return _TABLE_NOTE
        return _NO_TARGET_NETWORK_NOTE if self.draft.has_hidden_differences else ""

    def _select_course(self, variant: GameVariant) -> None:
        self._attempt(partial(self.draft.set_rule_set, variant.rule_set))

    def _submit(self) -> None:
        self._attempt(self._start_run)

    def _attempt(self, change: Callable[[], object]) -> None:
        """Call `change`, and show its error in the form."""
        self._error_message = ""
        try:
            change()
        except USER_ERRORS as error:
            self._error_message = format_error(error)

    def _start_run(self) -> None:
        store, name = self._app.store, validate_name(self._name.text)
        check_name_is_unused(store, name, resume_advice=" with Train more, on its page.")
        if not self.is_offline:
            options, config = self.draft.create_options(name), self.draft.config
        elif self.games.selected.entries:
            options, config = (
                create_offline_options(store, name, self.games.selected.rule_set),
                None,
            )
        else:
            return
        self._app.training.start_run(options, self._preloader.take_job(config))
        self._name = TextState(is_suggestion=True)


def _draw_introduction(canvas: Canvas, panel: FRect, initial_agent: str | None) -> None:
    column = Column(panel, gap=MARGIN, padding=32)
    banner = Row(column.take(120), gap=MARGIN)
    components.draw_bird(canvas, "agent", banner.take(90), 2.3)
    title_area, detail_area = Column(banner.rest, gap=4).split_evenly(2)
    canvas.draw_text("An AI of your own", title_area, FontSize.TITLE, BLUE, "display", "bottomleft")
    origin = f"what {initial_agent} has learned" if initial_agent else "no idea how to fly"
    canvas.draw_paragraph(f"It starts with {origin}.", detail_area, FontSize.BODY, MUTED)
    for index, (title, detail) in enumerate(_INTRODUCTION.items()):
        row = Row(column.take(80), gap=MARGIN)
        badge = Column(row.take(44)).take(48)
        canvas.draw_icon("circle", badge, 54, INSET)
        canvas.draw_text(str(index + 1), badge, FontSize.HEADING, GOLD, "display", "center")
        lines = Column(row.rest, gap=2)
        canvas.draw_text(title, lines.take(26), FontSize.LARGE, face="bold")
        canvas.draw_paragraph(detail, lines.rest, FontSize.BODY, MUTED)
