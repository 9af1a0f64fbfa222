"""The Birds screen: the player's choice of bird, what unlocks the others, and their name."""

from functools import partial

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, TEXT
from assets.sprites import BirdSkin
from game.app.core.app import Screen
from game.app.shared import achievements, components
from game.app.shared.achievements import BirdUnlock
from game.app.shared.dialogs import NameDialog
from game.app.shared.legacy import split_columns
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from saves.names import MAX_NAME_LENGTH


class BirdsScreen(Screen):
    def draw(self, ui: Widgets) -> None:
        canvas = ui.canvas
        components.draw_header(ui, self.app, "Birds")
        for index, (skin, unlock) in enumerate(achievements.get_bird_unlocks(self.app).items()):
            row, column = divmod(index, 3)
            cell = split_columns((20, 64 + 152 * row, 920, 140), 3, 12)[column]
            self._draw_bird(ui, cell, skin, unlock)
        canvas.draw_panel((20, 520, 920, 64))
        components.draw_label(canvas, "Your name, on the games that you send to friends", (44, 540))
        name = self.app.profile.progress.name
        canvas.draw_text(name or "None yet", (44, 563), 17, TEXT if name else MUTED, width=700)
        ask_name = self.app.make_opener(NameDialog, "Your name", name, "Save", self._set_name)
        ui.draw_button((776, 532, 150, 40), "Change name…", ask_name)

    def _draw_bird(self, ui: Widgets, cell: FRect, skin: BirdSkin, unlock: BirdUnlock) -> None:
        canvas, name = ui.canvas, achievements.format_bird_name(skin)
        is_selected = skin == achievements.get_player_skin(self.app)
        ui.draw_button(
            cell,
            name,
            partial(self._select_bird, skin),
            "row",
            show_caption=False,
            selected=is_selected,
            enabled=unlock.is_unlocked,
            default=is_selected,
        )
        color, opacity = (None, 1.0) if unlock.is_unlocked else (INSET, 0.3)
        components.draw_bird(canvas, skin, (cell.x + 64, cell.centery + 4), 2.4, color, opacity)
        left, width = cell.x + 132, cell.w - 148
        canvas.draw_text(name, (left, cell.y + 32), 22, MUTED if color else TEXT, "display")
        text_color = TEXT if is_selected else MUTED
        canvas.draw_paragraph(unlock.requirement, (left, cell.y + 52, width, 44), 13, text_color)
        y = cell.bottom - 28
        if is_selected:
            canvas.draw_icon("check", (left + 8, y), 18, GREEN)
            canvas.draw_text("Your bird", (left + 24, y), 14, GREEN, "bold")
        elif not unlock.is_unlocked:
            canvas.draw_icon("lock", (cell.right - 24, cell.y + 30), 18, MUTED)
            status = f"{unlock.value} / {unlock.threshold}"
            canvas.draw_text(status, (left + width, y), 12, MUTED, anchor="midright")
            fraction = unlock.value / unlock.threshold
            canvas.draw_progress_bar((left, y - 3, width - 60, 6), fraction, GOLD, INSET)

    def _select_bird(self, skin: BirdSkin) -> None:
        self.app.profile.update_progress(lambda progress: setattr(progress, "bird", skin))

    def _set_name(self, name: str) -> None:
        if len(name.strip()) > MAX_NAME_LENGTH:
            raise FlappyLabError(f"A name can have up to {MAX_NAME_LENGTH} characters.")
        self.app.profile.update_progress(lambda progress: setattr(progress, "name", name.strip()))
