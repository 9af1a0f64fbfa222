"""What both learners' actors share: the environment, its observations and the counters."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.typing import NDArray

from ai.config import LearnerConfig
from ai.policy import Actions
from ai.schedules import compute_epsilon

type Array = NDArray[Any]
type AnyVectorEnv = VectorEnv[Any, Any, Any]


class Actor[Config: LearnerConfig]:
    def __init__(self, env: AnyVectorEnv, config: Config, rng: np.random.Generator) -> None:
        _check_env(env)
        if env.num_envs != config.num_envs:
            raise ValueError(
                f"config.num_envs={config.num_envs} must equal env.num_envs={env.num_envs}"
            )
        self.env = env
        self.config = config
        self.rng = rng
        self.step_count = 0
        self.episode_count = 0
        self.observations, _ = env.reset(seed=int(rng.integers(2**62)))

    @property
    def epsilon(self) -> float:
        return compute_epsilon(self.config, self.step_count)

    def _step_env(self, actions: Actions) -> tuple[Array, Array, Array]:
        """Return the rewards, `terminated` and `truncated`."""
        self.observations, rewards, terminated, truncated, _ = self.env.step(actions)
        self.step_count += len(actions)
        self.episode_count += int(np.count_nonzero(terminated | truncated))
        return rewards, terminated, truncated


def _check_env(env: AnyVectorEnv) -> None:
    mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
    if mode != AutoresetMode.NEXT_STEP:
        raise ValueError(f"the environment's autoreset_mode must be NEXT_STEP, not {mode.name}")
    observation_space, action_space = env.single_observation_space, env.single_action_space
    if not isinstance(observation_space, spaces.Box) or not observation_space.shape:
        raise ValueError(
            f"the observation space must be a Box with one or more axes, not {observation_space}; "
            "gymnasium.wrappers.FlattenObservation converts it"
        )
    if not isinstance(action_space, spaces.Discrete) or action_space.start != 0:
        raise ValueError(f"the action space must be Discrete with start=0, not {action_space}")
