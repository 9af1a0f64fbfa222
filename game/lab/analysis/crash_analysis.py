"""Finds the action that made a crash unavoidable, and a trajectory that would have survived.

Viability assumes no later gust or sticky action, since a player cannot foresee one.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from game.lab.analysis.corridor import Corridor, create_corridor
from game.world import rules
from game.world.episode import Episode
from game.world.pipe_schedule import UNSPAWNED_X
from game.world.rules import FLAP, NOOP, BoolArray, GameRules, IntArray
from game.world.simulation import DisturbanceAges, Simulation
from game.world.viability import BirdStates, get_bird_states

HISTORY_TICKS = 150
# A state is viable if the bird can survive this far past the crash: about three pipes.
LOOKAHEAD_TICKS = 110
RETRY_LEAD_TICKS = 2 * rules.TICKS_PER_SECOND
MIN_HEIGHT_CHANGE = 25  # between the centers of two gaps, to count as a drop or a climb
REACTION_TICKS = 9  # for this long after a disturbance, a player cannot yet correct for it
_REPLAY_CHUNK_TICKS = 50

# "extra" is a fatal flap while the bird still rose. "missing" is "late" with no flap at all.
type MistakeKind = Literal["early", "extra", "late", "missing"]
type Situation = Literal["ceiling", "ground", "drop", "climb", "level"]


class Mistake(NamedTuple):
    kind: MistakeKind
    situation: Situation
    error_ticks: int  # from the flap to the nearest viable one; 0 if either does not exist


@dataclass(frozen=True)
class CrashAnalysis:
    """The last seconds of an episode. Arrays are indexed by tick, from `start_tick`.

    `corridor` and `distances` continue past the crash, and the bird's own arrays end there.
    """

    start_tick: int
    y: IntArray
    velocity: IntArray
    actions: BoolArray  # taken from each state; one fewer than `y`
    distances: IntArray  # how far the pipes have moved since index 0
    pipes: IntArray  # (pipes, 3): x at index 0, and the gap's top and bottom at the bird
    gaps: IntArray  # (ticks, pipes, 2): where each gap is, since it can slide
    disturbance_ages: list[DisturbanceAges]
    has_chance: bool
    corridor: Corridor
    last_viable_index: int  # the action taken from this state made the crash unavoidable
    recovery_trajectory: IntArray  # the y of one surviving trajectory, from `last_viable_index`
    # Both are empty if the crash was certain before its pipe came into view.
    mistake: Mistake | None
    disturbance: str  # the field of `DisturbanceAges` that is to blame in place of an action

    def get_pipes(self, index: int) -> list[tuple[int, ...]]:
        """Return the x, gap top and gap bottom of each pipe, and a sliding gap's velocity."""
        pipe_x, gaps = self.pipes[:, 0] - self.distances[index], self.gaps[index]
        slides = np.sign((gaps - self.gaps[max(index - 1, 0)]).sum(axis=1))
        rows = np.column_stack([pipe_x, gaps, slides]).tolist()
        return [tuple(row if row[-1] else row[:-1]) for row in rows]


class _State(NamedTuple):
    y: IntArray
    velocity: IntArray
    min_y: IntArray
    max_y: IntArray
    pipe_speed: int
    pipe_x: IntArray
    gaps: IntArray
    rules: GameRules
    ages: DisturbanceAges


def analyze_crash(episode: Episode) -> CrashAnalysis:
    """`episode` must have crashed on its last tick."""
    start = episode.copy_at(max(episode.tick_count - HISTORY_TICKS, 0))
    return next(filter(None, run_crash_analysis(start, episode.actions)))


def run_crash_analysis(episode: Episode, actions: Sequence[int]) -> Generator[CrashAnalysis | None]:
    """Step `episode` through the rest of `actions`, and analyze its crash, in short steps.

    Yields None, and last the analysis if the bird crashed on the last action.
    """
    states: list[_State] = []
    simulation = episode.simulation
    for tick, action in enumerate(actions[episode.tick_count :], episode.tick_count):
        if tick >= len(actions) - HISTORY_TICKS:
            states.append(_copy_state(episode.simulation, simulation))
        simulation = episode.simulation
        episode.step(action)
        # One search covers a change of stage, unless that changes the bird's own motion.
        is_new_stage = episode.simulation is not simulation
        if is_new_stage and _get_motion(episode.simulation.rules) != _get_motion(simulation.rules):
            states.clear()
        if episode.crashed:
            break
        if tick % _REPLAY_CHUNK_TICKS == 0:
            yield None
    if not episode.crashed or episode.tick_count < len(actions):
        return
    start_tick = len(actions) - len(states)
    for _ in range(LOOKAHEAD_TICKS + 1):
        states.append(_copy_state(episode.simulation, simulation))
        episode.simulation.step(NOOP)
    yield None
    history = np.array(list(actions[start_tick:]), np.bool_)
    yield _analyze_states(states, history, start_tick)


def find_retry_tick(analysis: CrashAnalysis, actions: Sequence[int]) -> int:
    """Return the tick of the last flap at least RETRY_LEAD_TICKS before the mistake, or 0.

    A retry can wait there as a new game does, because the flap that starts it is the right action.
    """
    latest_tick = analysis.start_tick + analysis.last_viable_index - RETRY_LEAD_TICKS
    return next((tick for tick in range(latest_tick, 0, -1) if actions[tick]), 0)


def _get_motion(game_rules: GameRules) -> tuple[int, int, int]:
    return game_rules.gravity, game_rules.flap_velocity, game_rules.max_velocity


def _copy_state(simulation: Simulation, stepped: Simulation) -> _State:
    """`stepped` took the last step. It differs from `simulation` as a stage starts."""
    schedule, phase, gaps = simulation.schedule, simulation.phase, simulation.gaps
    return _State(
        simulation.y,
        simulation.velocity,
        *schedule.get_y_bounds(phase, gaps),
        simulation.rules.pipe_speed,
        simulation.pipe_x,
        gaps.copy(),
        simulation.rules,
        stepped.get_disturbance_ages(0 if stepped.seeds.ndim else ()),
    )


def _analyze_states(states: list[_State], actions: BoolArray, start_tick: int) -> CrashAnalysis:
    *arrays, all_rules, ages = zip(*states, strict=True)
    # The states are scalar, or batches of one.
    y, velocity, min_y, max_y, speeds, pipe_x, gaps = map(np.squeeze, arrays)
    crash_index = len(actions)
    y, velocity = y[: crash_index + 1], velocity[: crash_index + 1]
    distances = np.cumulative_sum(speeds[:-1], include_initial=True)
    pipes, pipe_gaps = _track_pipes(pipe_x, distances, gaps)

    # A gust in any of the stages widens the range of velocities.
    gust_probability = max(each.gust_probability for each in all_rules)
    bird_states = get_bird_states(replace(all_rules[-1], gust_probability=gust_probability))
    state_indices = bird_states.get_state_index(y, velocity)
    bird_x = distances + rules.BIRD_X
    passed_counts = np.searchsorted(pipes[:, 0] + rules.PIPE_WIDTH, bird_x, "right")
    visible_counts = np.searchsorted(pipes[:, 0], distances + rules.FIELD_WIDTH)
    viable, index, is_avoidable = _find_fatal_action(
        bird_states, state_indices, min_y, max_y, passed_counts, visible_counts
    )

    trajectory, mistake, disturbance = y[:1], None, ""
    if is_avoidable:
        index, disturbance = _find_fatal_disturbance(
            bird_states, state_indices, actions, ages, viable, index
        )
    if is_avoidable and not disturbance:
        trajectory, flap_delay = _find_recovery(bird_states, viable[index:], state_indices[index])
        pipes_from_mistake = pipes - (distances[index], 0, 0)
        situation = _classify_situation(y, pipes_from_mistake, passed_counts[crash_index])
        mistake = _classify_mistake(actions[index:], velocity[index], flap_delay, situation)
    return CrashAnalysis(
        start_tick=start_tick,
        y=y,
        velocity=velocity,
        actions=actions,
        distances=distances,
        pipes=pipes,
        gaps=pipe_gaps,
        disturbance_ages=list(ages[: crash_index + 1]),
        has_chance=any(each.has_chance for each in all_rules),
        corridor=create_corridor(bird_states, viable, distances[: len(viable)]),
        last_viable_index=index,
        recovery_trajectory=trajectory,
        mistake=mistake,
        disturbance=disturbance,
    )


def _track_pipes(
    pipe_x: IntArray, distances: IntArray, gaps: IntArray
) -> tuple[IntArray, IntArray]:
    """Convert each tick's slots to the `pipes` and `gaps` of a `CrashAnalysis`."""
    is_obstacle = (pipe_x != UNSPAWNED_X) & (gaps != (0, rules.GROUND_Y)).any(axis=2)
    start_x = pipe_x + distances[:, None]
    all_x = np.unique(start_x[is_obstacle])
    tracks = np.zeros((len(gaps), len(all_x), 2), np.int64)
    for index, x in enumerate(all_x):
        ticks, slots = np.nonzero(is_obstacle & (start_x == x))
        tracks[:, index] = gaps[ticks, slots].take(np.arange(len(gaps)) - ticks[0], 0, mode="clip")
    passing_ticks = distances.searchsorted(all_x - rules.BIRD_X).clip(max=len(gaps) - 1)
    return np.column_stack([all_x, tracks[passing_ticks, np.arange(len(all_x))]]), tracks


def _find_fatal_action(
    bird_states: BirdStates,
    state_indices: IntArray,
    min_y: IntArray,
    max_y: IntArray,
    passed_counts: IntArray,
    visible_counts: IntArray,
) -> tuple[BoolArray, int, bool]:
    """Return the viable sets, the last viable index, and whether its tick caused the crash.

    For each tick, `passed_counts` and `visible_counts` count the pipes that the bird has passed
    and that have come into view. A pipe beyond the crash that is impassable, or was not in view,
    is not its cause: the search is then repeated without it.
    """
    ticks = np.arange(len(state_indices))
    pipe_ends = np.flatnonzero(np.diff(passed_counts)) + 1
    for end in [len(min_y), *reversed(pipe_ends[pipe_ends > ticks[-1]])]:
        viable = bird_states.compute_viable_sets(min_y[:end], max_y[:end])
        was_viable = viable[ticks, state_indices]
        index = int(np.flatnonzero(was_viable).max(initial=0))  # chance can restore viability
        future = slice(index + 1, end)
        is_in_view = passed_counts[future] < visible_counts[index]
        viable_in_view = bird_states.compute_viable_sets(
            np.where(is_in_view, min_y[future], 0),
            np.where(is_in_view, max_y[future], rules.MAX_BIRD_Y),
        )
        if was_viable[index] and not viable_in_view[0, state_indices[index + 1]]:
            return viable, index, True
    return viable, index, False


def _find_fatal_disturbance(
    bird_states: BirdStates,
    state_indices: IntArray,
    actions: BoolArray,
    ages: Sequence[DisturbanceAges],
    viable: BoolArray,
    fatal_index: int,
) -> tuple[int, str]:
    """Return the index and the kind of a recent disturbance without which `actions` are viable.

    If there is none, the action at `fatal_index` is to blame, and the kind is empty.
    """
    for start in range(fatal_index, max(fatal_index - REACTION_TICKS, 0) - 1, -1):
        kinds = [kind for kind, age in ages[start + 1]._asdict().items() if not age]
        state = state_indices[start]
        for index in range(start, fatal_index + 1) if kinds else ():
            if not viable[index, state]:
                break
            state = bird_states.next_index[int(actions[index]), state]
            if index == fatal_index and viable[index + 1, state]:
                return start, kinds[-1]  # a sticky action, if a gust came with it
    return fatal_index, ""


def _find_recovery(bird_states: BirdStates, viable: BoolArray, start: int) -> tuple[IntArray, int]:
    """Return the y of a viable trajectory, and the number of ticks before its first flap.

    The first flap comes as early as possible, and the others as late as possible.
    """
    trajectory = [start]
    first_flap_tick = None
    for tick, next_viable in enumerate(viable[1:]):
        successors = bird_states.next_index[:, trajectory[-1]]
        preferred = FLAP if first_flap_tick is None else NOOP
        action = preferred if next_viable[successors[preferred]] else 1 - preferred
        if action == FLAP and first_flap_tick is None:
            first_flap_tick = tick
        trajectory.append(successors[action])
    return bird_states.y[trajectory], first_flap_tick or 0


def _classify_mistake(
    actions: BoolArray, velocity: int, flap_delay: int, situation: Situation
) -> Mistake:
    """`actions` start with the fatal one, which was taken at `velocity`."""
    if actions[0]:
        return Mistake("extra" if velocity < 0 else "early", situation, flap_delay)
    return Mistake("late" if actions.any() else "missing", situation, int(actions.argmax()))


def _classify_situation(y: IntArray, pipes: IntArray, pipe_index: int) -> Situation:
    """`pipes` are as at the fatal action, and `pipe_index` is the nearest one at the crash."""
    if y[-1] < 0:
        return "ceiling"
    if y[-1] > rules.MAX_BIRD_Y:
        return "ground"
    centers = [y[0] + rules.BIRD_HEIGHT / 2, *pipes[:, 1:].mean(axis=1)]
    height_change = centers[pipe_index + 1] - centers[pipe_index]
    is_inside_gap = pipes[pipe_index, 0] < rules.BIRD_X
    if is_inside_gap or abs(height_change) < MIN_HEIGHT_CHANGE:
        return "level"
    return "drop" if height_change > 0 else "climb"
