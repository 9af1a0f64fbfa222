"""The former screen of `Route.RIVAL`. The Rival is now an opponent in `lobby`."""

from functools import partial

from game.app.versus.lobby import VersusScreen

RivalScreen = partial(VersusScreen, agent="Rival")
