"""One Bellman update with an agent's own numbers, in NumPy. It must equal `DQNLearner`'s."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ai.config import DQNConfig
from ai.network import FloatArray, QNetworkSpec, Shape, Weights, check_shapes
from game.errors import FlappyLabError
from game.lab.agent import Agent, create_agent
from game.lab.evaluation.rollout import Rollout
from game.lab.training.config import get_stored_config
from game.world.rewards import compute_rewards
from saves.agent_store import AgentStore
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.files import StorageError
from saves.names import LATEST_FILE_NAME, is_run_checkpoint

MAX_N_STEP = 20  # the limit of `DQNConfig.n_step`
ACTION_NAMES = "wait", "flap"
ALGORITHM_HEADER = "", "DQN", "Double DQN"
_PLUGIN_NOTE = "It trained with a custom loss. These are the built-in target and loss."
_CQL_NOTE = "CQL adds a penalty to this loss."
_WEIGHT_NOTE = "In a batch, this loss is weighted by how low the predicted risk is."

type Pair = tuple[float, float]  # for waiting and for flapping


class Step(NamedTuple):
    """One tick: the `action` taken on `observation`, and the simulation's result."""

    observation: NDArray[Any]
    action: int
    scored: bool
    clearance: int
    next_observation: NDArray[Any]

    @classmethod
    def from_rollout(cls, observation: NDArray[Any], action: int, rollout: Rollout) -> Step:
        """`rollout` has one environment, and has just taken `action`."""
        scored, clearance = rollout.simulation.scored[0], rollout.simulation.clearance[0]
        return cls(observation, action, bool(scored), int(clearance), rollout.observations[0])


class TargetComputation(NamedTuple):
    """What one algorithm makes of a transition."""

    next_action: int
    next_value: float  # the target network's, of `next_action`
    td_target: float
    td_error: float  # `td_target` minus the online network's value
    label: float  # `td_target` after the value range and advantage learning
    loss: float


@dataclass(frozen=True, kw_only=True)
class BellmanUpdate:
    observation: NDArray[Any] = field(repr=False)
    action: int
    rewards: list[float]  # of each tick up to `next_observation`
    discount: float  # of one tick
    reward: float  # the discounted sum of `rewards`
    terminated: bool
    bootstrap_weight: float  # 0 if `terminated`
    next_observation: NDArray[Any] = field(repr=False)
    online_q_values: Pair
    target_q_values: Pair
    next_online_q_values: Pair
    next_target_q_values: Pair
    dqn: TargetComputation
    double_dqn: TargetComputation
    loss_name: str
    has_target_network: bool  # False if one network stands for both
    notes: list[str]  # where the networks come from, and the units

    def describe_rewards(self) -> str:
        rewards = ", ".join(map(format_number, self.rewards))
        ending = "ends in a crash" if self.terminated else "goes on"
        noun = "Reward" if len(self.rewards) == 1 else f"{len(self.rewards)} rewards"
        return f"{noun}: {rewards}. The episode {ending}."

    def get_value_rows(self) -> list[tuple[str, ...]]:
        """Return a table of both networks' values. Its first row is the header."""
        values = {
            "online": (*self.online_q_values, *self.next_online_q_values),
            "target": (*self.target_q_values, *self.next_target_q_values),
        }
        header = (
            "network",
            *(f"Q({state}, {name})" for state in ("s", "s'") for name in ACTION_NAMES),
        )
        return [header, *((name, *map(format_number, row)) for name, row in values.items())]

    def get_target_rows(self) -> list[tuple[str, ...]]:
        """Return a table of the computation, with a column for each algorithm, and a header."""
        both = self.dqn, self.double_dqn
        formula = f"{format_number(self.reward)} + {format_number(self.bootstrap_weight)} × that"
        value = format_number(self.online_q_values[self.action])
        numbers = {
            "the target network's Q(s', a')": [each.next_value for each in both],
            f"TD target: {formula}": [each.td_target for each in both],
            f"TD error: target - online Q(s, a) of {value}": [each.td_error for each in both],
        }
        if any(abs(each.label - each.td_target) > 1e-9 for each in both):
            numbers["target after advantage learning and clipping"] = [each.label for each in both]
        numbers[f"loss: {self.loss_name.replace('_', ' ')}"] = [each.loss for each in both]
        choices = (
            f"{ACTION_NAMES[each.next_action]}, by {name}"
            for each, name in zip(both, ("target", "online"), strict=True)
        )
        rows = [(label, *map(format_number, row)) for label, row in numbers.items()]
        return [
            ALGORITHM_HEADER,
            ("next action a', and the network that picks it", *choices),
            *rows,
        ]


class UpdateExplainer:
    """Raises FlappyLabError unless `agent` has Q-values and a recorded configuration."""

    def __init__(self, store: AgentStore, agent: Agent) -> None:
        if not agent.metadata.has_q_values:
            raise FlappyLabError(f"{agent.name!r} has no Q-values.")
        try:
            self._config = get_stored_config(agent.metadata)
        except ValueError as error:
            raise FlappyLabError(f"{agent.name!r} does not record its training rewards.") from error
        learner = self._config.learner
        self._dqn_config = learner if isinstance(learner, DQNConfig) else None
        self.n_step = self._dqn_config.n_step if self._dqn_config else 1
        self._value_range = getattr(agent.network_spec, "value_range", None)
        self._online, self._target, source = _load_networks(store, agent)
        self._notes = [source, self._describe_units()]
        self._notes += [_PLUGIN_NOTE] * ("loss_function" in agent.metadata.plugins)
        self._notes += [_CQL_NOTE] * (agent.metadata.algorithm == "cql")
        if self._value_range and self._dqn_config and self._dqn_config.risk_weight_offset:
            self._notes.append(_WEIGHT_NOTE)

    def select_greedy_action(self, observation: NDArray[Any]) -> int:
        return self._online.select_action(observation)

    def compute_update(self, steps: Sequence[Step]) -> BellmanUpdate:
        """Explain the transition that starts at the first of the consecutive `steps`.

        As in the replay buffer, it ends after `n_step` of them, at a crash, or before an action
        that the online network would not take.
        """
        config, first = self._config, steps[0]
        rewards: list[float] = []
        last, terminated = first, False
        for step in steps[: self.n_step]:
            is_greedy = step.action == self.select_greedy_action(step.observation)
            if rewards and (terminated or not (is_greedy or config.preset == "offline")):
                break
            outcome = np.array([step.scored]), np.array([step.clearance])
            reward, is_terminal = compute_rewards(config.rewards, *outcome)
            rewards.append(float(reward[0]))
            last, terminated = step, bool(is_terminal[0])
        discount = config.learner.discount
        reward_sum = sum(each * discount**index for index, each in enumerate(rewards))
        weight = 0.0 if terminated else discount ** len(rewards)

        observations = np.stack([first.observation, last.next_observation])
        online, next_online = self._online.model.compute_outputs(observations).astype(float)
        target, next_target = self._target.model.compute_outputs(observations).astype(float)
        penalty = 0.0
        if dqn := self._dqn_config:
            gap = target.max() - target[first.action]
            penalty = dqn.action_gap_scale * min(gap, dqn.max_action_gap)

        def compute_target(next_action: int) -> TargetComputation:
            next_value = self._to_values(next_target)[next_action]
            td_target = reward_sum + weight * next_value
            td_error = td_target - self._to_values(online)[first.action]
            label, loss = self._compute_loss(online[first.action], td_target, penalty)
            return TargetComputation(next_action, next_value, td_target, td_error, label, loss)

        return BellmanUpdate(
            observation=first.observation,
            action=first.action,
            rewards=rewards,
            discount=discount,
            reward=reward_sum,
            terminated=terminated,
            bootstrap_weight=weight,
            next_observation=last.next_observation,
            online_q_values=self._to_values(online),
            target_q_values=self._to_values(target),
            next_online_q_values=self._to_values(next_online),
            next_target_q_values=self._to_values(next_target),
            dqn=compute_target(int(next_target.argmax())),
            double_dqn=compute_target(int(next_online.argmax())),
            loss_name=config.loss or "squared_error",
            has_target_network=self._target is not self._online,
            notes=self._notes,
        )

    def _to_values(self, outputs: NDArray[np.float64]) -> Pair:
        if self._value_range:
            low, high = self._value_range
            outputs = high - (high - low) * np.exp(-np.logaddexp(0, outputs))
        return float(outputs[0]), float(outputs[1])

    def _compute_loss(self, output: float, td_target: float, penalty: float) -> Pair:
        """Return the value that `output` is trained towards, and the loss. See `ai.losses`."""
        if self._value_range:
            low, high = self._value_range
            probability = min(max((td_target - low) / (high - low), 0), 1)
            lowered = probability * np.exp(-penalty)
            label = lowered / (lowered + (1 - probability))
            return float(low + (high - low) * label), float(
                np.logaddexp(0, output) - label * output
            )
        error = abs(td_target - penalty - output)
        is_huber = self._config.loss == "huber"
        loss = min(error, 1) * (error - min(error, 1) / 2) if is_huber else error**2
        return float(td_target - penalty), float(loss)

    def _describe_units(self) -> str:
        rewards, discount = self._config.rewards, self._config.learner.discount
        parts = [f"{rewards.tick:g} a tick, {rewards.pipe:g} a pipe, {rewards.crash:g} a crash"]
        if rewards.collision_margin:
            parts[0] += f" (with a {rewards.collision_margin}-pixel margin)"
        if rewards.proximity_penalty:
            parts.append(f"up to {-rewards.proximity_penalty:g} near an obstacle")
        parts += [f"discount {discount:g}", f"{self.n_step}-step returns"]
        if self._value_range:
            parts.append("values from {:g} to {:g}".format(*self._value_range))
        return f"Training units: {'; '.join(parts)}."


def format_number(value: float) -> str:
    return f"{value + 0:.5g}"  # adding 0 turns -0.0 into 0.0


def _load_networks(store: AgentStore, agent: Agent) -> tuple[Agent, Agent, str]:
    """Return the online network, the target network, and a sentence on their origin."""
    if not isinstance(agent.network_spec, QNetworkSpec):
        return agent, agent, "A table is its own target, so the two columns are equal."
    latest = _read_latest_checkpoint(store, agent)
    if latest is None:
        note = (
            "This file holds one network, which stands for both here, so the two targets are "
            "equal. An AI that you train keeps both."
        )
        return agent, agent, note
    path = Path(agent.reference)
    online, target = (
        create_agent(Checkpoint(agent.metadata, _unflatten_weights(values, agent.weights)), path)
        for values in (latest.training_state["online"], latest.training_state["target"])
    )
    step_count = latest.metadata.step_count
    note = f"Both networks are from its run's latest checkpoint, at {step_count:,} steps."
    if online.fingerprint != agent.fingerprint:
        is_latest = agent.metadata.step_count == step_count
        weights = f"its checkpoint at {agent.metadata.step_count:,}"
        note += (
            f" The bird flies by {'an average of the online network' if is_latest else weights}."
        )
    return online, target, note


def _read_latest_checkpoint(store: AgentStore, agent: Agent) -> Checkpoint | None:
    """Return the checkpoint of the run of `agent` that has both networks, if there is one."""
    try:
        path = store.resolve_path(agent.reference)
        latest_path = path.with_name(LATEST_FILE_NAME) if is_run_checkpoint(path) else path
        latest = read_checkpoint(latest_path)
        size = sum(array.size for array in agent.weights.values())
        shapes: dict[str, Shape] = {"online": (size,), "target": (size,)}
        state = latest.training_state
        check_shapes({name: state[name] for name in shapes if name in state}, shapes)
    except StorageError, ValueError:
        return None
    # The name may now belong to another run.
    return latest if latest.metadata.command == agent.metadata.command else None


def _unflatten_weights(values: FloatArray, template: Weights) -> Weights:
    """Invert `tf_network.flatten_variables`, for weights with the shapes of `template`."""
    weights = {}
    for index in range(len(template) // 2):
        for name in (f"{index}/kernel", f"{index}/bias"):
            head, values = np.split(values, [template[name].size])
            weights[name] = head.reshape(template[name].shape)
    return weights
