"""The registered Gymnasium environments: those of `game.world.envs`, with art and rules files.

pygame is imported only when the first picture is needed.
"""

import os
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np
from gymnasium.envs.registration import EnvSpec

from game.world import envs
from game.world.env_core import Array, EnvCore, PlainRenderer
from game.world.envs import Info
from game.world.rendering import Frames
from game.world.rules import Difficulty, GameRules, GameVariant
from game.world.simulation import Simulation

if TYPE_CHECKING:
    from game.app.render.frame_window import FrameWindow
    from game.app.render.offscreen import FieldRenderer

type RenderStyle = Literal["art", "plain"]

_RENDER_MODES = {"render_modes": ["human", "rgb_array"]}


def _load_rules(reference: os.PathLike[str] | str, difficulty: Difficulty | None) -> GameRules:
    """`reference` is a name from `flappy rules` or a TOML file. `difficulty` must be None."""
    from game.lab.rule_sets import load_rules, resolve_variant
    from saves.files import get_data_directory

    custom_rules = load_rules(get_data_directory(), os.fspath(reference))
    return resolve_variant(GameVariant("general"), difficulty, None, custom_rules).rules


def _convert_numpy_value(value: np.generic | Array) -> Any:
    return value.tolist()


class _ArtRenderer:
    def render_frame(
        self, simulation: Simulation, index: Any, tick: int, show_score: bool
    ) -> Frames:
        simulation = copy(simulation)
        simulation.velocity = np.asarray(simulation.velocity)  # a scalar simulation's is an int
        return self._field_renderer.render_simulation(simulation, tick, index, show_score)

    @cached_property
    def _field_renderer(self) -> FieldRenderer:
        from game.app.render.offscreen import FieldRenderer

        return FieldRenderer()

    def __getstate__(self) -> dict[str, Any]:
        """Surfaces and fonts cannot be pickled or copied, so a copy creates its own."""
        return {}


class _GameEnvMixin:
    """Adds `render_style`, `rules` by name or file, and a window for the first environment."""

    render_mode: str | None
    _core: EnvCore
    _window: FrameWindow | None = None
    _spec: EnvSpec | None = None

    def __init__(self, *args: Any, render_style: RenderStyle = "art", **options: Any) -> None:
        if render_style not in ("art", "plain"):
            raise ValueError(f"render_style must be 'art' or 'plain', not {render_style!r}")
        if isinstance(options.get("rules"), str | os.PathLike):
            options["rules"] = _load_rules(options["rules"], options.get("difficulty"))
        options["renderer"] = _ArtRenderer() if render_style == "art" else PlainRenderer()
        super().__init__(*args, **options)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Store the arguments as JSON values, and the rules by value, since a file can change."""
        if spec:
            rules = {"rules": self._core.simulation.rules} if spec.kwargs.get("rules") else {}
            kwargs = msgspec.to_builtins(spec.kwargs | rules, enc_hook=_convert_numpy_value)
            spec = replace(spec, kwargs=kwargs)
        self._spec = spec

    def __getstate__(self) -> dict[str, Any]:
        """A window cannot be pickled, so a copy opens its own."""
        return vars(self) | {"_window": None}

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        result: tuple[Array, Info] = super().reset(seed=seed, options=options)  # type: ignore[misc]
        if self.render_mode == "human":
            self._show_frame()
        return result

    def step(self, action: Any) -> Any:
        result = super().step(action)  # type: ignore[misc]
        if self.render_mode == "human":
            self._show_frame()
        return result

    def close(self, **options: Any) -> None:
        if self._window:
            self._window.close()
            self._window = None
        super().close(**options)  # type: ignore[misc]

    def _show_frame(self) -> None:
        from game.app.render.frame_window import FrameWindow

        self._window = self._window or FrameWindow()
        if self._window.is_open:
            self._window.show_frame(self._core.render_frames(count=1)[0])


class FlappyEnv(_GameEnvMixin, envs.FlappyEnv):
    """docs/python.md lists its arguments."""

    metadata = envs.FlappyEnv.metadata | _RENDER_MODES


class FlappyVectorEnv(_GameEnvMixin, envs.FlappyVectorEnv):
    metadata = envs.FlappyVectorEnv.metadata | _RENDER_MODES
