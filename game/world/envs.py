"""The game as Gymnasium environments: a single one, and a natively vectorized one.

They render the plain picture. `game.gym` adds the game's art and a window.
"""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from game.world.env_core import (
    RESET_OPTIONS,
    Array,
    EnvCore,
    TrainingSpacing,
    assign_spacings,
    check_integer,
    check_reset_options,
)
from game.world.rules import ACTION_COUNT, FLAP, TICKS_PER_SECOND, BoolArray
from game.world.seeds import SeedArray
from game.world.start_states import StartStateSampler

__all__ = ["Array", "FlappyEnv", "FlappyVectorEnv", "Info", "TrainingSpacing", "assign_spacings"]

type Info = dict[str, Any]

_RENDER_METADATA = {"render_modes": ["rgb_array"], "render_fps": TICKS_PER_SECOND}


class FlappyEnv(gymnasium.Env[Array, np.int64]):
    """One environment. `options` are the arguments of `EnvCore`."""

    metadata = _RENDER_METADATA

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self._core = EnvCore((), **options)
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(ACTION_COUNT)
        self.observation_space = self._core.observation_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        check_reset_options(options, RESET_OPTIONS)
        if seed is not None:
            check_integer("seed", seed, minimum=0)
            seed = int(seed)
        super().reset(seed=seed)
        seeds = None if seed is None else np.array([seed % 2**64], np.uint64)
        return self._core.reset(np.array(True), seeds, options), self._get_info()

    def step(self, action: int | np.int64) -> tuple[Array, float, bool, bool, Info]:
        if getattr(action, "ndim", 0) or action not in (0, 1):
            raise ValueError(f"action must be 0 or 1, not {action!r}")
        observation, reward, terminated, truncated = self._core.step(action)
        return observation, float(reward), bool(terminated), bool(truncated), self._get_info()

    def render(self) -> Any:
        return self._core.render_frames()[0] if self.render_mode == "rgb_array" else None

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """For `gymnasium.utils.play`: Space flaps on every tick while it is held."""
        return {(ord(" "),): FLAP}

    def _get_info(self) -> Info:
        return {key: int(value) for key, value in self._core.get_info().items()}


class FlappyVectorEnv(VectorEnv[Array, ArrayLike, Array]):
    """Behaves as a `SyncVectorEnv` of `FlappyEnv`, but is one NumPy simulation."""

    metadata = {**_RENDER_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        check_integer("num_envs", num_envs, minimum=1)
        self._core = EnvCore((num_envs,), **options)
        self.simulation = self._core.simulation
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_action_space = spaces.Discrete(ACTION_COUNT)
        self.single_observation_space = self._core.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._needs_reset = np.zeros(num_envs, np.bool_)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """An integer `seed` gives environment i the seed `seed + i`."""
        check_reset_options(options, (*RESET_OPTIONS, "reset_mask"))
        options = options or {}
        mask = self._validate_reset_mask(options.get("reset_mask", self._get_full_mask()))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        seeds = self.simulation.seeds if seed is None else self._merge_seeds(seed)
        observations = self._core.reset(mask, seeds[mask], options)
        self._needs_reset[mask] = False
        return observations, self._get_info(mask)

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, Info]:
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or np.count_nonzero(actions != (actions == 1)):
            raise ValueError(f"actions must be {self.num_envs} values of 0 or 1, not {actions!r}")
        has_pending_reset = self._needs_reset.any()
        if has_pending_reset and self.autoreset_mode == AutoresetMode.DISABLED:
            raise RuntimeError(f"reset environments {self._needs_reset.nonzero()[0]} before step")

        observations, rewards, terminated, truncated = self._core.step(
            actions, self._needs_reset if has_pending_reset else None
        )

        ended = terminated | truncated
        final_info = {}
        if self.autoreset_mode != AutoresetMode.SAME_STEP:
            self._needs_reset = ended
        elif ended.any():
            final_info = self._get_final_info(observations, ended)
            observations = self._core.reset(ended)
        info = final_info | self._get_info(self._get_full_mask())
        return observations, rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        return tuple(self._core.render_frames()) if self.render_mode == "rgb_array" else None

    def set_episode_starts(self, sampler: StartStateSampler, max_episode_steps: Array) -> None:
        """For training: start later episodes by `sampler`, with a limit for each environment."""
        self._core.start_sampler = sampler
        self._core.max_episode_steps = max_episode_steps

    def _get_full_mask(self) -> BoolArray:
        return np.ones(self.num_envs, np.bool_)

    def _get_info(self, mask: BoolArray) -> Info:
        info: Info = {}
        for key, values in self._core.get_info().items():
            info[key] = values * mask
            info[f"_{key}"] = mask.copy()
        return info

    def _get_final_info(self, observations: Array, ended: BoolArray) -> Info:
        final_observations = np.full(self.num_envs, None, object)
        for env_index in np.flatnonzero(ended):
            final_observations[env_index] = observations[env_index]
        return {
            "final_obs": final_observations,
            "_final_obs": ended.copy(),
            "final_info": self._get_info(ended),
            "_final_info": ended.copy(),
        }

    def _merge_seeds(self, requested_seeds: Sequence[int | None]) -> SeedArray:
        """An environment whose entry is None keeps its own seed."""
        if np.array(requested_seeds, object).shape != (self.num_envs,):
            raise ValueError(
                f"seed must be an integer or have {self.num_envs} entries, "
                f"not {requested_seeds!r:.80}"
            )
        seeds = self.simulation.seeds.copy()
        for env_index, seed in enumerate(requested_seeds):
            if seed is not None:
                check_integer("seed", seed, minimum=0)
                seeds[env_index] = int(seed) % 2**64
        return seeds

    def _validate_reset_mask(self, mask: object) -> BoolArray:
        if not (isinstance(mask, np.ndarray) and mask.dtype == np.bool_):
            raise TypeError(f"reset_mask must be a NumPy array of dtype bool, not {mask!r}")
        if mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(f"reset_mask must be {self.num_envs} values, one or more true: {mask}")
        return mask
