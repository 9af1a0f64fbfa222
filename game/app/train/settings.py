"""The Train form's advanced settings, on four pages."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pygame import FRect

from assets.palette import GOLD, INSET, MUTED
from game.app.shared import components
from game.app.shared.legacy import split_columns
from game.app.train.draft import TrainingDraft, get_setting_label
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Callback, Widgets
from game.lab.training.fields import format_value
from game.lab.training.options import OPTIONS, find_override

_INITIAL_AGENT = "initial_agent"
# Each page has three rows of settings.
_PAGES = {
    "Run": (("preset", "network"), ("spacing", _INITIAL_AGENT), ("steps", "minutes", "seed")),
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
        ("network.hidden_sizes",),
        ("learner.loss",),
        ("learner.target_network", "learner.target_update_period", "learner.tau"),
    ),
}
_CHOICES: dict[str, dict[Any, str]] = {
    **{
        name: {choice: choice.title() for choice in OPTIONS[name].choices}
        for name in ("preset", "network", "spacing", "exploration")
    },
    "learner.loss": {
        "cross_entropy": "Cross-entropy",
        "squared_error": "Squared error",
        "huber": "Huber",
    },
    "learner.target_network": {True: "Yes", False: "No"},
}
_EXPLORATION_DESCRIPTIONS = {
    "linear": "Random moves let it find new things. Here their share falls steadily.",
    "exponential": "The share of random moves falls fast at first, then slowly.",
    "sinusoidal": "The share of random moves rises and falls in waves.",
    "constant": "The share of random moves stays the same throughout.",
    "greedy": "No random moves: it always does what it thinks best.",
}
_DEFAULT_HELP = "Point at an option to see what it does. An empty box keeps the value shown."
_INITIAL_AGENT_HELP = "Begin with what another agent has learned. That agent is not changed."
_REWARD_NOTES = {
    "survival": "With these rewards it pays to stay alive, so the checkpoint that passes the most "
    "pipes is kept.",
    "return": "With these rewards it may not pay to stay alive, so the checkpoint that earns the "
    "most reward is kept, even if it crashes sooner.",
}
_ROW_TOP, _ROW_PITCH, _ROW_HEIGHT = 98, 80, 36  # the first from the top of the panel


class SettingsPages:
    def __init__(
        self,
        draft: TrainingDraft,
        on_choice: Callable[[str, Any], None],
        on_pick_initial_agent: Callback,
        on_submit: Callback,
    ) -> None:
        self._draft = draft
        self._on_choice = on_choice
        self._on_pick_initial_agent = on_pick_initial_agent
        self._on_submit = on_submit
        self._page = "Run"
        self._help = _DEFAULT_HELP
        self._changed_choices: set[str] = set()
        names = (name for rows in _PAGES.values() for row in rows for name in row)
        self._entries = {
            name: TextState() for name in names if name not in (*_CHOICES, _INITIAL_AGENT)
        }

    @property
    def texts(self) -> dict[str, str]:
        return {name: entry.text for name, entry in self._entries.items()}

    def draw(self, ui: Widgets, area: FRect) -> None:
        canvas = ui.canvas
        self._draft.set_texts(self.texts)
        self._help = _DEFAULT_HELP
        self._draw_tabs(ui, FRect(area.topleft, (area.w, 36)))
        for row_index, names in enumerate(_PAGES[self._page]):
            row = FRect(area.x, area.y + _ROW_TOP + row_index * _ROW_PITCH, area.w, _ROW_HEIGHT)
            for name, cell in zip(names, split_columns(row, len(names), 16), strict=True):
                self._draw_setting(ui, name, cell)
        if self._page == "Rewards":
            note = _REWARD_NOTES[self._draft.config.validation.metric]
            top = area.y + _ROW_TOP + 2 * _ROW_PITCH - 16
            canvas.draw_paragraph(note, (area.x, top, area.w, 60), 13, GOLD)
        help_area = FRect(area.x, area.bottom - 96, area.w, 96)
        canvas.draw_panel(help_area, INSET, 10)
        canvas.draw_paragraph(self._help, help_area.inflate(-28, -16), 14)

    def _draw_tabs(self, ui: Widgets, area: FRect) -> None:
        """A dot marks a page on which something was changed."""
        changed_names = self._changed_choices | {name for name, text in self.texts.items() if text}
        for cell, (page, rows) in zip(
            split_columns(area, len(_PAGES), 4), _PAGES.items(), strict=True
        ):
            select_page = partial(setattr, self, "_page", page)
            ui.draw_button(cell, page, select_page, selected=page == self._page)
            if any(name in changed_names for row in rows for name in row):
                ui.canvas.draw_icon("circle", (cell.centerx, cell.bottom + 8), 8, GOLD)

    def _draw_setting(self, ui: Widgets, name: str, area: FRect) -> None:
        draft = self._draft
        label = "Start from" if name == _INITIAL_AGENT else get_setting_label(name)
        components.draw_label(ui.canvas, label, (area.x, area.y - 12))
        if name == _INITIAL_AGENT:
            caption = draft.initial_agent_name or "Nothing"
            ui.draw_button(area, caption, self._on_pick_initial_agent, icon="down")
        elif not draft.is_applicable(name):
            is_inherited = draft.initial_agent_name and name.startswith(("network", "learner.loss"))
            is_inherited = is_inherited and draft.get_value(name) is not None
            caption = "that agent's" if is_inherited else "not used"
            ui.draw_button(area, caption, ui.clear_controls, enabled=False)
        elif name in _CHOICES:
            select = partial(self._select_choice, name)
            ui.draw_radio_group(area, _CHOICES[name], draft.get_value(name), select)
        else:
            self._draw_entry(ui, name, label, area)
        # Only a control that has been drawn can have the focus.
        if ui.has_hover_or_focus(area.inflate(0, 24).move(0, -10)):
            self._help = self._describe_setting(name)

    def _draw_entry(self, ui: Widgets, name: str, label: str, area: FRect) -> None:
        ui.draw_text_entry(area, label, self._entries[name], self._on_submit)
        if not self._entries[name].text:
            text = "random" if name == "seed" else _format_default(self._draft.get_value(name))
            ui.canvas.draw_text(text, (area.x + 12, area.centery), 14, MUTED, width=area.w - 16)

    def _select_choice(self, name: str, value: Any) -> None:
        self._on_choice(name, value)
        self._changed_choices.add(name)

    def _describe_setting(self, name: str) -> str:
        if name == _INITIAL_AGENT:
            return _INITIAL_AGENT_HELP
        if name == "exploration":
            return _EXPLORATION_DESCRIPTIONS[self._draft.get_value(name)]
        _, field = find_override(name)
        values = "" if name in _CHOICES else f" It is {field.describe_values()}."
        return field.description + values


def _format_default(value: Any) -> str:
    match value:
        case None:
            return "no limit"
        case tuple():
            return format_value(value).replace(",", ", ")
    return f"{value:,}" if isinstance(value, int) else f"{value:.6g}"
