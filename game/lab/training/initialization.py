"""The checkpoint that a run starts from: random weights, another agent's, or its own latest.

A checkpoint stores its whole configuration, so a resumed run does not depend on the presets.
"""

import textwrap
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from ai.config import DQNConfig
from ai.network import Weights, initialize_weights
from game.errors import FlappyLabError
from game.lab.agent import Agent, create_agent
from game.lab.training.config import TrainingConfig, get_metadata_fields, get_stored_config
from game.lab.training.dataset import describe_dataset
from game.lab.training.differences import find_overrides
from game.lab.training.fields import format_value
from game.lab.training.options import OPTIONS, TrainingOptions
from game.lab.training.resolution import Overrides, get_option_value
from game.shell import format_command
from game.world.rewards import GAME_REWARDS
from game.world.rules import ACTION_COUNT
from game.world.sight import View
from saves.checkpoint import Checkpoint, CheckpointMetadata, DatasetSummary, read_checkpoint

ALGORITHM_NAMES = {
    "dqn": "DQN",
    "ddqn": "Double DQN",
    "q-table": "Backward Q-learning",
    "cql": "Conservative Q-learning",
    "cloning": "Cloning",
}
_RESUMED_SUFFIX = ", stopped and resumed"
_MAX_CHANGES_LENGTH = 300  # in a description
_OPTIONS_SHOWN_ELSEWHERE = (
    *("algorithm", "difficulty", "seed", "steps", "preset", "spacing", "network", "exploration"),
    "observation.kind",
)


def create_initial_checkpoint(
    name: str,
    config: TrainingConfig,
    initial_agent: Agent | None = None,
    dataset: DatasetSummary | None = None,
) -> Checkpoint:
    overrides = find_overrides(config, initial_agent)
    arguments: list[object] = ["train", name]
    if dataset:
        arguments += ["--offline", dataset.name]
        overrides.pop("preset", None)  # which that implies
        overrides["spacing"] = config.spacing  # whose default comes from the recordings
    for key, value in overrides.items():
        if key in OPTIONS:
            arguments += [OPTIONS[key].flag, format_value(value)]
        else:
            arguments += ["--set", f"{key}={format_value(value)}"]
    if initial_agent:
        arguments += ["--from", initial_agent.name]  # not its path, since agent files are shared
    metadata = CheckpointMetadata(
        **get_metadata_fields(config),
        step_count=0,
        inherited_step_count=initial_agent.metadata.cumulative_step_count if initial_agent else 0,
        dataset=dataset,
        description=_describe_run(config, overrides, initial_agent, dataset),
        command=format_command(*arguments),
    )
    return Checkpoint(metadata, initial_agent.weights if initial_agent else _create_weights(config))


def load_resumed_checkpoint(options: TrainingOptions, path: Path) -> Checkpoint:
    """Read the latest checkpoint at `path`, and apply the `--steps` of `options`."""
    if not path.exists():
        raise FlappyLabError(
            f"{options.name!r} was not trained here. Start a new run from it with --from."
        )
    checkpoint = read_checkpoint(path)
    create_agent(checkpoint, path)
    try:
        config = get_stored_config(checkpoint.metadata)
    except ValueError as error:
        raise FlappyLabError(f"Cannot resume {options.name!r}: {error}.") from error
    overrides = dict(options.overrides)
    if config.custom_rules and any(name.startswith("rules.") for name in overrides):
        overrides.pop("difficulty", None)  # it is only what those keys change
    for name, value in overrides.items():
        if name not in ("steps", "minutes") and value != get_option_value(config, name):
            label = OPTIONS[name].flag if name in OPTIONS else name
            raise FlappyLabError(f"A resumed run keeps its {label}. To change it, use --from.")
    if options.custom_rules and options.custom_rules.rules != config.rules:
        raise FlappyLabError("A resumed run keeps its --rules. To change them, use --from.")
    # The schedules keep their span, so that a longer run does not rewind them.
    learner = msgspec.structs.replace(
        config.learner,
        total_timesteps=options.overrides.get("steps", config.learner.total_timesteps),
        schedule_steps=config.learner.schedule_steps or config.learner.total_timesteps,
    )
    fields = get_metadata_fields(msgspec.structs.replace(config, learner=learner))
    metadata = msgspec.structs.replace(
        checkpoint.metadata,
        settings=fields["settings"],
        total_timesteps=learner.total_timesteps,
        # The replay buffer is not saved, so the recorded command no longer reproduces the agent.
        description=checkpoint.metadata.description.removesuffix(_RESUMED_SUFFIX) + _RESUMED_SUFFIX,
    )
    return replace(checkpoint, metadata=metadata)


def _create_weights(config: TrainingConfig) -> Weights:
    shapes = config.network.compute_weight_shapes(config.observation.shape, ACTION_COUNT)
    if isinstance(config.learner, DQNConfig):
        rng = np.random.default_rng(config.seed)
        return initialize_weights(shapes, config.learner.init_variance_scale, rng)
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


def _describe_run(
    config: TrainingConfig,
    overrides: Overrides,
    initial_agent: Agent | None,
    dataset: DatasetSummary | None,
) -> str:
    view = config.observation
    observation = f"{view.rows} x {view.columns} pixels" if isinstance(view, View) else "features"
    parts = [f"{ALGORITHM_NAMES[config.algorithm]} from {observation}"]
    if dataset:
        parts.append(f"offline on {describe_dataset(dataset)}")
    else:
        parts += [f"{config.learner.epsilon_schedule} exploration", f"{config.preset} preset"]
    changes = [
        f"{name.removeprefix('learner.').removeprefix('network.').replace('_', ' ')} "
        f"{format_value(value)}"
        for name, value in overrides.items()
        if name not in _OPTIONS_SHOWN_ELSEWHERE and not name.startswith("rules.")
    ]
    if changes:
        parts.append(textwrap.shorten(", ".join(changes), _MAX_CHANGES_LENGTH, placeholder=" ..."))
    if config.rewards != GAME_REWARDS and config.algorithm != "cloning":
        parts.append("shaped rewards")
    if initial_agent:
        parts.append(f"fine-tuned from {initial_agent.name}")
    return ", ".join(parts)
