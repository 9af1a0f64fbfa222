"""Draws a `Corridor` over a scene. Its bands are where the center of the bird can be."""

from collections.abc import Iterator

import numpy as np
import pygame
from pygame import Surface

from assets.palette import TEXT
from game.app.render.scene import Scene
from game.app.ui.canvas import Canvas
from game.lab.analysis.corridor import Corridor
from game.world import rules
from game.world.rules import IntArray

type LegendEntry = tuple[str, str, str, str]  # icon, color, name, meaning

BIRD_CENTER_X = rules.BIRD_X + rules.BIRD_WIDTH / 2
_FLAP_COLOR = "#3ce882"
_DIMMED = "#0c142c70"
CORRIDOR_LEGEND: tuple[LegendEntry, ...] = (
    ("square", TEXT, "The safe corridor", "Outside it, no flap can save you."),
    ("square", _FLAP_COLOR, "The flap zone", "Flap while your middle is in it."),
)


def draw_corridor(
    canvas: Canvas, scene: Scene, corridor: Corridor, distance: float, dims: bool = False
) -> None:
    """Draw within the clip area, with the bird at `distance`. If `dims`, darken the rest."""
    clip = canvas.surface.get_clip()
    overlay = Surface(clip.size, pygame.SRCALPHA)
    if dims:
        overlay.fill(_DIMMED)
    origin = scene.to_pixel_point(0, 0)
    zoom = (scene.to_pixel_point(0, rules.GROUND_Y).y - origin.y) / rules.GROUND_Y
    x = origin.x - clip.x + zoom * (BIRD_CENTER_X + corridor.distances - distance)
    for intervals, fill, outline in (
        (corridor.viable_intervals, "#ffffff48", "#ffffffff"),
        (corridor.flap_intervals, f"{_FLAP_COLOR}70", "#12a35aff"),
    ):
        y = origin.y - clip.y + zoom * (intervals + rules.BIRD_HEIGHT / 2)
        for run in _find_nonempty_runs(intervals):
            upper, lower = (np.column_stack([x[run], edge]).tolist() for edge in y[run].T)
            pygame.draw.polygon(overlay, fill, [*upper, *reversed(lower)])
            for edge in (upper, lower):
                pygame.draw.lines(overlay, outline, False, edge, canvas.to_pixel_length(2))
    canvas.surface.blit(overlay, clip)


def _find_nonempty_runs(intervals: IntArray) -> Iterator[slice]:
    """Yield each run of at least two ticks whose intervals are not empty."""
    changes = np.flatnonzero(np.diff(intervals[:, 0] >= 0, prepend=False, append=False))
    for start, stop in changes.reshape(-1, 2):
        if stop - start > 1:
            yield slice(start, stop)
