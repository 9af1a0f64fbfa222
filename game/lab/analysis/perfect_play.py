"""Decides whether a player who sees only the field can pass every sequence of pipes.

This is the viability search against an adversary, who chooses each gap as its pipe enters the
field. A *viable set* is an array (bird states, gaps of the second pipe, gaps of the third), with
an axis only for a visible pipe. Bit i of an entry stands for gap i of the nearest pipe.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rules import BIRD_START_Y, BIRD_X, FIELD_WIDTH, PIPE_WIDTH, GameRules, Spacing
from game.world.viability import HEIGHT_COUNT, get_bird_states

type ViableSet = NDArray[np.uint16]  # rules have at most 16 gap tops


@lru_cache(maxsize=64)
def is_perfect_play_possible(rules: GameRules, spacing: Spacing = "standard") -> bool:
    search = _Search(rules)
    phases = [search.schedule.initial_phases[spacing]]
    while (phase := search.schedule.next_phase[phases[-1]]) not in phases:
        phases.append(phase)
    cycle_start = phases.index(phase)

    # Each pass around the cycle removes the states that fail one cycle later.
    viable = search.create_full_set(phase)
    while not np.array_equal(viable, earlier := search.step_back(viable, phases[cycle_start:])):
        viable = earlier
    viable = search.step_back(viable, phases[:cycle_start])
    start_index = search.birds.get_state_index(np.array(BIRD_START_Y), np.array(0))
    return bool((viable[start_index] == search.all_gaps).all())


class _Search:
    def __init__(self, rules: GameRules) -> None:
        self.schedule = get_pipe_schedule(rules)
        self.birds = get_bird_states(rules)
        # A larger gap contains the smallest gap with the same top, so it is never harder.
        tops = np.unique(rules.gap_tops)
        gaps = np.column_stack([tops, tops + min(rules.gap_sizes)])
        self._gaps = gaps[:, None].repeat(SLOT_COUNT, axis=1)
        self._bits = (1 << np.arange(len(tops))).astype(np.uint16)
        self.all_gaps = self._bits.sum(dtype=np.uint16)
        pipe_x = self.schedule.pipe_x
        is_visible = (pipe_x + PIPE_WIDTH > BIRD_X) & (pipe_x < FIELD_WIDTH)
        self._pipe_counts = is_visible.sum(axis=1).clip(min=1)

    def create_full_set(self, phase: int) -> ViableSet:
        gap_axes = [len(self._bits)] * (self._pipe_counts[phase] - 1)
        viable = np.full((self.birds.count + 1, *gap_axes), self.all_gaps)
        viable[-1] = 0
        return viable

    def step_back(self, viable: ViableSet, phases: list[int]) -> ViableSet:
        """`viable` belongs to the tick after `phases`. Return the set at their first."""
        for phase in reversed(phases):
            after_noop, after_flap = self._realign_pipes(viable, phase)[self.birds.next_index]
            free_gaps = self._find_free_gaps(phase)[self.birds.y]
            viable = np.zeros((len(viable), *after_noop.shape[1:]), np.uint16)
            viable[:-1] = ((after_noop | after_flap).T & free_gaps).T
        return viable

    def _realign_pipes(self, viable: ViableSet, phase: int) -> ViableSet:
        """Express the next tick's `viable` in terms of the pipes that are visible at `phase`."""
        next_phase = self.schedule.next_phase[phase]
        passes_pipe = self.schedule.nearest_x[next_phase] > self.schedule.nearest_x[phase]
        remaining_count = self._pipe_counts[phase] - passes_pipe
        if not remaining_count:
            return (viable == self.all_gaps) * self.all_gaps  # type: ignore[no-any-return]
        if self._pipe_counts[next_phase] > remaining_count:
            viable = np.bitwise_and.reduce(viable, axis=-1)
        if passes_pipe:
            viable = np.stack([(viable & bit > 0) * self.all_gaps for bit in self._bits], axis=1)
        return viable

    def _find_free_gaps(self, phase: int) -> NDArray[np.uint16]:
        """Return, for each y, the bits of the gaps with which the bird does not collide."""
        min_y, max_y = self.schedule.get_y_bounds(np.full(len(self._bits), phase), self._gaps)
        y = np.arange(HEIGHT_COUNT)[:, None]
        return ((min_y <= y) & (y <= max_y)) @ self._bits
