"""The one episode loop: a policy acting in every environment of a simulation."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ai.network import FloatArray
from ai.policy import Actions, QFunction
from game.lab.agent import GamePolicy
from game.world.observations import create_observer
from game.world.rules import BoolArray
from game.world.simulation import Simulation


class Rollout:
    """`observations`, `actions` and `q_values` belong to the next tick of the active environments.

    `scores` and `crashed` keep one entry for each original environment; `env_indices` maps the
    active ones to those entries.
    """

    observations: NDArray[Any]
    actions: Actions

    def __init__(self, policy: GamePolicy, simulation: Simulation) -> None:
        self.policy = policy
        self.simulation = simulation
        self.tick_count = 0
        self.env_indices = np.arange(len(simulation))
        self.scores = np.zeros(len(simulation), np.int64)
        self.crashed = np.zeros(len(simulation), np.bool_)
        self._observer = create_observer(policy.observation_spec, simulation)
        self._select_actions(self._observer.observe())

    @property
    def q_values(self) -> FloatArray:
        """Computed on each access. The policy must be a `QFunction`."""
        assert isinstance(self.policy, QFunction)
        return self.policy.compute_q_values(self.observations)

    def step(self, actions: ArrayLike | None = None) -> None:
        """Advance one tick, by the policy's actions unless `actions` is given."""
        self.simulation.step(self.actions if actions is None else actions)
        self.tick_count += 1
        self._select_actions(self._observer.observe())

    def run_episodes(
        self, max_score: float = math.inf, max_ticks: float = math.inf
    ) -> Iterator[None]:
        """Step until every episode has crashed or reached `max_score`, or for `max_ticks`.

        Yields after each tick, before it removes the environments whose episodes ended.
        """
        simulation = self.simulation
        while len(simulation) and self.tick_count < max_ticks:
            self.step()
            self.scores[self.env_indices] = simulation.score
            capped = simulation.score >= max_score
            ended = simulation.crashed | capped
            has_ended_episodes = ended.any()
            if has_ended_episodes:
                self.crashed[self.env_indices] = ended & ~capped
            yield
            if has_ended_episodes:
                self._select_envs(~ended)

    def _select_envs(self, mask: BoolArray) -> None:
        self.simulation.select_envs(mask)
        self._observer.select_envs(mask)
        self.env_indices = self.env_indices[mask]
        self.observations = self.observations[mask]
        self.actions = self.actions[mask]

    def _select_actions(self, observations: NDArray[Any]) -> None:
        self.observations = observations
        self.actions = self.policy.select_actions(observations)
