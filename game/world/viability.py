"""A backward search for the viable states: those from which some actions avoid every collision."""

from functools import lru_cache

import numpy as np

from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rules import (
    ACTION_COUNT,
    BIRD_WIDTH,
    BIRD_X,
    DOWN,
    MAX_BIRD_Y,
    UP,
    BoolArray,
    GameRules,
    IntArray,
    step_bird,
)

HEIGHT_COUNT = MAX_BIRD_Y + 1


class BirdStates:
    """Enumerates every (y, velocity). The index `count` stands for all states off the field."""

    def __init__(self, rules: GameRules) -> None:
        self._rules = rules
        self.min_velocity, max_velocity = rules.velocity_range
        self.velocity_count = max_velocity - self.min_velocity + 1
        self.count = HEIGHT_COUNT * self.velocity_count
        self.y = np.arange(self.count) // self.velocity_count
        self.next_index = self.compute_next_indices(gust=0)  # viability assumes no disturbance

    def compute_next_indices(self, gust: int) -> IntArray:
        """Return (actions, states): the index of each successor."""
        velocity = np.arange(self.count) % self.velocity_count + self.min_velocity
        actions = np.arange(ACTION_COUNT)[:, None]
        return self.get_state_index(*step_bird(self._rules, self.y, velocity, actions, gust))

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
    for direction in (UP, DOWN) if rules.gap_amplitude else (0,):
        gaps = np.tile([top, top + size, direction], (len(beside_pipe), SLOT_COUNT, 1))
        gaps = schedule.slide_gaps(beside_pipe, gaps, rules.gap_amplitude)[..., :2]
        bounds = schedule.get_y_bounds(beside_pipe, gaps)
        if not get_bird_states(rules).compute_viable_sets(*bounds)[0].any():
            return False
    return True
