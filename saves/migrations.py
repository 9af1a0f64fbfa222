"""Converts earlier file formats to the current ones. No other module knows their field names."""

import shlex
from typing import Any

import msgspec

type Json = dict[str, Any]

# Each maps format 1 names to format 2 names.
_NETWORK_KEYS = {
    "dense": "hidden_sizes",
    "duelling": "dueling",
    "motion": "frame_difference_scale",
    "pool": "pool_size",
    "low": "lower_bounds",
    "width": "bin_widths",
    "cells": "bin_counts",
}
_LEARNER_KEYS = {
    "steps": "total_timesteps",
    "games_at_once": "num_envs",
    "longest_game": "max_episode_steps",
    "exploration": "epsilon_schedule",
    "exploration_steps": "schedule_steps",
    "epsilon": "initial_epsilon",
    "waves": "epsilon_cycle_count",
    "epsilon_spread": "per_env_epsilon_ratio",
    "random_odds": "exploration_action_probabilities",
    "warm_up_odds": "warmup_action_probabilities",
    "tie_odds": "tie_break_probabilities",
    "warm_up_steps": "learning_starts",
    "replay_steps": "replay_capacity",
    "replay_bytes": "max_replay_bytes",
    "batch_parts": "batch_shard_count",
    "initial_variance": "init_variance_scale",
    "advantage": "action_gap_scale",
    "advantage_cap": "max_action_gap",
    "slowing_steps": "learning_rate_decay_steps",
    "last_rate_share": "final_learning_rate_fraction",
    "target_every": "target_update_period",
    "target_follow": "tau",
    "average_follow": "ema_rate",
}
_REWARD_KEYS = {
    "alive_reward": "tick",
    "pipe_reward": "pipe",
    "crash_reward": "crash",
    "padding": "collision_margin",
    "near_miss_penalty": "proximity_penalty",
    "near_miss_pixels": "proximity_range",
}
_GAP_SAMPLING_KEYS = {
    "narrow_drill": "narrow_gap_weight",
    "outermost_drill": "extreme_gap_weight",
    "stretch": "extreme_gap_offset",
}
# The options in the commands of formats 1 and 2 that change a preset.
_FLAG_KEYS = {
    "--spacing": "spacing",
    "--network": "network.size",
    "--exploration": "learner.epsilon_schedule",
    "--discount": "learner.discount",
    "--learning-rate": "learner.learning_rate",
    "--epsilon": "learner.initial_epsilon",
    "--n-step": "learner.n_step",
    "--advantage": "learner.action_gap_scale",
}
_TRAINING_TENSOR_KEYS = {
    "mean": "first_moment",
    "square": "second_moment",
    "powers": "beta_powers",
    "games": "episode_count",
}


class _Format1Settings(msgspec.Struct):
    learner: Json
    practice: Json
    checkpoint_steps: int


def migrate_agent_metadata(metadata: Json) -> Json:
    """Format 1 to 2. Raises msgspec.ValidationError if a migrated field is malformed."""
    is_tabular = metadata.get("algorithm") == "q-table"
    network = _migrate_network(msgspec.convert(metadata.get("network"), dict), is_tabular)
    settings = metadata.get("settings")
    if settings:
        settings = _migrate_settings(settings, is_tabular)
        # Format 1 recorded an extension of the run only in `planned_steps`.
        settings["learner"]["total_timesteps"] = metadata.get("planned_steps")
    return metadata | {"format": 2, "network": network, "settings": settings}


def add_agent_overrides(metadata: Json) -> Json:
    """Format 2 to 3. The recorded command lists what differs from its own release's preset."""
    try:
        arguments = shlex.split(str(metadata.get("command")))[3:]  # after `flappy train NAME`
    except ValueError:
        arguments = []
    overrides = {}
    for flag, text in zip(arguments[::2], arguments[1::2], strict=False):
        key, _, value = text.partition("=") if flag == "--set" else (_FLAG_KEYS.get(flag), "", text)
        if key and not key.startswith("rules."):
            overrides[key] = {"key": key, "value": value}
    if metadata.get("dataset"):
        overrides.pop("spacing", None)  # an offline run's command always had it
    return metadata | {"format": 3, "overrides": list(overrides.values())}


def migrate_training_tensor_name(name: str) -> str:
    """Format 1 to 2."""
    return _TRAINING_TENSOR_KEYS.get(name, name)


def get_fingerprint_network(network: Json) -> Json:
    """Return `network` under its format 1 names, so that an agent's fingerprint never changes."""
    untagged = {key: value for key, value in network.items() if key != "kind"}
    return _rename_network_keys(untagged, {new: old for old, new in _NETWORK_KEYS.items()})


def _migrate_network(network: Json, is_tabular: bool) -> Json:
    kind = "table" if is_tabular else "network"
    return {"kind": kind} | _rename_network_keys(network, _NETWORK_KEYS)


def _migrate_settings(settings: object, is_tabular: bool) -> Json:
    old = msgspec.convert(settings, _Format1Settings)
    learner = _rename_keys(old.learner, _LEARNER_KEYS)
    learner.pop("algorithm", None)
    gap_sampling = {key: old.practice[key] for key in old.practice if key in _GAP_SAMPLING_KEYS}
    rewards = {key: old.practice[key] for key in old.practice if key not in gap_sampling}
    return {
        "learner": {"kind": "tabular" if is_tabular else "dqn"} | learner,
        "rewards": _rename_keys(rewards, _REWARD_KEYS),
        "gap_sampling": _rename_keys(gap_sampling, _GAP_SAMPLING_KEYS),
        "validation": {
            "min_interval": max(old.checkpoint_steps // 10, 1),
            "max_interval": old.checkpoint_steps,
        },
    }


def _rename_network_keys(network: Json, names: dict[str, str]) -> Json:
    renamed = _rename_keys(network, names)
    if "convolutions" in renamed:
        layers = msgspec.convert(renamed["convolutions"], list[dict[str, Any]])
        renamed["convolutions"] = [_rename_keys(layer, names) for layer in layers]
    return renamed


def _rename_keys(values: Json, names: dict[str, str]) -> Json:
    return {names.get(key, key): value for key, value in values.items()}
