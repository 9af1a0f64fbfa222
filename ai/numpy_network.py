"""The forward pass of a `QNetworkSpec` in NumPy, so that only training imports TensorFlow."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ai.network import (
    ConvLayerSpec,
    FloatArray,
    QNetworkSpec,
    Weights,
    get_layers,
    to_channels_last,
)

_CHUNK_VALUE_COUNT = 2**17  # larger batches are split, so that the activations stay in the cache


class NumpyQNetwork:
    def __init__(self, spec: QNetworkSpec, weights: Weights, channel_count: int) -> None:
        self.spec = spec
        # The input transform and the dueling head are linear, so they are folded into the layers.
        self.layers = get_layers(weights)
        kernel, bias = self.layers[0]
        by_channel = kernel.reshape(-1, channel_count, len(bias))
        folded = spec.create_input_matrix(channel_count) @ by_channel
        if not spec.convolutions:  # reordering the kernel spares reordering every observation
            folded = folded.swapaxes(0, 1)
        self.layers[0] = folded.reshape(kernel.shape), bias
        if spec.dueling:
            kernel, bias = self.layers[-1]
            self.layers[-1] = _combine_dueling(kernel), _combine_dueling(bias)

    def compute_outputs(self, observations: NDArray[Any]) -> FloatArray:
        """Return (batch, actions): logits if the spec has a `value_range`, otherwise Q-values."""
        chunk_size = max(_CHUNK_VALUE_COUNT // observations[0].size, 1)
        if len(observations) <= chunk_size:
            return self._forward(observations)
        starts = range(0, len(observations), chunk_size)
        return np.concatenate([self._forward(observations[i : i + chunk_size]) for i in starts])

    def compute_q_values(self, observations: NDArray[Any]) -> FloatArray:
        outputs = self.compute_outputs(observations)
        if self.spec.value_range is None:
            return outputs
        low, high = self.spec.value_range
        # This is sigmoid(-outputs), which keeps its precision where the value is near `high`.
        risk: FloatArray = np.exp(-np.logaddexp(0, outputs))
        return high - (high - low) * risk

    def _forward(self, observations: NDArray[Any]) -> FloatArray:
        convolutions = self.spec.convolutions
        x = (to_channels_last(observations) if convolutions else observations).astype(np.float32)
        for layer, (kernel, bias) in zip(convolutions, self.layers, strict=False):
            x = _apply_bias_and_relu(_convolve(x, kernel, layer), bias)
            x = _max_pool(x, layer.pool_size)
        x = x.reshape(len(x), -1)
        for kernel, bias in self.layers[len(convolutions) : -1]:
            x = x @ kernel
            x += bias
            np.maximum(x, np.zeros(x.shape, np.float32), out=x)  # faster than with a scalar 0
        kernel, bias = self.layers[-1]
        outputs: FloatArray = x @ kernel + bias
        return outputs


def _combine_dueling(x: FloatArray) -> FloatArray:
    """The last axis is the state's value, and then each action's advantage."""
    combined: FloatArray = x[..., :1] + x[..., 1:] - x[..., 1:].mean(axis=-1, keepdims=True)
    return combined


def _convolve(x: FloatArray, kernel: FloatArray, layer: ConvLayerSpec) -> FloatArray:
    if layer.padding == "same":
        x = np.pad(x, [(0, 0), *layer.compute_padding(x.shape[1:3]), (0, 0)])
    channel_count = x.shape[3]
    rows = x.reshape(*x.shape[:2], -1)
    window_shape = layer.kernel[0], layer.kernel[1] * channel_count
    windows = sliding_window_view(rows, window_shape, axis=(1, 2))
    patches = windows[:, :: layer.stride[0], :: layer.stride[1] * channel_count]
    # NumPy copies a patch's short rows twice as fast when each is viewed as a single item.
    patches = patches.view((np.void, patches.shape[-1] * x.itemsize)).copy().view(x.dtype)
    matrix = kernel.reshape(-1, layer.filters)
    outputs: FloatArray = patches.reshape(-1, len(matrix)) @ matrix
    return outputs.reshape(*patches.shape[:3], layer.filters)


def _max_pool(x: FloatArray, size: int) -> FloatArray:
    if size == 1:
        return x
    rows, columns = x.shape[1] // size, x.shape[2] // size
    windows = x[:, : rows * size, : columns * size].reshape(len(x), rows, size, columns, size, -1)
    pooled: FloatArray = windows.max(axis=(2, 4))
    return pooled


def _apply_bias_and_relu(x: FloatArray, bias: FloatArray) -> FloatArray:
    """In place. NumPy is several times faster along long rows, and with an array of zeros."""
    rows = x.reshape(len(x), -1)
    rows += np.tile(bias, rows.shape[1] // len(bias))
    np.maximum(rows, np.zeros_like(rows[0]), out=rows)
    return x
