"""How a configuration differs from its preset: for the recorded command and the agent's card."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.agent import Agent, get_rule_set
from game.lab.training.config import TrainingConfig, get_stored_config
from game.lab.training.custom_preset import adapt_to_custom_rules
from game.lab.training.fields import FIELDS, format_value, get_field_values
from game.lab.training.options import OPTIONS, get_override_name
from game.lab.training.overrides import CONTROLLING_KEYS, DERIVED_KEYS, fit_value_range, set_fields
from game.lab.training.presets import get_network_size, get_preset
from game.lab.training.resolution import disable_random_warmup, get_base_config
from saves.checkpoint import CheckpointMetadata

# An agent's card shows these by themselves.
_IDENTITY_KEYS = "algorithm", "difficulty", "preset", "seed", "learner.total_timesteps"


class Difference(NamedTuple):
    """The values are text, as `--set` takes it."""

    key: str
    value: str
    preset_value: str


def find_overrides(config: TrainingConfig, initial_agent: Agent | None = None) -> dict[str, Any]:
    """Return overrides that `resolve_config` resolves to `config`, without implied ones."""
    overrides: dict[str, Any] = {"algorithm": config.algorithm, "difficulty": config.difficulty}
    if config.custom_rules:
        # The values, since a rules file can change or be missing where the command is run.
        general_values = get_field_values(replace(config, difficulty="general", custom_rules=None))
        overrides["difficulty"] = "general"
        overrides |= {
            key: value
            for key, value in get_field_values(config).items()
            if key.startswith("rules.") and value != general_values[key]
        }
    if get_base_config(overrides, initial_agent).preset != config.preset:
        overrides["preset"] = config.preset
    if not initial_agent:
        overrides |= _select_network_option(config)
    fields = _find_changed_fields(config, get_base_config(overrides, initial_agent))
    fields |= {"seed": config.seed, "learner.total_timesteps": config.learner.total_timesteps}
    overrides = {get_override_name(key): value for key, value in fields.items()} | overrides
    return {name: overrides[name] for name in OPTIONS | FIELDS if name in overrides}


def list_differences(metadata: CheckpointMetadata) -> list[Difference]:
    """Return the settings of an agent that are not its preset's. Without settings, it has none."""
    try:
        config = get_stored_config(metadata)
        get_rule_set(metadata)  # validates custom rules
        if metadata.inherited_step_count:
            base = get_preset(config.algorithm, config.preset, config.network)
            base = disable_random_warmup(replace(base, observation=config.observation))
            base = replace(base, difficulty=config.difficulty, custom_rules=config.custom_rules)
            if base.custom_rules:
                base = adapt_to_custom_rules(base, is_fine_tuning=True)
        else:
            base = _get_preset_config(config, _select_network_option(config))
        fields = _find_changed_fields(config, fit_value_range(base))
    except ValueError, FlappyLabError:  # an imported file can hold any settings
        return []
    base_values = get_field_values(base)
    if base_values["learner.schedule_steps"] is None and "resumed" in metadata.description:
        fields.pop("learner.schedule_steps", None)  # resuming sets it
    differences = [
        Difference(key, format_value(value), format_value(base_values.get(key)))
        for key, value in fields.items()
        if key not in _IDENTITY_KEYS
    ]
    if not metadata.inherited_step_count and (option := _select_network_option(config)):
        preset_size = get_network_size(_get_preset_config(config, {}).network)
        differences.insert(0, Difference("network", option["network"], str(preset_size)))
    return differences


def _get_preset_config(config: TrainingConfig, network_option: dict[str, str]) -> TrainingConfig:
    overrides = {name: getattr(config, name) for name in ("algorithm", "preset", "difficulty")}
    return get_base_config(overrides | network_option, custom_rules=config.custom_rules)


def _select_network_option(config: TrainingConfig) -> dict[str, str]:
    """Return the `--network`, or none, that leaves the fewest fields to set."""
    values = get_field_values(config)

    def count_differences(network_option: dict[str, str]) -> int:
        base_values = get_field_values(_get_preset_config(config, network_option))
        return sum(base_values.get(key) != value for key, value in values.items())

    candidates = [{"network": size} for size in OPTIONS["network"].choices]
    return min([{}, *candidates], key=count_differences)


def _find_changed_fields(config: TrainingConfig, base: TrainingConfig) -> dict[str, Any]:
    """Each round compares with the defaults that the fields of the earlier rounds imply."""
    values, base_values = get_field_values(config), get_field_values(base)
    later_keys = [key for key in values if key not in (*DERIVED_KEYS, "difficulty")]
    # Whether a target network exists follows from its fields, so only its absence is recorded.
    first_keys = [key for key in CONTROLLING_KEYS if values.get(key) is not True]
    later_keys = [key for key in later_keys if key not in CONTROLLING_KEYS]
    fields: dict[str, Any] = {}
    for keys in (first_keys, later_keys, DERIVED_KEYS):
        implied_values = get_field_values(set_fields(base, fields))
        for key in keys:
            if key in values and key in base_values and values[key] != implied_values.get(key):
                fields[key] = values[key]
    return fields
