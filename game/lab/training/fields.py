"""Moved to `config.parse`."""

from game.lab.training.config.parse import MAX_VALUE_LENGTH, format_value, get_field_values

__all__ = ["MAX_VALUE_LENGTH", "format_value", "get_field_values"]
