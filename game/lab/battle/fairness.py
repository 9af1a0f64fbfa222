"""Confirms that the target of an attack can survive it, with a margin for human reaction."""

from functools import lru_cache

import numpy as np

from game.world.recording import Attack
from game.world.rules import FLAP, NOOP, GameRules, IntArray, step_bird
from game.world.simulation import Simulation

# An attack is announced WARNING_TICKS before its pipe enters the field. Some flight passes that
# pipe with MARGIN_PIXELS to spare at both lips, and the next pipe too. No two flaps of that flight
# are closer than MIN_FLAP_INTERVAL_TICKS, unless a flap's rise is shorter than that.
# That flight meets no gust and no sticky action.
WARNING_TICKS = 20
MARGIN_PIXELS = 8
MIN_FLAP_INTERVAL_TICKS = 5


def is_attack_fair(simulation: Simulation, env_index: int, attack: Attack, tick_count: int) -> bool:
    """Return whether the bird can survive `tick_count` ticks from its state, with the margin."""
    simulation = simulation.clone()
    simulation.select_envs(np.array([env_index]))
    simulation.replace_gap(0, attack.pipe_index, attack.gap)
    pipe_indices, min_y, max_y = simulation.predict_y_bounds(0, tick_count)
    margins = MARGIN_PIXELS * (pipe_indices == attack.pipe_index)
    y, velocity = int(simulation.y[0]), int(simulation.velocity[0])
    return is_state_viable(simulation.rules, y, velocity, min_y + margins, max_y - margins)


def is_state_viable(
    rules: GameRules, y: int, velocity: int, min_y: IntArray, max_y: IntArray
) -> bool:
    """The viability search for one state, with limited flaps. Index 0 of the bounds is now.

    `compute_viable_sets` answers for every state, and takes a whole frame. This goes forward, and
    holds the heights that are reachable at each velocity as the bits of an integer.
    """
    transitions = _list_transitions(rules)
    reachable = [0] * len(transitions)
    reachable[velocity - rules.velocity_range[0]] = int(min_y[0] <= y <= max_y[0]) << y
    for low, high in zip(min_y[1:].tolist(), max_y[1:].tolist(), strict=True):
        bounds = (2 << high) - (1 << low) if low <= high else 0
        previous, reachable = reachable, []
        for shift, source_indices in transitions:
            heights = 0
            for index in source_indices:
                heights |= previous[index]
            reachable.append((heights << shift if shift > 0 else heights >> -shift) & bounds)
    return any(reachable)


@lru_cache(maxsize=8)
def _list_transitions(rules: GameRules) -> list[tuple[int, list[int]]]:
    """For each velocity, return the change in y, and the indices of the velocities before it."""
    lowest, highest = rules.velocity_range
    velocities = np.arange(lowest, highest + 1)
    shifts, sources = [0] * len(velocities), [list[int]() for _ in velocities]
    # The velocity tells how long ago the last flap was.
    min_velocity = min(rules.flap_velocity + (MIN_FLAP_INTERVAL_TICKS - 1) * rules.gravity, 0)
    for action in (NOOP, FLAP):
        next_states = step_bird(rules, np.array(0), velocities, action)
        for index, (shift, velocity) in enumerate(zip(*next_states, strict=True)):
            if action == NOOP or velocities[index] >= min_velocity:
                shifts[velocity - lowest] = int(shift)
                sources[velocity - lowest].append(index)
    return list(zip(shifts, sources, strict=True))
