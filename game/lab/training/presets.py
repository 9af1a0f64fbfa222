"""Moved to `config.presets`."""

from game.lab.training.config.presets import FAST, THESIS, get_preset

__all__ = ["FAST", "THESIS", "get_preset"]
