"""The one simulation of the game, vectorized over environments."""

from collections.abc import Sequence
from copy import copy
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from game.world.elementwise import any_true
from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rules import (
    BIRD_START_Y,
    GROUND_Y,
    SPACINGS,
    BoolArray,
    GameRules,
    IntArray,
    Spacing,
    step_bird,
)
from game.world.seeds import compute_random_bits
from game.world.start_states import StartStates

type PipeSequence = Sequence[tuple[int, int]]  # the (gap top, gap size) of each pipe, in order
type EnvIndices = IntArray | BoolArray  # indices, or a mask

_SHARED_ATTRIBUTES = ("rules", "schedule", "_gap_pool")


class SimulationState(TypedDict, total=False):
    """The arrays that `Simulation.set_state` can overwrite. Each value is broadcast."""

    y: ArrayLike
    velocity: ArrayLike
    score: ArrayLike
    phase: ArrayLike
    gaps: ArrayLike


class Simulation:
    """One environment for each seed. An episode's pipes depend on its seed alone.

    The state arrays have the shape of `seeds`. A scalar seed gives scalar state, which steps
    several times faster than a batch of one. The caller resets or removes a crashed environment.
    """

    def __init__(
        self,
        seeds: ArrayLike,
        rules: GameRules,
        spacing: Spacing | Sequence[Spacing] = "standard",
        pipe_sequence: PipeSequence = (),
        gap_pool: IntArray | None = None,
    ) -> None:
        """`spacing` is shared or per environment, and `pipe_sequence` fixes the first pipes.

        The other gaps are sampled uniformly from `gap_pool`, by default `rules.gaps`.
        """
        self.rules = rules
        self.schedule = get_pipe_schedule(rules)
        self._gap_pool = rules.gaps if gap_pool is None else gap_pool

        self.seeds = np.array(seeds, np.uint64)
        shape = self.seeds.shape
        self._initial_phase = np.full(shape, np.vectorize(self._get_initial_phase)(spacing))
        self.y = self.velocity = self.score = self.phase = np.zeros(shape, np.int64)
        self.scored = np.zeros(shape, np.bool_)  # on the last tick
        self.gaps = np.zeros((*shape, SLOT_COUNT, 2), np.int64)  # (top, bottom) in each slot
        self.despawn_count = np.zeros(shape, np.int64)  # also the index of the pipe in slot 0
        self._fixed_gaps = np.zeros((*shape, 0, 2), np.int64)
        self._fixed_gap_count = np.zeros(shape, np.int64)
        self.reset(np.ones(shape, np.bool_), self.seeds, pipe_sequence)

    def __len__(self) -> int:
        return self.seeds.size

    @property
    def pipe_x(self) -> IntArray:
        """The left edge of the pipe in each slot: (..., SLOT_COUNT)."""
        return self.schedule.pipe_x.take(self.phase, axis=0)

    @property
    def crashed(self) -> BoolArray:
        return self.clearance < 0

    def reset(self, mask: BoolArray, seeds: ArrayLike, pipe_sequence: PipeSequence = ()) -> None:
        """Start a new episode where `mask` is true, with one of `seeds` for each."""
        if not isinstance(pipe_sequence, tuple) or pipe_sequence or self._fixed_gaps.size:
            self._fix_gaps(mask, convert_to_gaps(pipe_sequence))
        self.seeds[mask] = seeds
        self.despawn_count[mask] = 0
        self._sample_gaps(mask)
        self.y = np.where(mask, BIRD_START_Y, self.y)
        self.velocity = np.where(mask, 0, self.velocity)
        self.phase = np.where(mask, self._initial_phase, self.phase)
        self.score = np.where(mask, 0, self.score)
        self.scored = self.scored & ~mask
        self.clearance = self.schedule.compute_clearance(self.y, self.phase, self.gaps)

    def set_states(self, mask: BoolArray, states: StartStates) -> None:
        """Move the newly reset environments of `mask` to `states`, one for each."""
        self._fix_gaps(mask, states.gaps)
        self.set_state(
            mask, y=states.y, velocity=states.velocity, phase=states.phase, gaps=states.gaps
        )

    def set_state(self, index: Any = ..., **state: Unpack[SimulationState]) -> None:
        """Overwrite the given state of the environments at `index`, and update `clearance`."""
        for name, value in state.items():
            values = np.array(getattr(self, name))  # a copy: observers may hold the old array
            values[index] = value
            setattr(self, name, values)
        self.clearance = self.schedule.compute_clearance(self.y, self.phase, self.gaps)

    def step(self, actions: ArrayLike) -> None:
        """Advance every environment by one tick."""
        schedule = self.schedule
        self.scored = schedule.scores[self.phase]
        self.score = self.score + self.scored
        self.y, self.velocity = step_bird(self.rules, self.y, self.velocity, actions)
        despawned = schedule.despawns_pipe[self.phase]
        self.phase = schedule.next_phase[self.phase]
        if any_true(despawned):
            self.despawn_count += despawned
            self._sample_gaps(despawned)
        self.clearance = schedule.compute_clearance(self.y, self.phase, self.gaps)

    def get_gaps(self, env_index: int, pipe_count: int) -> IntArray:
        """Return the (top, bottom) of one environment's first pipes, including hidden ones."""
        gaps = self._compute_gaps(np.array([env_index]), np.arange(pipe_count)[None])
        return gaps.reshape(-1, 2)

    def replace_gap(self, env_index: int, pipe_index: int, gap: tuple[int, int]) -> None:
        """Give a pipe that the bird has not reached this (gap top, gap size)."""
        gaps = self.get_gaps(env_index, max(pipe_index + 1, self._fixed_gap_count[env_index]))
        gaps[pipe_index] = convert_to_gaps([gap])[0]
        mask = np.arange(len(self)) == env_index
        self._fix_gaps(mask, gaps)
        self._sample_gaps(mask)

    def predict_y_bounds(
        self, env_index: int, tick_count: int
    ) -> tuple[IntArray, IntArray, IntArray]:
        """Return the nearest pipe's index, and the least and greatest safe y, without stepping.

        Each has an entry for now and for each of the next `tick_count` ticks.
        """
        schedule = self.schedule
        phases = np.full(tick_count + 1, self.phase[env_index])
        for tick in range(tick_count):
            phases[tick + 1] = schedule.next_phase[phases[tick]]
        despawns = schedule.despawns_pipe[phases]
        first_indices = self.despawn_count[env_index] + despawns.cumsum() - despawns
        all_gaps = self.get_gaps(env_index, first_indices[-1] + SLOT_COUNT)
        gaps = all_gaps[first_indices[:, None] + np.arange(SLOT_COUNT)]
        return first_indices + schedule.nearest_slot[phases], *schedule.get_y_bounds(phases, gaps)

    def clone(self) -> Simulation:
        """Return an independent simulation, which shares only the constant tables."""
        other = copy(self)
        for name, values in vars(self).items():
            if name not in _SHARED_ATTRIBUTES:
                setattr(other, name, copy(values))
        return other

    def select_envs(self, indices: EnvIndices) -> None:
        """Keep the environments at `indices`, in that order. A repeated index makes a copy."""
        for name, values in vars(self).items():
            if name not in _SHARED_ATTRIBUTES:
                setattr(self, name, values[indices])

    def _get_initial_phase(self, spacing: Spacing) -> int:
        if spacing not in SPACINGS:
            raise ValueError(f"spacing must be one of {SPACINGS}, not {str(spacing)!r}")
        return self.schedule.initial_phases[spacing]

    def _fix_gaps(self, mask: BoolArray, gaps: IntArray) -> None:
        gap_count = gaps.shape[-2]
        self._fixed_gap_count[mask] = gap_count
        missing_count = gap_count - self._fixed_gaps.shape[-2]
        if missing_count > 0:
            padding = np.zeros((*mask.shape, missing_count, 2), np.int64)
            self._fixed_gaps = np.concatenate([self._fixed_gaps, padding], axis=-2)
        self._fixed_gaps[mask, :gap_count] = gaps

    def _sample_gaps(self, mask: BoolArray) -> None:
        pipe_indices = self.despawn_count[mask][:, None] + np.arange(SLOT_COUNT)
        self.gaps[mask] = self._compute_gaps(mask, pipe_indices)

    def _compute_gaps(self, envs: EnvIndices, pipe_indices: IntArray) -> IntArray:
        bits = compute_random_bits(self.seeds[envs][:, None], pipe_indices)
        pool_indices = (bits % len(self._gap_pool)).astype(np.int64)
        gaps = self._gap_pool.take(pool_indices, axis=0)
        if self._fixed_gaps.size:
            rows, slots = np.nonzero(pipe_indices < self._fixed_gap_count[envs][:, None])
            gaps[rows, slots] = self._fixed_gaps[envs][rows, pipe_indices[rows, slots]]
        return gaps


def convert_to_gaps(pipe_sequence: PipeSequence) -> IntArray:
    """Return rows of (top, bottom). Raises ValueError for a pipe that does not fit the field."""
    if not isinstance(pipe_sequence, Sequence | np.ndarray):
        raise ValueError(f"pipes must be a list of (gap top, gap size), not {pipe_sequence!r:.80}")
    for pipe in pipe_sequence:
        is_pair = np.shape(pipe) == (2,) and np.issubdtype(np.asarray(pipe).dtype, np.integer)
        if not (is_pair and 0 <= pipe[0] < pipe[0] + pipe[1] <= GROUND_Y):
            raise ValueError(
                f"a pipe must be (gap top, gap size), integers within 0..{GROUND_Y}, not {pipe!r}"
            )
    return np.array(pipe_sequence, np.int64).reshape(-1, 2).cumsum(axis=1)
