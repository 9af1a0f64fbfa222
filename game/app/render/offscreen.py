"""Renders the game's art to RGB arrays. It needs no display, and leaves an open window alone."""

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import FRect, Rect, Surface

from assets import scenery
from game.app.render.scene import BirdState, RenderState, Scene, draw_score, get_visible_pipes
from game.app.ui.canvas import Canvas
from game.world import rules
from game.world.simulation import Simulation
from saves.preferences import UserPreferences

type RgbImage = NDArray[np.uint8]  # (height, width, 3)

_SOIL_TOP = 424  # from here down, the ground tiles vertically


def create_canvas(size: tuple[int, int]) -> Canvas:
    """Return a canvas on a new surface of `size` pixels."""
    pygame.font.init()
    return Canvas(Surface(size, depth=32))


def to_rgb_array(surface: Surface) -> RgbImage:
    pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return pixels.reshape(surface.height, surface.width, 3).copy()


class FieldRenderer:
    """Renders the 288 x 512 field, or if `cropped` the 288 x 460 part that the window shows.

    `zoom` scales the image. `static_scenery` stops the parallax, which makes a GIF much smaller.
    """

    def __init__(self, cropped: bool = False, zoom: float = 1, static_scenery: bool = False):
        width = round(rules.FIELD_WIDTH * zoom)
        height = scenery.HEIGHT if cropped else rules.FIELD_HEIGHT
        self.canvas = create_canvas((width, round(height * zoom)))
        self.scene = Scene(UserPreferences(reduced_motion=static_scenery))
        self._field_rect = Rect(0, 0, width, round(scenery.HEIGHT * zoom))
        self._soil_top = round(_SOIL_TOP * zoom)
        # In the canvas's layout units, for callers that draw more.
        self.field = FRect(
            self.canvas.to_layout_point((0, 0)),
            pygame.Vector2(self._field_rect.size) / self.canvas.scale,
        )

    def draw(self, render_state: RenderState, score: int | None = None) -> None:
        """Draw on `canvas`."""
        surface = self.canvas.surface
        self.scene.draw(self.canvas, self.field, render_state)
        soil = Rect(0, self._soil_top, surface.width, self._field_rect.h - self._soil_top)
        for top in range(soil.bottom, surface.height, soil.h):
            surface.blit(surface, (0, top), soil)
        if score is not None:
            draw_score(self.canvas, self.field, score)

    def render(self, render_state: RenderState, score: int | None = None) -> RgbImage:
        self.draw(render_state, score)
        return to_rgb_array(self.canvas.surface)

    def render_simulation(
        self, simulation: Simulation, tick: int, env_index: int = 0, show_score: bool = True
    ) -> RgbImage:
        """Render one environment of a batched `simulation`. `tick` moves the wings and ground."""
        bird = BirdState("player").copy_motion(simulation, env_index)
        pipes = get_visible_pipes(simulation, env_index)
        score = int(simulation.score[env_index]) if show_score else None
        return self.render(RenderState(tick, simulation.rules.pipe_speed, pipes, [bird]), score)
