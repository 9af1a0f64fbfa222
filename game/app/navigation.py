"""Screens by name. A screen's module is imported when it first opens, which keeps launch quick."""

import pkgutil
from typing import Any

from game.app.app import App, Screen
from game.app.ui.widgets import Callback


def create_screen(name: str, app: App, *args: Any) -> Screen:
    """`name` is a module in `game.app.screens`: "ghost_race" defines `GhostRaceScreen`."""
    class_name = f"{name.title().replace('_', '')}Screen"
    screen: Screen = pkgutil.resolve_name(f"game.app.screens.{name}:{class_name}")(app, *args)
    return screen


def make_opener(name: str, app: App, *args: Any) -> Callback:
    return lambda: app.open_screen(create_screen(name, app, *args))
