"""The form that configures a training run. Advanced options are collapsed by default."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from pygame import FRect
from pygame.typing import RectLike

from assets.palette import BLUE, GOLD, INSET, MUTED, RED, TEXT
from game.app.core.app import App
from game.app.routes import Route
from game.app.shared import components, formatting
from game.app.shared.dialogs import open_agent_picker
from game.app.shared.legacy import split_columns
from game.app.shared.variant_selectors import draw_rule_set_selector
from game.app.train.draft import TrainingDraft
from game.app.train.settings import SettingsPages
from game.app.ui.canvas import Canvas
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Action, Widgets
from game.errors import USER_ERRORS, format_error
from game.lab.training.config import TrainingConfig
from game.lab.training.options import TrainingOptions

_BASIC_PANEL = FRect(20, 62, 400, 524)
_ADVANCED_PANEL = FRect(432, 62, 508, 524)
_PAGES_AREA = FRect(452, 82, 468, 432)
_ALGORITHM_DESCRIPTIONS = {
    "dqn": "A neural network looks at the pixels and learns what each move is worth.",
    "ddqn": "As DQN, but a second network checks its guesses, which curbs wishful thinking.",
    "q-table": "No network and no pixels: a table of moves, looked up by three numbers.",
}
_INTRODUCTION = (
    ("It knows nothing", "It sees the game, and thirty times a second it may flap or wait."),
    (
        "It plays, and remembers",
        "Every crash earns a penalty. Now and then it tries a random move.",
    ),
    (
        "It learns what moves are worth",
        "It replays its memories and corrects its guesses. You watch it improve.",
    ),
)
_TABLE_NOTE = (
    "The table has its own steps, exploration, learning rate and rewards, "
    "so more than the algorithm differs from a DQN run."
)
_NO_TARGET_NETWORK_NOTE = "With this preset DQN also has no target network, as in the thesis."


class TrainingForm:
    def __init__(
        self,
        app: App,
        on_start: Callable[[TrainingOptions, TrainingConfig], None],
        initial_agent: str | None = None,
    ) -> None:
        self._app = app
        self._on_start = on_start
        self._name = TextState(app.store.find_unused_name("my-agent"))
        self._error_message = ""
        self._is_expanded = bool(initial_agent)
        self.draft = TrainingDraft(app.store)
        self.draft.set_initial_agent(initial_agent)
        self._pages = SettingsPages(
            self.draft, self._select_option, self._pick_initial_agent, self._start_training
        )

    def suggest_name(self) -> None:
        self._name.text = self._app.store.find_unused_name(self._name.text)

    def draw(self, ui: Widgets) -> None:
        self._draw_basics(ui)
        ui.canvas.draw_panel(_ADVANCED_PANEL)
        if self._is_expanded:
            self._pages.draw(ui, _PAGES_AREA)
        else:
            _draw_introduction(ui.canvas)
        caption, icon = ("Fewer options", "up") if self._is_expanded else ("More options", "down")
        toggle = partial(setattr, self, "_is_expanded", not self._is_expanded)
        toggle_area, teach_area = split_columns((_PAGES_AREA.x, 530, _PAGES_AREA.w, 38), 2)
        ui.draw_button(toggle_area, caption, toggle, "row", icon=icon)
        ui.draw_button(
            teach_area, "Teach it from your games", self._app.make_opener(Route.TEACH), "row"
        )

    def _select_option(self, option: str, value: object) -> None:
        with self._show_errors():
            self.draft.set_choice(option, value)

    def _set_initial_agent(self, agent: str | None) -> None:
        with self._show_errors():
            self.draft.set_initial_agent(agent)

    def _start_training(self) -> None:
        with self._show_errors():
            options = self.draft.create_options(self._name.text, self._pages.texts)
            self._on_start(options, self.draft.config)

    @contextmanager
    def _show_errors(self) -> Iterator[None]:
        self._error_message = ""
        try:
            yield
        except USER_ERRORS as error:
            self._error_message = format_error(error)

    def _draw_message(self, canvas: Canvas, area: RectLike) -> None:
        """Draw the error, or else what the algorithm changes besides itself."""
        if self._error_message:
            canvas.draw_paragraph(self._error_message, area, 13, RED)
        elif self.draft.config.algorithm == "q-table":
            canvas.draw_paragraph(_TABLE_NOTE, area, 13, GOLD)
        elif self.draft.has_hidden_differences:
            canvas.draw_paragraph(_NO_TARGET_NETWORK_NOTE, area, 13, GOLD)

    def _draw_basics(self, ui: Widgets) -> None:
        canvas = ui.canvas
        left = _BASIC_PANEL.x + 20
        width = _BASIC_PANEL.w - 40
        algorithm = self.draft.config.algorithm
        rule_set = self.draft.config.rule_set
        canvas.draw_panel(_BASIC_PANEL)
        components.draw_label(canvas, "Name", (left, 88))
        ui.draw_text_entry((left, 102, width, 42), "Name", self._name, self._start_training)
        components.draw_label(canvas, "How it learns", (left, 172))
        ui.draw_radio_group(
            (left, 186, width, 40),
            {name: formatting.ALGORITHM_NAMES[name] for name in _ALGORITHM_DESCRIPTIONS},
            algorithm,
            partial(self._select_option, "algorithm"),
        )
        canvas.draw_paragraph(_ALGORITHM_DESCRIPTIONS[algorithm], (left, 234, width, 44), 13, MUTED)
        components.draw_label(canvas, "What it practises", (left, 302))
        draw_rule_set_selector(
            ui, self._app, (left, 316, width, 72), rule_set, self.draft.set_rule_set
        )
        canvas.draw_paragraph(
            formatting.describe_rule_set(rule_set), (left, 394, width, 38), 13, MUTED
        )
        self._draw_message(canvas, (left, 434, width, 80))
        ui.draw_button(
            (left, 516, width, 52),
            "Start",
            self._start_training,
            "primary",
            icon="play",
            default=True,
        )

    def _pick_initial_agent(self) -> None:
        no_agent_item = Action("Nothing", self._clear_initial_agent, detail="random weights")
        open_agent_picker(self._app, "Start from", self._set_initial_agent, [no_agent_item])

    def _clear_initial_agent(self) -> None:
        self._set_initial_agent(None)


def _draw_introduction(canvas: Canvas) -> None:
    left = _ADVANCED_PANEL.x + 32
    components.draw_bird(canvas, "agent", (left + 44, 132), 2.3)
    canvas.draw_text("Teach a bird to fly", (left + 110, 118), 28, BLUE, "display")
    canvas.draw_text("The choices on the left are ready to go.", (left + 110, 150), 14, MUTED)
    for index, (title, detail) in enumerate(_INTRODUCTION):
        y = 226 + 98 * index
        canvas.draw_icon("circle", (left + 20, y + 10), 50, INSET)
        canvas.draw_text(str(index + 1), (left + 20, y + 10), 22, GOLD, "display", "center")
        canvas.draw_text(title, (left + 58, y), 17, TEXT, "bold")
        canvas.draw_paragraph(detail, (left + 58, y + 14, 380, 48), 14, MUTED)
