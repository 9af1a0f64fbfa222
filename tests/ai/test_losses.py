import math

import pytest
import tensorflow as tf

from ai import losses

# The networks disagree about the best action in both rows, so the bootstraps must differ.
ONLINE_Q_VALUES = tf.constant([[1.0, 2.0], [7.0, 3.0]])
TARGET_Q_VALUES = tf.constant([[5.0, 4.0], [-2.0, 6.0]])


def test_dqn_bootstraps_from_the_target_networks_maximum():
    bootstrap = losses.compute_dqn_bootstrap(ONLINE_Q_VALUES, TARGET_Q_VALUES)
    assert bootstrap.numpy().tolist() == [5, 6]


def test_double_dqn_bootstraps_from_the_target_value_of_the_online_action():
    bootstrap = losses.compute_double_dqn_bootstrap(ONLINE_Q_VALUES, TARGET_Q_VALUES)
    assert bootstrap.numpy().tolist() == [4, -2]


def test_td_target_discounts_only_the_bootstrap():
    td_target = losses.compute_td_target(
        rewards=tf.constant([1.0, -3.0]),
        discounts=tf.constant([0.5, 0.0]),
        bootstrap=tf.constant([8.0, 9.0]),
    )
    assert td_target.numpy().tolist() == [5, -3]


@pytest.mark.parametrize(
    ("actions", "max_gap", "expected"),
    [([0, 1], 10.0, [0, 0]), ([1, 0], 10.0, [0.5, 4]), ([1, 0], 3.0, [0.5, 1.5])],
)
def test_action_gap_is_clipped_before_it_is_scaled(actions, max_gap, expected):
    penalty = losses.compute_action_gap_penalty(TARGET_Q_VALUES, tf.constant(actions), 0.5, max_gap)
    assert penalty.numpy().tolist() == expected


def test_squared_error_is_a_mean_with_no_gradient_for_the_targets():
    predictions = tf.Variable([1.0, 5.0])
    targets = tf.Variable([2.0, 2.0])
    with tf.GradientTape() as tape:
        loss = losses.compute_squared_error(predictions, targets)
    prediction_gradient, target_gradient = tape.gradient(loss, [predictions, targets])
    assert loss.numpy() == 5
    assert prediction_gradient.numpy().tolist() == [-1, 3]
    assert target_gradient is None


@pytest.mark.parametrize(
    ("target", "logit_penalty", "label"),
    [
        (-1, 0, 0.25),
        (1, 0, 0.5),
        (1, math.log(4), 0.2),  # the odds fall from 1 to 1/4
        (-99, 2, 0),
        (99, 2, 1),
    ],
)
def test_cross_entropy_scales_and_clips_the_target_to_a_label(target, logit_penalty, label):
    logits = tf.Variable([math.log(3)] * 2)  # a probability of 0.75
    targets = tf.Variable([float(target)] * 2)
    with tf.GradientTape() as tape:
        loss = losses.compute_cross_entropy(logits, targets, (-3, 5), float(logit_penalty))
    logit_gradient, target_gradient = tape.gradient(loss, [logits, targets])
    expected = -label * math.log(0.75) - (1 - label) * math.log(0.25)
    assert loss.numpy() == pytest.approx(expected)
    assert logit_gradient.numpy() == pytest.approx([(0.75 - label) / 2] * 2)
    assert target_gradient is None


def test_risk_weights_are_inverse_to_the_predicted_risk_and_carry_no_gradient():
    logits = tf.Variable([math.log(99), math.log(0.81 / 0.19)])  # risks of 0.01 and 0.19
    with tf.GradientTape() as tape:
        weights = losses.compute_risk_weights(logits, 0.01)
        loss = losses.compute_cross_entropy(logits, tf.ones(2), (0, 1), 0.0, weights)
    assert weights.numpy() == pytest.approx([20 / 11, 2 / 11])
    expected_gradient = [-0.01 * 10 / 11, -0.19 / 11]
    assert tape.gradient(loss, logits).numpy() == pytest.approx(expected_gradient, rel=1e-4)


def test_action_cross_entropy_is_negative_log_probability_of_each_rows_action():
    outputs = tf.math.log([[1.0, 3.0], [40.0, 10.0]])
    loss = losses.compute_action_cross_entropy(outputs, tf.constant([1, 1]))
    assert loss.numpy() == pytest.approx(-(math.log(3 / 4) + math.log(1 / 5)) / 2)


def test_the_huber_loss_is_quadratic_within_an_error_of_one_and_linear_beyond():
    predictions, targets = tf.Variable([0.5, -3.0]), tf.Variable([0.0, 0.0])
    with tf.GradientTape() as tape:
        loss = losses.compute_huber_loss(predictions, targets)
    prediction_gradient, target_gradient = tape.gradient(loss, [predictions, targets])
    assert loss.numpy() == pytest.approx((0.125 + 2.5) / 2)
    assert prediction_gradient.numpy() == pytest.approx([0.25, -0.5])
    assert target_gradient is None
