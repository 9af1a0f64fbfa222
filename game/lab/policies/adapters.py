"""A user's Python function or object as a policy. It runs in this process."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ai.policy import Actions
from game.lab.agent import BasePolicy
from game.lab.policies.policy_file import PolicyError
from game.lab.policies.worker import PolicyInterfaceError, convert_action, convert_actions
from game.world.observations import ObservationSpec


class FunctionPolicy(BasePolicy):
    """`function` takes a batch of observations if `is_batched`, and otherwise one."""

    def __init__(
        self, function: Callable[[Any], Any], spec: ObservationSpec, name: str, is_batched: bool
    ) -> None:
        self.name = name
        self.observation_spec = spec
        self._function = function
        self._is_batched = is_batched

    def select_actions(self, observations: NDArray[Any]) -> Actions:
        # A copy, because the observer builds the next frame stack from this one.
        observations = self.check_observations(observations).copy()
        try:
            if self._is_batched:
                return convert_actions(self._function(observations), len(observations))
            return np.array([convert_action(self._function(each)) for each in observations])
        except PolicyInterfaceError as error:
            raise PolicyError(f"{self.name}: {error}") from None
