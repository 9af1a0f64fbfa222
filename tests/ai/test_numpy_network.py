import numpy as np
import pytest
import tensorflow as tf

from ai import losses, tf_network
from ai.network import ConvLayerSpec, QNetworkSpec, initialize_weights, to_channels_last
from ai.numpy_network import NumpyQNetwork
from game.lab.training.config.presets import FAST, THESIS

CONVOLUTIONAL = QNetworkSpec(
    convolutions=(ConvLayerSpec(16, (4, 2), (2, 2)), ConvLayerSpec(32, (4, 4), (2, 1))),
    hidden_sizes=(16,),
    input_scale=0.01,
    frame_difference_scale=4,
)
POOLING = QNetworkSpec((ConvLayerSpec(3, (3, 2), (2, 3), "same", pool_size=2),), input_scale=0.01)


@pytest.mark.parametrize(
    ("spec", "shape"),
    [
        (FAST.network, FAST.observation.shape),
        (THESIS.network, THESIS.observation.shape),
        (CONVOLUTIONAL, (4, 32, 8)),
        (POOLING, (4, 13, 17)),
        (QNetworkSpec(hidden_sizes=(8,), input_scale=0.01, frame_difference_scale=2), (2, 6, 5)),
        (QNetworkSpec(hidden_sizes=(8,), dueling=True, input_scale=0.01), (5,)),
        (QNetworkSpec(hidden_sizes=(8,), feature_scales=(0.01, 0, 0.03)), (3,)),
    ],
)
@pytest.mark.parametrize("shard_count", [1, 3, 6])
def test_numpy_and_tensorflow_compute_the_same_outputs(spec, shape, shard_count):
    rng = np.random.default_rng(0)
    weights = initialize_weights(spec.compute_weight_shapes(shape, 2), 2, rng)
    for array in weights.values():
        array += rng.normal(0, 0.01, array.shape)
    observations = rng.integers(0, 256, (6, *shape), np.uint8)
    variables = tf_network.create_variables(weights)
    inputs = tf.constant(to_channels_last(observations))
    expected = tf_network.compute_outputs(spec, variables, inputs, shard_count).numpy()
    outputs = NumpyQNetwork(spec, weights, shape[0]).compute_outputs(observations)
    assert np.ptp(expected, axis=0).min() > 1e-3
    np.testing.assert_allclose(outputs, expected, atol=1e-5, rtol=1e-5)


def test_a_dueling_head_adds_the_value_to_the_centred_advantages():
    weights = {"0/kernel": np.float32([[10, 1, 5]]), "0/bias": np.zeros(3, np.float32)}
    network = NumpyQNetwork(QNetworkSpec(dueling=True), weights, channel_count=1)
    assert network.compute_q_values(np.ones((1, 1))).tolist() == [[8, 12]]


def test_a_value_range_maps_logits_to_the_same_q_values_as_tensorflow():
    weights = {"0/kernel": np.float32([[1, -1]]), "0/bias": np.zeros(2, np.float32)}
    network = NumpyQNetwork(QNetworkSpec(value_range=(-3, 5)), weights, channel_count=1)
    observations = np.array([[0], [np.log(3)], [200]])
    logits = network.compute_outputs(observations)
    expected = [[1, 1], [3, -1], [5, -3]]
    np.testing.assert_allclose(network.compute_q_values(observations), expected, atol=1e-5)
    np.testing.assert_allclose(
        losses.convert_logits_to_values(logits, (-3, 5)), expected, atol=1e-5
    )
