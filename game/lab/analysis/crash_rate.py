"""The exact pipes per crash: the expected score of an episode, from its start until its crash.

Gaps and disturbances are sampled independently, so the states of a finished search form an
absorbing Markov chain. It is periodic, and is solved by sweeps over one cycle of the pipes.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from operator import matmul
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from game.jobs import Job
from game.lab.analysis.state_space import SearchLevel, StateCodec, StateLimitError, generate_codecs
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rules import BoolArray, IntArray, Spacing

if TYPE_CHECKING:  # training searches too, and must not wait for SciPy's import
    from scipy.sparse import csr_array

type Vector = NDArray[np.float64]

SIGNIFICANT_DIGITS = 6  # of a result, so that equal policies tie whatever the order of summation
_RELATIVE_TOLERANCE = 1e-9
_MAX_ITERATION_COUNT = 200  # before a direct solution
# With disturbances, the product of a cycle's matrices is too dense for a direct solution.
_MAX_DISTURBED_ITERATION_COUNT = 5000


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
    start = np.ones(1)  # the probability of each state at the start of the first cycle
    first_pipes = first_crashes = 0.0  # the expected numbers before that
    # A segment is a run of ticks that branches on its first alone. Its matrix is a product, so
    # without disturbances the chain keeps only the few states from just before each new pipe.
    segments: list[_Transition] = []
    for tick, is_cycle_start in _generate_transitions(levels, spacing):
        if not (segments or is_cycle_start):
            first_pipes += float(start @ tick.pipes)
            first_crashes += float(start @ tick.crashes)
            start = start @ tick.probabilities
        elif is_cycle_start or (np.diff(tick.probabilities.indptr) > 1).any():
            segments.append(tick)
        else:
            matrix, pipes, crashes = segments[-1]
            segments[-1] = _Transition(
                matrix @ tick.probabilities,
                pipes + matrix @ tick.pipes,
                crashes + matrix @ tick.crashes,
            )
        yield None

    sums = np.zeros((len(start), 2))
    for matrix, pipes, crashes in reversed(segments):
        sums = matrix @ sums + np.column_stack([pipes, crashes])
    pipes, crashes = sums.T  # of one cycle
    cycle = [segment.probabilities for segment in segments]
    # The search follows tied actions too, so it can hold states that this machine never reaches.
    is_reachable = yield from _find_closure(start > 0, partial(_sweep_forward, cycle))
    can_crash = yield from _find_closure(crashes > 0, partial(_sweep_back, cycle))
    is_kept = is_reachable & can_crash
    compute_sum = partial(
        _compute_expected_sum, cycle, start, is_kept, levels[0].codec.rules.has_chance
    )
    if (is_reachable & ~can_crash).any():
        escapes = _sweep_back(cycle, ~can_crash)  # the probability of becoming safe for ever
        probability = first_crashes + (yield from compute_sum(crashes, crashes + escapes))
        yield CrashRate(None, round_result(probability))
    else:
        pipe_count = first_pipes + (yield from compute_sum(pipes, crashes))
        yield CrashRate(round_result(pipe_count), 1.0)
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
    start = first_codec.initial_states, np.ones(1, np.bool_)
    yield _create_transition([start], [1.0], offsets, states, 0), False
    disturbances = first_codec.rules.disturbances
    probabilities = [disturbance.probability for disturbance in disturbances]
    for codec, next_codec in codec_pairs.values():
        step_states = partial(codec.step_states, *codec.decode(states), actions, next_codec)
        outcomes = list(map(step_states, disturbances))
        states, actions = merge_levels(next_codec)
        offsets = next_codec.get_branch_offsets(codec)
        score = int(get_pipe_schedule(codec.rules).scores[codec.phases[0]])
        transition = _create_transition(outcomes, probabilities, offsets, states, score)
        yield transition, codec.phases == cycle_phases


def _create_transition(
    outcomes: list[tuple[IntArray, BoolArray]],
    probabilities: list[float],
    offsets: IntArray,
    next_states: IntArray,
    score: int,
) -> _Transition:
    """`outcomes` are the results of `step_states`, for disturbances of these `probabilities`."""
    from scipy.sparse import csr_array

    matrices, crashes = [], np.zeros(len(outcomes[0][0]))
    for (successors, is_alive), probability in zip(outcomes, probabilities, strict=True):
        columns = next_states.searchsorted(np.add.outer(successors[is_alive], offsets).ravel())
        row_starts = np.append(0, is_alive.cumsum()) * len(offsets)
        values = np.full(len(columns), probability / len(offsets))
        arrays = values, columns.astype(np.int32), row_starts.astype(np.int32)
        matrices.append(csr_array(arrays, (len(successors), len(next_states))))
        crashes += probability * ~is_alive
    return _Transition(sum(matrices[1:], matrices[0]), np.full(len(crashes), float(score)), crashes)


def _sweep_forward(cycle: list[csr_array], weights: NDArray[Any]) -> Vector:
    """Return the weight of each state one cycle later."""
    for matrix in cycle:
        weights = weights @ matrix
    return weights


def _sweep_back(cycle: list[csr_array], values: NDArray[Any]) -> Vector:
    """Return the expectation of `values` one cycle later, from each state."""
    for matrix in reversed(cycle):
        values = matrix @ values
    return values


def _find_closure(
    mask: BoolArray, spread: Callable[[BoolArray], Vector]
) -> Generator[None, None, BoolArray]:
    while ((grown := mask | (spread(mask) > 0)) != mask).any():
        mask = grown
        yield None
    return mask


def _compute_expected_sum(
    cycle: list[csr_array],
    start: Vector,
    is_kept: BoolArray,
    has_chance: bool,
    rewards: Vector,
    exits: Vector,
) -> Generator[None, None, float]:
    """Return the expected sum of each cycle's `rewards`, until an exit from the kept states.

    If, from every state, the ratio of rewards to exits in one cycle is within two bounds, then so
    is that of all later cycles. The bounds close as the chain forgets its start. They involve no
    subtraction, so they keep their precision however rare an exit is.
    """
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    total = 0.0
    step = np.column_stack([rewards, exits, np.ones(len(exits))])
    for _ in range(_MAX_DISTURBED_ITERATION_COUNT if has_chance else _MAX_ITERATION_COUNT):
        step[~is_kept] = 0
        reward, _, survival_probability = start @ step
        if not survival_probability:
            return total
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = step[:, 0] / step[:, 1]  # NaN where no episode is left
            low = total + survival_probability * np.fmin.reduce(ratios)
            high = total + survival_probability * np.fmax.reduce(ratios)
        if np.isfinite(low) and high <= low * (1 + _RELATIVE_TOLERANCE):
            return float(low)
        total += reward
        step = _sweep_back(cycle, step)
        yield None
    if has_chance:
        raise StateLimitError(
            "The exact crash rate does not converge, because these gusts or sticky actions are "
            "too rare for so few gaps. `flappy evaluate` gives an estimate."
        )
    # The chain has parts that seldom or never mix, as under rules with few gaps.
    matrix = reduce(matmul, cycle)[is_kept][:, is_kept]
    values = spsolve((eye_array(matrix.shape[0]) - matrix).tocsc(), rewards[is_kept])
    return float(start[is_kept] @ values)


def round_result(value: float) -> float:
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}")
