"""The exact pipes per crash: the expected score of an episode, from its start until its crash.

Gaps are sampled uniformly, so the states of a finished search form an absorbing Markov chain.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from game.jobs import Job
from game.lab.analysis.state_space import SearchLevel, StateCodec, generate_codecs
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rules import BoolArray, IntArray, Spacing

if TYPE_CHECKING:  # training searches too, and must not wait for SciPy's import
    from scipy.sparse import csr_array

type Vector = NDArray[np.float64]

SIGNIFICANT_DIGITS = 6  # of a result, so that equal policies tie whatever the order of summation
_RELATIVE_TOLERANCE = 1e-9
_MAX_ITERATION_COUNT = 200


class CrashRate(NamedTuple):
    pipes_per_crash: float | None  # None if some episodes never end
    crash_probability: float  # that an episode ever ends


class _Transition(NamedTuple):
    """Of one tick or several, with one row for each state that they start from."""

    probabilities: csr_array  # of being alive in each state that they end in
    pipes: Vector  # the expected number passed
    crashes: Vector  # the probability


def compute_crash_rate(levels: Sequence[SearchLevel], spacing: Spacing) -> Job[CrashRate | None]:
    """`levels` are those of a finished search. Yields None often, and then the result."""
    from scipy.sparse import block_array, csr_array

    # A segment is a run of ticks that branches on its first alone. Its matrix is a product, so the
    # chain keeps only the few states from just before each new pipe.
    segments: list[_Transition] = []
    cycle_start = 0  # the index of the segment that follows the last
    for tick, is_cycle_start in _generate_transitions(levels, spacing):
        if is_cycle_start:
            cycle_start = len(segments)
        if is_cycle_start or not segments or (np.diff(tick.probabilities.indptr) > 1).any():
            segments.append(tick)
        else:
            matrix, pipes, crashes = segments[-1]
            segments[-1] = _Transition(
                matrix @ tick.probabilities,
                pipes + matrix @ tick.pipes,
                crashes + matrix @ tick.crashes,
            )
        yield None

    blocks = np.full((len(segments), len(segments)), None)
    blocks[0, 0] = csr_array((1, 1))  # nothing leads to the start
    for index, next_index in enumerate([*range(1, len(segments)), cycle_start]):
        blocks[index, next_index] = segments[index].probabilities
    chain = _Transition(
        block_array(blocks, format="csr"),
        np.concatenate([each.pipes for each in segments]),
        np.concatenate([each.crashes for each in segments]),
    )
    period = len(segments) - cycle_start
    segment_indices = np.arange(len(segments)).repeat([len(each.pipes) for each in segments])
    yield _solve_chain(chain, period, segment_indices % period == 0)
    return None


def _generate_transitions(
    levels: Sequence[SearchLevel], spacing: Spacing
) -> Iterator[tuple[_Transition, bool]]:
    """Yield the choice of the first pipes, and then each tick until the pipes' positions repeat.

    The flag is true for the one tick that also follows the last.
    """
    levels_by_phases = defaultdict(list)
    for level in levels:
        levels_by_phases[level.codec.phases].append(level)

    def merge_levels(codec: StateCodec) -> tuple[IntArray, BoolArray]:
        merged = levels_by_phases[codec.phases]
        states = np.concatenate([np.zeros(0, np.int64), *(each.states for each in merged)])
        actions = np.concatenate([np.zeros(0, np.bool_), *(each.is_flapping for each in merged)])
        order = states.argsort(kind="stable")  # which merges sorted runs in linear time
        return states[order], actions[order]

    first_codec = levels[0].codec
    codec_pairs = {}
    for codec, next_codec in pairwise(
        generate_codecs(first_codec.rules, spacing, first_codec.observation_spec)
    ):
        codec_pairs[codec.phases] = codec, next_codec
        if (cycle_phases := next_codec.phases) in codec_pairs:
            break

    states, actions = merge_levels(first_codec)
    offsets = first_codec.get_branch_offsets(None)
    start = _create_transition(first_codec.initial_states, np.ones(1, np.bool_), offsets, states, 0)
    yield start, False
    for codec, next_codec in codec_pairs.values():
        successors, is_alive = codec.step_states(*codec.decode(states), actions, next_codec)
        states, actions = merge_levels(next_codec)
        offsets = next_codec.get_branch_offsets(codec)
        score = int(get_pipe_schedule(codec.rules).scores[codec.phases[0]])
        transition = _create_transition(successors, is_alive, offsets, states, score)
        yield transition, codec.phases == cycle_phases


def _create_transition(
    successors: IntArray, is_alive: BoolArray, offsets: IntArray, next_states: IntArray, score: int
) -> _Transition:
    from scipy.sparse import csr_array

    columns = next_states.searchsorted(np.add.outer(successors[is_alive], offsets).ravel())
    row_starts = np.append(0, is_alive.cumsum()) * len(offsets)
    values = np.full(len(columns), 1 / len(offsets))
    matrix = csr_array((values, columns, row_starts), (len(successors), len(next_states)))
    return _Transition(matrix, np.full(len(successors), float(score)), np.where(is_alive, 0.0, 1.0))


def _solve_chain(chain: _Transition, period: int, is_aligned: BoolArray) -> CrashRate:
    """Episodes start in state 0, and are in a state of `is_aligned` every `period` steps."""
    matrix, pipes, crashes = chain
    # The search follows tied actions too, so it can hold states that this machine never reaches.
    is_reachable = _find_reachable(matrix, np.zeros(1, np.int64))
    can_crash = _find_reachable(matrix.T.tocsr(), np.flatnonzero(crashes))
    if not can_crash[0]:
        return CrashRate(None, 0.0)
    is_kept = is_reachable & can_crash
    escapes = (matrix @ ~can_crash)[is_kept]  # the probability of becoming safe for ever
    matrix, pipes, crashes = matrix[is_kept][:, is_kept], pipes[is_kept], crashes[is_kept]
    compute_sum = partial(_compute_expected_sum, matrix, period, is_aligned[is_kept])
    if escapes.any():
        return CrashRate(None, compute_sum(crashes, crashes + escapes))
    return CrashRate(compute_sum(pipes, crashes), 1.0)


def _find_reachable(matrix: csr_array, start_indices: IntArray) -> BoolArray:
    from scipy.sparse.csgraph import dijkstra

    distances = dijkstra(matrix, indices=start_indices, unweighted=True, min_only=True)
    is_reachable: BoolArray = np.isfinite(distances)
    return is_reachable


def _compute_expected_sum(
    matrix: csr_array, period: int, is_aligned: BoolArray, rewards: Vector, exits: Vector
) -> float:
    """Return the expected sum of `rewards` from state 0. `exits` is what each row lacks of 1.

    If, from every aligned state, the ratio of rewards to exits in one `period` is within two
    bounds, then so is that of all later periods. The bounds close as the chain forgets its start.
    They involve no subtraction, so they keep their precision however rare an exit is.
    """
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    total = 0.0
    step = np.column_stack([rewards, exits, np.ones(len(exits))])
    for _ in range(_MAX_ITERATION_COUNT):
        survival_probability = step[0, 2]
        window = np.zeros_like(step)
        for _ in range(period):
            window += step
            step = matrix @ step
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.divide(*window[is_aligned, :2].T)  # NaN where no episode is left
            low = total + survival_probability * np.fmin.reduce(ratios)
            high = total + survival_probability * np.fmax.reduce(ratios)
        if not survival_probability:
            break
        if np.isfinite(low) and high <= low * (1 + _RELATIVE_TOLERANCE):
            total = low
            break
        total += window[0, 0]
    else:  # the chain has parts that seldom or never mix, as under rules with few gaps
        total = spsolve((eye_array(len(exits)) - matrix).tocsc(), rewards)[0]
    return float(f"{total:.{SIGNIFICANT_DIGITS}g}")
