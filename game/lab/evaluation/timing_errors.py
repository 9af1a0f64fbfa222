"""A rollout whose policy flaps early or late, as a person does, and more so under pressure."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from game.lab.agent import GamePolicy
from game.lab.evaluation.rollout import Rollout
from game.world.observations import create_observer
from game.world.rules import FLAP, MAX_BIRD_Y, NOOP, BoolArray, step_bird
from game.world.simulation import Simulation

MAX_ERROR_TICKS = 12
# The values at which each kind of pressure is 0 and 1.
_GAP_SIZE_RANGE, _HEIGHT_CHANGE_RANGE, _SCORE_RANGE = (230, 100), (0, 70), (0, 100)


class TimingProfile(NamedTuple):
    """Each weight times its pressure, from 0 to 1, is added to a factor on the mean error."""

    early_probability: float = 0.5
    narrow_gap_weight: float = 0.5
    height_change_weight: float = 0.5
    score_weight: float = 0.5


class TimingErrorRollout(Rollout):
    """Shifts each flap of `policy` by an exponentially distributed time, rounded to ticks.

    `mean_error` is its mean in ticks without pressure, shared or for each environment. A late flap
    is the policy's, delayed. An early flap is one that the policy would make that many ticks on.
    `actions` are the shifted ones.
    """

    def __init__(
        self,
        policy: GamePolicy,
        simulation: Simulation,
        mean_error: float | NDArray[np.float64],
        profile: TimingProfile,
        rng: np.random.Generator,
    ) -> None:
        env_count = len(simulation)
        self._profile = profile
        self._rng = rng
        self._mean_errors = np.full(env_count, mean_error, np.float64)
        self._errors = np.zeros(env_count, np.int64)  # of the next flap; negative is early
        self._ticks_since_flap = np.zeros(env_count, np.int64)
        self._ticks_since_decision = np.full(env_count, -1)  # -1 while no flap is pending
        self._pipe_indices = np.zeros(env_count, np.int64)
        self._gap_centers = simulation.gaps[:, 0].mean(axis=1)
        self._height_changes = np.zeros(env_count)
        self._predicted = copy(simulation)  # only its observed attributes are ever replaced
        self._predicted_observer = create_observer(policy.observation_spec, self._predicted)
        super().__init__(policy, simulation)

    def _select_actions(self, observations: NDArray[Any]) -> None:
        super()._select_actions(observations)
        is_decided = (self.actions == FLAP) | (self._ticks_since_decision >= 0)
        self._ticks_since_decision += is_decided
        flaps = is_decided & (self._ticks_since_decision >= self._errors)
        flaps |= self._select_early_flaps()
        self.actions = flaps.astype(np.intp)
        self._ticks_since_flap = np.where(flaps, 0, self._ticks_since_flap + 1)
        self._ticks_since_decision[flaps] = -1
        self._track_height_changes()
        if flaps.any():
            self._errors[flaps] = self._sample_errors()[flaps]

    def _select_early_flaps(self) -> BoolArray:
        """Ask the policy about the state that it would reach without a flap."""
        simulation, schedule = self.simulation, self.simulation.schedule
        flaps = np.zeros(len(simulation), np.bool_)
        if not (self._errors < 0).any():
            return flaps
        y, velocity, phase = simulation.y, simulation.velocity, simulation.phase
        despawned = np.zeros(len(simulation), np.bool_)
        for tick in range(-self._errors.min()):
            moves = tick < -self._errors
            next_state = step_bird(simulation.rules, y, velocity, NOOP)
            y, velocity = np.where(moves, next_state, (y, velocity))
            despawned |= moves & schedule.despawns_pipe[phase]
            phase = np.where(moves, schedule.next_phase[phase], phase)
        predicted = self._predicted
        predicted.y, predicted.velocity, predicted.phase = y.clip(0, MAX_BIRD_Y), velocity, phase
        gaps = simulation.directed_gaps.copy()
        gaps[despawned, :-1] = gaps[despawned, 1:]
        predicted.gaps = schedule.slide_gaps(phase, gaps, simulation.rules.gap_amplitude)
        observations = self._predicted_observer.observe()
        # Until then, the stack still holds frames that were predicted before the last flap.
        is_valid = self._ticks_since_flap >= self.policy.observation_spec.frame_stack_size - 1
        is_early = (self._errors < 0) & is_valid
        if is_early.any():
            flaps[is_early] = self.policy.select_actions(observations[is_early]) == FLAP
        return flaps

    def _track_height_changes(self) -> None:
        simulation = self.simulation
        pipe_indices = simulation.despawn_count + simulation.schedule.nearest_slot[simulation.phase]
        is_new_pipe = pipe_indices != self._pipe_indices
        if is_new_pipe.any():
            top, bottom = simulation.schedule.get_nearest_gap(simulation.phase, simulation.gaps)
            centers = (top + bottom) / 2
            self._height_changes[is_new_pipe] = abs(centers - self._gap_centers)[is_new_pipe]
            self._pipe_indices, self._gap_centers = pipe_indices, centers

    def _sample_errors(self) -> NDArray[np.int64]:
        simulation, profile = self.simulation, self._profile
        top, bottom = simulation.schedule.get_nearest_gap(simulation.phase, simulation.gaps)
        factors = (
            1
            + profile.narrow_gap_weight * _normalize(bottom - top, *_GAP_SIZE_RANGE)
            + profile.height_change_weight * _normalize(self._height_changes, *_HEIGHT_CHANGE_RANGE)
            + profile.score_weight * _normalize(simulation.score, *_SCORE_RANGE)
        )
        sizes = self._rng.exponential(self._mean_errors * factors).round().clip(max=MAX_ERROR_TICKS)
        is_early = self._rng.random(len(sizes)) < profile.early_probability
        return np.where(is_early, -sizes, sizes).astype(np.int64)

    def _select_envs(self, mask: BoolArray) -> None:
        super()._select_envs(mask)
        self._predicted_observer.select_envs(mask)
        for name in (
            "_mean_errors",
            "_errors",
            "_ticks_since_flap",
            "_ticks_since_decision",
            "_pipe_indices",
            "_gap_centers",
            "_height_changes",
        ):
            setattr(self, name, getattr(self, name)[mask])


def _normalize(values: NDArray[Any], zero_value: float, one_value: float) -> NDArray[np.float64]:
    fractions: NDArray[np.float64] = (values - zero_value) / (one_value - zero_value)
    return fractions.clip(0, 1)
