"""The batched environment for Stable-Baselines3, which must be installed to import this module."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

type Indices = int | list[int] | None


class FlappyVecEnv(VecEnv):  # type: ignore[misc]
    """`num_envs` environments in one NumPy simulation. `options` are arguments of `Flappy-v0`.

    As in `DummyVecEnv`, the step that ends an episode returns the next episode's first observation,
    and its `info` has `terminal_observation` and `TimeLimit.truncated`.
    """

    def __init__(self, num_envs: int, **options: Any) -> None:
        self.env: Any = gymnasium.make_vec(
            "Flappy-v0", num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options
        )
        super().__init__(num_envs, self.env.single_observation_space, self.env.single_action_space)

    def reset(self) -> NDArray[Any]:
        """Uses the seeds of `seed` and the first options of `set_options`, once."""
        observations, _ = self.env.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        return np.asarray(observations)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        dones = terminated | truncated
        infos: list[dict[str, Any]] = [{"score": score} for score in info["score"].tolist()]
        for index in np.flatnonzero(dones):
            infos[index] = {
                "score": int(info["final_info"]["score"][index]),
                "terminal_observation": info["final_obs"][index],
                "TimeLimit.truncated": not terminated[index],
            }
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> list[Any]:
        return list(self.env.render() or [None] * self.num_envs)

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        """All environments share their attributes."""
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        setattr(self.env, attr_name, value)

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError(f"There are no single environments to call {method_name} on.")

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
