"""A backward search for the viable states: those from which some actions avoid every collision."""

from functools import lru_cache

import numpy as np

from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rules import (
    ACTION_COUNT,
    BIRD_WIDTH,
    BIRD_X,
    MAX_BIRD_Y,
    BoolArray,
    GameRules,
    IntArray,
    step_bird,
)

HEIGHT_COUNT = MAX_BIRD_Y + 1


class BirdStates:
    """Enumerates every (y, velocity). The index `count` stands for all states off the field."""

    def __init__(self, rules: GameRules) -> None:
        self.min_velocity = rules.flap_velocity
        self.velocity_count = rules.max_velocity - rules.flap_velocity + 1
        self.count = HEIGHT_COUNT * self.velocity_count
        self.y, velocity_indices = np.divmod(np.arange(self.count), self.velocity_count)
        actions = np.arange(ACTION_COUNT)[:, None]
        next_states = step_bird(rules, self.y, velocity_indices + self.min_velocity, actions)
        self.next_index = self.get_state_index(*next_states)  # (actions, states)

    def get_state_index(self, y: IntArray, velocity: IntArray) -> IntArray:
        is_on_field = (y >= 0) & (y < HEIGHT_COUNT)
        indices = y * self.velocity_count + velocity - self.min_velocity
        return np.where(is_on_field, indices, self.count)

    def compute_viable_sets(self, min_y: IntArray, max_y: IntArray) -> BoolArray:
        """Return (ticks, count + 1): whether a state can stay in bounds to the last tick."""
        viable = np.zeros((len(min_y), self.count + 1), np.bool_)
        viable[:, :-1] = (min_y[:, None] <= self.y) & (max_y[:, None] >= self.y)
        for tick in reversed(range(len(min_y) - 1)):
            viable[tick, :-1] &= viable[tick + 1].take(self.next_index).any(axis=0)
        return viable


get_bird_states = lru_cache(maxsize=8)(BirdStates)


def is_gap_passable(rules: GameRules, top: int, size: int) -> bool:
    """Return whether the first pipe with this gap is passable from any state beside it."""
    schedule = get_pipe_schedule(rules)
    phases = [schedule.initial_phases["wide"]]
    while schedule.nearest_slot[phases[-1]] == 0:
        phases.append(schedule.next_phase[phases[-1]])
    beside_pipe = np.compress(schedule.nearest_x[phases] < BIRD_X + BIRD_WIDTH, phases)
    gaps = np.tile([top, top + size], (len(beside_pipe), SLOT_COUNT, 1))
    bounds = schedule.get_y_bounds(beside_pipe, gaps)
    return bool(get_bird_states(rules).compute_viable_sets(*bounds)[0].any())
