"""A round's base pipes: those of its variant, with gaps that shrink until they are closed."""

from functools import lru_cache

import numpy as np

from game.world.episode import EpisodeSpec
from game.world.rules import BIRD_HEIGHT, GROUND_Y, TICKS_PER_SECOND, GameRules, GameVariant
from game.world.simulation import Simulation

# Gaps start wider than the variant's, have its sizes at the second time, and are tight at the
# third. Pressure is the same in both lanes, and no search confirms it: its job is to end the round.
PRESSURE_SECONDS = 0, 50, 80, 95
_INITIAL_EXTRA_SIZE, _MAX_WIDENED_SIZE = 90, 230
_TIGHT_SLACK_FRACTION = 0.9
# Closed pipes follow for this long, in which the slowest rules take every heart.
_CLOSED_TICKS = 1800


def get_arc_size(rules: GameRules) -> int:
    """Return the height that the bird sweeps from a flap to the top of its arc."""
    return BIRD_HEIGHT + sum(range(-rules.flap_velocity, 0, -rules.gravity))


def scale_smallest_gap(rules: GameRules, slack_fraction: float) -> int:
    """Return the smallest gap size of `rules`, with a fraction of what it leaves beside an arc."""
    size = min(rules.gap_sizes)
    return round(size - (1 - slack_fraction) * max(size - get_arc_size(rules), 0))


@lru_cache(maxsize=8)
def get_pass_ticks(variant: GameVariant) -> list[int]:
    """Return the tick at which each pipe of a round is behind the bird."""
    closing_tick = PRESSURE_SECONDS[-1] * TICKS_PER_SECOND
    simulation = Simulation([0], variant.rules, variant.spacing)
    pipe_indices, _, _ = simulation.predict_y_bounds(0, closing_tick + _CLOSED_TICKS)
    ticks: list[int] = (np.flatnonzero(np.diff(pipe_indices)) + 1).tolist()
    return ticks


def create_round_spec(variant: GameVariant, seed: int) -> EpisodeSpec:
    simulation = Simulation([seed], variant.rules, variant.spacing)
    seconds = np.array(get_pass_ticks(variant)) / TICKS_PER_SECOND
    tight_size = scale_smallest_gap(variant.rules, _TIGHT_SLACK_FRACTION)
    pipes = []
    gaps = simulation.get_gaps(0, len(seconds))[:, :2]
    for time, (top, bottom) in zip(seconds, gaps, strict=True):
        size = bottom - top
        wide_size = max(size, min(size + _INITIAL_EXTRA_SIZE, _MAX_WIDENED_SIZE))
        size = round(np.interp(time, PRESSURE_SECONDS, (wide_size, size, tight_size, 1)))
        pipes.append((min(max(int(top + bottom - size) // 2, 0), GROUND_Y - size), size))
    return EpisodeSpec(variant, seed, tuple(pipes))
