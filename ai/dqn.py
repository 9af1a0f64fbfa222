"""DQN and Double DQN. `DQN.step` is the training loop, from the environment to the optimizer."""

import math
from functools import partial
from typing import Literal

import numpy as np
import tensorflow as tf

from ai import losses, tf_network
from ai.actor import Actor, AnyVectorEnv, Array
from ai.config import DQNConfig
from ai.network import FloatArray, QNetworkSpec, Weights, check_shapes, to_channels_last
from ai.plugins import LossFunction, PluginError
from ai.policy import Actions, select_greedy_actions
from ai.replay_buffer import ReplayBuffer, TransitionBatch
from ai.schedules import compute_dqn_learning_rate


class DQN:
    """Connects an actor, a replay buffer and a learner."""

    def __init__(self, actor: DQNActor, replay_buffer: ReplayBuffer, learner: DQNLearner) -> None:
        self.actor = actor
        self.replay_buffer = replay_buffer
        self.learner = learner
        # Not `actor.step_count`: a resumed run starts with an empty replay buffer.
        self._collected_count = 0

    @property
    def is_learning(self) -> bool:
        has_warmed_up = self._collected_count > self.actor.config.learning_starts
        return has_warmed_up and len(self.replay_buffer) > 0

    def step(self) -> None:
        """Take one gradient step, and one action in every environment."""
        actor = self.actor
        if self.is_learning:
            batch = self.replay_buffer.sample(actor.config.batch_size, actor.rng)
            q_values = self.learner.update(batch, actor.step_count, actor.observations)
            if hasattr(self.replay_buffer, "update_priorities"):  # only a user's buffer has it
                self.replay_buffer.update_priorities(self.learner.compute_td_errors(batch))
        else:
            q_values = self.learner.compute_q_values(actor.observations)
        actor.collect_transitions(q_values, self.replay_buffer)
        self._collected_count += len(q_values)


class DQNActor(Actor[DQNConfig]):
    """Owns the environment, and acts epsilon-greedily in it."""

    def __init__(self, env: AnyVectorEnv, config: DQNConfig, rng: np.random.Generator) -> None:
        super().__init__(env, config, rng)
        self._epsilon_scales = np.geomspace(1 / config.per_env_epsilon_ratio, 1, env.num_envs)

    def collect_transitions(self, q_values: FloatArray, replay_buffer: ReplayBuffer) -> None:
        """`q_values` are those of `self.observations`."""
        actions = self.select_actions(q_values)
        is_exploratory = actions != select_greedy_actions(q_values)
        rewards, terminated, truncated = self._step_env(actions)
        replay_buffer.add(
            actions, is_exploratory, rewards, terminated, truncated, self.observations
        )

    def select_actions(self, q_values: FloatArray) -> Actions:
        config = self.config
        num_envs, action_count = q_values.shape
        if config.warmup_action_probabilities and self.step_count < config.learning_starts:
            return self.rng.choice(action_count, (num_envs,), p=config.warmup_action_probabilities)
        is_random = self.rng.random(num_envs) < self.epsilon * self._epsilon_scales
        probabilities = config.exploration_action_probabilities or None
        random_actions = self.rng.choice(action_count, (num_envs,), p=probabilities)
        return np.where(is_random, random_actions, select_greedy_actions(q_values))


class DQNLearner:
    """Updates the online network, the target network and a moving average from batches."""

    def __init__(
        self,
        algorithm: Literal["dqn", "ddqn"],
        config: DQNConfig,
        spec: QNetworkSpec,
        weights: Weights,
        loss_function: LossFunction | None = None,
    ) -> None:
        """`loss_function` replaces the built-in target and loss."""
        self._config = config
        self._loss_function = loss_function
        self._batch_class = TransitionBatch
        self._compute_bootstrap = losses.BOOTSTRAP_FUNCTIONS[algorithm]
        self._value_range = spec.value_range
        self._forward = partial(tf_network.compute_outputs, spec)
        self._online = tf_network.create_variables(weights)
        self._target = tf_network.create_variables(weights)
        # With `ema_rate` 1 the average is the online network, which is slow to copy if large.
        self._average = (
            self._online if config.ema_rate == 1 else tf_network.create_variables(weights)
        )
        self._optimizer = tf_network.Adam(self._online, config.weight_decay)
        self._compiled_forward = tf.function(partial(self._forward, self._online), autograph=False)
        self._compiled_updates = {
            updates_target: tf_network.CompiledFunction(partial(self._update, updates_target))
            for updates_target in (False, True)
        }
        self._compiled_td_errors = tf_network.CompiledFunction(self._compute_td_errors)
        self._losses: list[float] = []

    def compute_q_values(self, observations: Array) -> FloatArray:
        """Return the online network's (batch, actions), as logits if it has a `value_range`."""
        return np.asarray(self._compiled_forward(to_channels_last(observations)))

    def update(self, batch: TransitionBatch, step_count: int, observations: Array) -> FloatArray:
        """Take one gradient step on `batch`, with the schedules at `step_count`.

        Returns `compute_q_values(observations)` from before that step. Doing so in the same
        TensorFlow call saves its overhead, and uses a second core.
        """
        config = self._config
        self._batch_class = type(batch)  # a user's buffer can add fields for a user's loss
        learning_rate = np.float32(compute_dqn_learning_rate(config, step_count))
        updates_target = step_count // config.num_envs % config.target_update_period == 0
        try:
            q_values, loss = self._compiled_updates[updates_target](
                to_channels_last(observations), learning_rate, *_move_channels_last(batch)
            )
        except tf.errors.ResourceExhaustedError as error:
            raise MemoryError(f"an update with batch_size={config.batch_size}") from error
        self._losses.append(loss.numpy().item())
        if not math.isfinite(self._losses[-1]):
            raise FloatingPointError(f"the loss is {self._losses[-1]}")
        return np.asarray(q_values)

    def compute_td_errors(self, batch: TransitionBatch) -> FloatArray:
        """Return each transition's TD target minus its online Q-value."""
        arrays = _move_channels_last(batch)[: len(TransitionBatch._fields)]
        return np.asarray(self._compiled_td_errors(*arrays))

    def _update(
        self,
        updates_target: bool,
        observations: tf.Tensor,
        learning_rate: tf.Tensor,
        *batch: tf.Tensor,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        q_values = self._forward(self._online, observations)
        with tf.GradientTape() as tape:
            compute_loss = self._call_loss_function if self._loss_function else self._compute_loss
            loss = compute_loss(self._batch_class(*batch))
        gradients = tape.gradient(loss, self._online)
        if any(gradient is None for gradient in gradients.values()):
            raise PluginError("the result of loss_function does not depend on the online network")
        self._optimizer.apply_gradients(gradients, learning_rate)
        if updates_target:
            tf_network.apply_polyak_update(self._target, self._online, self._config.tau)
        tf_network.apply_polyak_update(self._average, self._online, self._config.ema_rate)
        return q_values, loss

    def _compute_td_target(self, batch: TransitionBatch) -> tf.Tensor:
        forward = partial(self._forward, shard_count=self._config.batch_shard_count)
        # TensorFlow prunes a forward pass whose result is unused.
        bootstrap = self._compute_bootstrap(
            online_q_values=forward(self._online, batch.next_observations),
            target_q_values=forward(self._target, batch.next_observations),
        )
        return losses.compute_td_target(batch.rewards, batch.discounts, self._to_values(bootstrap))

    def _compute_loss(self, batch: TransitionBatch) -> tf.Tensor:
        config, value_range = self._config, self._value_range
        forward = partial(self._forward, shard_count=config.batch_shard_count)
        td_target = self._compute_td_target(batch)
        penalty = 0.0
        if config.action_gap_scale:
            penalty = losses.compute_action_gap_penalty(
                forward(self._target, batch.observations),
                batch.actions,
                config.action_gap_scale,
                config.max_action_gap,
            )
        outputs = losses.gather_q_values(forward(self._online, batch.observations), batch.actions)
        if value_range:
            offset = config.risk_weight_offset
            weights = losses.compute_risk_weights(outputs, offset) if offset else 1.0
            return losses.compute_cross_entropy(outputs, td_target, value_range, penalty, weights)
        if config.loss == "huber":
            return losses.compute_huber_loss(outputs, td_target - penalty)
        return losses.compute_squared_error(outputs, td_target - penalty)

    def _call_loss_function(self, batch: TransitionBatch) -> tf.Tensor:
        assert self._loss_function
        loss = self._loss_function(
            batch,
            lambda observations: self._to_values(self._forward(self._online, observations)),
            lambda observations: self._to_values(self._forward(self._target, observations)),
        )
        if not (tf.is_tensor(loss) and loss.shape == ()):
            found = f"one of shape {loss.shape}" if tf.is_tensor(loss) else type(loss).__name__
            raise PluginError(f"loss_function must return a scalar TensorFlow tensor, not {found}")
        return loss

    def _compute_td_errors(self, *tensors: tf.Tensor) -> tf.Tensor:
        batch = TransitionBatch(*tensors)
        q_values = self._to_values(self._forward(self._online, batch.observations))
        return self._compute_td_target(batch) - losses.gather_q_values(q_values, batch.actions)

    def _to_values(self, outputs: tf.Tensor) -> tf.Tensor:
        value_range = self._value_range
        return losses.convert_logits_to_values(outputs, value_range) if value_range else outputs

    def pop_mean_loss(self) -> float:
        """Return the mean loss since the last call, or 0 if there was no update."""
        mean_loss = float(np.mean(self._losses or 0))
        self._losses.clear()
        return mean_loss

    def get_weights(self) -> Weights:
        """Return the moving average, which is the agent."""
        return tf_network.get_weights(self._average)

    def get_state(self) -> Weights:
        """Return what resuming needs besides the weights."""
        groups = self._get_variable_groups()
        return {name: tf_network.flatten_variables(group) for name, group in groups.items()}

    def set_state(self, state: Weights) -> None:
        check_shapes(state, {name: array.shape for name, array in self.get_state().items()})
        for name, group in self._get_variable_groups().items():
            tf_network.assign_flattened(group, state[name])

    def _get_variable_groups(self) -> dict[str, tf_network.Variables]:
        return {
            "online": self._online,
            "target": self._target,
            "first_moment": self._optimizer.first_moment,
            "second_moment": self._optimizer.second_moment,
            "beta_powers": {"beta_powers": self._optimizer.beta_powers},
        }


def _move_channels_last(batch: TransitionBatch) -> TransitionBatch:
    return batch._replace(
        observations=to_channels_last(batch.observations),
        next_observations=to_channels_last(batch.next_observations),
    )
