"""The button behind which Play keeps its modes, the birds, the best scores and History."""

from datetime import date
from functools import partial

from game.app.core.app import App
from game.app.play.best_scores import BestScoresDialog
from game.app.routes import Route
from game.app.shared.dialogs import Picker
from game.app.shared.formatting import format_count
from game.app.ui.widgets import Action

# Caption, icon and detail.
_MODES = {
    Route.PLAY: ("Classic", "play", "One life, endless pipes"),
    Route.MARATHON: ("Marathon", "mountain", "Eight stages, ever faster and tighter"),
    Route.DAILY: ("Daily", "calendar", "Today’s pipes, the same for everyone"),
    Route.DUEL: ("Two players", "people", "One keyboard or two gamepads"),
    Route.PRACTICE: ("Practice", "target", "Slower, with a guide"),
}


def get_mode_action(app: App, selected_route: Route) -> Action:
    return Action("Modes and more", partial(_open_picker, app, selected_route), "list")


def _open_picker(app: App, selected_route: Route) -> None:
    items = []
    for route, (caption, icon, detail) in _MODES.items():
        if route is Route.DAILY and (streak := app.profile.progress.get_streak(date.today())):
            detail = f"Your streak is {format_count(streak, 'day')}"
        select = partial(_select_mode, app, route) if route is not selected_route else lambda: None
        items.append(Action(caption, select, icon, detail, selected=route is selected_route))
    items += [
        Action("Birds", app.make_opener(Route.BIRDS), "bird", "Choose your bird and your name"),
        Action("Best scores", app.make_opener(BestScoresDialog), "medal", "And your medals"),
        Action("History", app.make_opener(Route.HISTORY), "curve", "Replay, race or send a game"),
    ]
    app.open_screen(Picker, "Modes and more", items)


def _select_mode(app: App, route: Route) -> None:
    app.navigator.replace_screen(app.create_screen(route))
