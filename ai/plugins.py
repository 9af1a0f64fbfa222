"""The two parts of DQN that a user can replace with their own code."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ai.replay_buffer import ReplayBuffer

type Network = Callable[[Any], Any]  # from a batch of observations to Q-values, (batch, actions)
# From a `TransitionBatch` of tensors, the online network and the target network to a scalar.
type LossFunction = Callable[[Any, Network, Network], Any]


class PluginError(ValueError):
    """A plugin returned a value that the learner cannot use."""


class Plugins(NamedTuple):
    """None selects the built-in part."""

    loss_function: LossFunction | None = None
    replay_buffer_class: Callable[..., ReplayBuffer] | None = None

    def get_names(self) -> dict[str, str]:
        """Return the name of the code behind each field that is set."""
        parts = {key: getattr(part, "func", part) for key, part in self._asdict().items()}
        return {
            key: getattr(part, "__name__", type(part).__name__)[:100]
            for key, part in parts.items()
            if part is not None
        }


NO_PLUGINS = Plugins()
