"""A checkpoint as a policy. It runs in NumPy, without TensorFlow."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ai.network import FloatArray, QNetworkSpec, check_shapes, has_bounded_output
from ai.numpy_network import NumpyQNetwork
from ai.policy import Actions, Policy, select_greedy_actions
from ai.tabular import Discretizer, QTable
from game.errors import FlappyLabError
from game.world.observations import FeatureSpec, ObservationSpec, RulesView, ScaledFeatureSpec
from game.world.rule_ranges import RuleMixture, RuleRange
from game.world.rule_validation import parse_custom_rules
from game.world.rules import ACTION_COUNT, RuleSet
from game.world.sight import View
from saves.agent_store import AgentStore
from saves.checkpoint import Checkpoint, CheckpointMetadata, read_checkpoint
from saves.names import derive_name

type GamePolicy = Policy[ObservationSpec]


class BasePolicy:
    """What agents and users' own policies have in common. It is a `GamePolicy`."""

    name: str
    reference = ""  # the AGENT argument that loads it again, if there is one
    observation_spec: ObservationSpec
    rule_set: RuleSet = "general"  # that it plays by default
    # The key of its stored results. Code has none: it can depend on any other file.
    fingerprint: str | None = None

    def select_actions(self, observations: NDArray[Any]) -> Actions:
        """Return 0 (NOOP) or 1 (FLAP) for each of a batch of `observations`."""
        raise NotImplementedError

    def select_action(self, observation: ArrayLike) -> int:
        """Return the action for one `observation`."""
        return int(self.select_actions(np.asarray(observation)[None])[0])

    def check_observations(self, observations: ArrayLike) -> NDArray[Any]:
        """Return `observations` as an array. Raises ObservationError unless they fit the policy."""
        observations, shape = np.asarray(observations), self.observation_spec.shape
        subject = repr(self.name) if self.name else "This agent"
        if observations.shape == shape:
            raise ObservationError(
                f"{subject} needs a batch here, not one observation of shape {shape}. "
                "Call select_action(observation), or pass observation[None]."
            )
        if observations.shape[1:] != shape:
            raise ObservationError(
                f"{subject} needs observations of shape {shape}, not {observations.shape[1:]}. "
                "game.api.make_env(agent) returns the environment that matches it."
            )
        if isinstance(self.observation_spec, View) and observations.dtype.kind == "f":
            raise ObservationError(
                f"{subject} needs pixels as integers from 0 to 255, not as {observations.dtype}."
            )
        return observations

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}, observation {self.observation_spec.shape}>"


class ObservationError(FlappyLabError, ValueError):
    """An observation does not have the shape or the type that a policy expects."""


class Agent(BasePolicy):
    """A greedy `Policy` and its `QFunction`. Raises ValueError for an inconsistent checkpoint."""

    fingerprint: str

    def __init__(self, checkpoint: Checkpoint, name: str = "") -> None:
        self.name = name
        self.metadata = checkpoint.metadata
        self.weights = checkpoint.weights
        self.observation_spec = msgspec.convert(
            self.metadata.observation, View | RulesView | FeatureSpec | ScaledFeatureSpec
        )
        self.network_spec: QNetworkSpec | Discretizer = msgspec.convert(
            self.metadata.network, QNetworkSpec | Discretizer
        )
        self.rule_set = get_rule_set(self.metadata)  # that it trained on, if it has no `mixture`
        self.mixture = get_mixture(self.metadata)
        self.model = self._create_model()
        self.fingerprint = checkpoint.compute_fingerprint()

    def compute_q_values(self, observations: NDArray[Any]) -> FloatArray:
        """Return (batch, 2): the discounted returns that it expects from NOOP and from FLAP."""
        return self.model.compute_q_values(self.check_observations(observations))

    def select_actions(self, observations: NDArray[Any]) -> Actions:
        # The outputs have the order of the Q-values, and do not saturate as those can.
        outputs = self.model.compute_outputs(self.check_observations(observations))
        return select_greedy_actions(outputs)

    def _create_model(self) -> NumpyQNetwork | QTable:
        spec, observation_shape = self.network_spec, self.observation_spec.shape
        check_shapes(self.weights, spec.compute_weight_shapes(observation_shape, ACTION_COUNT))
        if isinstance(spec, Discretizer):
            return QTable(spec, self.weights)
        if not has_bounded_output(spec, self.weights):
            raise ValueError("its weights are so large that its values could overflow")
        return NumpyQNetwork(spec, self.weights, channel_count=observation_shape[0])


def get_rule_set(metadata: CheckpointMetadata) -> RuleSet:
    """Raises ValueError if the custom rules of `metadata` are invalid."""
    if metadata.difficulty != "custom":
        return metadata.difficulty
    return parse_custom_rules(metadata.custom_rules)


def get_mixture(metadata: CheckpointMetadata) -> RuleMixture:
    """Return the rules of a run on several, or else (). Raises ValueError if they are invalid."""
    return msgspec.convert(metadata.settings.get("mixture", ()), tuple[RuleRange, ...])


def get_rules_name(metadata: CheckpointMetadata) -> str:
    """Name what the agent trained on, such as "hard", "Moon" or "Moon + Anvil"."""
    with suppress(ValueError):  # `Agent` reports it
        if mixture := get_mixture(metadata):
            return " + ".join(member.name for member in mixture)
    return str((metadata.custom_rules or {}).get("name", metadata.difficulty))


def is_told_rules(metadata: CheckpointMetadata) -> bool:
    return metadata.observation.get("kind") == RulesView.__struct_config__.tag


def is_high_resolution(spec: ObservationSpec) -> bool:
    """True of the thesis's input, whose network costs fifty times as much as the small one."""
    return isinstance(spec, View) and spec.rows * spec.columns > 1024


def load_agent(store: AgentStore, reference: str) -> Agent:
    """`reference` is `NAME`, `NAME:latest` or the path of a file."""
    path = store.resolve_path(reference)
    agent = create_agent(read_checkpoint(path), path, store.get_display_name(reference))
    agent.reference = reference
    return agent


def create_agent(checkpoint: Checkpoint, path: Path, name: str = "") -> Agent:
    """`path` is where `checkpoint` was read, for the error message."""
    try:
        return Agent(checkpoint, name)
    except (ValueError, OverflowError) as error:
        raise FlappyLabError(f"Cannot use {path}: {error}.") from error


def import_agent(store: AgentStore, path: Path, name: str | None = None) -> str:
    """Validate the file at `path` and copy it into `store`. Returns its name there."""
    checkpoint = read_checkpoint(path)
    create_agent(checkpoint, path)
    name = name or store.find_unused_name(derive_name(path))
    return store.add_agent(name, Checkpoint(checkpoint.metadata, checkpoint.weights))
