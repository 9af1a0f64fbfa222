"""The forward pass of a `QNetworkSpec` in TensorFlow, its variables, and Adam."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from ai.network import FloatArray, QNetworkSpec, Shape, Weights, get_layers

ADAM_BETAS = 0.9, 0.999

type Variables = dict[str, tf.Variable]  # each layer's kernel and bias, input layer first


def create_variables(weights: Weights) -> Variables:
    """Their order, which `flatten_variables` stores, does not depend on that of `weights`."""
    variables = {}
    for index, (kernel, bias) in enumerate(get_layers(weights)):
        variables[f"{index}/kernel"] = tf.Variable(kernel)
        variables[f"{index}/bias"] = tf.Variable(bias)
    return variables


def get_weights(variables: Variables) -> Weights:
    return {name: variable.numpy() for name, variable in variables.items()}


def flatten_variables(variables: Variables) -> FloatArray:
    return np.concatenate([variable.numpy().ravel() for variable in variables.values()])


def assign_flattened(variables: Variables, values: FloatArray) -> None:
    for variable in variables.values():
        head, values = np.split(values, [variable.shape.num_elements()])
        variable.assign(head.reshape(variable.shape))


def apply_polyak_update(averages: Variables, variables: Variables, tau: float) -> None:
    """Move `averages` the fraction `tau` of the way to `variables`."""
    for average, variable in zip(averages.values(), variables.values(), strict=True):
        average.assign(variable if tau == 1 else average + tau * (variable - average))


def compute_outputs(
    spec: QNetworkSpec, variables: Variables, observations: tf.Tensor, shard_count: int = 1
) -> tf.Tensor:
    """Return logits if `spec` has a `value_range`, otherwise Q-values.

    `observations` are channels-last. They are convolved as `shard_count` parallel shards.
    """
    layers = get_layers(variables)
    batch_size, channel_count = observations.shape[0], observations.shape[-1]
    # The input transform is linear, so it is folded into the first kernel, which is far smaller.
    kernel, bias = layers[0]
    input_matrix = spec.create_input_matrix(channel_count)
    folded = tf.matmul(input_matrix, tf.reshape(kernel, (-1, channel_count, bias.shape[0])))
    layers[0] = tf.reshape(folded, kernel.shape), bias

    def convolve(x: tf.Tensor) -> tf.Tensor:
        if x.shape[0] == 1:
            # Without AVX-512, oneDNN is a hundred times slower for one image than for two.
            return convolve(tf.concat([x, x], axis=0))[:1]
        for layer, (kernel, bias) in zip(spec.convolutions, layers, strict=False):
            x = tf.nn.conv2d(x, kernel, layer.stride, layer.padding.upper())
            x = tf.nn.relu(tf.nn.bias_add(x, bias))
            if layer.pool_size > 1:
                x = tf.nn.max_pool2d(x, layer.pool_size, layer.pool_size, "VALID")
        return x

    shards = [convolve(tf.cast(shard, tf.float32)) for shard in tf.split(observations, shard_count)]
    x = tf.reshape(tf.concat(shards, axis=0), (batch_size, -1))
    for kernel, bias in layers[len(spec.convolutions) : -1]:
        x = tf.nn.relu(tf.nn.bias_add(x @ kernel, bias))
    kernel, bias = layers[-1]
    x = tf.nn.bias_add(x @ kernel, bias)
    if spec.dueling:
        x = x[:, :1] + x[:, 1:] - tf.reduce_mean(x[:, 1:], axis=1, keepdims=True)
    return x


class CompiledFunction:
    """A `tf.function` for arrays of fixed dtypes. It skips the costly dispatch of each call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = tf.function(function, autograph=False)
        self._concrete_function: Any = None
        self._shapes: list[Shape] = []

    def __call__(self, *arrays: Any) -> Any:
        tensors = [tf.constant(array) for array in arrays]
        shapes = [np.shape(array) for array in arrays]
        if shapes != self._shapes:
            self._concrete_function = self._function.get_concrete_function(*tensors)
            self._shapes = shapes
        function = self._concrete_function
        return function.inference_fn.call_preflattened([*tensors, *function.captured_inputs])


class Adam:
    """AdamW (Loshchilov and Hutter 2019) by TensorFlow's kernel. Keras takes seconds to import."""

    def __init__(self, variables: Variables, weight_decay: float = 0.0) -> None:
        self._weight_decay = weight_decay
        self._variables = variables
        zeros = {name: np.zeros(each.shape, np.float32) for name, each in variables.items()}
        self.first_moment = create_variables(zeros)
        self.second_moment = create_variables(zeros)
        self.beta_powers = tf.Variable(ADAM_BETAS)

    def apply_gradients(self, gradients: dict[str, tf.Tensor], learning_rate: tf.Tensor) -> None:
        beta1_power, beta2_power = tf.unstack(self.beta_powers)
        for name, gradient in gradients.items():
            if self._weight_decay:
                variable = self._variables[name]
                variable.assign(variable * (1 - learning_rate * self._weight_decay))
            tf.raw_ops.ResourceApplyAdam(
                var=self._variables[name].handle,
                m=self.first_moment[name].handle,
                v=self.second_moment[name].handle,
                beta1_power=beta1_power,
                beta2_power=beta2_power,
                lr=learning_rate,
                beta1=ADAM_BETAS[0],
                beta2=ADAM_BETAS[1],
                epsilon=1e-8,
                grad=gradient,
            )
        self.beta_powers.assign(self.beta_powers * ADAM_BETAS)
