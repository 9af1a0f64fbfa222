"""The Settings screen: audio, display, Lab details and the keys."""

from functools import partial

import pygame
from pygame import FRect

from assets.palette import MUTED, RED
from game.app.core.app import App, Screen
from game.app.shared.components import draw_details_switch, draw_header, draw_label
from game.app.shared.dialogs import Dialog
from game.app.ui.commands import Command
from game.app.ui.key_bindings import ACTION_NAMES, bind_key, get_key_name
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    CONTENT,
    LINE_HEIGHT,
    PADDING,
    SMALL_BUTTON_HEIGHT,
    Column,
    FontSize,
    Row,
    align_rect,
)
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from saves.preferences import KeyAction, KeyBindings

_ON_OFF: dict[object, str] = {True: "On", False: "Off"}
_SKY_NAMES: dict[object, str] = {"changing": "Changing", "day": "Day", "night": "Night"}
# By preference: title, description and choices.
_CHOICE_ROWS: dict[str, tuple[str, str, dict[object, str]]] = {
    "muted": ("Sound", "{mute} switches it on any screen.", {False: "On", True: "Muted"}),
    "sky": ("Sky", "It changes every ten pipes.", _SKY_NAMES),
    "reduced_motion": ("Reduced motion", "No shake, flash or drifting scenery.", _ON_OFF),
    "full_screen": ("Full screen", "F11 switches it on any screen.", _ON_OFF),
}
_GAMEPAD_BUTTONS = {"flap": "A", "second_flap": "A", "pause": "Start", "coach": "Y"}
_FIXED_CONTROLS = (
    ("Move", "Arrows, Tab", "Pad"),
    ("Choose", "Enter", "A"),
    ("Back", "Esc", "B"),
    ("One frame", "Full stop, comma", ""),
    ("Speed", "+ and −", ""),
)
_CONTROL_WEIGHTS = (4, 5, 2.5)  # of the columns


class SettingsScreen(Screen):
    def draw(self, ui: Widgets) -> None:
        draw_header(ui, self.app, "Settings")
        column = Column(CONTENT, gap=12)
        footer = column.take_last(64)
        choices_area, controls_area = Row(column.rest, gap=12).split(3, 2)
        for area in (choices_area, controls_area, footer):
            ui.canvas.draw_panel(area)
        self._draw_choices(ui, choices_area)
        self._draw_controls(ui, controls_area)
        label_area, path_area = Column(footer.inflate(-2 * PADDING, -20), gap=0).split(2, 3)
        draw_label(ui.canvas, "Everything that you save is kept in", label_area)
        ui.canvas.draw_text(str(self.app.store.data_directory), path_area)

    def _draw_choices(self, ui: Widgets, area: FRect) -> None:
        preferences = self.app.profile.preferences
        first, *rows, last = Column(area, padding=PADDING).split_evenly(len(_CHOICE_ROWS) + 2)
        volume = preferences.volume
        slider_area = _draw_title(ui, first, "Volume", f"{volume}%")
        ui.draw_slider(
            slider_area, "Volume", volume, range(0, 101, 10), self._set_volume, default=True
        )
        for row, (name, (title, description, choices)) in zip(
            rows, _CHOICE_ROWS.items(), strict=True
        ):
            description = description.format(mute=get_key_name(preferences.keys, "mute"))
            choices_area = _draw_title(ui, row, title, description)
            value = getattr(preferences, name)
            ui.draw_radio_group(choices_area, choices, value, partial(self._set_value, name))
        state = (
            "On: terms, charts and settings."
            if preferences.technical_details
            else "Off: plain words about AIs."
        )
        draw_details_switch(ui, self.app, _draw_title(ui, last, "For students", state))

    def _draw_controls(self, ui: Widgets, area: FRect) -> None:
        canvas, keys = ui.canvas, self.app.profile.preferences.keys
        column = Column(area, gap=5, padding=PADDING)
        reset_area = column.take_last(SMALL_BUTTON_HEIGHT)
        headings = Row(column.take(LINE_HEIGHT)).split(*_CONTROL_WEIGHTS)
        canvas.draw_text("Controls", headings[0], FontSize.LARGE, face="bold")
        draw_label(canvas, "Key", headings[1], "center")
        draw_label(canvas, "Gamepad", headings[2], "center")

        def draw_row(height: float, name: str, gamepad_button: str) -> FRect:
            name_area, key_area, button_area = Row(column.take(height)).split(*_CONTROL_WEIGHTS)
            canvas.draw_text(name, name_area, FontSize.SMALL, MUTED)
            canvas.draw_text(gamepad_button, button_area, FontSize.SMALL, anchor="center")
            return key_area

        for action, name in ACTION_NAMES.items():
            key_area = draw_row(34, name, _GAMEPAD_BUTTONS.get(action, ""))
            with ui.name_widgets(action):
                open_dialog = self.app.make_opener(KeyDialog, action)
                ui.draw_button(key_area, get_key_name(keys, action), open_dialog)
        for name, key_names, gamepad_button in _FIXED_CONTROLS:
            key_area = draw_row(LINE_HEIGHT, name, gamepad_button)
            canvas.draw_text(key_names, key_area, FontSize.SMALL, anchor="center")
        reset = partial(self._set_value, "keys", KeyBindings())
        ui.draw_button(reset_area, "Reset the keys", reset, "row", enabled=keys != KeyBindings())

    def _set_value(self, name: str, value: object) -> None:
        self.app.profile.update_preferences(**{name: value})

    def _set_volume(self, volume: int) -> None:
        self._set_value("volume", volume)
        self.app.play_sound("point")


class KeyDialog(Dialog):
    """Binds the next key that is pressed."""

    def __init__(self, app: App, action: KeyAction) -> None:
        super().__init__(app, ACTION_NAMES[action])
        self._action = action
        self._error_message = ""

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if ui.current_event.type != pygame.KEYDOWN or command in ("back", "accept"):
            return False
        profile = self.app.profile
        try:
            keys = bind_key(profile.preferences.keys, self._action, ui.current_event.key)
        except FlappyLabError as error:
            self._error_message = f"{error} Press another key."
        else:
            profile.update_preferences(keys=keys)
            self.close()
        return True

    def draw_body(self, ui: Widgets) -> None:
        text = self._error_message or "Press the key that you want. Esc keeps the old one."
        ui.canvas.draw_paragraph(
            text, self.body, FontSize.BODY, RED if self._error_message else MUTED
        )


def _draw_title(ui: Widgets, area: FRect, title: str, description: str) -> FRect:
    """Return the area of the row's control."""
    text_area, control_area = Row(align_rect(area, area.w, BUTTON_HEIGHT)).split_evenly(2)
    title_area, description_area = Column(text_area, gap=4).split_evenly(2)
    ui.canvas.draw_text(title, title_area, FontSize.LARGE, face="bold")
    ui.canvas.draw_text(description, description_area, FontSize.SMALL, MUTED)
    return control_area
