"""Targets and losses, as pure functions.

Arguments named `*q_values` have shape (batch, actions). They can also be logits of Q-values, which
have the same order. The other tensors have shape (batch,).
"""

import tensorflow as tf


def gather_q_values(q_values: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    """Return Q(s, a) for each row's action."""
    return tf.reduce_sum(q_values * tf.one_hot(actions, q_values.shape[1]), axis=1)


def compute_dqn_bootstrap(online_q_values: tf.Tensor, target_q_values: tf.Tensor) -> tf.Tensor:
    """Return max_a Q_target(s', a) (Mnih et al. 2015). `online_q_values` is unused."""
    return tf.reduce_max(target_q_values, axis=1)


def compute_double_dqn_bootstrap(
    online_q_values: tf.Tensor, target_q_values: tf.Tensor
) -> tf.Tensor:
    """Return Q_target(s', argmax_a Q_online(s', a)) (van Hasselt et al. 2016)."""
    return gather_q_values(target_q_values, tf.argmax(online_q_values, axis=1))


BOOTSTRAP_FUNCTIONS = {"dqn": compute_dqn_bootstrap, "ddqn": compute_double_dqn_bootstrap}


def compute_td_target(rewards: tf.Tensor, discounts: tf.Tensor, bootstrap: tf.Tensor) -> tf.Tensor:
    """Return the n-step target (Sutton and Barto 2018, section 7.1)."""
    return rewards + discounts * bootstrap


def compute_action_gap_penalty(
    target_q_values: tf.Tensor, actions: tf.Tensor, scale: float, max_gap: float
) -> tf.Tensor:
    """Return what advantage learning (Bellemare et al. 2016) subtracts from the target.

    That is `scale` times how far each action's value lies below the best, clipped at `max_gap`.
    """
    gap = tf.reduce_max(target_q_values, axis=1) - gather_q_values(target_q_values, actions)
    return scale * tf.minimum(gap, max_gap)


def compute_squared_error(predictions: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Return the mean squared TD error. No gradient flows into `targets`."""
    return tf.reduce_mean(tf.square(tf.stop_gradient(targets) - predictions))


def compute_huber_loss(predictions: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Return the mean of error^2 / 2 up to an error of 1, and of |error| - 1/2 beyond.

    Its gradient is the clipped TD error of Mnih et al. (2015). No gradient flows into `targets`.
    """
    errors = tf.abs(tf.stop_gradient(targets) - predictions)
    clipped_errors = tf.minimum(errors, 1.0)
    return tf.reduce_mean(clipped_errors * (errors - clipped_errors / 2))


def convert_logits_to_values(logits: tf.Tensor, value_range: tuple[float, float]) -> tf.Tensor:
    low, high = value_range
    return low + (high - low) * tf.sigmoid(logits)


def compute_cross_entropy(
    logits: tf.Tensor,
    targets: tf.Tensor,
    value_range: tuple[float, float],
    logit_penalty: tf.Tensor,
    weights: tf.Tensor | float = 1.0,
) -> tf.Tensor:
    """Return the mean cross-entropy with `targets`, scaled from `value_range` to probabilities.

    Unlike squared error, it resolves small differences near the ends of the range (Ayoub et al.
    2024). `logit_penalty` is subtracted from the logit of each target.
    """
    low, high = value_range
    probabilities = tf.clip_by_value((targets - low) / (high - low), 0, 1)
    # Scaling the odds avoids the infinite logit of a probability of 0 or 1.
    lowered = probabilities * tf.exp(-logit_penalty)
    labels = tf.stop_gradient(lowered / (lowered + (1 - probabilities)))
    return tf.reduce_mean(weights * (tf.nn.softplus(logits) - labels * logits))


def compute_risk_weights(logits: tf.Tensor, offset: float) -> tf.Tensor:
    """Return weights of mean 1, proportional to 1 / (sigmoid(-logits) + `offset`).

    A good agent chooses between small risks, whose gradients the large risks would drown out.
    The weights depend on the prediction alone, so each value still tends to its mean target.
    """
    weights = tf.stop_gradient(1 / (tf.sigmoid(-logits) + offset))
    return weights / tf.reduce_mean(weights)


def compute_action_cross_entropy(outputs: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    """Return the mean of logsumexp_a outputs(s, a) - outputs(s, action), for (batch, actions).

    Alone, it is the loss of behavior cloning. Added to a TD loss, it is the
    penalty of conservative Q-learning (Kumar et al. 2020), which lowers unrecorded actions.
    """
    return tf.reduce_mean(tf.reduce_logsumexp(outputs, axis=1) - gather_q_values(outputs, actions))
