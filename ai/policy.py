"""What evaluation needs from an agent, and the greedy and epsilon-greedy ways to act."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

type Actions = NDArray[np.intp]


class Policy[ObservationSpec](Protocol):
    @property
    def observation_spec(self) -> ObservationSpec:
        """Describes the observations that `select_actions` expects."""

    def select_actions(self, observations: NDArray[Any]) -> Actions:
        """Return one action for each of a batch of `observations`."""


@runtime_checkable
class QFunction(Protocol):
    """A policy that also implements this must be greedy with respect to these values."""

    def compute_q_values(self, observations: NDArray[Any]) -> NDArray[np.float32]:
        """Return (batch, actions)."""


def select_greedy_actions(q_values: NDArray[Any]) -> Actions:
    """A tie goes to the lowest action."""
    actions: Actions = q_values.argmax(axis=1)
    return actions


class EpsilonGreedyPolicy[ObservationSpec]:
    """Replaces the action of `policy` by a uniformly random one, with probability `epsilon`."""

    def __init__(
        self,
        policy: Policy[ObservationSpec],
        epsilon: float,
        action_count: int,
        rng: np.random.Generator,
    ) -> None:
        self.observation_spec = policy.observation_spec
        self._policy = policy
        self._epsilon = epsilon
        self._action_count = action_count
        self._rng = rng

    def select_actions(self, observations: NDArray[Any]) -> Actions:
        is_random = self._rng.random(len(observations)) < self._epsilon
        random_actions = self._rng.integers(self._action_count, size=len(observations))
        return np.where(is_random, random_actions, self._policy.select_actions(observations))
