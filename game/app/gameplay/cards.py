"""The prompts, cards and controls that every `GameplayScreen` has."""

from collections.abc import Sequence
from typing import NamedTuple

from pygame import FRect

from assets.palette import GOLD, MUTED
from game.app.core.app import App
from game.app.gameplay.hud import FIELD, RESULT_CARD, RIGHT_PANEL
from game.app.shared import components, formatting
from game.app.shared.variant_selectors import draw_variant_selectors
from game.app.ui.widgets import Callback, Widgets

VARIANT_SECTION_HEIGHT = 180


class ResultButton(NamedTuple):
    caption: str
    icon: str
    callback: Callback


def draw_header(ui: Widgets, app: App, title: str) -> None:
    """`components.draw_header`, legible on the scenery."""
    ui.draw_button((10, 14, 84, 36), "Back", app.navigator.close_screen, icon="left")
    width = ui.canvas.measure_text_width(title, 26, "display")
    ui.canvas.draw_headline(title, (110 + width / 2, 32), 26)


def draw_pause_button(ui: Widgets, on_pause: Callback) -> None:
    ui.draw_button((10, 14, 96, 36), "Pause", on_pause, icon="pause", default=True)
    ui.hide_focus_ring()


def draw_ready_prompt(ui: Widgets, on_flap: Callback) -> None:
    ui.canvas.draw_headline("Get ready", (FIELD.centerx, 170), 46, GOLD)
    area = (FIELD.centerx - 80, 410, 160, 52)
    ui.draw_button(area, "Flap", on_flap, "primary", icon="up", default=True)
    ui.canvas.draw_headline("Space, Up or click", (FIELD.centerx, 490), 18)


def draw_pause_card(ui: Widgets, on_resume: Callback, on_restart: Callback) -> None:
    card = FRect(RESULT_CARD.x, 190, RESULT_CARD.w, 196)
    ui.canvas.draw_panel(card, radius=20)
    ui.canvas.draw_text("Paused", (card.centerx, card.y + 38), 30, face="display", anchor="center")
    resume = ResultButton("Carry on", "play", on_resume)
    _draw_buttons(ui, card.y + 74, resume, [ResultButton("Start over", "restart", on_restart)])


def draw_result_card(ui: Widgets, restart: ResultButton, buttons: Sequence[ResultButton]) -> None:
    ui.canvas.draw_panel(RESULT_CARD.move_to(h=RESULT_CARD.h + 76 + 46 * len(buttons)), radius=20)
    _draw_buttons(ui, RESULT_CARD.bottom, restart, buttons)


def draw_variant_section(ui: Widgets, app: App, on_change: Callback) -> None:
    left, width, top = RIGHT_PANEL.x, RIGHT_PANEL.w, RIGHT_PANEL.bottom - VARIANT_SECTION_HEIGHT
    components.draw_label(ui.canvas, "Difficulty", (left, top + 8))
    description = formatting.describe_rule_set(app.profile.variant.rule_set)
    ui.canvas.draw_text(description, (left, top + 105), 12, MUTED, width=width + 8)
    components.draw_label(ui.canvas, "Room between pipes", (left, top + 135))
    draw_variant_selectors(
        ui, app, (left, top + 20, width, 72), (left, top + 146, width, 34), on_change
    )


def _draw_buttons(
    ui: Widgets, top: float, primary: ResultButton, buttons: Sequence[ResultButton]
) -> None:
    left, width = RESULT_CARD.x + 24, RESULT_CARD.w - 48
    caption, icon, callback = primary
    ui.draw_button((left, top, width, 52), caption, callback, "primary", icon=icon, default=True)
    for index, (caption, icon, callback) in enumerate(buttons):
        ui.draw_button((left, top + 62 + 46 * index, width, 38), caption, callback, icon=icon)
