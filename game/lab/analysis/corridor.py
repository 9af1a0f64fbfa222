"""The safe corridor: for each tick, the heights that are viable and those where a flap is."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from game.world.rules import BIRD_X, FIELD_WIDTH, FLAP, NOOP, BoolArray, IntArray
from game.world.simulation import Simulation
from game.world.viability import HEIGHT_COUNT, BirdStates, get_bird_states

_UPDATE_PERIOD_TICKS = 20
_MARGIN_TICKS = 40  # searched beyond the field, so that the visible part is final


@dataclass(frozen=True)
class Corridor:
    """Arrays are indexed by tick. An interval is (first y, last y), or (-1, -1) if it is empty."""

    distances: IntArray  # how far the pipes have moved, from any origin
    viable_intervals: IntArray  # encloses each y that is viable at some velocity
    flap_intervals: IntArray  # the longest run of y from which a flap is viable


def create_corridor(bird_states: BirdStates, viable: BoolArray, distances: IntArray) -> Corridor:
    """`viable` is a result of `compute_viable_sets`. Its last tick is left out."""
    heights = viable[:-1, :-1].reshape(len(viable) - 1, HEIGHT_COUNT, -1).any(axis=2)
    # A flap sets the velocity, so its outcome depends on y alone.
    after_flap = bird_states.next_index[FLAP, :: bird_states.velocity_count]
    return Corridor(
        distances[:-1],
        _find_enclosing_intervals(heights),
        _find_longest_intervals(heights & viable[1:, after_flap]),
    )


class CorridorTracker:
    """Follows a running episode. Each tick costs one step, and every 20th a search."""

    corridor: Corridor
    start_tick: int  # the episode's tick at index 0 of `corridor`

    def __init__(self, simulation: Simulation, tick: int) -> None:
        """`simulation` is a batch of one, at `tick`."""
        self.simulation = simulation
        self._future = simulation.clone()
        visible_ticks = (FIELD_WIDTH - BIRD_X) // simulation.rules.pipe_speed
        length = visible_ticks + _UPDATE_PERIOD_TICKS + _MARGIN_TICKS
        self._bounds: deque[tuple[IntArray, IntArray]] = deque(maxlen=length)
        for _ in range(length):
            self._append_bounds()
        self._update_corridor(tick)

    def advance(self, tick: int) -> None:
        """Call after each step of the simulation."""
        self._append_bounds()
        if tick - self.start_tick >= _UPDATE_PERIOD_TICKS:
            self._update_corridor(tick)

    def _append_bounds(self) -> None:
        future = self._future
        self._bounds.append(future.schedule.get_y_bounds(future.phase, future.gaps))
        future.step([NOOP])

    def _update_corridor(self, tick: int) -> None:
        rules = self.simulation.rules
        bird_states = get_bird_states(rules)
        viable = bird_states.compute_viable_sets(*np.array(self._bounds)[..., 0].T)
        distances = rules.pipe_speed * np.arange(len(viable))
        self.corridor = create_corridor(bird_states, viable, distances)
        self.start_tick = tick


def _find_enclosing_intervals(heights: BoolArray) -> IntArray:
    first, last = heights.argmax(axis=1), HEIGHT_COUNT - 1 - heights[:, ::-1].argmax(axis=1)
    return np.where(heights.any(axis=1)[:, None], np.column_stack([first, last]), -1)


def _find_longest_intervals(heights: BoolArray) -> IntArray:
    y = np.arange(HEIGHT_COUNT)
    run_lengths = y - np.maximum.accumulate(np.where(heights, -1, y), axis=1)
    last = run_lengths.argmax(axis=1)
    first = last - run_lengths.max(axis=1) + 1
    return np.where(heights.any(axis=1)[:, None], np.column_stack([first, last]), -1)
