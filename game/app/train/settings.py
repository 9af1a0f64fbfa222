"""The Train form's Lab details. Each setting's choices, limits and help come from its `Field`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pygame import FRect

from assets.palette import GOLD, INSET, MUTED
from game.app.core.app import App
from game.app.shared.components import draw_label
from game.app.shared.dialogs import open_agent_picker
from game.app.shared.formatting import ALGORITHM_NAMES
from game.app.train.draft import INITIAL_AGENT_SETTINGS, TrainingDraft, get_setting_label
from game.app.ui.canvas import Canvas
from game.app.ui.layout import BUTTON_HEIGHT, MARGIN, PADDING, Column, FontSize, Row, inset_rect
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Action, Callback, Widgets
from game.lab.training.config.parse import find_field, format_value

_LABEL_HEIGHT, _HELP_HEIGHT = 16, 104
_INITIAL_AGENT = "start_from"  # the one item that is not a field
_PAGES = {  # the rows of each page
    "Run": (
        ("algorithm",),
        ("preset",),
        ("spacing", _INITIAL_AGENT),
        ("steps", "minutes", "seed"),
    ),
    "Rewards": (
        ("rewards.tick", "rewards.pipe", "rewards.crash"),
        ("rewards.proximity_penalty", "rewards.collision_margin", "discount"),
    ),
    "Learning": (
        ("exploration",),
        ("epsilon", "learning_rate", "n_step"),
        ("learner.batch_size", "learner.replay_capacity", "advantage"),
    ),
    "Network": (
        ("network", "network.hidden_sizes"),
        ("learner.loss",),
        ("learner.target_network", "learner.target_update_period", "learner.tau"),
    ),
}
_CHOICE_DESCRIPTIONS = {
    "dqn": "A neural network looks at the pixels and learns what each move is worth.",
    "ddqn": "As DQN, but a second network checks its guesses, which curbs wishful thinking.",
    "q-table": "No network and no pixels: a table of moves, looked up by three numbers.",
    "linear": "Random moves let it find new things. Here their share falls steadily.",
    "exponential": "The share of random moves falls fast at first, then slowly.",
    "sinusoidal": "The share of random moves rises and falls in waves.",
    "constant": "The share of random moves stays the same throughout.",
    "greedy": "No random moves: it always does what it thinks best.",
}
_DEFAULT_HELP = "Point at a setting to see what it does. An empty box keeps the value shown."
_INITIAL_AGENT_HELP = "Begin with what another agent has learned. That agent is not changed."
_REWARD_NOTES = {
    "survival": "With these rewards it pays to stay alive, so the checkpoint that passes the most "
    "pipes is kept.",
    "return": "With these rewards it may not pay to stay alive, so the checkpoint that earns the "
    "most reward is kept, even if it crashes sooner.",
}


def take_field(canvas: Canvas, column: Column, label: str, height: float = BUTTON_HEIGHT) -> FRect:
    """Draw `label` at the top of `column`, and return the area of its control."""
    field = Column(column.take(_LABEL_HEIGHT + 4 + height), gap=4)
    draw_label(canvas, label, field.take(_LABEL_HEIGHT))
    return field.rest


class SettingsPages:
    def __init__(
        self,
        app: App,
        draft: TrainingDraft,
        attempt: Callable[[Callback], None],
        on_submit: Callback,
    ) -> None:
        """`attempt` calls a change of `draft`, and shows its error."""
        self._app = app
        self._draft = draft
        self._attempt = attempt
        self._on_submit = on_submit
        self._page = "Run"
        self._entries: dict[str, TextState] = {}

    def draw(self, ui: Widgets, panel: FRect) -> None:
        canvas, draft, column = ui.canvas, self._draft, Column(panel, gap=14, padding=MARGIN)
        draft.set_texts({name: entry.text for name, entry in self._entries.items()})
        self._draw_tabs(ui, Row(column.take(BUTTON_HEIGHT), gap=4))
        help_area, help_text = column.take_last(_HELP_HEIGHT), _DEFAULT_HELP
        for names in _PAGES[self._page]:
            row = Row(column.take(_LABEL_HEIGHT + 4 + BUTTON_HEIGHT), gap=PADDING)
            for name, cell in zip(names, row.split_evenly(len(names)), strict=True):
                self._draw_setting(ui, name, cell)
                if ui.has_hover_or_focus(cell):  # only a drawn control can have the focus
                    help_text = self._describe_setting(name)
        if self._page == "Rewards":
            note = _REWARD_NOTES[draft.config.validation.metric]
            canvas.draw_paragraph(note, column.rest, FontSize.SMALL, GOLD)
        canvas.draw_panel(help_area, INSET, 10)
        canvas.draw_paragraph(help_text, inset_rect(help_area, 12), FontSize.SMALL)

    def _draw_tabs(self, ui: Widgets, row: Row) -> None:
        """A dot marks a page on which something was changed."""
        for cell, (page, rows) in zip(row.split_evenly(len(_PAGES)), _PAGES.items(), strict=True):
            ui.draw_button(
                cell, page, partial(setattr, self, "_page", page), selected=page == self._page
            )
            if any(map(self._draft.changed_names.intersection, rows)):
                ui.canvas.draw_icon("circle", inset_rect(cell, 2).topright, 16, GOLD)

    def _draw_setting(self, ui: Widgets, name: str, cell: FRect) -> None:
        draft, label = self._draft, get_setting_label(name)
        area = take_field(ui.canvas, Column(cell), label)
        if name == _INITIAL_AGENT:
            caption = draft.initial_agent_name or "Nothing"
            ui.draw_button(area, caption, self._pick_initial_agent, icon="down")
            return
        value = draft.get_value(name)
        if not draft.is_applicable(name):
            is_inherited = name in INITIAL_AGENT_SETTINGS and value is not None
            caption = "that agent's" if is_inherited else "not used"
            ui.draw_button(area, caption, self._on_submit, enabled=False)
        elif options := _get_options(name, value):
            ui.draw_radio_group(area, options, value, partial(self._change, draft.set_choice, name))
        else:
            entry = self._entries.setdefault(name, TextState())
            ui.draw_text_entry(area, label, entry, self._on_submit)
            if not entry.text:
                default = "random" if name == "seed" else _format_default(value)
                ui.canvas.draw_text(default, inset_rect(area, 12), FontSize.BODY, MUTED)

    def _change(self, setter: Callable[..., None], *args: object) -> None:
        self._attempt(partial(setter, *args))

    def _pick_initial_agent(self) -> None:
        select = partial(self._change, self._draft.set_initial_agent)
        no_agent_item = Action("Nothing", partial(select, None), detail="random weights")
        open_agent_picker(self._app, "Start from", select, [no_agent_item])

    def _describe_setting(self, name: str) -> str:
        if name == _INITIAL_AGENT:
            return _INITIAL_AGENT_HELP
        field, value = find_field(name), self._draft.get_value(name)
        if _get_options(name, value):
            return _CHOICE_DESCRIPTIONS.get(value, field.description)
        return f"{field.description} It is {field.limits}."


def _get_options(name: str, value: object) -> dict[Any, str]:
    """Return the caption of each choice, or nothing for a setting that is typed."""
    if isinstance(value, bool):
        return {True: "Yes", False: "No"}
    choices = find_field(name).choices
    return {
        each: ALGORITHM_NAMES.get(each, each.replace("_", " ").capitalize()) for each in choices
    }


def _format_default(value: Any) -> str:
    match value:
        case None:
            return "no limit"
        case tuple():
            return format_value(value).replace(",", ", ")
    return f"{value:,}" if isinstance(value, int) else f"{value:.6g}"
