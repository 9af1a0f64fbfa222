"""Moved to `config.resolve`."""

from typing import Any

from game.lab.training.config.parse import find_field, get_field_values
from game.lab.training.config.resolve import apply_overrides, disable_random_warmup, resolve_config
from game.lab.training.config.schema import TrainingConfig

__all__ = ["apply_overrides", "disable_random_warmup", "get_option_value", "resolve_config"]


def get_option_value(config: TrainingConfig, name: str) -> Any:
    return get_field_values(config).get(find_field(name).key)
