"""Decides whether a player who sees only the field can pass every sequence of pipes.

This is the viability search against an adversary, who chooses each gap as its pipe enters the
field, and each gust. A *viable set* is an array (bird states, gaps of the second pipe, gaps of the
third), with an axis only for a visible pipe. Bit i of an entry stands for gap i of the nearest.
"""

from functools import lru_cache, reduce
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rules import BIRD_START_Y, GameRules, Spacing
from game.world.viability import HEIGHT_COUNT, get_bird_states

type ViableSet = NDArray[np.unsignedinteger[Any]]


@lru_cache(maxsize=64)
def is_perfect_play_possible(rules: GameRules, spacing: Spacing = "standard") -> bool:
    if rules.sticky_probability:  # NOOP can stick until the ground
        return False
    search = _Search(rules)
    first_phases, cycle = search.schedule.split_phases(spacing)

    # Each pass around the cycle removes the states that fail one cycle later.
    viable = search.create_full_set(cycle[0])
    while not np.array_equal(viable, earlier := search.step_back(viable, cycle)):
        viable = earlier
    viable = search.step_back(viable, first_phases)
    start_index = search.birds.get_state_index(np.array(BIRD_START_Y), np.array(0))
    return bool((viable[start_index] == search.all_gaps).all())


class _Search:
    def __init__(self, rules: GameRules) -> None:
        self.schedule = get_pipe_schedule(rules)
        self.birds = get_bird_states(rules)
        # A larger gap contains the smallest gap with the same top, so it is never harder.
        tops, sizes = tuple(set(rules.gap_tops)), (min(rules.gap_sizes),)
        gaps = replace(rules, gap_tops=tops, gap_sizes=sizes).directed_gaps
        self._gaps = gaps[:, None].repeat(SLOT_COUNT, axis=1)
        self._amplitude = rules.gap_amplitude
        self._bits = (1 << np.arange(len(gaps))).astype(np.min_scalar_type(2 ** len(gaps) - 1))
        self.all_gaps = self._bits.sum(dtype=self._bits.dtype)
        self._next_indices = [
            self.birds.compute_next_indices(disturbance.gust) for disturbance in rules.disturbances
        ]
        self._pipe_counts = self.schedule.visible_counts.clip(min=1)

    def create_full_set(self, phase: int) -> ViableSet:
        gap_axes = [len(self._bits)] * (self._pipe_counts[phase] - 1)
        viable = np.full((self.birds.count + 1, *gap_axes), self.all_gaps)
        viable[-1] = 0
        return viable

    def step_back(self, viable: ViableSet, phases: list[int]) -> ViableSet:
        """`viable` belongs to the tick after `phases`. Return the set at their first."""
        for phase in reversed(phases):
            viable = self._realign_pipes(viable, phase)
            outcomes = (viable[next_index] for next_index in self._next_indices)
            after_noop, after_flap = reduce(np.bitwise_and, outcomes)
            free_gaps = self._find_free_gaps(phase)[self.birds.y]
            viable = np.zeros((len(viable), *after_noop.shape[1:]), viable.dtype)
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

    def _find_free_gaps(self, phase: int) -> ViableSet:
        """Return, for each y, the bits of the gaps with which the bird does not collide."""
        gaps = self.schedule.slide_gaps(phase, self._gaps, self._amplitude)
        min_y, max_y = self.schedule.get_y_bounds(np.full(len(gaps), phase), gaps)
        y = np.arange(HEIGHT_COUNT)[:, None]
        free_gaps: ViableSet = ((min_y <= y) & (y <= max_y)) @ self._bits
        return free_gaps
