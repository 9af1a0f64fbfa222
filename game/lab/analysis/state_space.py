"""Encodes all that determines a policy's next action, and the next tick, as one integer.

The tick determines the pipes' x positions, so each tick has its own codec. A *state* adds the
bird's y, its recent velocities, and the gaps of the relevant pipes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from game.errors import FlappyLabError
from game.world.observations import (
    ObservationSpec,
    ScaledFeatureSpec,
    append_rule_rows,
    compute_features,
    compute_scaled_features,
)
from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rendering import get_frame_renderer
from game.world.rules import (
    ACTION_COUNT,
    BIRD_START_Y,
    FIELD_WIDTH,
    MAX_BIRD_Y,
    NOOP,
    PIPE_WIDTH,
    BoolArray,
    Disturbance,
    GameRules,
    IntArray,
    Spacing,
    step_bird,
)
from game.world.sight import View

# Features need only 2, but the state counts in users' results files were measured with this.
_FEATURE_HISTORY_LENGTH = 4
_UNDISTURBED = Disturbance()


class StateLimitError(FlappyLabError):
    """A policy reaches more states than a search can hold or solve."""


@dataclass(frozen=True)
class StateCodec:
    """A column of `birds` is y, the velocities from the newest, and any sticky last action.

    A column of `pipes` holds an index into `gaps` for each of `pipe_indices`.
    """

    rules: GameRules
    observation_spec: ObservationSpec
    phases: tuple[int, ...]  # of the stacked frames, newest first
    despawn_counts: tuple[int, ...]  # at those frames
    pipe_indices: range  # of the relevant pipes: the visible ones, and the nearest

    @cached_property
    def gaps(self) -> IntArray:
        return self.rules.directed_gaps

    @property
    def initial_states(self) -> IntArray:
        """The one state that starts an episode. It lacks all of its pipes."""
        bird = np.array([BIRD_START_Y, *[0] * (len(self.phases) - 1), *[NOOP] * self._action_count])
        return self.encode(bird[:, None], np.zeros((0, 1), np.int64))

    @property
    def bit_count(self) -> int:
        return (math.prod(self._sizes) - 1).bit_length()

    def encode(self, birds: IntArray, pipes: IntArray) -> IntArray:
        """If `pipes` lacks its last rows, those pipes get gap index 0."""
        missing_rows = [0] * (len(self.pipe_indices) - len(pipes))
        digits = (*pipes, *missing_rows, *(birds - self._bird_offsets))
        states = np.zeros(birds.shape[1], np.int64)
        for digit, size in zip(digits, self._sizes, strict=True):
            states *= size
            states += digit
        return states

    def decode(self, states: IntArray) -> tuple[IntArray, IntArray]:
        """Return `birds` and `pipes`."""
        # Division by a scalar is vectorized, unlike `np.unravel_index` and `%`.
        digits = np.empty((len(self._sizes), len(states)), np.int64)
        for row, size in reversed(list(enumerate(self._sizes))):
            quotients = states // size
            digits[row] = states - quotients * size
            states = quotients
        pipe_count = len(self.pipe_indices)
        return digits[pipe_count:] + self._bird_offsets, digits[:pipe_count]

    def step_states(
        self,
        birds: IntArray,
        pipes: IntArray,
        actions: NDArray[Any],
        next_codec: StateCodec,
        disturbance: Disturbance = _UNDISTURBED,
    ) -> tuple[IntArray, BoolArray]:
        """Return each successor in the encoding of `next_codec`, and whether its bird is alive.

        A successor lacks the pipes that become relevant: `next_codec.get_branch_offsets` adds them.
        """
        actions = birds[-1] if disturbance.is_sticky else actions
        y, velocity = step_bird(self.rules, birds[0], birds[1], actions, disturbance.gust or None)
        pipe_state = self.get_pipe_state(pipes, next_codec.phases[0], next_codec.despawn_counts[0])
        is_alive = get_pipe_schedule(self.rules).compute_clearance(y, *pipe_state) >= 0
        next_birds = np.vstack(
            [y, velocity, birds[1 : len(self.phases) - 1], *[actions] * self._action_count]
        )
        next_pipes = pipes[next_codec.pipe_indices.start - self.pipe_indices.start :]
        return next_codec.encode(next_birds, next_pipes), is_alive

    def get_branch_offsets(self, previous_codec: StateCodec | None) -> IntArray:
        """Return what to add to a state for each choice of gaps for its newly relevant pipes.

        The choices are equally likely. `previous_codec` is None on the first tick.
        """
        pipe_count = len(self.pipe_indices)
        known_stop = previous_codec.pipe_indices.stop if previous_codec else 0
        known_count = len(range(self.pipe_indices.start, known_stop))
        choice_count = math.prod(self._sizes[known_count:pipe_count])
        return np.arange(choice_count) * math.prod(self._sizes[pipe_count:])

    def get_pipe_state(
        self, pipes: IntArray, phase: int, despawn_count: int
    ) -> tuple[IntArray, IntArray]:
        """Return a simulation's `phase` and `gaps`. An irrelevant pipe copies a relevant one."""
        rows = despawn_count + np.arange(SLOT_COUNT) - self.pipe_indices.start
        gap_indices = pipes.take(rows, axis=0, mode="clip").T
        gaps = self.gaps.take(gap_indices, axis=0)
        gaps = get_pipe_schedule(self.rules).slide_gaps(phase, gaps, self.rules.gap_amplitude)
        return np.full(pipes.shape[1], phase), gaps

    def compute_y_history(self, birds: IntArray) -> list[IntArray]:
        """Return the bird's y in each stacked frame, newest first."""
        return list(accumulate(birds[: len(self.phases)], np.subtract))

    def observe(self, birds: IntArray, pipes: IntArray) -> NDArray[Any]:
        schedule = get_pipe_schedule(self.rules)
        history = zip(self.phases, self.despawn_counts, strict=True)
        pipe_states = [self.get_pipe_state(pipes, *frame) for frame in history]
        if isinstance(self.observation_spec, ScaledFeatureSpec):
            return compute_scaled_features(self.rules, birds[0], birds[1], *pipe_states[0])
        if not isinstance(self.observation_spec, View):
            return compute_features(schedule, birds[0], birds[1], *pipe_states[0])
        renderer = get_frame_renderer(self.observation_spec, schedule)
        heights = self.compute_y_history(birds)
        frames = [
            renderer.render_frames(y, *pipe_state)
            for y, pipe_state in zip(heights, pipe_states, strict=True)
        ]
        return append_rule_rows(np.stack(frames[::-1], axis=1), self.observation_spec, self.rules)

    @property
    def _action_count(self) -> int:
        """The number of past actions in a state."""
        return 1 if self.rules.sticky_probability else 0

    @property
    def _bird_offsets(self) -> IntArray:
        velocity_offsets = [self.rules.velocity_range[0]] * (len(self.phases) - 1)
        return np.array([0, *velocity_offsets, *[0] * self._action_count])[:, None]

    @property
    def _sizes(self) -> tuple[int, ...]:
        min_velocity, max_velocity = self.rules.velocity_range
        velocity_sizes = [max_velocity - min_velocity + 1] * (len(self.phases) - 1)
        pipe_sizes = [len(self.gaps)] * len(self.pipe_indices)
        return *pipe_sizes, MAX_BIRD_Y + 1, *velocity_sizes, *[ACTION_COUNT] * self._action_count


class SearchLevel(NamedTuple):
    """The states that a search first reaches on one tick."""

    codec: StateCodec
    states: IntArray  # sorted
    parents: NDArray[np.int32]  # for each, the index of a predecessor in the previous level
    # These two are false for a state that the search has not expanded yet.
    is_crashing: BoolArray
    is_flapping: BoolArray  # the policy's action on this machine, even if its values are tied


def generate_codecs(
    rules: GameRules, spacing: Spacing, spec: ObservationSpec
) -> Iterator[StateCodec]:
    """Yield the codec of each tick of an episode, without end."""
    schedule = get_pipe_schedule(rules)
    history_length = spec.frame_stack_size if isinstance(spec, View) else _FEATURE_HISTORY_LENGTH
    if isinstance(spec, ScaledFeatureSpec) or (rules.has_chance and not isinstance(spec, View)):
        history_length = 2  # the y and the velocity
    phases = (schedule.initial_phases[spacing],) * history_length
    despawn_counts = (0,) * history_length
    while True:
        indices = [despawn_counts[0] + schedule.nearest_slot[phases[0]]]
        if isinstance(spec, ScaledFeatureSpec):
            second_x = schedule.pipe_x[phases[0], schedule.nearest_slot[phases[0]] + 1]
            if second_x < FIELD_WIDTH:
                indices.append(indices[0] + 1)
        if isinstance(spec, View):
            indices += [
                despawn_count + slot
                for phase, despawn_count in zip(phases, despawn_counts, strict=True)
                for slot, x in enumerate(schedule.pipe_x[phase])
                if spec.left - PIPE_WIDTH < x < spec.right
            ]
        yield StateCodec(rules, spec, phases, despawn_counts, range(min(indices), max(indices) + 1))
        despawn_count = despawn_counts[0] + int(schedule.despawns_pipe[phases[0]])
        despawn_counts = (despawn_count, *despawn_counts[:-1])
        phases = (int(schedule.next_phase[phases[0]]), *phases[:-1])
