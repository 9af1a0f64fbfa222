"""A breadth-first search of every state that a policy can reach, under every pipe sequence.

The pipe schedule is periodic, so eventually a tick yields no new state, and the search ends.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ai.network import FloatArray
from ai.policy import QFunction
from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.agent import Agent, GamePolicy
from game.lab.analysis.factored_network import FactoredNetwork, can_factor_network
from game.lab.analysis.state_space import StateCodec, generate_codecs
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rules import ACTION_COUNT, FLAP, NOOP, BoolArray, GameVariant, IntArray, step_bird
from game.world.sight import View
from saves.results import VerificationResult

# Another machine sums in another order, which changes a value by about a millionth of its size.
# Values within this fraction of their size, or of 1, are tied, and both actions are followed.
TIE_TOLERANCE = 1e-4
MAX_STATES, MAX_STATES_PER_TICK = 200_000_000, 15_000_000  # these keep it under 4 GB
# A key is a state with its parent's index in the low bits, so that one sort removes duplicates.
# The index is below MAX_STATES_PER_TICK. A state of General, with four frames, has 39 bits.
_PARENT_BITS, _MAX_STATE_BITS = 24, 39
_CHUNK_SIZE = 2048
_FACTORED_CHUNK_SIZE = 65_536  # the states of a chunk share its tables
_ESTIMATED_REMAINING_TICKS = 150  # progress assumes this many more ticks like the current one
_TOO_MANY_STATES = (
    f"This agent reaches too many states to check: the limits are {MAX_STATES:,} in all and "
    f"{MAX_STATES_PER_TICK:,} on one tick. A single gap size, such as hard, has far fewer."
)


@dataclass(frozen=True)
class VerificationProgress:
    result: VerificationResult
    progress: float  # an estimate, which is 1 only when the search has ended
    crash_tick: int  # on which the shortest crashing episode ends; 0 if there is none


class SearchLevel(NamedTuple):
    """The states that are first reached on one tick."""

    codec: StateCodec
    states: IntArray  # sorted
    parents: NDArray[np.int32]  # for each, the index of a predecessor in the previous level
    is_crashing: BoolArray  # false also for a state that the search has not expanded yet


def verify_policy(policy: GamePolicy, variant: GameVariant) -> Job[VerificationProgress]:
    """A crashing state is one whose next action crashes. The last value is the final result.

    The result holds only if `policy` is a deterministic function of the observation.
    """
    return ReachabilitySearch(policy, variant).run()


class ReachabilitySearch:
    """`levels` has one entry for each tick that `run` has reached."""

    def __init__(self, policy: GamePolicy, variant: GameVariant) -> None:
        self.levels: list[SearchLevel] = []
        self._policy = policy
        self._variant = variant
        self._schedule = get_pipe_schedule(variant.rules)
        self._visited: dict[tuple[int, ...], list[IntArray]] = defaultdict(list)  # by phases
        self._factored_network = None
        if isinstance(policy, Agent) and can_factor_network(policy, self._schedule):
            self._factored_network = FactoredNetwork(policy, self._schedule)

    @limit_blas_threads
    def run(self) -> Job[VerificationProgress]:
        variant = self._variant
        chunk_size = _FACTORED_CHUNK_SIZE if self._factored_network else _CHUNK_SIZE
        state_count = crashing_count = crash_tick = known_pipe_count = 0
        crash_pipes: tuple[tuple[int, int], ...] = ()
        codecs = generate_codecs(variant.rules, variant.spacing, self._policy.observation_spec)
        for codec, next_codec in pairwise(codecs):
            if not self.levels:
                keys = codec.encode(codec.initial_bird, np.zeros((0, 1), np.int64)) << _PARENT_BITS
            level = self._create_level(codec, keys, known_pipe_count)
            level_size = len(level.states)
            if state_count + level_size > MAX_STATES:
                raise FlappyLabError(_TOO_MANY_STATES)
            if not level_size:
                break
            self.levels.append(level)
            successor_keys = []
            for start in range(0, level_size, chunk_size):
                progress = state_count / (state_count + _ESTIMATED_REMAINING_TICKS * level_size)
                result = VerificationResult(state_count, crashing_count, crash_pipes)
                yield VerificationProgress(result, progress, crash_tick)
                chunk = slice(start, min(start + chunk_size, level_size))
                successor_keys.append(self._expand_states(level, chunk, next_codec))
                state_count += chunk.stop - start
                crashing_count += int(np.count_nonzero(level.is_crashing[chunk]))
                if crashing_count and not crash_tick:
                    crash_tick = len(self.levels)
                    crash_pipes = self._trace_pipe_sequence(int(level.is_crashing.argmax()))
            keys = np.concatenate(successor_keys)
            known_pipe_count = len(range(next_codec.pipe_indices.start, codec.pipe_indices.stop))
        result = VerificationResult(state_count, crashing_count, crash_pipes)
        yield VerificationProgress(result, 1.0, crash_tick)
        return None

    def _create_level(
        self, codec: StateCodec, keys: IntArray, known_pipe_count: int
    ) -> SearchLevel:
        """Branch on every gap of each newly relevant pipe, and keep the unvisited states."""
        offsets = codec.get_branch_offsets(known_pipe_count) << _PARENT_BITS
        if len(keys) * len(offsets) > MAX_STATES_PER_TICK or codec.bit_count > _MAX_STATE_BITS:
            raise FlappyLabError(_TOO_MANY_STATES)
        keys = np.add.outer(offsets, keys).ravel()
        keys.sort()
        is_first = np.diff(keys >> _PARENT_BITS, prepend=-1) != 0
        keys = keys[is_first]
        visited = self._visited[codec.phases]
        for earlier_states in visited:
            states = keys >> _PARENT_BITS
            matches = earlier_states.take(earlier_states.searchsorted(states), mode="clip")
            keys = keys[matches != states]
        states = keys >> _PARENT_BITS
        visited.append(states)
        parents = (keys & (2**_PARENT_BITS - 1)).astype(np.int32)
        return SearchLevel(codec, states, parents, np.zeros(len(states), np.bool_))

    def _expand_states(self, level: SearchLevel, chunk: slice, next_codec: StateCodec) -> IntArray:
        """Return the keys of the surviving successors, and fill in `level.is_crashing[chunk]`."""
        codec = level.codec
        birds, pipes = codec.decode(level.states[chunk])
        action_mask = self._get_action_mask(codec, birds, pipes)
        rows, actions = action_mask.nonzero()
        birds = birds.take(rows, axis=1)
        pipes = pipes.take(rows, axis=1)
        y, velocity = step_bird(codec.rules, birds[0], birds[1], actions)
        pipe_state = codec.get_pipe_state(pipes, next_codec.phases[0], next_codec.despawn_counts[0])
        is_alive = self._schedule.compute_clearance(y, *pipe_state) >= 0
        parents = chunk.start + rows
        level.is_crashing[parents[~is_alive]] = True

        next_birds = np.vstack([y, velocity, birds[1:-1]])
        next_pipes = pipes[next_codec.pipe_indices.start - codec.pipe_indices.start :]
        keys: IntArray = next_codec.encode(next_birds, next_pipes) << _PARENT_BITS | parents
        return keys[is_alive]

    def _get_action_mask(self, codec: StateCodec, birds: IntArray, pipes: IntArray) -> BoolArray:
        """Return (states, 2): the actions that the policy may take on some machine."""
        if self._factored_network:
            outputs = self._factored_network.compute_outputs(codec, birds, pipes)
            return _find_greedy_actions(outputs, TIE_TOLERANCE)
        observations = codec.observe(birds, pipes)
        outputs = _compute_outputs(self._policy, observations)
        # A table lookup involves no rounding.
        tolerance = TIE_TOLERANCE if isinstance(codec.observation_spec, View) else 0
        return _find_greedy_actions(outputs, tolerance)

    def _trace_pipe_sequence(self, index: int) -> tuple[tuple[int, int], ...]:
        """Return the pipes of an episode that reaches state `index` of the last level."""
        sequence: dict[int, tuple[int, int]] = {}
        for codec, states, parents, _ in reversed(self.levels):
            _, pipes = codec.decode(states[[index]])
            gaps = codec.gaps[pipes[:, 0]].tolist()
            for pipe_index, (top, bottom) in zip(codec.pipe_indices, gaps, strict=True):
                sequence[pipe_index] = top, bottom - top
            index = parents[index]
        return tuple(sequence[pipe_index] for pipe_index in sorted(sequence))


def _compute_outputs(policy: GamePolicy, observations: NDArray[Any]) -> FloatArray:
    """Return (batch, 2), of which the policy's action is the argmax."""
    if isinstance(policy, Agent):
        return policy.model.compute_outputs(observations)
    if isinstance(policy, QFunction):
        return policy.compute_q_values(observations)
    return np.eye(ACTION_COUNT, dtype=np.float32)[policy.select_actions(observations)]


def _find_greedy_actions(outputs: FloatArray, relative_tolerance: float) -> BoolArray:
    """Return (batch, 2). With a `relative_tolerance` of 0, a tie goes to NOOP alone."""
    difference = outputs[:, FLAP] - outputs[:, NOOP]
    magnitude = np.maximum(abs(outputs[:, FLAP]), abs(outputs[:, NOOP]))
    tolerance = relative_tolerance * np.maximum(magnitude, 1)
    return np.column_stack([~(difference > tolerance), difference > -tolerance])
