import numpy as np
import pytest

from ai.network import ConvLayerSpec, QNetworkSpec, initialize_weights, to_channels_last


def test_the_input_matrix_gives_the_frame_differences_and_the_newest_frame():
    spec = QNetworkSpec(frame_difference_scale=4, input_scale=0.5)
    inputs = np.array([1, 2, 5, 10]) @ spec.create_input_matrix(4)
    assert inputs.tolist() == [2, 6, 10, 5]


def test_initial_kernels_are_scaled_by_fan_in_and_the_output_layer_is_smaller():
    shapes = QNetworkSpec(hidden_sizes=(400,)).compute_weight_shapes((50,), 4)
    weights = initialize_weights(shapes, 2, np.random.default_rng(0))
    assert weights["0/kernel"].var() == pytest.approx(2 / 50, rel=0.1)
    assert weights["1/kernel"].var() == pytest.approx(0.01 * 2 / 400, rel=0.1)
    assert not weights["0/bias"].any()


def test_a_kernel_larger_than_the_observation_is_rejected():
    spec = QNetworkSpec(convolutions=(ConvLayerSpec(3, (9, 9), (1, 1)),))
    with pytest.raises(ValueError, match=r"do not fit .*\(4, 8, 8\)"):
        spec.compute_weight_shapes((4, 8, 8), 2)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64, np.bool_])
@pytest.mark.parametrize("shape", [(2, 3), (2, 1, 3, 5), (2, 4, 3, 5), (2, 6, 3, 5)])
def test_to_channels_last_equals_moveaxis(shape, dtype):
    observations = np.random.default_rng(0).integers(3, size=shape).astype(dtype)
    expected = np.moveaxis(observations, 1, -1)
    np.testing.assert_array_equal(to_channels_last(observations), expected)


def test_an_empty_value_range_is_rejected():
    with pytest.raises(ValueError, match="value_range"):
        QNetworkSpec(value_range=(0, 0))


def test_each_feature_has_its_own_scale():
    spec = QNetworkSpec(input_scale=0.5, feature_scales=(2, 0, 6))
    assert ([1, 10, 100] @ spec.create_input_matrix(3)).tolist() == [1, 0, 300]
