"""Screens by name. A screen's module is imported when it first opens, which keeps launch quick."""

import pkgutil
from typing import Any

from game.app.core.app import App, Screen
from game.app.routes import Route
from game.app.ui.widgets import Callback


def create_screen(name: str, app: App, *args: Any) -> Screen:
    screen: Screen = pkgutil.resolve_name(Route[name.upper()])(app, *args)
    return screen


def make_opener(name: str, app: App, *args: Any) -> Callback:
    return lambda: app.open_screen(create_screen(name, app, *args))
