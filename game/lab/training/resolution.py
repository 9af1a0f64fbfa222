"""Resolves a user's options to a `TrainingConfig`: a preset, with only the given values changed."""

import secrets
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ai.config import DQNConfig
from game.errors import FlappyLabError
from game.lab.agent import Agent
from game.lab.training.config import OFFLINE_ALGORITHMS, Algorithm, Preset, TrainingConfig
from game.lab.training.custom_preset import adapt_to_custom_rules
from game.lab.training.fields import format_value, get_field_values
from game.lab.training.limits import check_config
from game.lab.training.options import OPTIONS, get_field_key
from game.lab.training.overrides import fit_value_range, set_fields, set_rules
from game.lab.training.presets import FAST, THESIS, get_network_size, get_preset
from game.world.rules import CustomRules
from game.world.seeds import MAX_USER_SEED

type Overrides = Mapping[str, Any]  # by option name, or by key for a field that has no option


def resolve_config(
    overrides: Overrides,
    initial_agent: Agent | None = None,
    custom_rules: CustomRules | None = None,
) -> TrainingConfig:
    """A fine-tuning run takes the observation, network and custom rules of `initial_agent`."""
    overrides = {"seed": secrets.randbelow(MAX_USER_SEED + 1), **overrides}
    base = get_base_config(overrides, initial_agent, custom_rules)
    if base.crash_search and "preset" not in overrides:
        # The default must not be a search for crashes that the rewards do not penalize.
        config = set_fields(base, _get_given_fields(base, overrides))
        if config.validation.metric == "return":
            return resolve_config({**overrides, "preset": "fast"}, initial_agent, custom_rules)
    if initial_agent:
        _check_network_is_kept(base, overrides)
    return apply_overrides(base, overrides)


def get_base_config(
    overrides: Overrides,
    initial_agent: Agent | None = None,
    custom_rules: CustomRules | None = None,
) -> TrainingConfig:
    """Return the preset that `overrides` select, on the rules that they select."""
    algorithm = overrides.get("algorithm") or _get_default_algorithm(initial_agent)
    difficulty = overrides.get("difficulty", "custom")
    # On Hard, only the crash search removes the last rare crashes, and there it takes seconds.
    is_hard_network = difficulty == "hard" and algorithm != "q-table"
    preset = overrides.get("preset", "careful" if is_hard_network else "fast")
    if algorithm in OFFLINE_ALGORITHMS:
        preset = "offline"
    if initial_agent:
        config = _get_fine_tuning_preset(algorithm, preset, initial_agent)
    elif "network" not in overrides or algorithm == "q-table":
        config = get_preset(algorithm, preset)
    else:
        network_preset = {"small": FAST, "thesis": THESIS}[overrides["network"]]
        config = replace(
            get_preset(algorithm, preset, network_preset.network),
            observation=network_preset.observation,
        )
    if difficulty != "custom":
        if custom_rules:
            raise FlappyLabError(
                "--rules replaces the difficulty, so it cannot go with --difficulty."
            )
        config = replace(config, difficulty=difficulty)
    elif isinstance(
        rule_set := custom_rules or getattr(initial_agent, "rule_set", None), CustomRules
    ):
        config = replace(config, difficulty="custom", custom_rules=rule_set)
    config = set_rules(config, overrides)
    if config.custom_rules:
        config = adapt_to_custom_rules(config, is_fine_tuning=initial_agent is not None)
    return fit_value_range(config)


def apply_overrides(base: TrainingConfig, overrides: Overrides) -> TrainingConfig:
    """Return `base` with the fields of `overrides` set, and validated."""
    given = _get_given_fields(base, overrides)
    config = set_fields(base, given)
    base_values = get_field_values(base)
    if given.get("learner.target_network") and not get_option_value(
        config, "learner.target_network"
    ):
        raise FlappyLabError(
            "learner.target_network=true needs learner.tau below 1 "
            "or learner.target_update_period above 1."
        )
    check_config(config, {key: given[key] for key in given if given[key] != base_values[key]})
    return config


def disable_random_warmup(config: TrainingConfig) -> TrainingConfig:
    """For fine-tuning: a trained policy collects better transitions than a random one."""
    if not isinstance(config.learner, DQNConfig):
        return config
    return replace(config, learner=replace(config.learner, warmup_action_probabilities=()))


def get_option_value(config: TrainingConfig, name: str) -> Any:
    """`name` is a key of `Overrides`. Return None for one that `config` does not have."""
    if name == "network":
        return get_network_size(config.network)
    return get_field_values(config).get(get_field_key(name))


def _get_given_fields(base: TrainingConfig, overrides: Overrides) -> dict[str, Any]:
    for name in overrides.keys() & OPTIONS.keys() - {"minutes"}:
        if get_option_value(base, name) is None:
            raise FlappyLabError(
                f"{OPTIONS[name].flag} is for DQN and Double DQN, not for the table."
            )
    return {key: value for name, value in overrides.items() if (key := get_field_key(name))}


def _check_network_is_kept(base: TrainingConfig, overrides: Overrides) -> None:
    base_values = get_field_values(base)
    for key, value in overrides.items():
        if value == base_values.get(key, value) or (key == "network.value_range" and value):
            continue
        if key == "learner.init_variance_scale":
            raise FlappyLabError(f"--from keeps that agent's weights, so {key} has no effect.")
        # Only with cross-entropy are the network's outputs logits.
        changes_outputs = key == "learner.loss" and "cross_entropy" in (value, base.loss)
        if changes_outputs or key.startswith(("network.", "observation.")):
            raise FlappyLabError(
                f"--from keeps that agent's network, which has {key}="
                f"{format_value(base_values[key])}, so it cannot be {format_value(value)}."
            )


def _get_default_algorithm(initial_agent: Agent | None) -> Algorithm:
    algorithm = initial_agent.metadata.algorithm if initial_agent else "ddqn"
    return algorithm if algorithm in ("dqn", "q-table") else "ddqn"


def _get_fine_tuning_preset(algorithm: Algorithm, preset: Preset, agent: Agent) -> TrainingConfig:
    if (algorithm == "q-table") != (agent.metadata.algorithm == "q-table"):
        raise FlappyLabError(
            f"{agent.name} is a {agent.metadata.algorithm} agent, "
            f"so a {algorithm} agent cannot start from it."
        )
    config = get_preset(algorithm, preset, agent.network_spec)
    return disable_random_warmup(replace(config, observation=agent.observation_spec))
