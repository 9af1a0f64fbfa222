"""Plays the model that `train_ppo.py` saved.

uv run --group peers flappy versus examples/ppo_policy.py
"""

from pathlib import Path

import torch
from stable_baselines3 import PPO

OBSERVATION = "scaled_features"

torch.set_num_threads(1)
model = PPO.load(Path(__file__).with_name("ppo.zip"), device="cpu")


def select_actions(observations):
    actions, _state = model.predict(observations, deterministic=True)
    return actions
