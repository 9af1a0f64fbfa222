"""The pipes' x positions on every tick, precomputed.

Pipes move identically in every episode and soon repeat. An environment therefore stores only its
*phase*, an index into these tables.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from game.world.elementwise import maximum, minimum
from game.world.rules import (
    BIRD_WIDTH,
    BIRD_X,
    COLLISION_MASK,
    FIELD_WIDTH,
    GROUND_Y,
    INITIAL_PIPE_X,
    MAX_BIRD_Y,
    MAX_PIPE_SPEED,
    PIPE_SPAWN_X,
    PIPE_WIDTH,
    GameRules,
    IntArray,
    Spacing,
)

SLOT_COUNT = 3  # the maximum number of pipes at one time; slot 0 is the leftmost
UNSPAWNED_X = 500  # the x of an empty slot
_MAX_SPAWN_X = FIELD_WIDTH + MAX_PIPE_SPEED  # so that a pipe spawns outside the field

type Positions = tuple[int, ...]


class PipeSchedule:
    """Every array is indexed by phase. In the methods, `gaps` has shape (..., SLOT_COUNT, 2)."""

    def __init__(self, pipe_speed: int, pipe_distance: int | None = None) -> None:
        self._arguments = pipe_speed, pipe_distance
        move_pipes = partial(_move_pipes, pipe_speed=pipe_speed, pipe_distance=pipe_distance)
        initial_x = {
            spacing: x if pipe_distance is None else x[:1] for spacing, x in INITIAL_PIPE_X.items()
        }
        phases: dict[Positions, int] = {}
        for positions in initial_x.values():
            while positions not in phases:
                phases[positions] = len(phases)
                positions = move_pipes(positions)

        self.initial_phases = {spacing: phases[x] for spacing, x in initial_x.items()}
        self.next_phase = np.array([phases[move_pipes(x)] for x in phases])
        self.pipe_x = np.array([x + (UNSPAWNED_X,) * (SLOT_COUNT - len(x)) for x in phases])
        self.visible_ticks = ((FIELD_WIDTH - self.pipe_x) // pipe_speed).clip(min=0)

        # The effects of the tick that leaves a phase.
        centre_offsets = (BIRD_X + BIRD_WIDTH // 2) - (self.pipe_x + PIPE_WIDTH // 2)
        self.scores = ((centre_offsets >= 0) & (centre_offsets < pipe_speed)).any(axis=1)
        self.despawns_pipe = self.pipe_x[self.next_phase, 0] > self.pipe_x[:, 0]

        # The first pipe that the bird has not passed, which is the only one that it can touch.
        self.nearest_slot = (self.pipe_x + PIPE_WIDTH > BIRD_X).argmax(axis=1)
        nearest_x = self.pipe_x[np.arange(len(phases)), self.nearest_slot]
        self.nearest_x = nearest_x.clip(max=_MAX_SPAWN_X)  # slow pipes can leave the slot empty
        is_visible = (self.pipe_x + PIPE_WIDTH > BIRD_X) & (self.pipe_x < FIELD_WIDTH)
        self.visible_counts = is_visible.sum(axis=1)  # of the pipes that it has not passed
        overlapping_rows = np.array([_get_overlapping_rows(x) for x in self.nearest_x])
        self._first_row, self._last_row = overlapping_rows.T

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy refers to the cached schedule, and holds no tables."""
        return _get_cached_schedule, self._arguments

    def split_phases(self, spacing: Spacing) -> tuple[list[int], list[int]]:
        """Return the phases of an episode that occur once, and those that then repeat."""
        phases = [self.initial_phases[spacing]]
        while (phase := self.next_phase[phases[-1]]) not in phases:
            phases.append(phase)
        return phases[: phases.index(phase)], phases[phases.index(phase) :]

    def slide_gaps(
        self, phase: IntArray | int, directed_gaps: IntArray, amplitude: int
    ) -> IntArray:
        """Return where gaps are at `phase`. If they slide, each is (top, bottom, direction).

        A gap's offset is a function of its pipe's x, so the game stays periodic.
        """
        if not amplitude:
            return directed_gaps
        offsets = self._get_slide_offsets(amplitude).take(phase, axis=0)
        gaps = directed_gaps[..., :2] + (directed_gaps[..., 2] * offsets)[..., None]
        slid_gaps: IntArray = np.minimum(np.maximum(gaps, 0), GROUND_Y)
        return slid_gaps

    def get_nearest_gap(self, phase: IntArray, gaps: IntArray) -> tuple[IntArray, IntArray]:
        """Return the top and the bottom of each environment's nearest gap."""
        slots = self.nearest_slot[phase]
        if not phase.ndim:
            return gaps[slots, 0], gaps[slots, 1]
        rows = slots + np.arange(0, SLOT_COUNT * len(phase), SLOT_COUNT)
        nearest = gaps.reshape(-1, 2).take(rows, axis=0).T
        return nearest[0], nearest[1]

    def get_y_bounds(self, phase: IntArray, gaps: IntArray) -> tuple[IntArray, IntArray]:
        """Return the minimum and maximum y at which each bird collides with nothing."""
        top, bottom = self.get_nearest_gap(phase, gaps)
        min_y = maximum(top - self._first_row[phase], 0)
        max_y = minimum(bottom - 1 - self._last_row[phase], MAX_BIRD_Y)
        return min_y, max_y

    def compute_clearance(self, y: IntArray, phase: IntArray, gaps: IntArray) -> IntArray:
        """Return how many pixels each bird could move up or down. Below 0, it has collided."""
        min_y, max_y = self.get_y_bounds(phase, gaps)
        clearance: IntArray = minimum(y - min_y, max_y - y)
        return clearance

    def _get_slide_offsets(self, amplitude: int) -> IntArray:
        return _compute_slide_offsets(self, amplitude)


class ConcatenatedSchedule(PipeSchedule):
    """The schedules of several rules, end to end, so that a phase also identifies its schedule."""

    def __init__(self, all_rules: Sequence[GameRules]) -> None:
        keys = [(get_pipe_schedule(rules), rules.gap_amplitude) for rules in all_rules]
        parts = list(dict.fromkeys(keys))
        for name, table in vars(parts[0][0]).items():
            if isinstance(table, np.ndarray):
                setattr(self, name, np.concatenate([getattr(part, name) for part, _ in parts]))
        lengths = np.array([len(part.next_phase) for part, _ in parts])
        starts = lengths.cumsum() - lengths
        self.next_phase += starts.repeat(lengths)
        self._slide_offsets = np.concatenate([_compute_slide_offsets(*part) for part in parts])
        start_by_key = dict(zip(parts, starts, strict=True))
        # (rules, SPACINGS)
        self.all_initial_phases = np.array(
            [start_by_key[key] + [*key[0].initial_phases.values()] for key in keys]
        )

    def _get_slide_offsets(self, amplitude: int) -> IntArray:
        return self._slide_offsets


@cache
def _get_cached_schedule(pipe_speed: int, pipe_distance: int | None) -> PipeSchedule:
    return PipeSchedule(pipe_speed, pipe_distance)


def get_pipe_schedule(rules: GameRules) -> PipeSchedule:
    """Rules that move pipes identically share one schedule, and the tables derived from it."""
    return _get_cached_schedule(rules.pipe_speed, rules.pipe_distance)


@cache
def _compute_slide_offsets(schedule: PipeSchedule, amplitude: int) -> IntArray:
    """Return (phases, SLOT_COUNT): a triangle wave that leaves 0 as its pipe enters the field."""
    period = 4 * amplitude or 1
    offsets: IntArray = abs((schedule.visible_ticks - amplitude) % period - 2 * amplitude)
    return offsets - amplitude


def _move_pipes(positions: Positions, pipe_speed: int, pipe_distance: int | None) -> Positions:
    moved = [x - pipe_speed for x in positions]
    if pipe_distance is None:
        if 0 < moved[0] <= pipe_speed:
            moved.append(PIPE_SPAWN_X)
    elif moved[-1] + pipe_distance <= _MAX_SPAWN_X:
        moved.append(moved[-1] + pipe_distance)
    return tuple(x for x in moved if x >= -PIPE_WIDTH)


@cache
def _get_overlapping_rows(pipe_x: int) -> tuple[int, int]:
    """Return the first and last row of COLLISION_MASK within the columns of a pipe at `pipe_x`."""
    overlap = COLLISION_MASK[:, max(pipe_x - BIRD_X, 0) : max(pipe_x + PIPE_WIDTH - BIRD_X, 0)]
    rows = np.flatnonzero(overlap.any(axis=1))
    # Without overlap, these values put both edges of the gap outside the field.
    return (rows[0], rows[-1]) if len(rows) else (GROUND_Y, -GROUND_Y)
