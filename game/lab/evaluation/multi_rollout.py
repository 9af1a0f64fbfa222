"""One episode of many policies at once, each with its own bird on the same pipes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from game.errors import USER_ERRORS, format_error
from game.lab.agent import GamePolicy
from game.world.observations import ObservationSpec, Observer, create_observer
from game.world.rules import BIRD_HEIGHT, FLAP, NOOP, GameVariant
from game.world.simulation import Simulation


class MultiPolicyRollout:
    """Policy `i` acts in environment `i` of `simulation`. All environments share one seed.

    The episode of a policy ends when it crashes or fails. Its entry in `scores` is then final, and
    its state in `simulation` has no meaning after that tick.
    """

    def __init__(self, policies: Iterable[GamePolicy], seed: int, variant: GameVariant) -> None:
        """`policies` must not be empty."""
        self.policies = list(policies)
        policy_count = len(self.policies)
        self.simulation = Simulation([seed] * policy_count, variant.rules, variant.spacing)
        self.tick_count = 0
        self.scores = np.zeros(policy_count, np.int64)
        self.is_alive = np.ones(policy_count, np.bool_)
        self.errors: dict[int, str] = {}  # by the index of a policy that failed
        # Policies with equal specs share an observer, which renders their frames as one batch.
        self._observers: dict[ObservationSpec, Observer] = {}
        for policy in self.policies:
            self._ensure_observer(policy.observation_spec)
        self._observations = {spec: each.observe() for spec, each in self._observers.items()}

    @property
    def alive_count(self) -> int:
        return int(np.count_nonzero(self.is_alive))

    def step(self) -> list[int]:
        """Advance one tick. Returns the indices of the policies whose episodes ended on it."""
        was_alive = self.is_alive.copy()
        actions = np.zeros(len(self.policies), np.intp)
        for index in np.flatnonzero(was_alive).tolist():
            actions[index] = self._select_action(index)
        self.simulation.step(actions)
        self.tick_count += 1
        self.scores += self.simulation.scored & self.is_alive
        self.is_alive &= ~self.simulation.crashed
        self._observations = {spec: each.observe() for spec, each in self._observers.items()}
        return [int(index) for index in np.flatnonzero(was_alive & ~self.is_alive)]

    def add_policy(self, policy: GamePolicy) -> None:
        """Its bird enters now, at the height of the nearest gap's centre and with velocity 0."""
        index = len(self.policies)
        self.policies.append(policy)
        self.scores = np.append(self.scores, 0)
        self.is_alive = np.append(self.is_alive, True)
        env_indices = np.append(np.arange(index), 0)  # a copy of environment 0, with its pipes
        simulation = self.simulation
        simulation.select_envs(env_indices)
        for observer in self._observers.values():
            observer.select_envs(env_indices)
        top, bottom = simulation.schedule.get_nearest_gap(simulation.phase, simulation.gaps)
        simulation.set_state(index, y=(top[index] + bottom[index] - BIRD_HEIGHT) // 2, velocity=0)
        self._ensure_observer(policy.observation_spec)
        is_new = np.arange(index + 1) == index
        self._observations = {spec: each.reset(is_new) for spec, each in self._observers.items()}

    def _ensure_observer(self, spec: ObservationSpec) -> None:
        if spec not in self._observers:
            self._observers[spec] = create_observer(spec, self.simulation)

    def _select_action(self, index: int) -> int:
        policy = self.policies[index]
        observations: NDArray[Any] = self._observations[policy.observation_spec]
        try:
            (action,) = policy.select_actions(observations[index : index + 1].copy())
            if action not in (NOOP, FLAP):
                raise ValueError(f"the action must be {NOOP} or {FLAP}, not {action!r}")
        except Exception as error:  # a user's policy can raise anything
            is_user_error = isinstance(error, USER_ERRORS)
            self.errors[index] = format_error(error) if is_user_error else repr(error)
            self.is_alive[index] = False
            return NOOP
        return int(action)
