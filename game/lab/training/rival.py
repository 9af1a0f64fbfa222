"""Moved to `game.lab.rival.levels`."""

from game.lab.rival.levels import Rival

__all__ = ["Rival"]
