"""Turns `--vary`, `--set` and `--config` into the fields of a `StudyConfig`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from game.errors import FlappyLabError
from game.lab.training.config.parse import (
    MAX_VALUE_LENGTH,
    OPTIONS,
    find_field,
    format_value,
    split_assignment,
)

MAX_VALUE_COUNT = 20  # of one `--vary`
# The field of `StudyConfig` that each of these overrides belongs to.
_STUDY_FIELDS = {
    "algorithm": "algorithms",
    "exploration": "epsilon_schedules",
    "difficulty": "difficulties",
    "steps": "total_timesteps",
}
# A sweep runs one agent for each value, not the thesis's whole grid.
_SWEEP_DEFAULTS = {
    "algorithms": ("ddqn",),
    "epsilon_schedules": ("sinusoidal",),
    "difficulties": ("general",),
}
_REFUSALS = {
    "seed": "A study numbers its seeds from 1. Give their count with --seeds.",
    "minutes": "A study counts steps, not minutes, so that it can be repeated.",
}


def add_settings(
    options: Mapping[str, Any],
    overrides: Mapping[str, Any],
    sweeps: Sequence[str],
    file_overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Return `options`, the given fields of `StudyConfig`, with those that the others imply.

    `overrides` apply to every trial, and each of `sweeps` is "KEY=A,B,C". The other arguments take
    precedence over `file_overrides`.
    """
    parsed_sweeps = list(map(_parse_sweep, sweeps))
    varied = dict(parsed_sweeps)
    names = [*overrides, *(name for name, _ in parsed_sweeps)]
    for name in names:
        if names.count(name) > 1 or _STUDY_FIELDS.get(name) in options:
            raise FlappyLabError(f"{name} is given twice. Give it in one option only.")
    overrides = {**(file_overrides or {}), **overrides}
    for name in _REFUSALS.keys() & (overrides.keys() | varied.keys()):
        raise FlappyLabError(_REFUSALS[name])
    for name in ("algorithm", "preset"):
        values = {overrides.get(name), *varied.get(name, ())}
        for value in values.intersection(OPTIONS[name].offline_choices):
            raise FlappyLabError(f"{name}={value} learns from recordings, and a study has none.")
    if "custom" in (overrides.get("difficulty"), *varied.get("difficulty", ())):
        raise FlappyLabError("For custom rules, set or vary their keys, such as rules.gravity=2.")

    fields: dict[str, Any] = dict(_SWEEP_DEFAULTS if varied else {})
    for name in _STUDY_FIELDS.keys() & overrides.keys() - varied.keys():
        fields[_STUDY_FIELDS[name]] = overrides[name] if name == "steps" else (overrides[name],)
    fixed = {
        name: format_value(value)
        for name, value in sorted(overrides.items())
        if name not in _STUDY_FIELDS and name not in varied
    }
    if fixed or varied:
        fields |= {"settings": tuple(fixed.items()), "sweeps": tuple(varied.items())}
    return fields | dict(options)


def _parse_sweep(text: str) -> tuple[str, tuple[str, ...]]:
    """Return the override's name, and its distinct values as canonical text."""
    typed_key, typed_values = split_assignment(text)
    field = find_field(typed_key)
    if field.name == "rules.name":
        raise FlappyLabError("rules.name has no effect on training, so it cannot be varied.")
    items = _split_values(typed_values[: MAX_VALUE_COUNT * MAX_VALUE_LENGTH])
    if any(re.fullmatch(r"0\d+", item) for item in items):
        raise FlappyLabError(
            "In --vary a comma separates values, so write numbers like 1000 and 0.05, "
            f"not {typed_values!r:.60}."
        )
    if not 1 <= len(items) <= MAX_VALUE_COUNT:
        raise FlappyLabError(f"--vary takes 1 to {MAX_VALUE_COUNT} values, not {len(items):,}.")
    return field.name, tuple(dict.fromkeys(format_value(field.parse(item)) for item in items))


def _split_values(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "[({") - (character in "])}")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]
