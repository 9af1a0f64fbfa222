"""The one simulation of the game, vectorized over environments."""

from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from game.world.elementwise import any_true, where
from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rules import (
    BIRD_START_Y,
    DOWN,
    FLAP,
    GROUND_Y,
    SPACINGS,
    UP,
    BoolArray,
    GameRules,
    IntArray,
    Spacing,
    step_bird,
)
from game.world.seeds import SeedArray, compute_random_bits, sample_disturbances
from game.world.start_states import StartStates

# The (gap top, gap size) of each pipe, in order. A third value fixes a sliding gap's direction.
type PipeSequence = Sequence[tuple[int, ...]]
type EnvIndices = IntArray | BoolArray  # indices, or a mask

_MAX_AGE = 1000


class DisturbanceAges(NamedTuple):
    """The ticks since chance last moved a bird in each way, for display. 0 is the last tick."""

    gust_up: int = _MAX_AGE
    gust_down: int = _MAX_AGE
    lost_flap: int = _MAX_AGE
    repeated_flap: int = _MAX_AGE

    def advance(self) -> DisturbanceAges:
        return DisturbanceAges(*(min(age + 1, _MAX_AGE) for age in self))


class SimulationState(TypedDict, total=False):
    """The arrays that `Simulation.set_state` can overwrite. Each value is broadcast."""

    y: ArrayLike
    velocity: ArrayLike
    score: ArrayLike
    phase: ArrayLike
    gaps: ArrayLike  # only if they do not slide
    tick: ArrayLike
    has_flapped: ArrayLike


class Simulation:
    """One environment for each seed. The seed alone determines the pipes and the disturbances.

    The state arrays have the shape of `seeds`. A scalar seed gives scalar state, which steps
    several times faster than a batch of one. The caller resets or removes a crashed environment.
    """

    _SHARED_ATTRIBUTES: tuple[str, ...] = "rules", "schedule", "_gap_pool"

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
        self.gaps = np.zeros((*shape, SLOT_COUNT, 2), np.int64)  # (top, bottom) in each slot, now
        self._directed_gaps = np.zeros((*shape, SLOT_COUNT, 3), np.int64)  # only if they slide
        self.despawn_count = np.zeros(shape, np.int64)  # also the index of the pipe in slot 0
        self._fixed_gaps = np.zeros((*shape, 0, 3), np.int64)  # a direction of 0 is not fixed
        self._fixed_gap_count = np.zeros(shape, np.int64)
        # These three change only if `rules.has_chance`.
        self.tick, self.has_flapped = np.zeros(shape, np.int64), np.zeros(shape, np.bool_)
        self._disturbance_ticks = np.full((*shape, len(DisturbanceAges._fields)), -_MAX_AGE)
        self.reset(np.ones(shape, np.bool_), self.seeds, pipe_sequence)

    def __len__(self) -> int:
        return self.seeds.size

    @property
    def pipe_x(self) -> IntArray:
        """The left edge of the pipe in each slot: (..., SLOT_COUNT)."""
        return self.schedule.pipe_x.take(self.phase, axis=0)

    @property
    def directed_gaps(self) -> IntArray:
        """The gaps before any slide, as `PipeSchedule.slide_gaps` takes them."""
        return self._directed_gaps if self.rules.gap_amplitude else self.gaps

    @property
    def crashed(self) -> BoolArray:
        return self.clearance < 0

    def reset(self, mask: BoolArray, seeds: ArrayLike, pipe_sequence: PipeSequence = ()) -> None:
        """Start a new episode where `mask` is true, with one of `seeds` for each."""
        if not isinstance(pipe_sequence, tuple) or pipe_sequence or self._fixed_gaps.size:
            self._fix_gaps(mask, convert_to_gaps(pipe_sequence))
        self.seeds[mask] = seeds
        self.despawn_count[mask] = 0
        self.y = np.where(mask, BIRD_START_Y, self.y)
        self.velocity = np.where(mask, 0, self.velocity)
        self.phase = np.where(mask, self._initial_phase, self.phase)
        self.score = np.where(mask, 0, self.score)
        self.scored = self.scored & ~mask
        if self.rules.has_chance:
            self.tick, self.has_flapped = np.where(mask, 0, self.tick), self.has_flapped & ~mask
            self._disturbance_ticks[mask] = -_MAX_AGE
        self._sample_gaps(mask)
        self._update_clearance()

    def set_states(self, mask: BoolArray, states: StartStates) -> None:
        """Move the newly reset environments of `mask` to `states`, one for each."""
        self._fix_gaps(mask, states.gaps)
        self._sample_gaps(mask)
        has_flapped = states.velocity == self.rules.flap_velocity
        self.set_state(
            mask, y=states.y, velocity=states.velocity, phase=states.phase, has_flapped=has_flapped
        )

    def set_state(self, index: Any = ..., **state: Unpack[SimulationState]) -> None:
        """Overwrite the given state of the environments at `index`, and update `clearance`."""
        if self.rules.gap_amplitude and "gaps" in state:
            raise ValueError("set_state cannot set gaps that slide: use pipe_sequence")
        for name, value in state.items():
            values = np.array(getattr(self, name))  # a copy: observers may hold the old array
            values[index] = value
            setattr(self, name, values)
        self._update_clearance()

    def step(self, actions: ArrayLike) -> None:
        """Advance every environment by one tick."""
        schedule = self.schedule
        self.scored = schedule.scores[self.phase]
        self.score = self.score + self.scored
        gusts = None
        if self.rules.has_chance:
            actions, gusts = self._disturb(actions)
        self.y, self.velocity = step_bird(self.rules, self.y, self.velocity, actions, gusts)
        despawned = schedule.despawns_pipe[self.phase]
        self.phase = schedule.next_phase[self.phase]
        if any_true(despawned):
            self.despawn_count += despawned
            self._sample_gaps(despawned)
        self._update_clearance()

    def get_disturbance_ages(self, env_index: Any = 0) -> DisturbanceAges:
        """`env_index` is () for a scalar simulation."""
        if not self.rules.has_chance:
            return DisturbanceAges()
        ages = np.asarray(self.tick)[env_index] - self._disturbance_ticks[env_index]
        return DisturbanceAges(*ages.clip(max=_MAX_AGE).tolist())

    def get_slide_velocities(self, env_index: Any = 0) -> IntArray:
        """Return how far the gap in each slot slid on the last tick: UP, DOWN or 0."""
        phase, amplitude = self.phase[env_index], self.rules.gap_amplitude
        if not amplitude:
            return np.zeros(SLOT_COUNT, np.int64)
        is_returning = (self.schedule.visible_ticks[phase] + amplitude - 1) // (2 * amplitude) % 2
        velocities: IntArray = self._directed_gaps[env_index][:, 2] * (1 - 2 * is_returning)
        return velocities

    def get_gaps(self, env_index: int, pipe_count: int) -> IntArray:
        """Return the `directed_gaps` of one environment's first pipes, including hidden ones."""
        gaps: IntArray = self._compute_gaps(np.array([env_index]), np.arange(pipe_count)[None])[0]
        return gaps

    def replace_gap(self, env_index: int, pipe_index: int, gap: tuple[int, int]) -> None:
        """Give a pipe that the bird has not reached this (gap top, gap size)."""
        gaps = self.get_gaps(env_index, max(pipe_index + 1, self._fixed_gap_count[env_index]))
        gaps[pipe_index, :2] = convert_to_gaps([gap])[0, :2]
        mask = np.arange(len(self)) == env_index
        self._fix_gaps(mask, gaps)
        self._sample_gaps(mask)
        self._update_clearance()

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
        gaps = schedule.slide_gaps(phases, gaps, self.rules.gap_amplitude)
        return first_indices + schedule.nearest_slot[phases], *schedule.get_y_bounds(phases, gaps)

    def clone(self) -> Simulation:
        """Return an independent simulation, which shares only the constant tables."""
        other = copy(self)
        for name, values in vars(self).items():
            if name not in self._SHARED_ATTRIBUTES:
                setattr(other, name, copy(values))
        return other

    def select_envs(self, indices: EnvIndices) -> None:
        """Keep the environments at `indices`, in that order. A repeated index makes a copy."""
        for name, values in vars(self).items():
            if name not in self._SHARED_ATTRIBUTES:
                setattr(self, name, values[indices])

    def _disturb(self, actions: ArrayLike) -> tuple[BoolArray, IntArray]:
        """Return the actions that take effect on this tick, and the gusts."""
        gusts, is_sticky = sample_disturbances(self.rules, self.seeds, self.tick)
        is_flap_selected = np.equal(actions, FLAP)
        self.has_flapped = flaps = where(is_sticky, self.has_flapped, is_flap_selected)
        self.tick = self.tick + 1
        if any_true(gusts) or any_true(is_sticky):
            events = gusts < 0, gusts > 0, is_flap_selected > flaps, is_flap_selected < flaps
            np.copyto(self._disturbance_ticks.T, self.tick, where=np.array(events))
        return flaps, gusts

    def _update_clearance(self) -> None:
        if amplitude := self.rules.gap_amplitude:
            self.gaps = self.schedule.slide_gaps(self.phase, self._directed_gaps, amplitude)
        self.clearance = self.schedule.compute_clearance(self.y, self.phase, self.gaps)

    def _get_initial_phase(self, spacing: Spacing) -> int:
        if spacing not in SPACINGS:
            raise ValueError(f"spacing must be one of {SPACINGS}, not {str(spacing)!r}")
        return self.schedule.initial_phases[spacing]

    def _fix_gaps(self, mask: BoolArray, gaps: IntArray) -> None:
        gap_count = gaps.shape[-2]
        self._fixed_gap_count[mask] = gap_count
        missing_count = gap_count - self._fixed_gaps.shape[-2]
        if missing_count > 0:
            padding = np.zeros((*mask.shape, missing_count, 3), np.int64)
            self._fixed_gaps = np.concatenate([self._fixed_gaps, padding], axis=-2)
        self._fixed_gaps[mask, :gap_count, 2] = 0
        self._fixed_gaps[mask, :gap_count, : gaps.shape[-1]] = gaps

    def _sample_gaps(self, mask: BoolArray) -> None:
        pipe_indices = self.despawn_count[mask][:, None] + np.arange(SLOT_COUNT)
        self.directed_gaps[mask] = self._compute_gaps(mask, pipe_indices)

    def _draw_gaps(self, envs: EnvIndices, bits: SeedArray) -> IntArray:
        return self._gap_pool.take((bits % len(self._gap_pool)).astype(np.int64), axis=0)

    def _compute_gaps(self, envs: EnvIndices, pipe_indices: IntArray) -> IntArray:
        bits = compute_random_bits(self.seeds[envs][:, None], pipe_indices)
        gaps = self._draw_gaps(envs, bits)
        if self.rules.gap_amplitude:
            gaps = np.dstack([gaps, np.where(bits >> 63, UP, DOWN)])
        if self._fixed_gaps.size:
            rows, slots = np.nonzero(pipe_indices < self._fixed_gap_count[envs][:, None])
            fixed = self._fixed_gaps[envs][rows, pipe_indices[rows, slots]]
            gaps[rows, slots, :2] = fixed[:, :2]
            if self.rules.gap_amplitude:
                directions = np.where(fixed[:, 2], fixed[:, 2], gaps[rows, slots, 2])
                is_open = fixed[:, 1] - fixed[:, 0] == GROUND_Y  # sliding would show a pipe
                gaps[rows, slots, 2] = np.where(is_open, 0, directions)
        return gaps


def convert_to_gaps(pipe_sequence: PipeSequence) -> IntArray:
    """Return rows of (top, bottom, direction or 0). Raises ValueError for an invalid pipe."""
    if not isinstance(pipe_sequence, Sequence | np.ndarray):
        raise ValueError(f"pipes must be a list of (gap top, gap size), not {pipe_sequence!r:.80}")
    for pipe in pipe_sequence:
        is_shaped = np.shape(pipe) in ((2,), (3,))
        is_integral = is_shaped and np.issubdtype(np.asarray(pipe).dtype, np.integer)
        if not (is_integral and 0 <= pipe[0] < pipe[0] + pipe[1] <= GROUND_Y):
            raise ValueError(
                f"a pipe must be (gap top, gap size), integers within 0..{GROUND_Y}, not {pipe!r}"
            )
        if len(pipe) == 3 and pipe[2] not in (UP, DOWN):
            raise ValueError(
                f"a pipe must be (gap top, gap size), and any third value {UP} (it slides up "
                f"first) or {DOWN} (down), not {pipe!r}"
            )
    rows = [(top, top + size, sum(direction)) for top, size, *direction in pipe_sequence]
    return np.array(rows, np.int64).reshape(-1, 3)
