"""An agent's action and value at every position of the bird among fixed pipes.

Each position is a state of the real simulation, observed as in a game. Its x selects the tick, and
its earlier frames show a bird that has fallen to there.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ai.network import QNetworkSpec
from game.lab.agent import Agent, is_high_resolution
from game.world.observations import ObservationSpec, create_observer
from game.world.pipe_schedule import SLOT_COUNT
from game.world.rules import (
    BIRD_HEIGHT,
    BIRD_WIDTH,
    BIRD_X,
    FIELD_WIDTH,
    FLAP,
    GROUND_Y,
    NOOP,
    BoolArray,
    GameRules,
    GameVariant,
    IntArray,
)
from game.world.simulation import Simulation

CELL_SIZE, HIGH_RESOLUTION_CELL_SIZE = 4, 12  # in field pixels
_FIRST_PIPE_X = 92


class StateGrid(NamedTuple):
    """The cells tile the field above the ground. In each, the bird's centre is at the cell's."""

    observations: NDArray[Any]  # by cell, row by row
    clearance: IntArray  # (rows, columns); below 0, the bird has collided
    pipes: list[tuple[int, int, int]]  # x, gap top, gap bottom
    velocity: int  # of the bird in every cell


@dataclass(frozen=True)
class PolicyMap:
    """The arrays are (rows, columns), as in `grid`."""

    grid: StateGrid
    flaps: BoolArray
    safety: NDArray[np.float32] | None  # max Q from 0 to 1; None if the agent has no Q-values
    is_safety_relative: bool  # scaled to this map's values, not from a crash to endless survival


def compute_policy_map(agent: Agent, variant: GameVariant) -> PolicyMap:
    grid = create_state_grid(agent.observation_spec, variant)
    shape = grid.clearance.shape
    flaps = agent.select_actions(grid.observations).reshape(shape) == FLAP
    if not agent.metadata.has_q_values:
        return PolicyMap(grid, flaps, None, False)
    values = agent.compute_q_values(grid.observations).max(axis=1).reshape(shape)
    spec = agent.network_spec
    value_range = spec.value_range if isinstance(spec, QNetworkSpec) else None
    # Only where no reward is positive does the value measure risk and nothing else.
    if value_range and value_range[1] <= 0:
        (low, high), is_relative = value_range, False
    else:
        (low, high), is_relative = np.percentile(values[grid.clearance >= 0], (2, 98)), True
    safety = (values - low) / (high - low) if high > low else np.full(shape, 0.5)
    return PolicyMap(grid, flaps, safety.clip(0, 1).astype(np.float32), is_relative)


@lru_cache(maxsize=2)
def create_state_grid(spec: ObservationSpec, variant: GameVariant) -> StateGrid:
    rules = variant.rules
    cell_size = HIGH_RESOLUTION_CELL_SIZE if is_high_resolution(spec) else CELL_SIZE
    simulation = Simulation([0], rules, variant.spacing, _get_pipe_sequence(rules))
    # The pipes of every tick, until the bird has crossed the map.
    map_tick = (int(simulation.pipe_x[0, 0]) - _FIRST_PIPE_X) // rules.pipe_speed
    first_gaps = simulation.directed_gaps[0].copy()
    phases, gaps = [], []
    for _ in range(map_tick + FIELD_WIDTH // rules.pipe_speed + 1):
        phases.append(simulation.phase[0])
        gaps.append(simulation.gaps[0].copy())
        simulation.step([NOOP])
    pipe_x = simulation.schedule.pipe_x[phases[map_tick]].tolist()
    # A gap that slides is drawn where it is as the bird passes, which the nearby cells show.
    passing_phase = phases[map_tick + (_FIRST_PIPE_X - BIRD_X) // rules.pipe_speed]
    pipes = []
    for x, gap in zip(pipe_x, first_gaps, strict=True):
        in_each_slot = np.tile(gap, (SLOT_COUNT, 1))
        slid_gaps = simulation.schedule.slide_gaps(passing_phase, in_each_slot, rules.gap_amplitude)
        pipes.append((x, *slid_gaps[0].tolist()))

    center_x, center_y = np.meshgrid(
        _get_cell_centers(FIELD_WIDTH, cell_size), _get_cell_centers(GROUND_Y, cell_size)
    )
    distances = center_x.ravel() - (BIRD_X + BIRD_WIDTH // 2)
    ticks = map_tick + np.rint(distances / rules.pipe_speed).astype(np.int64)
    y = np.rint(center_y.ravel()).astype(np.int64) - BIRD_HEIGHT // 2
    velocity = rules.max_velocity // 2

    simulation.select_envs(np.zeros(len(y), np.intp))  # one copy for each cell
    simulation.velocity = np.full(len(y), velocity)
    observer = create_observer(spec, simulation)
    for lag in reversed(range(spec.frame_stack_size)):
        earlier_ticks = (ticks - lag).clip(0)
        simulation.phase, simulation.gaps = (
            np.array(phases)[earlier_ticks],
            np.array(gaps)[earlier_ticks],
        )
        simulation.y = y - sum(velocity - rules.gravity * tick for tick in range(lag))
        observations = observer.observe()
    clearance = simulation.schedule.compute_clearance(y, simulation.phase, simulation.gaps)
    return StateGrid(observations, clearance.reshape(center_x.shape), pipes, velocity)


def _get_pipe_sequence(rules: GameRules) -> list[tuple[int, int]]:
    """The narrowest gap, at alternately its lowest and its highest position."""
    size = min(rules.gap_sizes)
    return [(max(rules.gap_tops), size), (min(rules.gap_tops), size)] * 3


def _get_cell_centers(length: int, cell_size: int) -> NDArray[np.float64]:
    cell_count = round(length / cell_size)
    return (np.arange(cell_count) + 0.5) * length / cell_count
