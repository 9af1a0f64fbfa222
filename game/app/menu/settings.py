"""The Settings screen: audio, display and the list of key bindings."""

from functools import partial

from assets.palette import GOLD, INSET, MUTED
from game.app.core.app import Screen
from game.app.shared import components
from game.app.ui.widgets import Widgets

_ON_OFF: dict[object, str] = {True: "On", False: "Off"}
_SETTING_ROWS: tuple[tuple[str, str, str, dict[object, str]], ...] = (
    ("muted", "Sound", "M switches it on any screen.", {False: "On", True: "Muted"}),
    (
        "sky",
        "Sky",
        "It changes every ten pipes.",
        {"changing": "Changing", "day": "Day", "night": "Night"},
    ),
    ("reduced_motion", "Reduced motion", "No shake, flash or drifting scenery.", _ON_OFF),
    ("full_screen", "Full screen", "F11 switches it on any screen.", _ON_OFF),
)
_KEY_BINDINGS = (
    ("Flap", "Space, Up, click", "A"),
    ("2 players", "Space and Up", "A on each"),
    ("Pause", "P", "Start"),
    ("Coach", "C", "Y"),
    ("Move", "Arrows, Tab", "Pad, stick"),
    ("Choose", "Enter", "A"),
    ("Back", "Esc", "B"),
    ("One frame", "Full stop, comma", ""),
    ("Speed", "+ and −", ""),
)
_VOLUME_STEP = 10


class SettingsScreen(Screen):
    def draw(self, ui: Widgets) -> None:
        canvas, app = ui.canvas, self.app
        components.draw_header(ui, app, "Settings")
        canvas.draw_panel((20, 64, 570, 430))
        self._draw_volume(ui)
        for row, (name, title, description, options) in enumerate(_SETTING_ROWS, start=1):
            self._draw_title(ui, row, title, description)
            selected = getattr(app.profile.preferences, name)
            ui.draw_radio_group(
                (300, 94 + 82 * row, 266, 40), options, selected, partial(self._set_value, name)
            )
        self._draw_key_bindings(ui)
        canvas.draw_panel((20, 510, 920, 70))
        components.draw_label(
            canvas, "Your games, scores, settings and agents are kept in", (44, 533)
        )
        canvas.draw_text(str(app.store.data_directory), (44, 556), 14, width=872)

    def _set_value(self, name: str, value: object) -> None:
        self.app.profile.update_preferences(**{name: value})

    def _draw_title(self, ui: Widgets, row: int, title: str, description: str) -> None:
        ui.canvas.draw_text(title, (44, 103 + 82 * row), 17, face="bold")
        ui.canvas.draw_text(description, (44, 126 + 82 * row), 13, MUTED)

    def _draw_volume(self, ui: Widgets) -> None:
        volume = self.app.profile.preferences.volume
        self._draw_title(ui, 0, "Volume", f"{volume}%")
        ui.canvas.draw_progress_bar((352, 109, 162, 10), volume / 100, GOLD, INSET)
        for caption, icon, x, step in (("Quieter", "left", 300, -1), ("Louder", "right", 526, 1)):
            adjust = partial(self._set_volume, volume + step * _VOLUME_STEP)
            ui.draw_button(
                (x, 94, 40, 40), caption, adjust, icon=icon, show_caption=False, default=step > 0
            )

    def _set_volume(self, volume: int) -> None:
        self.app.profile.update_preferences(volume=min(max(volume, 0), 100))
        self.app.play_sound("point")

    def _draw_key_bindings(self, ui: Widgets) -> None:
        canvas = ui.canvas
        canvas.draw_panel((606, 64, 334, 430))
        canvas.draw_text("Controls", (630, 103), 17, face="bold")
        components.draw_label(canvas, "Keys", (722, 146))
        components.draw_label(canvas, "Gamepad", (850, 146))
        for row, (purpose, keys, gamepad) in enumerate(_KEY_BINDINGS):
            y = 178 + 36 * row
            canvas.draw_text(purpose, (630, y), 14, MUTED)
            canvas.draw_text(keys, (722, y), 14)
            canvas.draw_text(gamepad, (850, y), 14)
