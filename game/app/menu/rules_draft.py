"""What the sliders of the Custom screen do to a set of rules, and the check of the result."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from game.app.render.scene import BirdState, RenderState, get_visible_pipes
from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.lab.analysis.trajectory import plan_trajectory
from game.world.rule_validation import RULE_LIMITS, parse_rules
from game.world.rules import GROUND_Y, GameRules
from game.world.simulation import Simulation

_CLASSIC_PIPE_DISTANCE = 147  # the mean of the standard spacing
_PREVIEW_DISTANCE = 1600  # in pixels
_MAX_PREVIEW_TICKS = 600
_MAX_PREVIEW_COUNT = 3  # of attempts to show an episode that chance does not end
_FALL_TICKS = 40
_GAP_STEP = 5
_MIN_GAP_SIZE = 40
# Each further gap multiplies the states that `verify` has to check.
_MAX_GAP_COUNTS = {"gap_sizes": 4, "gap_tops": 8}


class RuleSlider(NamedTuple):
    caption: str
    key: str  # of `GameRules`
    values: range
    list_index: int | None = None  # 0 or -1: the end of the list that it moves
    scale: int = 1  # of the slider's value to the rule's: -1, or 100 for a percentage

    def get_value(self, rules: GameRules) -> int:
        value = getattr(rules, self.key)
        if self.list_index is not None:
            return int(value[self.list_index])
        return _CLASSIC_PIPE_DISTANCE if value is None else round(self.scale * float(value))

    def format_value(self, rules: GameRules) -> str:
        value = getattr(rules, self.key)
        if not value:
            return "Usual" if value is None else "None"
        return f"{100 * value:.3g}%" if self.scale == 100 else str(self.get_value(rules))

    def apply_value(self, rules: GameRules, value: int) -> GameRules:
        """The other gap sliders yield, so that every gap stays above the ground."""
        if self.list_index is None:
            number_type = RULE_LIMITS[self.key].number_type
            return replace(rules, **{self.key: number_type(value / self.scale)})
        values = getattr(rules, self.key)
        if self.list_index == 0:
            rules = _set_range(rules, self.key, value, max(values[-1], value))
        else:
            rules = _set_range(rules, self.key, min(values[0], value), value)
        other_key = "gap_tops" if self.key == "gap_sizes" else "gap_sizes"
        others, limit = getattr(rules, other_key), GROUND_Y - getattr(rules, self.key)[-1]
        if others[-1] > limit:
            rules = _set_range(rules, other_key, min(others[0], limit), limit)
        return rules


def _get_range(key: str, step: int = 1) -> range:
    minimum, maximum = sorted(map(abs, RULE_LIMITS[key][:2]))
    return range(int(minimum), int(maximum) + 1, step)


_SIZES = range(_MIN_GAP_SIZE, 301, _GAP_STEP)
_TOPS = range(0, GROUND_Y - _MIN_GAP_SIZE, _GAP_STEP)
RULE_SLIDERS = (
    RuleSlider("Gravity", "gravity", _get_range("gravity")),
    RuleSlider("Flap strength", "flap_velocity", _get_range("flap_velocity"), scale=-1),
    RuleSlider("Fastest fall", "max_velocity", _get_range("max_velocity")),
    RuleSlider("Pipe speed", "pipe_speed", _get_range("pipe_speed")),
    RuleSlider("Pipe distance", "pipe_distance", _get_range("pipe_distance", 10)),
    RuleSlider("Narrowest gap", "gap_sizes", _SIZES, 0),
    RuleSlider("Widest gap", "gap_sizes", _SIZES, -1),
    RuleSlider("Highest gap", "gap_tops", _TOPS, 0),
    RuleSlider("Lowest gap", "gap_tops", _TOPS, -1),
    RuleSlider("Sliding gaps", "gap_amplitude", _get_range("gap_amplitude", 2)),
    RuleSlider("Gusts", "gust_probability", range(26), scale=100),
    RuleSlider("Icy flaps", "sticky_probability", range(26), scale=100),
)


def _set_range(rules: GameRules, key: str, first: int, last: int) -> GameRules:
    count = min((last - first + 9) // 10 + 1, _MAX_GAP_COUNTS[key])
    return replace(rules, **{key: tuple(np.linspace(first, last, count, dtype=int).tolist())})


@dataclass(frozen=True)
class RulesCheck:
    rules: GameRules
    is_passable: bool  # each gap on its own
    allows_perfect_play: bool  # if there is no gust or sticky action
    preview: list[RenderState]  # one for each tick


def check_rules(rules: GameRules) -> RulesCheck:
    try:
        parse_rules(asdict(rules))
    except ValueError:  # the sliders allow no other fault
        return RulesCheck(rules, False, False, _simulate_preview(rules))
    undisturbed = replace(rules, gust_probability=0, sticky_probability=0)
    for seed in range(_MAX_PREVIEW_COUNT if rules.has_chance else 1):
        preview = _simulate_preview(rules, seed)
        if not preview[-1].birds[0].crashed:
            break
    return RulesCheck(rules, True, is_perfect_play_possible(undisturbed), preview)


def _simulate_preview(rules: GameRules, seed: int = 0) -> list[RenderState]:
    """It starts with the extremes, so that each slider's effect shows at once."""
    sizes, tops = rules.gap_sizes, rules.gap_tops
    extremes = [(tops[0], sizes[-1]), (tops[-1], sizes[0]), (tops[0], sizes[0])]
    simulation = Simulation([seed], rules, pipe_sequence=[*extremes, (tops[-1], sizes[-1])])
    tick_count = min(_PREVIEW_DISTANCE // rules.pipe_speed, _MAX_PREVIEW_TICKS)
    states = []
    for tick, action in enumerate(plan_trajectory(simulation, tick_count)):
        simulation.step([action])
        bird = BirdState.from_simulation(simulation, "player")
        states.append(RenderState(tick, rules.pipe_speed, get_visible_pipes(simulation), [bird]))
        if bird.crashed:
            break
    for _ in range(_FALL_TICKS if bird.crashed else 0):
        bird = bird.advance_fall(rules, scrolls=False)
        states.append(RenderState(tick, rules.pipe_speed, states[-1].pipes, [bird], 1, False))
    return states
