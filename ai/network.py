"""A Q-network described as data. `numpy_network` runs it, and `tf_network` trains it."""

import math
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

type FloatArray = NDArray[np.float32]
type Weights = dict[str, FloatArray]
type Shape = tuple[int, ...]

Size = Annotated[int, Meta(ge=1, le=500_000)]
Value = Annotated[float, Meta(ge=-1e12, le=1e12)]

MAX_LAYERS = 16
MAX_MULTIPLICATIONS = 20_000_000  # for one observation; four times the thesis's network
MAX_ACTIVATIONS = 500_000  # inputs and outputs of one layer, for one observation


class ConvLayerSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    filters: Size
    kernel: tuple[Size, Size]  # (rows, columns)
    stride: tuple[Size, Size]
    padding: Literal["valid", "same"] = "valid"
    pool_size: Size = 1  # of the max-pooling that follows; 1 is none

    def compute_padding(self, input_size: Shape) -> list[tuple[int, int]]:
        """Return the number of zeros before and after each of the two spatial axes."""
        if self.padding == "valid":
            return [(0, 0), (0, 0)]
        totals = [
            max((math.ceil(length / stride) - 1) * stride + kernel - length, 0)
            for length, kernel, stride in zip(input_size, self.kernel, self.stride, strict=True)
        ]
        return [(total // 2, total - total // 2) for total in totals]

    def compute_output_size(self, input_size: Shape) -> Shape:
        """Return (rows, columns) before pooling."""
        padding = self.compute_padding(input_size)
        return tuple(
            (input_size[axis] + sum(padding[axis]) - self.kernel[axis]) // self.stride[axis] + 1
            for axis in (0, 1)
        )


class QNetworkSpec(
    msgspec.Struct, frozen=True, tag_field="kind", tag="network", forbid_unknown_fields=True
):
    """Convolutions, then dense layers, all with ReLU, then one output for each action.

    An observation is a vector, or has shape (channels, rows, columns). The channels of a frame
    stack are its frames, oldest first.
    """

    convolutions: Annotated[
        tuple[ConvLayerSpec, ...], Meta(description="These layers come before the dense ones.")
    ] = ()
    hidden_sizes: Annotated[
        tuple[Size, ...], Meta(description="The units of each dense layer, such as 128, 128.")
    ] = ()
    dueling: Annotated[
        bool,
        Meta(description="Whether value and advantage are separate outputs (Wang et al. 2016)."),
    ] = False
    input_scale: Annotated[
        float, Meta(gt=0, le=1000, description="Every input is multiplied by this.")
    ] = 1.0
    feature_scales: Annotated[
        tuple[Annotated[float, Meta(ge=0, le=1000)], ...],
        Meta(max_length=1000, description="If not empty, one further factor for each feature."),
    ] = ()
    # Velocity is a small difference between frames, which a network is slow to extract.
    frame_difference_scale: Annotated[
        float,
        Meta(ge=0, le=1000),
        Meta(description="If above 0, an older frame becomes this times its change to the next."),
    ] = 0.0
    value_range: Annotated[
        tuple[Value, Value] | None,
        Meta(description="With cross-entropy, Q = low + (high - low) * sigmoid(output)."),
    ] = None

    def __post_init__(self) -> None:
        layer_count = len(self.convolutions) + len(self.hidden_sizes)
        if layer_count > MAX_LAYERS:
            raise ValueError(f"a network has at most {MAX_LAYERS} layers, not {layer_count}")
        if self.value_range and self.value_range[0] >= self.value_range[1]:
            raise ValueError(f"value_range must be (low, high), not {self.value_range}")

    def compute_weight_shapes(
        self, observation_shape: Shape, action_count: int
    ) -> dict[str, Shape]:
        """Raises ValueError if the layers do not fit `observation_shape`, or exceed the limits."""
        if self.feature_scales and observation_shape != (len(self.feature_scales),):
            raise ValueError(
                f"{len(self.feature_scales)} feature_scales do not fit observations of "
                f"{observation_shape}"
            )
        layers = self._list_layers(observation_shape, action_count)
        _check_cost(layers)
        shapes: dict[str, Shape] = {}
        for index, (kernel_shape, _) in enumerate(layers):
            shapes[f"{index}/kernel"] = kernel_shape
            shapes[f"{index}/bias"] = kernel_shape[-1:]
        return shapes

    def count_activations(self, observation_shape: Shape, action_count: int) -> int:
        """Return the number of inputs and of all layers' outputs, for one observation."""
        layers = self._list_layers(observation_shape, action_count)
        return math.prod(observation_shape) + sum(uses * shape[-1] for shape, uses in layers)

    def _list_layers(self, observation_shape: Shape, action_count: int) -> list[tuple[Shape, int]]:
        """Return each kernel's shape, and how often it is applied."""
        layers: list[tuple[Shape, int]] = []
        channel_count, size = observation_shape[0], observation_shape[1:]
        for layer in self.convolutions:
            output_size = layer.compute_output_size(size) if len(size) == 2 else (0,)
            layers.append(((*layer.kernel, channel_count, layer.filters), math.prod(output_size)))
            channel_count = layer.filters
            size = tuple(length // layer.pool_size for length in output_size)
            if min(size) < 1:
                raise ValueError(f"the convolutions do not fit observations of {observation_shape}")
        input_count = channel_count * math.prod(size)
        for unit_count in (*self.hidden_sizes, action_count + self.dueling):
            layers.append(((input_count, unit_count), 1))
            input_count = unit_count
        return layers

    def create_input_matrix(self, channel_count: int) -> FloatArray:
        """Return the square matrix that scales the channels and takes the frame differences."""
        matrix = np.eye(channel_count)
        if self.feature_scales:
            matrix *= self.feature_scales
        if self.frame_difference_scale:
            matrix[:, :-1] = self.frame_difference_scale * np.diff(matrix)
        return (self.input_scale * matrix).astype(np.float32)


def _check_cost(layers: list[tuple[Shape, int]]) -> None:
    multiplication_count = sum(uses * math.prod(shape) for shape, uses in layers)
    activation_count = max(uses * (math.prod(shape[:-1]) + shape[-1]) for shape, uses in layers)
    if multiplication_count > MAX_MULTIPLICATIONS or activation_count > MAX_ACTIVATIONS:
        raise ValueError(
            f"the network is too large: the limits are {MAX_MULTIPLICATIONS:,} multiplications "
            f"for one observation, and {MAX_ACTIVATIONS:,} activations in one layer"
        )


def initialize_weights(
    shapes: dict[str, Shape], variance_scale: float, rng: np.random.Generator
) -> Weights:
    """Return normal kernels with variance `variance_scale` / fan-in, and zero biases."""
    weights = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    kernels = [array for array in weights.values() if array.ndim > 1]
    for kernel in kernels:
        fan_in = kernel[..., 0].size
        kernel += rng.normal(0, math.sqrt(variance_scale / fan_in), kernel.shape)
    kernels[-1] *= 0.1  # so that no action starts far ahead by chance
    return weights


def get_layers[Tensor](weights: dict[str, Tensor]) -> list[tuple[Tensor, Tensor]]:
    """Return each layer's (kernel, bias), input layer first."""
    indices = range(len(weights) // 2)
    return [(weights[f"{index}/kernel"], weights[f"{index}/bias"]) for index in indices]


def check_shapes(weights: Weights, expected_shapes: dict[str, Shape]) -> None:
    shapes = {name: array.shape for name, array in weights.items()}
    for name in sorted(shapes.keys() | expected_shapes.keys()):
        if shapes.get(name) != expected_shapes.get(name):
            raise ValueError(
                f"the shapes of its tensors do not match its metadata: {name!r} is "
                f"{shapes.get(name, 'missing')}, not {expected_shapes.get(name, 'absent')}"
            )


def has_bounded_output(spec: QNetworkSpec, weights: Weights) -> bool:
    """Return whether every activation fits in a float32, for any uint8 observation."""
    bound = 255 * spec.input_scale * max(2 * spec.frame_difference_scale, 1)
    bound *= max((1, *spec.feature_scales))
    for kernel, bias in get_layers(weights):
        gains = abs(kernel).astype(float).reshape(-1, len(bias)).sum(axis=0)
        bound = (bound * gains + abs(bias)).max()
        if not bound < 1e30:
            return False
    return True


def to_channels_last(observations: NDArray[Any]) -> NDArray[Any]:
    """Move axis 1 to the end. OpenCV interleaves a few planes far faster than NumPy does."""
    batch_size, channel_count, *size = observations.shape
    if not size or channel_count > 4:
        return np.moveaxis(observations, 1, -1)
    import cv2  # the menu imports this module, and must not wait for OpenCV

    planes = np.unstack(observations.reshape(batch_size, channel_count, -1), axis=1)
    return cv2.merge(planes).reshape(batch_size, *size, channel_count)
