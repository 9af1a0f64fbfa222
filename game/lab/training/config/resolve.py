"""Resolves a user's overrides to a `TrainingConfig`: a preset, with only those values changed.

It refuses a configuration that is too large to run, or in which a changed field does nothing.
"""

import math
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from ai.config import MAX_REPLAY_BYTES, DQNConfig
from ai.network import QNetworkSpec
from game.errors import FlappyLabError
from game.lab.agent import Agent
from game.lab.rule_sets import is_challenge
from game.lab.training.config.mixture_preset import MIXTURE_CHANGES
from game.lab.training.config.parse import (
    DERIVED_KEYS,
    FIELDS,
    find_field,
    format_value,
    get_field_values,
)
from game.lab.training.config.presets import THESIS, derive_config, get_network_kind, get_preset
from game.lab.training.config.schema import FLOAT_BYTES, OFFLINE_ALGORITHMS, Preset, TrainingConfig
from game.world.rewards import favors_survival
from game.world.rule_ranges import RuleMixture
from game.world.rule_validation import parse_rules
from game.world.rules import ACTION_COUNT, DIFFICULTY_RULES, CustomRules, GameVariant, RuleSet
from game.world.seeds import MAX_USER_SEED
from game.world.sight import View
from saves.checkpoint import MAX_FILE_BYTES, MAX_HEADER_BYTES, Override

type Overrides = Mapping[str, Any]  # parsed values, by key or by option name

MAX_MEMORY_FRACTION = 0.5  # of the machine's
_TABULAR_TRANSITION_BYTES = 24
_MAX_MIXTURE_GAP_WEIGHT = 10  # each of thousands of rules has its own gap pool
_SAVED_COPY_COUNT = 5  # the agent, the online and target networks, and Adam's two moments
_BATCH_PASS_COUNT = 5  # an update makes four forward passes and a backward one
# Prefixes of keys. An agent's metadata and its card have these by themselves.
_IDENTITY_KEYS = "algorithm", "difficulty", "rules.", "preset", "seed", "learner.total_timesteps"
_ONLINE_KEYS = (
    *("learner.epsilon_", "learner.initial_epsilon", "learner.per_env_", "learner.exploration_"),
    *("learner.warmup_", "learner.learning_starts", "learner.replay_capacity", "gap_sampling."),
)
_Q_LEARNING_KEYS = (
    *("rewards.", "learner.discount", "learner.n_step", "learner.loss", "learner.tau"),
    *("learner.target_", "learner.action_gap_", "learner.max_action_gap", "learner.risk_"),
)
_TARGET_UPDATE_KEYS = "learner.tau", "learner.target_update_period"
# A few pixels of height, or one unit of velocity, decide a crash. With smaller inputs a network
# smooths over that edge, so these make about 15 pixels, or 3 units of velocity, an input of 1.
_FEATURE_DEFAULTS: dict[str, dict[str, Any]] = {
    "features": {"network.input_scale": 0.02, "network.feature_scales": (2, 4, 15)},
    "scaled_features": {
        "network.input_scale": 1,
        "network.feature_scales": (1, 3, 10, 30, 30, 1, 3, 3),
    },
}
# Each key has no effect while the second key has that value.
_DISABLING_VALUES = {
    "learner.max_action_gap": ("learner.action_gap_scale", 0),
    "learner.per_env_epsilon_ratio": ("learner.epsilon_schedule", "greedy"),
    "learner.exploration_action_probabilities": ("learner.epsilon_schedule", "greedy"),
    "learner.batch_shard_count": ("network.convolutions", ()),
    "rewards.proximity_range": ("rewards.proximity_penalty", 0),
}


def resolve_config(
    overrides: Overrides,
    initial_agent: Agent | None = None,
    custom_rules: CustomRules | RuleMixture | None = None,
) -> TrainingConfig:
    """A fine-tuning run takes the observation, network and custom rules of `initial_agent`."""
    given = {"seed": secrets.randbelow(MAX_USER_SEED + 1)} | _index_by_key(overrides)
    rule_set = _resolve_rules(given, initial_agent, custom_rules)
    if not initial_agent and _can_default_to_auto(given, rule_set):
        with suppress(FlappyLabError):  # a setting that does not fit selects the other default
            base = _select_preset(given | {"preset": "auto"}, None, rule_set)
            config = apply_overrides(base, given)
            if get_network_kind(base.network) == "small" and _suits_search(config, base):
                return config
    base = _select_preset(given, initial_agent, rule_set)
    # The default must not be a search for crashes that the rewards do not penalize.
    with suppress(ValueError):  # `apply_overrides` reports it
        is_default_search = base.crash_search and "preset" not in given
        if is_default_search and _set_fields(base, given).validation.metric == "return":
            base = _select_preset(given | {"preset": "fast"}, initial_agent, rule_set)
    if initial_agent:
        _check_network_is_kept(base, given)
    return apply_overrides(base, given)


def apply_overrides(base: TrainingConfig, overrides: Overrides) -> TrainingConfig:
    """Return `base` with the fields of `overrides` set, and validated."""
    given = _index_by_key(overrides)
    try:
        config = _set_fields(base, given)
        _check_network(config)
        _check_size(config)
    except ValueError as error:
        raise FlappyLabError(f"The training configuration is invalid: {error}.") from error
    base_values = get_field_values(base)
    for key, reason in _find_problems(config):
        if key in given and given[key] != base_values[key]:
            raise FlappyLabError(f"{key}={format_value(given[key])} {reason}.")
    has_target_network = get_field_values(config).get("learner.target_network")
    if given.get("learner.target_network") and not has_target_network:
        raise FlappyLabError(
            "learner.target_network=true needs learner.tau below 1 "
            "or learner.target_update_period above 1."
        )
    if config.crash_search and config.validation.metric == "return":
        raise FlappyLabError(
            "The careful preset trains until no crash is left, which needs rewards that favour "
            "survival and validation.metric=survival. Use --preset fast."
        )
    return config


def list_overrides(
    config: TrainingConfig, overrides: Overrides | None, initial_agent: Agent | None = None
) -> tuple[Override, ...]:
    """Return those of the `overrides` behind `config` that have an effect, to store with it.

    Without `overrides`, every field of `config` counts as given.
    """
    given = get_field_values(config) if overrides is None else _index_by_key(overrides)
    selection = {"algorithm": config.algorithm, "preset": config.preset}
    rule_set = config.mixture or config.rule_set
    base = _select_preset(given | selection, initial_agent, rule_set)
    base_values = get_field_values(base)
    given = {key: given[key] for key in base_values if key in given}
    expected = _set_fields(base, given)
    # The size selects `base`, so it is compared with the preset's own.
    own_values = get_field_values(_select_preset(selection, initial_agent, rule_set))
    base_values["network.size"] = own_values.get("network.size")
    for key in sorted(given, key=lambda key: key in DERIVED_KEYS):
        remaining = {other: given[other] for other in given if other != key}
        is_selector = key == "network.size" and given[key] != base_values[key]
        with suppress(FlappyLabError, ValueError):
            if not is_selector and _set_fields(base, remaining) == expected:
                given = remaining
    return tuple(
        Override(key, format_value(value), format_value(base_values[key]))
        for key, value in given.items()
        if not key.startswith(_IDENTITY_KEYS)
    )


def get_default_preset(algorithm: str, difficulty: str | None) -> Preset:
    """Return the default where `auto` is not. On Hard, only a search removes the last crashes."""
    if algorithm in OFFLINE_ALGORITHMS:
        return "offline"
    return "careful" if difficulty == "hard" and algorithm != "q-table" else "fast"


def _can_default_to_auto(given: Overrides, rule_set: RuleSet | RuleMixture) -> bool:
    """A run of a given length needs schedules that span it."""
    if isinstance(rule_set, tuple) or given.get("algorithm", "dqn") not in ("dqn", "ddqn"):
        return False
    if given.keys() & {"preset", "learner.total_timesteps"}:
        return False
    rules = GameVariant(rule_set).rules
    return rules in DIFFICULTY_RULES.values() or is_challenge(rules)


def _suits_search(config: TrainingConfig, base: TrainingConfig) -> bool:
    """With another input or with convolutions, one search can take hours."""
    is_dense = not getattr(config.network, "convolutions", ())
    # `base` has the input of an initial agent, and the generalist's shows three pipes at once.
    is_wide = config.observation == MIXTURE_CHANGES["observation"]
    has_same_input = config.observation == base.observation and not is_wide
    return is_dense and has_same_input and config.validation.metric == "survival"


def disable_random_warmup(config: TrainingConfig) -> TrainingConfig:
    """For fine-tuning: a trained policy collects better transitions than a random one."""
    changes = {"warmup_action_probabilities": ()} if config.loss else {}
    return derive_config(config, learner=changes)


def _index_by_key(overrides: Overrides) -> dict[str, Any]:
    return {find_field(name).key: overrides[name] for name in overrides if name != "minutes"}


def _resolve_rules(
    given: Overrides, initial_agent: Agent | None, custom_rules: CustomRules | RuleMixture | None
) -> RuleSet | RuleMixture:
    """The keys under `rules` change the difficulty's or the custom rules, and make them custom."""
    rule_keys = [key for key in given if key.startswith(("rules.", "difficulty"))]
    if isinstance(custom_rules, tuple):
        for key in rule_keys:
            raise FlappyLabError(f"{key} cannot go with several --rules or a range of rules.")
        return custom_rules
    if initial_agent and initial_agent.mixture and not (custom_rules or rule_keys):
        return initial_agent.mixture
    rule_set = given.get("difficulty", "custom")
    if rule_set == "custom":
        inherited = initial_agent.rule_set if initial_agent else None
        rule_set = custom_rules or (inherited if isinstance(inherited, CustomRules) else "general")
    elif custom_rules:
        raise FlappyLabError("--rules replaces the difficulty, so it cannot go with --difficulty.")
    values = {key.removeprefix("rules."): given[key] for key in given if key.startswith("rules.")}
    name, base_rules = values.pop("name", None), GameVariant(rule_set).rules
    try:
        rules = parse_rules(values, base_rules)
    except ValueError as error:
        raise FlappyLabError(f"The rules are invalid: {error}.") from error
    return CustomRules(name or "custom", rules) if name or rules != base_rules else rule_set


def _select_preset(
    given: Overrides, agent: Agent | None, rule_set: RuleSet | RuleMixture
) -> TrainingConfig:
    """Return the preset that `given` selects, on `rule_set`, with the network of `agent`."""
    if isinstance(rule_set, tuple):
        return _select_mixture_preset(given, agent, rule_set)
    inherited = agent.metadata.algorithm if agent else None
    default = "dqn" if given.get("preset") == "textbook" else "ddqn"
    algorithm = given.get("algorithm", inherited if inherited in ("dqn", "q-table") else default)
    if agent and (algorithm == "q-table") != (inherited == "q-table"):
        raise FlappyLabError(
            f"{agent.name} is a {inherited} agent, so a {algorithm} agent cannot start from it."
        )
    preset = get_default_preset(algorithm, given.get("difficulty"))
    preset = preset if preset == "offline" else given.get("preset", preset)
    network = get_network_kind(agent.network_spec) if agent else given.get("network.size")
    if agent and (preset, network) == ("textbook", "small"):
        raise FlappyLabError(
            f"{agent.name} learned by cross-entropy, so the textbook preset cannot start from it."
        )
    rules = GameVariant(rule_set).rules
    is_standard = rules in DIFFICULTY_RULES.values()
    config = get_preset(algorithm, preset, network, None if is_standard else rules)
    if agent:
        config = replace(config, observation=agent.observation_spec, network=agent.network_spec)
        config = disable_random_warmup(config)
    if isinstance(rule_set, CustomRules):
        return _fit_value_range(replace(config, difficulty="custom", custom_rules=rule_set))
    return _fit_value_range(replace(config, difficulty=rule_set))


def _select_mixture_preset(
    given: Overrides, agent: Agent | None, mixture: RuleMixture
) -> TrainingConfig:
    rule_set: RuleSet = next(filter(None, (each.custom_rules for each in mixture)), "general")
    config = _select_preset({"preset": "fast", **given}, agent, rule_set)
    if config.preset != "fast" or get_network_kind(config.network) != "small":
        raise FlappyLabError(
            "Several --rules, or a range of rules, need DQN or Double DQN with the fast preset "
            "and the small network."
        )
    changes = dict(MIXTURE_CHANGES)
    if agent:
        changes |= {"observation": config.observation, "network": config.network}
    config = _fit_value_range(replace(config, **changes, mixture=mixture, crash_search=None))
    return disable_random_warmup(config) if agent else config


def _set_fields(base: TrainingConfig, given: Overrides) -> TrainingConfig:
    """Set the `given` fields, and derive those that depend on them. Raises ValueError."""
    base_values = get_field_values(base)
    for key in (key for key in given if key not in base_values):
        raise FlappyLabError(f"{FIELDS[key].flag or key} {_explain_absence(base, key)}.")
    changed = {key: value for key, value in given.items() if value != base_values[key]}
    fields = msgspec.to_builtins(base)
    if changed.get("observation.kind") in _FEATURE_DEFAULTS:
        fields["observation"] = {}
        for key in changed:
            if key.startswith("observation.") and key != "observation.kind":
                raise FlappyLabError(f"{key} is for an agent that sees pixels.")
    # `base` was selected by these, or they stand for other fields.
    skipped_keys: tuple[str, ...] = "rules.", "network.size", "learner.target_network"
    skipped_keys += ("difficulty",) if base.custom_rules else ()
    values = _get_dependent_defaults(base, changed) | dict(given)
    for key, value in (values | _resolve_target_network(given, changed)).items():
        if value != base_values[key] and not key.startswith(skipped_keys):
            *sections, name = key.split(".")
            reduce(getitem, sections, fields)[name] = value
    config = msgspec.convert(fields, TrainingConfig)

    has_new_rewards = any(key.startswith("rewards.") for key in changed)
    has_new_returns = has_new_rewards or changed.keys() & {"learner.discount", "learner.loss"}
    if has_new_returns and "network.value_range" not in given:
        config = _fit_value_range(config)
    if has_new_rewards and "validation.metric" not in given:
        is_survival = favors_survival(config.rewards, config.learner.discount, config.rules)
        metric = "survival" if is_survival else "return"
        config = derive_config(config, validation={"metric": metric})
    if config.preset == "auto" and not _suits_search(config, base):
        config = replace(config, crash_search=None)
    if "learner.replay_capacity" in given and "learner.max_replay_bytes" not in given:
        byte_limit = max(base_values["learner.max_replay_bytes"], config.replay_bytes)
        config = derive_config(config, learner={"max_replay_bytes": byte_limit})
    return config


def _get_dependent_defaults(base: TrainingConfig, changed: Overrides) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    if base.loss and (scales := _FEATURE_DEFAULTS.get(changed.get("observation.kind", ""))):
        defaults |= scales | {"network.frame_difference_scale": 0}
    if loss := changed.get("learner.loss"):  # `_fit_value_range` then sets the bounds
        defaults["network.value_range"] = (0, 1) if loss == "cross_entropy" else None
    if changed.get("learner.target_network"):
        defaults |= {key: get_field_values(THESIS)[key] for key in _TARGET_UPDATE_KEYS}
    if "rewards.crash" in changed and base.rewards.crash < 0:
        # Beside a milder crash, the preset's penalty would make crashing better than passing close.
        ratio = min(max(changed["rewards.crash"] / base.rewards.crash, 0.0), 1.0)
        defaults["rewards.proximity_penalty"] = abs(ratio) * base.rewards.proximity_penalty
    return defaults


def _resolve_target_network(given: Overrides, changed: Overrides) -> dict[str, Any]:
    if given.get("learner.target_network", True):
        return {}
    for key in _TARGET_UPDATE_KEYS:
        if changed.get(key, 1) != 1:
            raise FlappyLabError(
                f"{key}={format_value(changed[key])} needs a target network, "
                "but learner.target_network is false."
            )
    return dict.fromkeys(_TARGET_UPDATE_KEYS, 1)


def _fit_value_range(config: TrainingConfig) -> TrainingConfig:
    """If the network has a `value_range`, set it to the returns that the rewards allow."""
    changes = {"value_range": config.return_range} if config.loss == "cross_entropy" else {}
    return derive_config(config, network=changes)


def _explain_absence(config: TrainingConfig, key: str) -> str:
    if key.startswith("crash_search."):
        return "is for the auto and careful presets, with a small network"
    if config.algorithm == "q-table":
        return "is for DQN and Double DQN, not for the table"
    if key.startswith("observation."):
        return "is for an agent that sees pixels"
    return "is for the table, not for a network"


def _check_network_is_kept(base: TrainingConfig, given: Overrides) -> None:
    base_values = get_field_values(base)
    for key, value in given.items():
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


def _check_network(config: TrainingConfig) -> None:
    network = config.network
    if not isinstance(network, QNetworkSpec):
        return
    if network.frame_difference_scale and not isinstance(config.observation, View):
        raise ValueError("network.frame_difference_scale must be 0 for an agent that sees features")
    if config.mixture and not isinstance(config.observation, View):
        raise ValueError("several rules, or a range of rules, need an agent that sees pixels")
    low, high = config.return_range
    if network.value_range and not network.value_range[0] <= low < high <= network.value_range[1]:
        raise ValueError(
            f"network.value_range={format_value(network.value_range)} would clip the returns, "
            f"which span {format_value(low)} to {format_value(high)}"
        )


def _check_size(config: TrainingConfig) -> None:
    learner, network, observation_shape = config.learner, config.network, config.observation.shape
    shapes = network.compute_weight_shapes(observation_shape, ACTION_COUNT)
    weight_count = sum(map(math.prod, shapes.values()))
    copy_count = _SAVED_COPY_COUNT if isinstance(learner, DQNConfig) else 1
    max_weight_count = (MAX_FILE_BYTES - MAX_HEADER_BYTES) // (copy_count * FLOAT_BYTES)
    if weight_count > max_weight_count:
        raise ValueError(
            f"the agent would have {weight_count:,} weights, and its file holds at most "
            f"{max_weight_count:,}"
        )
    if isinstance(learner, DQNConfig):
        assert isinstance(network, QNetworkSpec)
        activation_bytes = FLOAT_BYTES * network.count_activations(observation_shape, ACTION_COUNT)
        byte_counts = {
            "replay_capacity": min(config.replay_bytes, learner.max_replay_bytes),
            "batch_size": _BATCH_PASS_COUNT * learner.batch_size * activation_bytes,
            "num_envs": learner.num_envs * activation_bytes,
        }
    else:
        episode_bytes = learner.max_episode_steps * _TABULAR_TRANSITION_BYTES
        byte_counts = {"max_episode_steps": learner.num_envs * episode_bytes}
    max_bytes = min(MAX_MEMORY_FRACTION * psutil.virtual_memory().total, MAX_REPLAY_BYTES)
    if (byte_count := sum(byte_counts.values())) > max_bytes:
        name = max(byte_counts, key=byte_counts.__getitem__)
        raise ValueError(
            f"with learner.{name}={getattr(learner, name):,} the run needs "
            f"{byte_count / 2**30:,.1f} GB of memory, and the limit on this machine is "
            f"{max_bytes / 2**30:.1f} GB"
        )


def _find_problems(config: TrainingConfig) -> Iterator[tuple[str, str]]:
    """Yield each key whose value would be ignored or overruled, and the reason."""
    learner, values = config.learner, get_field_values(config)
    for key in values:
        if config.preset == "offline" and key.startswith(_ONLINE_KEYS):
            yield key, "has no effect with --offline, where nothing collects experience"
        if config.algorithm == "cloning" and key.startswith(_Q_LEARNING_KEYS):
            yield key, "has no effect on cloning, which learns no values"
    if config.spacing == "wide" and config.rules.pipe_distance:
        yield "spacing", "has no effect on rules that set pipe_distance"
    for key in values if config.mixture else ():
        if key.endswith("_gap_weight") and values[key] > _MAX_MIXTURE_GAP_WEIGHT:
            yield key, f"is above {_MAX_MIXTURE_GAP_WEIGHT}, the limit on several rules or a range"
    if config.loss != "cross_entropy":
        yield "learner.risk_weight_offset", "is for learner.loss=cross_entropy"
    if config.algorithm != "cql":
        yield "learner.conservative_weight", "is for --algorithm cql"
    for key, (other_key, value) in _DISABLING_VALUES.items():
        if values.get(other_key) == value:
            yield key, f"has no effect with {other_key}={format_value(value)}"
    if learner.epsilon_schedule != "sinusoidal":
        yield "learner.epsilon_cycle_count", "is for the sinusoidal schedule"
    if config.validation.min_interval > config.validation.max_interval:
        yield "validation.min_interval", "is above validation.max_interval"
    for key, value in values.items():
        if key.endswith("_probabilities") and not _is_distribution(key, value):
            yield key, "must be two probabilities, of waiting and of flapping, that sum to 1"
    if isinstance(learner, DQNConfig):
        yield from _find_replay_problems(config, learner)


def _find_replay_problems(config: TrainingConfig, learner: DQNConfig) -> Iterator[tuple[str, str]]:
    if learner.learning_starts >= learner.total_timesteps:
        yield (
            "learner.learning_starts",
            f"leaves none of {learner.total_timesteps:,} steps to learn",
        )
    if config.replay_bytes > learner.max_replay_bytes:
        yield "learner.replay_capacity", "does not fit learner.max_replay_bytes"
    min_capacity = 2 * (config.observation.frame_stack_size + learner.n_step) * learner.num_envs
    if learner.replay_capacity < min_capacity:
        reason = (
            f"is too small: with num_envs={learner.num_envs} and n_step={learner.n_step}, the "
            f"buffer holds at least {min_capacity:,} steps. Lower those for a smaller one"
        )
        yield "learner.replay_capacity", reason


def _is_distribution(key: str, probabilities: tuple[float, ...]) -> bool:
    if not probabilities:
        return key != "learner.tie_break_probabilities"  # the others are optional
    return len(probabilities) == ACTION_COUNT and math.isclose(sum(probabilities), 1)
