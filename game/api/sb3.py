"""The batched environment for Stable-Baselines3, which must be installed to import this module."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

type Indices = int | list[int] | None

_INFO_KEYS = "score", "bird_y", "clearance"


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
        """Uses the seeds of `seed` and the options of `set_options`, once."""
        if any(self._options):
            resets = [
                options | {"reset_mask": np.arange(self.num_envs) == index}
                for index, options in enumerate(self._options)
            ]
        else:
            resets = [{"reset_mask": np.ones(self.num_envs, np.bool_)}]
        for options in resets:
            observations, info = self.env.reset(seed=self._seeds, options=options)
            for index in np.flatnonzero(options["reset_mask"]):
                self.reset_infos[index] = _get_env_info(info, index)
        self._reset_seeds()
        self._reset_options()
        return np.asarray(observations)

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        dones = terminated | truncated
        columns = (info[key].tolist() for key in _INFO_KEYS)
        infos: list[dict[str, Any]] = [
            {"score": score, "bird_y": y, "clearance": clearance, "TimeLimit.truncated": False}
            for score, y, clearance in zip(*columns, strict=True)
        ]
        for index in np.flatnonzero(dones):
            self.reset_infos[index] = _get_env_info(info, index)
            infos[index] = _get_env_info(info["final_info"], index) | {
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

    def env_method(
        self, method_name: str, *args: Any, indices: Indices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "render":
            raise NotImplementedError(f"There are no single environments to call {method_name} on.")
        images = self.get_images()
        return [images[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Indices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _get_env_info(info: dict[str, Any], index: np.intp) -> dict[str, Any]:
    return {key: int(info[key][index]) for key in _INFO_KEYS}
