"""The checkpoint that a run starts from: random weights, another agent's, or its own latest.

A checkpoint stores its whole configuration, so a resumed run does not depend on the presets.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from ai.config import DQNConfig
from ai.network import Weights, initialize_weights
from game.errors import FlappyLabError
from game.lab.agent import Agent, create_agent
from game.lab.rule_sets import format_rules_argument
from game.lab.training.config.parse import FIELDS, find_field, format_value, get_field_values
from game.lab.training.config.resolve import Overrides, get_default_preset, list_overrides
from game.lab.training.config.schema import TrainingConfig, get_metadata_fields, get_stored_config
from game.lab.training.dataset import describe_dataset
from game.lab.training.options import TrainingOptions
from game.shell import format_command
from game.world.observations import RulesView
from game.world.rewards import GAME_REWARDS
from game.world.rules import ACTION_COUNT, DIFFICULTY_RULES
from game.world.sight import View
from saves.checkpoint import (
    Checkpoint,
    CheckpointMetadata,
    DatasetSummary,
    Override,
    read_checkpoint,
)

ALGORITHM_NAMES = {
    "dqn": "DQN",
    "ddqn": "Double DQN",
    "q-table": "Backward Q-learning",
    "cql": "Conservative Q-learning",
    "cloning": "Cloning",
}
_RESUMED_SUFFIX = ", stopped and resumed"
_MAX_CHANGES_LENGTH = 300  # in a description
_KEYS_SHOWN_ELSEWHERE = "spacing", "network.size", "learner.epsilon_schedule", "observation.kind"


def create_initial_checkpoint(
    name: str,
    config: TrainingConfig,
    initial_agent: Agent | None = None,
    dataset: DatasetSummary | None = None,
    overrides: Overrides | None = None,
) -> Checkpoint:
    """`overrides` are those that were resolved to `config`; see `list_overrides`."""
    stored_overrides = list_overrides(config, overrides, initial_agent)
    arguments = ["train", name, *_list_arguments(config, stored_overrides, dataset)]
    if initial_agent:
        arguments += ["--from", initial_agent.name]  # not its path, since agent files are shared
    metadata = CheckpointMetadata(
        **get_metadata_fields(config),
        step_count=0,
        inherited_step_count=initial_agent.metadata.cumulative_step_count if initial_agent else 0,
        dataset=dataset,
        overrides=stored_overrides,
        description=_describe_run(config, stored_overrides, initial_agent, dataset),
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
    stored_values = get_field_values(config)
    for name, value in overrides.items():
        field = find_field(name)
        if name not in ("steps", "minutes") and value != stored_values.get(field.key):
            label = field.flag or field.key
            raise FlappyLabError(f"A resumed run keeps its {label}. To change it, use --from.")
    given_rules = getattr(options.custom_rules, "rules", options.custom_rules)
    if given_rules and given_rules != (config.mixture or config.rules):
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


def _list_arguments(
    config: TrainingConfig, overrides: Sequence[Override], dataset: DatasetSummary | None
) -> Iterator[str]:
    """Yield the options of `flappy train` that resolve to `config`."""
    values = get_field_values(config)
    keys = ["algorithm", "difficulty", "seed", "learner.total_timesteps"]
    if config.mixture:
        keys.remove("difficulty")
        for member in config.mixture:
            yield from ("--rules", format_rules_argument(member))
    elif config.custom_rules:
        # The values, since a rules file can change or be missing where the command is run.
        values["difficulty"] = "general"
        general_rules = msgspec.structs.asdict(DIFFICULTY_RULES["general"])
        keys += [
            f"rules.{name}"
            for name in general_rules
            if values[f"rules.{name}"] != general_rules[name]
        ]
        keys.append("rules.name")
    if dataset:
        yield from ("--offline", dataset.name)
        keys.append("spacing")  # whose default comes from the recordings
    elif config.preset != get_default_preset(config.algorithm, values["difficulty"]):
        keys.append("preset")
    texts = {key: format_value(values[key]) for key in keys}
    texts |= {each.key: each.value for each in overrides}
    for key in sorted(filter(texts.__contains__, FIELDS), key=lambda key: not FIELDS[key].flag):
        flag = FIELDS[key].flag
        yield from (flag, texts[key]) if flag else ("--set", f"{key}={texts[key]}")


def _create_weights(config: TrainingConfig) -> Weights:
    shapes = config.network.compute_weight_shapes(config.observation.shape, ACTION_COUNT)
    if isinstance(config.learner, DQNConfig):
        rng = np.random.default_rng(config.seed)
        return initialize_weights(shapes, config.learner.init_variance_scale, rng)
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


def _describe_run(
    config: TrainingConfig,
    overrides: Sequence[Override],
    initial_agent: Agent | None,
    dataset: DatasetSummary | None,
) -> str:
    view = config.observation
    observation = f"{view.rows} x {view.columns} pixels" if isinstance(view, View) else "features"
    parts = [f"{ALGORITHM_NAMES[config.algorithm]} from {observation}"]
    if isinstance(view, RulesView):
        parts.append("told the rules")
    if config.mixture:
        names = " + ".join(member.name for member in config.mixture)
        parts.append(f"on {textwrap.shorten(names, _MAX_CHANGES_LENGTH, placeholder=' ...')}")
    if dataset:
        parts.append(f"offline on {describe_dataset(dataset)}")
    else:
        parts += [f"{config.learner.epsilon_schedule} exploration", f"{config.preset} preset"]
    changes = [
        f"{re.sub(r'^(learner|network)[.]', '', find_field(each.key).name).replace('_', ' ')} "
        f"{each.value}"
        for each in overrides
        if each.key not in _KEYS_SHOWN_ELSEWHERE
    ]
    if changes:
        parts.append(textwrap.shorten(", ".join(changes), _MAX_CHANGES_LENGTH, placeholder=" ..."))
    # Without a proximity penalty, its range has no effect.
    rewards = msgspec.structs.replace(config.rewards, proximity_range=GAME_REWARDS.proximity_range)
    if rewards != GAME_REWARDS and config.algorithm != "cloning":
        parts.append("shaped rewards")
    if initial_agent:
        parts.append(f"fine-tuned from {initial_agent.name}")
    return ", ".join(parts)
