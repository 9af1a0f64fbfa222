"""Finds the states shortly before a policy's crashes, so that training can start from them."""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from game.lab.agent import GamePolicy
from game.lab.analysis.reachability import ReachabilitySearch
from game.lab.analysis.state_space import SearchLevel
from game.world.pipe_schedule import SLOT_COUNT
from game.world.rules import GameVariant, IntArray
from game.world.start_states import StartStates, concatenate_states
from saves.results import VerificationResult

MIN_LEAD_TICKS = 4  # closer to a crashing state, few actions still avoid the crash


class CrashSearch(NamedTuple):
    result: VerificationResult
    is_complete: bool  # if false, the counts of `result` are lower bounds
    start_states: StartStates | None  # None if no state crashes


def find_crash_precursors(
    policy: GamePolicy,
    variant: GameVariant,
    max_crashing_states: int,
    max_lead_ticks: int,
    rng: np.random.Generator,
    has_timed_out: Callable[[], bool] = lambda: False,
) -> Generator[None, None, CrashSearch | None]:
    """Search until the end or `max_crashing_states`. None is a timeout.

    The start states lie MIN_LEAD_TICKS to `max_lead_ticks` before a crashing state, on one path
    to each. `rng` samples the gaps that a path does not determine.
    """
    if max_crashing_states < 1 or max_lead_ticks < MIN_LEAD_TICKS:
        raise ValueError(
            f"max_crashing_states must be at least 1 and max_lead_ticks at least "
            f"{MIN_LEAD_TICKS}, not {max_crashing_states} and {max_lead_ticks}"
        )
    search = ReachabilitySearch(policy, variant)
    for status in search.run():
        if status.result.crashing_state_count >= max_crashing_states:
            break
        yield
        if has_timed_out():
            return None
    start_states = None
    if status.result.crashing_state_count:
        start_states = _trace_paths(search.levels, max_crashing_states, max_lead_ticks, rng)
    return CrashSearch(status.result, status.progress == 1, start_states)


def _trace_paths(
    levels: list[SearchLevel], max_path_count: int, max_lead_ticks: int, rng: np.random.Generator
) -> StartStates:
    """Follow the parents of the crashing states, in one pass from the last level to the first."""
    crashes = np.array(
        [
            (tick, index)
            for tick, level in enumerate(levels)
            for index in np.flatnonzero(level.is_crashing)
        ]
    )
    crash_ticks, indices = rng.permutation(crashes)[:max_path_count].T
    last_codec = levels[-1].codec
    pipe_count = last_codec.despawn_counts[0] + SLOT_COUNT
    path_gaps = rng.choice(last_codec.gaps, (len(indices), pipe_count))

    parts = []
    for tick, (codec, states, parents, *_) in reversed(list(enumerate(levels))):
        lead_ticks = crash_ticks - tick
        paths: IntArray = np.flatnonzero((lead_ticks >= 0) & (lead_ticks <= max_lead_ticks))
        if not len(paths):
            continue
        birds, pipes = codec.decode(states[indices[paths]])
        indices[paths] = parents[indices[paths]]
        path_gaps[paths, codec.pipe_indices.start : codec.pipe_indices.stop] = codec.gaps[pipes.T]
        first_pipe = codec.despawn_counts[0]
        part = StartStates(
            y=birds[0],
            velocity=birds[1],
            phase=np.full(len(paths), codec.phases[0]),
            gaps=path_gaps[paths, first_pipe : first_pipe + SLOT_COUNT],
            observations=codec.observe(birds, pipes),
        )
        is_included = lead_ticks[paths] >= MIN_LEAD_TICKS
        parts.append(StartStates(*(array[is_included] for array in part)))
    return concatenate_states(*parts)
