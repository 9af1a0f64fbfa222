"""Offline learning: the DQN learner on a fixed dataset, with no environment.

Q-learning overrates actions that the dataset lacks, and here no experience corrects it.
Conservative Q-learning lowers their values. Cloning learns no values, and predicts the actions.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import tensorflow as tf

from ai import losses
from ai.config import DQNConfig
from ai.dqn import DQNLearner
from ai.network import QNetworkSpec, Weights
from ai.plugins import LossFunction
from ai.replay_buffer import FixedReplayBuffer, TransitionBatch


@dataclass
class NullActor:
    """Has an actor's counters, and never acts. The schedules still count `num_envs` steps for
    each update.
    """

    config: DQNConfig
    rng: np.random.Generator
    step_count: int = 0
    episode_count: int = 0
    epsilon: float = 0.0
    env: None = None


class OfflineDQN:
    """`DQN` without the collection of transitions."""

    is_learning = True

    def __init__(
        self, actor: NullActor, replay_buffer: FixedReplayBuffer, learner: DQNLearner
    ) -> None:
        self.actor = actor
        self.replay_buffer = replay_buffer
        self.learner = learner

    def step(self) -> None:
        """Take one gradient step."""
        actor = self.actor
        batch = self.replay_buffer.sample(actor.config.batch_size, actor.rng)
        # `update` also computes Q-values for an actor. One observation is the least that it takes.
        self.learner.update(batch, actor.step_count, batch.observations[:1])
        actor.step_count += actor.config.num_envs


class CloningLearner(DQNLearner):
    """The outputs are the logits of the recorded action."""

    def _compute_loss(self, batch: TransitionBatch) -> tf.Tensor:
        outputs = self._forward(self._online, batch.observations)
        return losses.compute_action_cross_entropy(outputs, batch.actions)


class ConservativeQLearner(DQNLearner):
    """Double DQN with the penalty of CQL(H) (Kumar et al. 2020)."""

    def _compute_loss(self, batch: TransitionBatch) -> tf.Tensor:
        outputs = self._forward(self._online, batch.observations)
        penalty = losses.compute_action_cross_entropy(outputs, batch.actions)
        return super()._compute_loss(batch) + self._config.conservative_weight * penalty


def create_offline_learner(
    algorithm: Literal["dqn", "ddqn", "cql", "cloning"],
    config: DQNConfig,
    spec: QNetworkSpec,
    weights: Weights,
    loss_function: LossFunction | None = None,
) -> DQNLearner:
    if algorithm == "cloning":
        return CloningLearner("ddqn", config, spec, weights, loss_function)
    if algorithm == "cql":
        return ConservativeQLearner("ddqn", config, spec, weights, loss_function)
    return DQNLearner(algorithm, config, spec, weights, loss_function)
