"""Records that a run uses a user's own code. An agent's file holds its name, never the code."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec

from ai.plugins import Plugins
from game.errors import FlappyLabError
from saves.checkpoint import Checkpoint, CheckpointMetadata

_PART_NAMES = {"loss_function": "loss", "replay_buffer_class": "replay buffer"}


def record_plugins(checkpoint: Checkpoint, plugins: Plugins) -> Checkpoint:
    """Return the initial `checkpoint` with metadata that names `plugins`, if they apply to it."""
    names, metadata = plugins.get_names(), checkpoint.metadata
    if not names:
        return checkpoint
    for key in names:
        if not callable(value := getattr(plugins, key)):
            raise FlappyLabError(f"{key} must be callable, not {value!r:.80}.")
        if metadata.algorithm == "q-table":
            raise FlappyLabError(f"{key} is for a network, not for the table.")
    if metadata.is_offline and plugins.replay_buffer_class:
        raise FlappyLabError(
            "replay_buffer_class has no effect with offline=, whose data is fixed."
        )
    for each in metadata.overrides if plugins.loss_function else ():
        if "action_gap" in each.key or "conservative" in each.key:
            raise FlappyLabError(f"{each.key} is part of the loss, which loss_function replaces.")
    metadata = msgspec.structs.replace(
        metadata,
        plugins=names,
        description=f"{describe_plugins(names)}, in {metadata.description}",
        # A comment, so that pasting it cannot train a different agent under this one's name.
        command=f"# No command reproduces this run, because api.train was given "
        f"{_format_arguments(names)}. Its other settings: {metadata.command}",
    )
    return replace(checkpoint, metadata=metadata)


def check_resumed_plugins(name: str, metadata: CheckpointMetadata, plugins: Plugins) -> None:
    if plugins.get_names() == metadata.plugins:
        return
    if not metadata.plugins:
        raise FlappyLabError(
            "A resumed run keeps its built-in parts. "
            f"To add {_format_arguments(plugins.get_names())}, start a new run with from_=."
        )
    raise FlappyLabError(
        f"{name!r} was trained with Python code that its file does not hold. Resume it with "
        f"{format_resume_call(name, metadata)}, or start a new run from it with --from."
    )


def format_resume_call(name: str, metadata: CheckpointMetadata) -> str:
    return f"api.train({name!r}, resume=True, {_format_arguments(metadata.plugins)})"


def describe_plugins(names: Mapping[str, str]) -> str:
    parts = (f"{_PART_NAMES.get(key, key)} {name}" for key, name in names.items())
    return f"Custom {' and '.join(parts)}"


def _format_arguments(names: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={name}" for key, name in names.items())
