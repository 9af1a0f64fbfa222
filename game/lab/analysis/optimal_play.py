"""The most pipes per crash that any player can attain, by value iteration (Bellman 1957).

The planner knows the rules, the bird's exact y and velocity, the action that last took effect, the
pipes' x, and the next two gaps with their directions. It does not know later gaps, or the gust and
stickiness of this tick or a later one. Nothing else that the field shows or has shown bears on the
future, so its expected score is an upper bound for every agent, whatever it observes or remembers.

*Values* are an array (last actions and bird states, nearest gaps, second gaps) of expected pipes.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from game.lab.analysis.crash_rate import round_result
from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.rules import ACTION_COUNT, BIRD_START_Y, FLAP, NOOP, GameRules, Spacing
from game.world.viability import get_bird_states

type Values = NDArray[np.float64]

_TOLERANCE = 1e-7  # in pipes per cycle, so about the relative error of the result
_INITIAL_VALUE = 1000.0
_MAX_CYCLE_COUNT = 200


def compute_optimal_pipes_per_crash(rules: GameRules, spacing: Spacing = "standard") -> float:
    """Return inf if perfect play is possible. Raises ValueError for rules that it cannot bound."""
    if is_perfect_play_possible(rules, spacing):
        return math.inf
    planner = _Planner(rules)
    schedule = planner.schedule
    if not rules.has_chance or schedule.visible_counts.max() > 2:
        raise ValueError("rules must have chance, and show at most two pipes ahead of the bird")
    first_phases, cycle = schedule.split_phases(spacing)
    cycle_pipe_count = schedule.scores[cycle].sum()

    values = np.full(planner.shape, _INITIAL_VALUE)
    for _ in range(_MAX_CYCLE_COUNT):
        earlier = planner.step_back(values, cycle)
        if abs(earlier - values).max() < _TOLERANCE:
            start = planner.birds.get_state_index(np.array(BIRD_START_Y), np.array(0))
            return round_result(planner.step_back(earlier, first_phases)[start].mean())
        # Plain iteration needs thousands of cycles. This factor scales the values so that what the
        # best state loses to crashes in a cycle equals the pipes that it gains.
        loss = values.max() + cycle_pipe_count - earlier.max()
        values = earlier * cycle_pipe_count / loss
    raise ValueError(f"the values did not converge in {_MAX_CYCLE_COUNT} cycles")


class _Planner:
    def __init__(self, rules: GameRules) -> None:
        self.schedule = get_pipe_schedule(rules)
        self.birds = get_bird_states(rules)
        self._rules = rules
        self._gaps = rules.directed_gaps[:, None].repeat(SLOT_COUNT, axis=1)
        self._last_action_count = ACTION_COUNT if rules.sticky_probability else 1
        self._y = np.tile(self.birds.y, self._last_action_count)[:, None]
        self.shape = len(self._y), len(self._gaps), len(self._gaps)
        self._transitions = [self._create_transitions(action) for action in (NOOP, FLAP)]

    def step_back(self, values: Values, phases: list[int]) -> Values:
        """`values` belong to the tick after `phases`. Return those at their first."""
        schedule = self.schedule
        for phase in reversed(phases):
            next_phase = schedule.next_phase[phase]
            gaps = schedule.slide_gaps(next_phase, self._gaps, self._rules.gap_amplitude)
            min_y, max_y = schedule.get_y_bounds(np.full(len(gaps), next_phase), gaps)
            values = values * ((min_y <= self._y) & (self._y <= max_y))[..., None]
            if schedule.nearest_x[next_phase] > schedule.nearest_x[phase]:  # it passes a pipe
                values = values.mean(axis=2)[:, None].repeat(len(gaps), axis=1)
            after_noop, after_flap = (
                matrix @ values.reshape(len(values), -1) for matrix in self._transitions
            )
            values = np.maximum(after_noop, after_flap, out=after_noop).reshape(self.shape)
            if schedule.scores[phase]:
                values += 1
        return values

    def _create_transitions(self, action: int) -> csr_array:
        """Return the probability of each successor on the field, for each state."""
        count = self.birds.count
        last_actions, birds = np.divmod(np.arange(len(self._y)), count)
        matrix = csr_array((len(birds), len(birds)))
        for probability, gust, is_sticky in self._rules.disturbances:
            actions = np.where(is_sticky, last_actions, action)
            successors = self.birds.compute_next_indices(gust)[actions, birds]
            rows = np.flatnonzero(successors < count)
            columns = (actions % self._last_action_count * count + successors)[rows]
            matrix += csr_array((np.full(len(rows), probability), (rows, columns)), matrix.shape)
        return matrix
