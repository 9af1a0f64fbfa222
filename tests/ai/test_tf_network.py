import numpy as np
import pytest
import tensorflow as tf

from ai import tf_network
from ai.network import ConvLayerSpec, QNetworkSpec, initialize_weights


def test_a_batch_of_one_is_convolved_as_two_which_is_faster_without_avx512():
    spec = QNetworkSpec(convolutions=(ConvLayerSpec(8, (4, 4), (2, 2)),))
    shapes = spec.compute_weight_shapes((4, 16, 16), 2)
    weights = initialize_weights(shapes, 2, np.random.default_rng(0))
    variables = tf_network.create_variables(weights)
    forward = tf.function(
        lambda inputs: tf_network.compute_outputs(spec, variables, inputs), autograph=False
    )
    traced = forward.get_concrete_function(np.zeros((1, 16, 16, 4), np.uint8))
    convolutions = [each for each in traced.graph.get_operations() if each.type == "Conv2D"]
    assert {each.inputs[0].shape[0] for each in convolutions} == {2}
    assert traced.output_shapes == (1, 2)


def test_two_adam_steps_match_the_bias_corrected_formula():
    weights = {"0/kernel": np.zeros((1, 1), np.float32), "0/bias": np.zeros(1, np.float32)}
    variables = tf_network.create_variables(weights)
    optimizer = tf_network.Adam(variables)
    for gradient in (1.0, -3.0):
        optimizer.apply_gradients({"0/bias": tf.constant([gradient])}, tf.constant(0.1))
    first_moment = (0.9 * 0.1 * 1 + 0.1 * -3) / (1 - 0.9**2)
    second_moment = (0.999 * 0.001 * 1 + 0.001 * 9) / (1 - 0.999**2)
    expected = -0.1 - 0.1 * first_moment / second_moment**0.5
    assert variables["0/bias"].numpy() == pytest.approx([expected], rel=1e-3)


def test_the_flattened_order_does_not_depend_on_the_order_of_the_weights():
    weights = {"0/bias": np.float32([3]), "0/kernel": np.float32([[1], [2]])}
    variables = tf_network.create_variables(weights)
    assert tf_network.flatten_variables(variables).tolist() == [1, 2, 3]


def test_a_compiled_function_updates_its_variables_and_accepts_a_new_shape():
    total = tf.Variable(0.0)
    function = tf_network.CompiledFunction(
        lambda values: (total.assign_add(tf.reduce_sum(values)), values / values.shape[0])
    )
    results = [function(np.ones(size, np.float32)) for size in (2, 2, 4)]
    assert [float(each) for each, _ in results] == [2, 4, 8]
    assert results[-1][1].numpy().tolist() == [0.25] * 4
