"""Converts what a user typed to `GameRules`, or refuses it with the key and the cause."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from game.world.rules import (
    DIFFICULTY_RULES,
    GROUND_Y,
    MAX_PIPE_SPEED,
    CustomRules,
    GameRules,
)
from game.world.viability import is_gap_passable


class Limit(NamedTuple):
    minimum: int
    maximum: float  # a float if the value can be a fraction
    unit: str
    max_count: int = 0  # of a list; 0 for a single number

    @property
    def number_type(self) -> type[float]:
        return type(self.maximum)

    @property
    def noun(self) -> str:
        return "a whole number" if self.number_type is int else "a number"


MIN_PROBABILITY = 0.001  # besides 0; products of smaller ones underflow in the exact crash rate
RULE_LIMITS = {
    "gravity": Limit(1, 5, "pixels a tick, each tick"),
    "flap_velocity": Limit(-20, -2, "pixels a tick; negative is up"),
    "max_velocity": Limit(2, 25, "pixels a tick"),
    "pipe_speed": Limit(1, MAX_PIPE_SPEED, "pixels a tick"),
    # Closer pipes would not fit the schedule's slots; further ones would leave none ahead.
    "pipe_distance": Limit(120, 290, "pixels"),
    "gap_sizes": Limit(1, GROUND_Y, "pixels", max_count=16),
    "gap_tops": Limit(0, GROUND_Y - 1, "pixels below the ceiling", max_count=16),
    "gap_amplitude": Limit(0, 60, "pixels either way"),
    "gust_probability": Limit(0, 1.0, "probability per tick"),
    "sticky_probability": Limit(0, 0.9, "probability per tick"),
}


def parse_rules(
    values: Mapping[str, Any], base: GameRules = DIFFICULTY_RULES["general"]
) -> GameRules:
    """Return `base` with `values` set. Raises ValueError for invalid or impassable rules."""
    if not isinstance(values, Mapping):
        raise ValueError(f"rules must be a mapping such as {{'gravity': 2}}, not {values!r}")
    changes = {key: parse_value(key, value) for key, value in values.items()}
    rules = msgspec.structs.replace(base, **changes)
    size, top = max(rules.gap_sizes), max(rules.gap_tops)
    if top + size > GROUND_Y:
        raise ValueError(
            f"gap_sizes has {size} and gap_tops has {top}, so that gap would end at "
            f"{top + size}, below the ground at {GROUND_Y}"
        )
    size = min(rules.gap_sizes)
    for top in rules.gap_tops if changes else ():
        if not is_gap_passable(rules, top, size):
            raise ValueError(
                f"gap_sizes has {size}, which is impassable: with this gravity, flap_velocity"
                f"{', gap_amplitude' if rules.gap_amplitude else ''} and pipe_speed, no flight "
                f"fits through that gap (at a top of {top})"
            )
    return rules


def parse_custom_rules(fields: object) -> CustomRules:
    """Validate the `custom_rules` that a shared file stores. Raises ValueError."""
    stored = msgspec.convert(fields, CustomRules)
    return CustomRules(stored.name, parse_rules(msgspec.structs.asdict(stored.rules)))


def parse_value(key: str, value: Any) -> float | tuple[float, ...] | None:
    if key not in RULE_LIMITS:
        raise ValueError(f"{key!r} is not a rule. The rules are {', '.join(RULE_LIMITS)}")
    if key == "pipe_distance" and value is None:
        return None
    max_count = RULE_LIMITS[key].max_count
    if not max_count:
        return parse_number(key, value)
    entries = value if isinstance(value, list | tuple | range | np.ndarray) else [value]
    if not 1 <= len(entries) <= max_count:
        raise ValueError(f"{key} needs 1 to {max_count} values, not {len(entries):,}")
    # Sorted, so that the order in which they were typed changes neither the pipes nor the key.
    return tuple(sorted(parse_number(key, entry) for entry in entries))


def parse_number(key: str, value: Any) -> float:
    minimum, maximum, unit, _ = limit = RULE_LIMITS[key]
    value = value.item() if isinstance(value, np.generic) else value
    with suppress(msgspec.ValidationError):
        number = msgspec.convert(value, limit.number_type, strict=False)
        if 0 < number < MIN_PROBABILITY:
            raise ValueError(f"{key} must be 0 or at least {MIN_PROBABILITY}, not {value!r:.60}")
        if minimum <= number <= maximum:
            return number
    raise ValueError(
        f"{key} must be {limit.noun} from {minimum} to {maximum} ({unit}), not {value!r:.60}"
    )
