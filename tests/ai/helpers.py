"""A small environment with known Q-values, and configurations that do not depend on a preset."""

import gymnasium
import numpy as np
from gymnasium import spaces

from ai.config import DQNConfig, TabularConfig

EPISODE_LENGTH = 4
INITIAL_OBSERVATIONS = np.array([[0, 0, 0], [0, 1, 0]], np.float32)
OPTIMAL_Q_VALUES = [[0.9**3, 0.2], [0.2, 0.9**3]]  # of INITIAL_OBSERVATIONS, at discount 0.9


class DelayedRewardEnv(gymnasium.Env):
    """A first action that equals the cue earns 1, three steps later. The other, 0.2 at once."""

    observation_space = spaces.Box(0, EPISODE_LENGTH, (3,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        self.cue = self.np_random.integers(2)
        self.is_correct = False
        return INITIAL_OBSERVATIONS[self.cue], {}

    def step(self, action):
        self.step_count += 1
        terminated = self.step_count == EPISODE_LENGTH
        reward = float(self.is_correct and terminated)
        if self.step_count == 1:
            self.is_correct = action == self.cue
            reward = 0.0 if self.is_correct else 0.2
        observation = np.array([self.step_count, 0, self.is_correct], np.float32)
        return observation, reward, terminated, False, {}


def create_vector_env(num_envs=8, **options):
    return gymnasium.vector.SyncVectorEnv([DelayedRewardEnv] * num_envs, **options)


def create_dqn_config(**overrides):
    defaults = {
        "total_timesteps": 6000,
        "num_envs": 8,
        "epsilon_schedule": "constant",
        "initial_epsilon": 0.4,
        "learning_starts": 100,
        "replay_capacity": 2000,
        "batch_size": 64,
        "discount": 0.9,
        "learning_rate": 5e-3,
    }
    return DQNConfig(**defaults | overrides)


def create_tabular_config(**overrides):
    defaults = {
        "total_timesteps": 2000,
        "num_envs": 8,
        "epsilon_schedule": "constant",
        "initial_epsilon": 0.4,
        "discount": 0.9,
        "learning_rate": 0.8,
        "max_episode_steps": 10,
        "tie_break_probabilities": (0.5, 0.5),
    }
    return TabularConfig(**defaults | overrides)


def train_until_step(algorithm, step_count):
    while algorithm.actor.step_count < step_count:
        algorithm.step()
