"""An agent file's actions, computed with NumPy alone. Port this to run an agent anywhere.

python examples/forward_pass.py saves/pretrained/champion.safetensors
"""

import json
import sys

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors import safe_open


def read_agent(path):
    """Return the metadata and the tensors."""
    with safe_open(path, "numpy") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        metadata = json.loads(file.metadata()["flappy-lab"])
    if metadata["format"] == 1:
        raise ValueError(f"{path} is in format 1. Exporting it from Flappy Lab converts it.")
    return metadata, tensors


def select_action(network, tensors, observation):
    """Return 0 (wait) or 1 (flap): the larger output, and 0 in a tie."""
    if network["kind"] == "table":
        bins = np.floor((observation - network["lower_bounds"]) / network["bin_widths"])
        index = np.clip(bins, 0, np.array(network["bin_counts"]) - 1).astype(int)
        return int(tensors["table"][tuple(index)].argmax())

    # From (frames, rows, columns) to (rows, columns, frames). The oldest frame is first.
    x = np.moveaxis(observation, 0, -1) * float(network["input_scale"])
    x = x * np.array(network.get("feature_scales") or 1)  # only a network on features has them
    if network["frame_difference_scale"]:
        # Every frame but the newest is replaced by the change from it to the next.
        x[..., :-1] = network["frame_difference_scale"] * (x[..., 1:] - x[..., :-1])
    layer_count = len(network["convolutions"]) + len(network["hidden_sizes"]) + 1
    for index in range(layer_count):
        kernel, bias = tensors[f"{index}/kernel"], tensors[f"{index}/bias"]
        if index < len(network["convolutions"]):
            x = convolve_and_pool(x, kernel, network["convolutions"][index]) + bias
        else:
            x = x.ravel() @ kernel + bias
        if index < layer_count - 1:
            x = np.maximum(x, 0)
    # A dueling head's first output is the state's value, which both actions share.
    return int(x[-2:].argmax())


def convolve_and_pool(x, kernel, layer):
    size, stride, pool_size = kernel.shape[:2], np.array(layer["stride"]), layer["pool_size"]
    if layer["padding"] == "same":
        padding = np.maximum(size - (x.shape[:2] - np.array(1)) % stride - 1, 0)
        x = np.pad(x, [*((total // 2, total - total // 2) for total in padding), (0, 0)])
    patches = sliding_window_view(x, size, axis=(0, 1))[:: stride[0], :: stride[1]]
    x = np.tensordot(patches, kernel, axes=([3, 4, 2], [0, 1, 2]))
    windows = sliding_window_view(x, (pool_size, pool_size), axis=(0, 1))
    return windows[::pool_size, ::pool_size].max(axis=(3, 4))


if __name__ == "__main__":
    from game import api

    metadata, tensors = read_agent(sys.argv[1])
    env = api.make_env(sys.argv[1], max_score=20)
    observation, info = env.reset(seed=1)
    terminated = truncated = False
    while not (terminated or truncated):
        action = select_action(metadata["network"], tensors, observation)
        observation, reward, terminated, truncated, info = env.step(action)
    print(f"Score: {info['score']}")
