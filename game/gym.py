"""The registered Gymnasium environments: those of `game.world.envs`, with art and rules files.

pygame is imported only when the first picture is needed.
"""

import os
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from game.world import envs
from game.world.env_episodes import Array, Episodes, PlainRenderer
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
    _episodes: Episodes
    _window: FrameWindow | None = None

    def __init__(self, *args: Any, render_style: RenderStyle = "art", **options: Any) -> None:
        if render_style not in ("art", "plain"):
            raise ValueError(f"render_style must be 'art' or 'plain', not {render_style!r}")
        if isinstance(options.get("rules"), str | os.PathLike):
            options["rules"] = _load_rules(options["rules"], options.get("difficulty"))
        options["renderer"] = _ArtRenderer() if render_style == "art" else PlainRenderer()
        super().__init__(*args, **options)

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
            self._window.show_frame(self._episodes.render_frames(count=1)[0])


class FlappyEnv(_GameEnvMixin, envs.FlappyEnv):
    """docs/gymnasium.md lists its arguments."""

    metadata = envs.FlappyEnv.metadata | _RENDER_MODES


class FlappyVectorEnv(_GameEnvMixin, envs.FlappyVectorEnv):
    metadata = envs.FlappyVectorEnv.metadata | _RENDER_MODES
