"""Ranges of rules: a rules file in which some values vary, and the passable rules drawn from it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np

from game.world.rule_validation import RULE_LIMITS, parse_number, parse_value
from game.world.rules import BIRD_WIDTH, BIRD_X, GROUND_Y, CustomRules, GameRules
from game.world.simulation import Simulation
from game.world.viability import BirdStates

MAX_CHOICE_COUNT = 32  # of a list of choices
_MAX_ATTEMPTS = 200  # in a row, to draw passable rules
_MIN_CLEARANCE = 2  # in pixels; training counts a closer pass as a crash
_LIST_LENGTHS = {"gap_sizes": 2, "gap_tops": 6}  # of a list that is drawn from an interval


class _Interval(msgspec.Struct, forbid_unknown_fields=True):
    min: int
    max: int
    step: Annotated[int, msgspec.Meta(ge=1)] = 1


class RuleRange(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`values` is the content of a rules file. Raises ValueError if one is invalid.

    A value that varies is `{min, max, step}`, or for a rule that is one number, a list of choices.
    With no such value, the range is a single course.
    """

    name: Annotated[str, msgspec.Meta(max_length=255)]
    values: dict[str, Any]

    def __post_init__(self) -> None:
        values = {key: value for key, value in self.values.items() if value is not None}
        values = msgspec.json.decode(msgspec.json.encode(values, enc_hook=_convert_array))
        msgspec.structs.force_setattr(self, "values", values)  # as they are after being stored
        self.parse_values()

    def __hash__(self) -> int:
        return hash(self.name)

    def parse_values(self) -> tuple[dict[str, Any], dict[str, Sequence[float]]]:
        """Return the fixed values, and the choices of those that vary."""
        fixed, choices = {}, {}
        for key, value in self.values.items():
            if _is_varying(key, value):
                choices[key] = _parse_choices(key, value)
            else:
                fixed[key] = parse_value(key, value)
        return fixed, choices

    @property
    def custom_rules(self) -> CustomRules | None:
        """The single course, or None if a value varies."""
        fixed, choices = self.parse_values()
        return None if choices else CustomRules(self.name, GameRules(**fixed))

    def sample_rules(self, count: int, rng: np.random.Generator) -> list[GameRules]:
        """Raises ValueError if the range has almost no passable rules."""
        if custom_rules := self.custom_rules:
            return [custom_rules.rules] * count
        fixed, choices = self.parse_values()

        def sample_passable_rules() -> GameRules:
            for _ in range(_MAX_ATTEMPTS):
                drawn = {key: _draw_value(key, each, rng) for key, each in choices.items()}
                if _can_pass_extreme_gaps(rules := GameRules(**fixed, **drawn)):
                    return rules
            raise ValueError(
                f"none of {_MAX_ATTEMPTS} rules drawn from {self.name!r} is passable. It needs "
                f"larger gap_sizes or closer gap_tops, and gaps that end above {GROUND_Y}"
            )

        return [sample_passable_rules() for _ in range(count)]


type RuleMixture = tuple[RuleRange, ...]  # each episode draws a member, and then rules from it


def has_varying_value(values: Mapping[str, Any]) -> bool:
    return any(_is_varying(key, value) for key, value in values.items())


def convert_to_range(rules: CustomRules | RuleRange) -> RuleRange:
    if isinstance(rules, RuleRange):
        return rules
    return RuleRange(rules.name, msgspec.to_builtins(rules.rules))


def _convert_array(value: Any) -> Any:
    if not isinstance(value, range | np.ndarray | np.generic):
        raise ValueError(f"a rule cannot be {value!r:.60}")
    return np.asarray(value).tolist()


def _is_varying(key: str, value: Any) -> bool:
    is_choice_list = isinstance(value, list | tuple | range) and key not in _LIST_LENGTHS
    return key in RULE_LIMITS and (isinstance(value, Mapping) or is_choice_list)


def _parse_choices(key: str, value: Any) -> Sequence[float]:
    if isinstance(value, list):
        if not 1 <= len(value) <= MAX_CHOICE_COUNT:
            raise ValueError(f"{key} needs 1 to {MAX_CHOICE_COUNT} choices, not {len(value):,}")
        return [parse_number(key, each) for each in value]
    if RULE_LIMITS[key].number_type is float:
        raise ValueError(f"{key} varies by a list of choices, such as [0, 0, 0.05]")
    try:
        interval = msgspec.convert(value, _Interval)
    except msgspec.ValidationError as error:
        raise ValueError(f"{key} must be like {{min = 1, max = 5, step = 2}}: {error}") from None
    if parse_number(key, interval.min) > parse_number(key, interval.max):
        raise ValueError(f"{key} has min={interval.min} above max={interval.max}")
    return range(interval.min, interval.max + 1, interval.step)


def _draw_value(key: str, choices: Sequence[float], rng: np.random.Generator) -> Any:
    """A list spans the interval between two draws."""
    first, second = (choices[index] for index in rng.integers(len(choices), size=2))
    if key not in _LIST_LENGTHS:
        return first
    return tuple(sorted(np.linspace(first, second, _LIST_LENGTHS[key], dtype=int).tolist()))


@lru_cache(maxsize=1024)  # a small range repeats its rules
def _can_pass_extreme_gaps(rules: GameRules) -> bool:
    """Whether some flight dives from the highest gap to the lowest, and climbs back.

    It approximates `is_perfect_play_possible`, which is too slow here, and ignores chance.
    """
    size, low, high = min(rules.gap_sizes), max(rules.gap_tops), min(rules.gap_tops)
    if low + max(rules.gap_sizes) > GROUND_Y:
        return False
    simulation = Simulation([0], rules, pipe_sequence=[(high, size), (low, size), (high, size)])
    first_tick = (simulation.pipe_x[0, 0] - BIRD_X - BIRD_WIDTH) // rules.pipe_speed
    tick_count = first_tick + (2 * (rules.pipe_distance or 150) + 86) // rules.pipe_speed
    pipe_indices, min_y, max_y = simulation.predict_y_bounds(0, tick_count)
    ticks = np.flatnonzero(pipe_indices < 3)[first_tick:]
    bounds = min_y[ticks] + _MIN_CLEARANCE, max_y[ticks] - _MIN_CLEARANCE
    return bool(BirdStates(rules).compute_viable_sets(*bounds)[0].any())
