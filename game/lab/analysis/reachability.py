"""A breadth-first search of every state that a policy can reach, under every pipe sequence.

It follows every disturbance too, however unlikely.

The pipe schedule is periodic, so eventually a tick yields no new state, and the search ends.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ai.network import FloatArray
from ai.policy import QFunction
from game.jobs import Job, limit_blas_threads
from game.lab.agent import Agent, GamePolicy
from game.lab.analysis.crash_rate import compute_crash_rate
from game.lab.analysis.factored_network import FactoredNetwork, can_factor_network
from game.lab.analysis.state_space import SearchLevel, StateCodec, StateLimitError, generate_codecs
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rules import ACTION_COUNT, FLAP, NOOP, BoolArray, GameVariant, IntArray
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
_FACTORED_CHUNK_SIZE = 2**19  # the states of a chunk share its tables
_MIN_FACTORED_COUNT = 2048  # for fewer states, the tables cost more than they save
_ESTIMATED_REMAINING_TICKS = 150  # progress assumes this many more ticks like the current one
_TOO_MANY_STATES = (
    f"This agent reaches too many states to check: the limits are {MAX_STATES:,} in all and "
    f"{MAX_STATES_PER_TICK:,} on one tick. A single gap size, such as hard, has far fewer."
)


@dataclass(frozen=True)
class VerificationProgress:
    result: VerificationResult
    estimated_state_count: int  # of the whole search
    crash_tick: int  # on which the shortest crashing episode ends; 0 if there is none

    @property
    def progress(self) -> float:
        """1 only when the result is final."""
        return self.result.state_count / self.estimated_state_count


def verify_policy(policy: GamePolicy, variant: GameVariant) -> Job[VerificationProgress]:
    """A crashing state is one whose next action can crash. The last value has the crash rate too.

    The result holds only if `policy` is a deterministic function of the observation.
    """
    search = ReachabilitySearch(policy, variant)
    for status in search.run():
        if status.progress < 1:
            yield status
    result = status.result
    if result.crashing_state_count:
        pending = replace(status, estimated_state_count=result.state_count + 1)
        for rate in compute_crash_rate(search.levels, variant.spacing):
            if rate is None:
                yield pending
        assert rate
        result = msgspec.structs.replace(result, **rate._asdict())
    yield replace(status, result=result)
    return None


class ReachabilitySearch:
    """`levels` has one entry for each tick that `run` has reached."""

    def __init__(self, policy: GamePolicy, variant: GameVariant) -> None:
        self.levels: list[SearchLevel] = []
        self._policy = policy
        self._variant = variant
        self._visited: dict[tuple[int, ...], list[IntArray]] = defaultdict(list)  # by phases
        self._factored_network = None
        schedule = get_pipe_schedule(variant.rules)
        if isinstance(policy, Agent) and can_factor_network(policy, schedule):
            self._factored_network = FactoredNetwork(policy, schedule)

    @limit_blas_threads
    def run(self) -> Job[VerificationProgress]:
        variant = self._variant
        chunk_size = _FACTORED_CHUNK_SIZE if self._factored_network else _CHUNK_SIZE
        state_count = crashing_count = crash_tick = 0
        crash_pipes: tuple[tuple[int, ...], ...] = ()
        codecs = generate_codecs(variant.rules, variant.spacing, self._policy.observation_spec)
        for codec, next_codec in pairwise(codecs):
            if not self.levels:
                keys = codec.initial_states << _PARENT_BITS
            level = self._create_level(codec, keys)
            level_size = len(level.states)
            if state_count + level_size > MAX_STATES:
                raise StateLimitError(_TOO_MANY_STATES)
            if not level_size:
                break
            self.levels.append(level)
            successor_keys = []
            for start in range(0, level_size, chunk_size):
                estimated_count = state_count + _ESTIMATED_REMAINING_TICKS * level_size
                result = VerificationResult(state_count, crashing_count, crash_pipes)
                yield VerificationProgress(result, estimated_count, crash_tick)
                chunk = slice(start, min(start + chunk_size, level_size))
                successor_keys += self._expand_states(level, chunk, next_codec)
                state_count += chunk.stop - start
                crashing_count += int(np.count_nonzero(level.is_crashing[chunk]))
                if crashing_count and not crash_tick:
                    crash_tick = len(self.levels)
                    if not variant.rules.has_chance:  # or pipes alone would not reproduce it
                        crash_pipes = self._trace_pipe_sequence(int(level.is_crashing.argmax()))
            keys = np.concatenate(successor_keys)
        result = VerificationResult(state_count, crashing_count, crash_pipes)
        yield VerificationProgress(result, state_count, crash_tick)
        return None

    def _create_level(self, codec: StateCodec, keys: IntArray) -> SearchLevel:
        """Branch on every gap of each newly relevant pipe, and keep the unvisited states."""
        previous_codec = self.levels[-1].codec if self.levels else None
        offsets = codec.get_branch_offsets(previous_codec) << _PARENT_BITS
        if len(keys) * len(offsets) > MAX_STATES_PER_TICK or codec.bit_count > _MAX_STATE_BITS:
            raise StateLimitError(_TOO_MANY_STATES)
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
        return SearchLevel(codec, states, parents, *np.zeros((2, len(states)), np.bool_))

    def _expand_states(
        self, level: SearchLevel, chunk: slice, next_codec: StateCodec
    ) -> list[IntArray]:
        """Return the keys of the surviving successors, and fill in the `chunk` of `level`."""
        codec = level.codec
        birds, pipes = codec.decode(level.states[chunk])
        if self._factored_network and birds.shape[1] > _MIN_FACTORED_COUNT:
            outputs = self._factored_network.compute_outputs(codec, birds, pipes)
        else:
            outputs = _compute_outputs(self._policy, codec.observe(birds, pipes))
        level.is_flapping[chunk] = outputs[:, FLAP] > outputs[:, NOOP]
        # A table lookup involves no rounding.
        tolerance = TIE_TOLERANCE if isinstance(codec.observation_spec, View) else 0
        rows, actions = _find_greedy_actions(outputs, tolerance).nonzero()
        birds, pipes = birds.take(rows, axis=1), pipes.take(rows, axis=1)
        parents = chunk.start + rows
        keys = []
        for disturbance in codec.rules.disturbances:
            successors, is_alive = codec.step_states(birds, pipes, actions, next_codec, disturbance)
            level.is_crashing[parents[~is_alive]] = True
            keys.append((successors << _PARENT_BITS | parents)[is_alive])
        return keys

    def _trace_pipe_sequence(self, index: int) -> tuple[tuple[int, ...], ...]:
        """Return the pipes of an episode that reaches state `index` of the last level."""
        sequence: dict[int, tuple[int, ...]] = {}
        for codec, states, parents, *_ in reversed(self.levels):
            _, pipes = codec.decode(states[[index]])
            gaps = codec.gaps[pipes[:, 0]].tolist()
            for pipe_index, (top, bottom, *direction) in zip(codec.pipe_indices, gaps, strict=True):
                sequence[pipe_index] = top, bottom - top, *direction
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
