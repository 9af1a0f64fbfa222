"""The episode logic that the single and the vectorized Gymnasium environments share."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any, Literal, Protocol, get_args

import msgspec
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from game.world.elementwise import where
from game.world.mixed_simulation import RuleTable, create_simulation
from game.world.observations import (
    OBSERVATION_SPECS,
    Observer,
    create_observation_space,
    create_observer,
)
from game.world.rendering import Frames, render_full_frame
from game.world.rewards import GAME_REWARDS, RewardConfig, compute_rewards
from game.world.rule_validation import parse_rules
from game.world.rules import (
    DIFFICULTIES,
    DIFFICULTY_RULES,
    FIELD_HEIGHT,
    FIELD_WIDTH,
    BoolArray,
    Difficulty,
    GameRules,
    IntArray,
    Spacing,
)
from game.world.seeds import SeedArray, derive_next_seeds
from game.world.sight import View
from game.world.simulation import Simulation
from game.world.start_states import StartStateSampler

type Array = NDArray[Any]
TrainingSpacing = Literal["standard", "wide", "mixed"]

RESET_OPTIONS = "pipes", "game_seed"
WIDE_ENV_PERIOD = 8  # under mixed spacing, one environment in this many is wide
_RGB_SHAPE = FIELD_HEIGHT, FIELD_WIDTH, 3


class Renderer(Protocol):
    def render_frame(
        self, simulation: Simulation, index: Any, tick: int, show_score: bool
    ) -> Frames:
        """Return the RGB picture of the environment at `index`, which is () for a scalar one."""


class PlainRenderer:
    """The grey picture that pixel observations are resized from."""

    def render_frame(
        self, simulation: Simulation, index: Any, tick: int, show_score: bool
    ) -> Frames:
        y, pipe_x, gaps = int(simulation.y[index]), simulation.pipe_x[index], simulation.gaps[index]
        return np.dstack([render_full_frame(y, pipe_x, gaps)] * 3)


class _RgbObserver:
    """One picture, without the score."""

    def __init__(self, core: EnvCore) -> None:
        self._core = core

    def observe(self, reset_mask: object = None) -> Frames:
        frames = np.array(self._core.render_frames(show_score=False))
        return frames.reshape(*self._core.simulation.seeds.shape, *_RGB_SHAPE)

    def reset(self, mask: BoolArray, observations: object = None) -> Frames:
        return self.observe()


class EnvCore:
    """The simulation, observer and rewards of an environment. `shape` is () or (num_envs,)."""

    def __init__(
        self,
        shape: tuple[int, ...],
        difficulty: Difficulty = "general",
        spacing: TrainingSpacing = "standard",
        observation: Literal["pixels", "features", "scaled_features", "rgb"] = "pixels",
        view: View | Mapping[str, Any] | None = None,
        max_episode_steps: int | None = None,
        rules: GameRules | RuleTable | Mapping[str, Any] | None = None,  # a mapping holds changes
        rewards: RewardConfig | Mapping[str, Any] = GAME_REWARDS,
        gap_pool: ArrayLike | None = None,
        max_score: int | None = None,
        renderer: Renderer | None = None,
    ) -> None:
        if difficulty not in DIFFICULTIES:
            raise ValueError(f"difficulty must be one of {DIFFICULTIES}, not {difficulty!r}")
        if observation not in (names := (*OBSERVATION_SPECS, "rgb")):
            raise ValueError(f"observation must be one of {names}, not {observation!r}")
        if spacing not in (names := get_args(TrainingSpacing)):
            raise ValueError(f"spacing must be one of {names}, not {spacing!r}")
        for name, limit in {"max_score": max_score, "max_episode_steps": max_episode_steps}.items():
            if limit is not None:
                check_integer(name, limit, minimum=1)
        if not isinstance(view, View):
            view = View() if view is None else _convert_struct("view", view, View)
        if not isinstance(rules, GameRules | RuleTable):
            rules = parse_rules({} if rules is None else rules, DIFFICULTY_RULES[difficulty])
        seeds = np.random.default_rng().integers(2**64, size=shape, dtype=np.uint64)
        spacings = assign_spacings(spacing, shape[0]) if shape else assign_spacings(spacing, 1)[0]
        gap_pool = None if gap_pool is None else np.asarray(gap_pool)
        self.simulation = create_simulation(seeds, rules, spacings, gap_pool)
        self.observation_space: spaces.Box
        self._observer: Observer | _RgbObserver
        if observation == "rgb":
            self.observation_space = spaces.Box(0, 255, _RGB_SHAPE, np.uint8)
            self._observer = _RgbObserver(self)
        else:
            spec = view if observation == "pixels" else OBSERVATION_SPECS[observation]
            self.observation_space = create_observation_space(spec, self.simulation.rules)
            self._observer = create_observer(spec, self.simulation)
        self._renderer = renderer or PlainRenderer()
        self._rewards = _convert_struct("rewards", rewards, RewardConfig)
        self._max_score = max_score
        self.max_episode_steps: float | Array = max_episode_steps or np.iinfo(np.int64).max
        self.start_sampler: StartStateSampler | None = None
        self._step_counts: Any = np.zeros(shape, np.int64) if shape else 0

    def reset(
        self,
        mask: BoolArray,
        seeds: SeedArray | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Array:
        """Each new episode's seed derives from `seeds`, by default from the previous episode's.

        `options` may have the keys of RESET_OPTIONS. Its `game_seed` is used without derivation.
        """
        self._reset_simulation(mask, seeds, options or {})
        return self._apply_start_states(mask, self._observer.reset(mask))

    def step(
        self, actions: ArrayLike, reset_mask: BoolArray | None = None
    ) -> tuple[Array, Array, BoolArray, BoolArray]:
        """The environments of `reset_mask` start a new episode in place of this step."""
        simulation = self.simulation
        simulation.step(actions)
        self._step_counts = self._step_counts + 1
        rewards, terminated = compute_rewards(
            self._rewards, simulation.scored, simulation.clearance
        )
        truncated = self._step_counts >= self.max_episode_steps
        if self._max_score:
            truncated = truncated | (simulation.score >= self._max_score)
        if reset_mask is not None:
            self._reset_simulation(reset_mask, None, {})
            rewards[reset_mask] = terminated[reset_mask] = truncated[reset_mask] = False
        observations = self._apply_start_states(reset_mask, self._observer.observe(reset_mask))
        return observations, rewards, terminated, truncated

    def get_info(self) -> dict[str, IntArray]:
        state = self.simulation
        return {"score": state.score, "bird_y": state.y, "clearance": state.clearance}

    def render_frames(self, count: int | None = None, show_score: bool = True) -> list[Frames]:
        """Return the pictures of the first `count` environments, by default of all."""
        ticks = np.ndenumerate(self._step_counts)
        return [
            self._renderer.render_frame(self.simulation, index, int(tick), show_score)
            for index, tick in islice(ticks, count)
        ]

    def _reset_simulation(
        self, mask: BoolArray, seeds: SeedArray | None, options: Mapping[str, Any]
    ) -> None:
        if options.get("game_seed") is None:
            seeds = derive_next_seeds(self.simulation.seeds[mask] if seeds is None else seeds)
        else:
            seeds = _convert_game_seeds(options["game_seed"], mask.shape)[mask]
        self.simulation.reset(mask, seeds, options.get("pipes", ()))
        self._step_counts = where(mask[()], 0, self._step_counts)

    def _apply_start_states(self, reset_mask: BoolArray | None, observations: Array) -> Array:
        """Return `observations`, after `start_sampler` has moved some of the new episodes."""
        if self.start_sampler and reset_mask is not None:
            mask, states = self.start_sampler.sample(reset_mask)
            self.simulation.set_states(mask, states)
            observations = self._observer.reset(mask, states.observations)
        return np.ascontiguousarray(observations)


def check_integer(name: str, value: Any, minimum: int, maximum: float = math.inf) -> None:
    is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not (is_integer and minimum <= value <= maximum):
        bounds = f"of {minimum} or more" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise ValueError(f"{name} must be an integer {bounds}, not {value!r:.80}")


def check_reset_options(options: object, supported_keys: tuple[str, ...]) -> None:
    if not isinstance(options, Mapping | None):
        raise TypeError(f"options must be a mapping, not {options!r:.80}")
    for key in options or ():
        if key not in supported_keys:
            raise ValueError(
                f"{key!r} is not an option of reset, whose options are {supported_keys}. "
                "The rules and the other arguments are fixed when the environment is made."
            )


def _convert_game_seeds(game_seed: Any, shape: tuple[int, ...]) -> SeedArray:
    seeds = np.array(game_seed, object)
    if seeds.shape not in ((), shape):
        raise ValueError(
            f"game_seed must be one integer, or one for each environment, not {game_seed!r:.80}"
        )
    for seed in seeds.flat:
        check_integer("game_seed", seed, 0, 2**64 - 1)
    return np.broadcast_to(seeds.astype(np.uint64), shape)


def _convert_struct[T](name: str, value: object, struct_type: type[T]) -> T:
    try:
        return msgspec.convert(value, struct_type)
    except msgspec.ValidationError as error:
        raise ValueError(
            f"{name} must be a {struct_type.__name__} or a mapping of its fields: {error}"
        ) from None


def assign_spacings(spacing: TrainingSpacing, num_envs: int) -> list[Spacing]:
    """Return the spacing of each environment in a batch."""
    if spacing != "mixed":
        return [spacing] * num_envs
    return ["standard" if (index + 1) % WIDE_ENV_PERIOD else "wide" for index in range(num_envs)]
