"""Trains Stable-Baselines3's PPO on the batched environment, for `ppo_policy.py` to play.

uv run --group peers python examples/train_ppo.py
"""

from pathlib import Path

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

from game.api.sb3 import FlappyVecEnv

torch.set_num_threads(1)  # the network is too small to gain from more
env = VecMonitor(FlappyVecEnv(128, observation="scaled_features", max_episode_steps=2000))
model = PPO(
    "MlpPolicy",
    env,
    n_steps=32,
    batch_size=512,
    n_epochs=4,
    gamma=0.98,
    learning_rate=lambda remaining_fraction: 3e-3 * remaining_fraction,
    seed=101,
    device="cpu",
    verbose=1,
)
model.learn(1_000_000, log_interval=25)
model.save(Path(__file__).with_name("ppo.zip"))
