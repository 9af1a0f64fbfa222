"""Stable-Baselines3's DQN or PPO, with our observation, layers, rewards, pipes and selection.

python -m benchmarks.sb3_trainer SETTING SEED SECONDS
"""

import sys
import time
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from threadpoolctl import threadpool_limits

from benchmarks.common import RUN_NAME
from benchmarks.peers import SETTINGS
from game.api.sb3 import FlappyVecEnv
from game.lab.agent import Agent
from game.lab.training.checkpointing import CheckpointManager
from game.lab.training.config.presets import FAST
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.validation import get_next_validation_step, validate_checkpoint
from game.world.gap_sampling import create_gap_pool
from saves.agent_store import AgentStore
from saves.checkpoint import Checkpoint, CheckpointMetrics
from saves.files import get_data_directory

# Neither peer has a dueling head or bounded values. PPO's outputs are its action logits.
CONFIG = replace(FAST, network=replace(FAST.network, dueling=False, value_range=None))
TOTAL_TIMESTEPS = 100_000_000  # the process is killed first
EXPLORATION_TIMESTEPS = 10_000_000  # what DQN's `exploration_fraction` refers to


class InputTransform(BaseFeaturesExtractor):
    def __init__(self, space: Any) -> None:
        super().__init__(space, int(np.prod(space.shape)))
        self._matrix = torch.tensor(CONFIG.network.create_input_matrix(space.shape[0]))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return (frames.movedim(1, -1) @ self._matrix).flatten(1)


def create_model(setting: str, seed: int, time_limit: float) -> DQN | PPO:
    options = dict(SETTINGS[setting])
    initial_rate = options["learning_rate"]
    # Like ours, its learning rate anneals over the run. `time_limit` includes the imports.
    options["learning_rate"] = lambda _: (
        initial_rate * max(1 - time.process_time() / time_limit, 0.04)
    )
    if "exploration_fraction" in options:
        options["exploration_fraction"] *= EXPLORATION_TIMESTEPS / TOTAL_TIMESTEPS
    policy_options = {
        "features_extractor_class": InputTransform,
        "net_arch": list(CONFIG.network.hidden_sizes),
        "activation_fn": torch.nn.ReLU,
        "normalize_images": False,
    }
    env = FlappyVecEnv(
        CONFIG.learner.num_envs,
        rules=CONFIG.rules,
        spacing=CONFIG.spacing,
        view=CONFIG.observation,
        rewards=CONFIG.rewards,
        gap_pool=create_gap_pool(CONFIG.gap_sampling, CONFIG.rules),
    )
    model_type = DQN if setting.startswith("DQN") else PPO
    return model_type(
        "MlpPolicy", env, policy_kwargs=policy_options, seed=seed, device="cpu", **options
    )


def get_weights(model: DQN | PPO) -> dict[str, np.ndarray]:
    if isinstance(model, DQN):
        modules = list(model.q_net.q_net)
    else:
        modules = [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    weights = {}
    for index, layer in enumerate(each for each in modules if isinstance(each, torch.nn.Linear)):
        weights[f"{index}/kernel"] = layer.weight.detach().numpy().T.copy()
        weights[f"{index}/bias"] = layer.bias.detach().numpy().copy()
    return weights


def main(setting: str, seed: int, time_limit: float) -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)
    model = create_model(setting, seed, time_limit)
    checkpoints = CheckpointManager(AgentStore(get_data_directory()).get_new_directory(RUN_NAME))
    metadata = create_initial_checkpoint(RUN_NAME, CONFIG).metadata
    metadata = replace(metadata, description=f"Stable-Baselines3 {setting}", command="")
    validation_step = get_next_validation_step(CONFIG.validation, 0)

    def validate_if_due(*_: Any) -> bool:
        nonlocal metadata, validation_step
        step_count = model.num_timesteps
        if step_count < validation_step:
            return True
        validation_step = get_next_validation_step(CONFIG.validation, step_count)
        weights = get_weights(model)
        metadata = replace(metadata, step_count=step_count)
        validation = validate_checkpoint(Agent(Checkpoint(metadata, weights)), CONFIG)
        try:
            while True:
                next(validation)
        except StopIteration as finished:
            results = finished.value._asdict()
        metrics = CheckpointMetrics(
            step_count=step_count, seconds=0, episode_count=0, epsilon=0, loss=0, **results
        )
        metadata = replace(metadata, curve=(*metadata.curve, metrics))
        checkpoints.update_best(Checkpoint(metadata, weights))
        return True

    model.learn(TOTAL_TIMESTEPS, validate_if_due)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
