"""DQN in one file, to edit. Run it to train; afterwards it is also a policy file.

uv run python examples/dqn.py
uv run flappy plot my-dqn ddqn-general
uv run flappy watch examples/dqn.py
"""

from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import gymnasium
import numpy as np
from safetensors.numpy import load_file, save_file

from game import api

OBSERVATION = "scaled_features"
WEIGHTS_PATH = Path(__file__).with_suffix(".weights")
LAYER_SIZES = 8, 64, 64, 2
INPUT_SCALE = np.array([1, 1, 3, 10, 10, 1, 3, 3], np.float32)  # a few pixels must matter
STEPS, NUM_ENVS, LOG_INTERVAL = 320_000, 32, 16_000
CAPACITY, LEARNING_STARTS, BATCH_SIZE = 192_000, 6_400, 128
DISCOUNT, LEARNING_RATE, TARGET_PERIOD = 0.97, 2e-3, 100


def compute_activations(weights, observations):
    """Return every layer's input, and last the Q-values."""
    activations = [observations * INPUT_SCALE]
    for index in range(0, len(weights), 2):
        x = activations[-1] @ weights[index] + weights[index + 1]
        activations.append(np.maximum(x, 0) if index < len(weights) - 2 else x)
    return activations


def compute_gradients(weights, target_weights, batch):
    """Return the mean squared TD error, and the gradients of the Huber loss."""
    observations, actions, rewards, next_observations, terminated = batch
    next_values = compute_activations(target_weights, next_observations)[-1].max(axis=1)
    targets = rewards + DISCOUNT * next_values * ~terminated  # the Bellman equation
    *inputs, q_values = compute_activations(weights, observations)
    rows = np.arange(len(actions))
    errors = q_values[rows, actions] - targets
    delta = np.zeros_like(q_values)
    delta[rows, actions] = errors.clip(-1, 1) / len(actions)
    gradients = []
    for x, kernel in zip(inputs[::-1], weights[-2::-2], strict=True):  # backpropagation
        gradients = [x.T @ delta, delta.sum(axis=0), *gradients]
        delta = (delta @ kernel.T) * (x > 0)
    return np.mean(errors**2), gradients


def train(name="my-dqn", seed=0, steps=STEPS):
    rng = np.random.default_rng(seed)
    weights = []
    for rows, columns in pairwise(LAYER_SIZES):
        kernel = rng.normal(0, rows**-0.5, (rows, columns))
        weights += [kernel.astype(np.float32), np.zeros(columns, np.float32)]
    moments = [np.zeros((2, *each.shape), np.float32) for each in weights]
    policy = api.create_policy(partial(select_actions, weights=weights), OBSERVATION, batched=True)
    logger, best_score = api.RunLogger(name, overwrite=True), -1
    # With SAME_STEP, a crash returns the next game's first observation. No target uses it.
    options = {"observation": OBSERVATION, "spacing": "mixed", "autoreset_mode": "SameStep"}
    envs = gymnasium.make_vec("game:Flappy-v0", NUM_ENVS, **options)
    observations, _ = envs.reset(seed=seed)
    types = (np.float32, 8), np.int64, np.float32, (np.float32, 8), np.bool_
    replay = [np.zeros(CAPACITY, dtype) for dtype in types]
    update_count, loss = 0, None

    for step in range(NUM_ENVS, steps + 1, NUM_ENVS):
        epsilon = max(1 - 10 * step / steps, 0.02)
        random_actions = rng.random(NUM_ENVS) < 0.1  # flapping half of the time hits the ceiling
        is_random = rng.random(NUM_ENVS) < epsilon
        actions = np.where(is_random, random_actions, select_actions(observations, weights))
        next_observations, rewards, terminated, _, _ = envs.step(actions)
        transition = observations, actions, rewards, next_observations, terminated
        for column, values in zip(replay, transition, strict=True):
            column[np.arange(step - NUM_ENVS, step) % CAPACITY] = values
        observations = next_observations

        if step >= LEARNING_STARTS:
            if update_count % TARGET_PERIOD == 0:
                target_weights = [each.copy() for each in weights]
            indices = rng.integers(min(step, CAPACITY), size=BATCH_SIZE)
            batch = [column[indices] for column in replay]
            loss, gradients = compute_gradients(weights, target_weights, batch)
            update_count += 1
            rate = LEARNING_RATE * (1 - step / steps) * (1 - 0.999**update_count) ** 0.5
            for weight, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
                mean += 0.1 * (gradient - mean)  # Adam
                square += 0.001 * (gradient**2 - square)
                weight -= rate * mean / (np.sqrt(square) + 1e-8)

        if step % LOG_INTERVAL == 0:
            score = logger.log(step, policy, loss=loss, epsilon=epsilon)
            print(f"{step:>9,} steps: {score:,.1f} pipes per crash")
            if score >= best_score:
                best_score = score
                save_file({str(i): each for i, each in enumerate(weights)}, WEIGHTS_PATH)


@cache
def load_weights():
    tensors = load_file(WEIGHTS_PATH)
    return [tensors[str(index)] for index in range(len(tensors))]


def compute_q_values(observations, weights=None):
    return compute_activations(weights or load_weights(), observations)[-1]


def select_actions(observations, weights=None):
    return compute_q_values(observations, weights).argmax(axis=1)


if __name__ == "__main__":
    train()
