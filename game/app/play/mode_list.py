"""The left panel of Play, which switches between its modes."""

from datetime import date
from functools import partial

from pygame import FRect

from assets.palette import GOLD, MUTED, TEXT
from game.app.core.app import App
from game.app.routes import Route
from game.app.shared import achievements, components
from game.app.shared.legacy import split_columns
from game.app.ui.widgets import Widgets

# By screen name: caption, description, icon.
_MODES = {
    "play": ("Classic", "One life, endless pipes", "play"),
    "marathon": ("Marathon", "Faster and tighter by stages", "mountain"),
    "daily": ("Daily", "Today’s pipes, for everyone", "calendar"),
    "duel": ("Two players", "One keyboard or two pads", "people"),
    "practice": ("Practice", "Slower, with a guide", "target"),
}


def draw_mode_list(ui: Widgets, app: App, area: FRect, selected_name: str) -> None:
    canvas = ui.canvas
    components.draw_label(canvas, "Mode", (area.x, area.y + 6))
    for index, (name, (caption, description, icon)) in enumerate(_MODES.items()):
        row = FRect(area.x, area.y + 20 + 73 * index, area.w, 67)
        is_selected = name == selected_name
        select = partial(_select_mode, app, name)
        ui.draw_button(row, caption, select, "row", show_caption=False, selected=is_selected)
        canvas.draw_icon(icon, (row.x + 28, row.centery), 26, GOLD if is_selected else MUTED)
        canvas.draw_text(caption, (row.x + 54, row.y + 23), 19, face="display")
        canvas.draw_text(description, (row.x + 54, row.y + 46), 13, TEXT if is_selected else MUTED)
        if name == "daily" and (streak := app.profile.progress.get_streak(date.today())):
            # Gold once today's game has extended the streak.
            color = GOLD if app.profile.progress.get_daily_best(date.today()) else MUTED
            position = row.right - 12, row.y + 23
            width = canvas.draw_text(f"{streak:,}", position, 15, color, "display", "midright")
            canvas.draw_icon("flame", (row.right - width - 23, row.y + 22), 16, color)
    history, birds = split_columns((area.x, area.bottom - 42, area.w, 42), 2, 6)
    ui.draw_button(history, "History", app.make_opener(Route.HISTORY), icon="curve")
    ui.draw_button(birds, "Birds", app.make_opener(Route.BIRDS), show_caption=False)
    components.draw_bird(canvas, achievements.get_player_skin(app), birds.move(-26, 1).center, 0.75)
    canvas.draw_text("Birds", birds.move(-3, 0).center, face="bold")


def _select_mode(app: App, name: str) -> None:
    app.navigator.replace_screen(app.create_screen(Route[name.upper()]))
