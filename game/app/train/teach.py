"""The former target of `Route.TEACH`."""

from game.app.train.screen import create_offline_screen

TeachScreen = create_offline_screen
