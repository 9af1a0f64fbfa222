"""The Birds screen: the player's choice of bird, what unlocks the others, and their name."""

from functools import partial

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, TEXT
from assets.sprites import BirdSkin
from game.app.core.app import Screen
from game.app.shared import achievements
from game.app.shared.components import draw_bird, draw_header, draw_label
from game.app.shared.dialogs import NameDialog
from game.app.ui.layout import CONTENT, Column, FontSize, Row, align_rect, split_grid
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from game.lab.achievements import BirdUnlock
from saves.names import MAX_NAME_LENGTH


class BirdsScreen(Screen):
    def draw(self, ui: Widgets) -> None:
        profile, column = self.app.profile, Column(CONTENT, gap=12)
        draw_header(ui, self.app, "Birds")
        name_area = column.take_last(64)
        unlocks = achievements.list_bird_unlocks(self.app)
        selected_skin = achievements.get_player_skin(self.app)
        for cell, item in zip(split_grid(column.rest, 3, 4), unlocks.items(), strict=True):
            self._draw_bird(ui, cell, *item, item[0] == selected_skin)
        ui.canvas.draw_panel(name_area)
        row, name = Row(name_area, padding=12), profile.progress.name
        ask_name = self.app.make_opener(NameDialog, "Your name", name, "Save", self._set_name)
        ui.draw_button(row.take_last(150), "Change name…", ask_name)
        label_area, text_area = Column(row.rest, gap=0).split(2, 3)
        draw_label(ui.canvas, "Your name, on the games that you send to friends", label_area)
        ui.canvas.draw_text(name or "None yet", text_area, FontSize.LARGE, TEXT if name else MUTED)

    def _draw_bird(
        self, ui: Widgets, cell: FRect, skin: BirdSkin, unlock: BirdUnlock, is_selected: bool
    ) -> None:
        canvas, name = ui.canvas, achievements.format_bird_name(skin)
        ui.draw_button(
            cell,
            name,
            partial(achievements.select_bird, self.app, skin),
            "row",
            show_caption=False,
            selected=is_selected,
            enabled=unlock.is_unlocked,
            default=is_selected,
        )
        row = Row(cell, padding=12)
        color, opacity = (None, 1.0) if unlock.is_unlocked else (INSET, 0.3)
        draw_bird(canvas, skin, row.take(84), 1.9, color, opacity)
        name_area, requirement_area, status_area = Column(row.rest, gap=2).split(4, 3, 3)
        canvas.draw_text(name, name_area, FontSize.HEADING, MUTED if color else TEXT, "display")
        text_color, status = TEXT if is_selected else MUTED, Row(status_area)
        canvas.draw_paragraph(unlock.requirement, requirement_area, FontSize.SMALL, text_color)
        if is_selected:
            canvas.draw_icon("check", status.take(18), color=GREEN)
            canvas.draw_text("Your bird", status.rest, color=GREEN, face="bold")
        elif not unlock.is_unlocked:
            canvas.draw_icon("lock", Row(name_area).take_last(18), color=MUTED)
            text = f"{unlock.value} / {unlock.threshold}"
            canvas.draw_text(text, status.take_last(64), FontSize.SMALL, MUTED, anchor="midright")
            track = align_rect(status.rest, status.rest.w, 6)
            canvas.draw_progress_bar(track, unlock.value / unlock.threshold, GOLD, INSET)

    def _set_name(self, name: str) -> None:
        if len(name.strip()) > MAX_NAME_LENGTH:
            raise FlappyLabError(f"A name can have up to {MAX_NAME_LENGTH} characters.")
        self.app.profile.update_progress(lambda progress: setattr(progress, "name", name.strip()))
