"""A run's configuration: its `schema`, the `presets`, and how to `parse` and `resolve` changes."""

from game.lab.training.config.schema import (
    Algorithm,
    CrashSearchConfig,
    SelectionMetric,
    TrainingConfig,
    ValidationConfig,
    get_stored_config,
)

__all__ = [
    "Algorithm",
    "CrashSearchConfig",
    "SelectionMetric",
    "TrainingConfig",
    "ValidationConfig",
    "get_stored_config",
]
