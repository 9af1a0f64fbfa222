"""Backgrounds, as horizontally tiled parallax layers."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import pygame

from assets.scenery_palettes import SceneryPalette
from assets.svg import apply_transform, make_circle, make_path, make_rect, make_stroke, render_svg

TILE_WIDTH = 768
HORIZON = 404
HEIGHT = 460


@dataclass(frozen=True)
class Layer:
    image: pygame.Surface
    top: int  # in field pixels
    parallax_factor: float  # scroll speed as a fraction of the pipe speed


def _make_sky(palette: SceneryPalette, rng: random.Random) -> str:
    stops = "".join(
        f'<stop offset="{offset}" stop-color="{color}"/>'
        for offset, color in zip((0, 0.55, 0.92), palette.sky, strict=True)
    )
    shapes = (
        f'<defs><linearGradient id="sky" gradientUnits="userSpaceOnUse" x1="0" y1="0" x2="0" '
        f'y2="{HORIZON}">{stops}</linearGradient></defs>{make_rect(-9, -9, 999, 999, "url(#sky)")}'
    )
    for _ in range(palette.star_count):
        x = rng.uniform(2, TILE_WIDTH - 2)
        y = rng.uniform(2, 280)
        shapes += make_circle(x, y, rng.uniform(0.5, 1.3), "#fff6d8", 1 - y / 330)
    disc = palette.disc
    shapes += "".join(make_circle(222, 84, radius, disc, 0.13) for radius in (46, 35))
    shapes += make_circle(222, 84, 25, disc)
    craters = ((214, 76, 5), (231, 89, 6), (216, 95, 3)) if palette.crater else ()
    return shapes + "".join(make_circle(*crater, palette.crater) for crater in craters)


def _make_clouds(palette: SceneryPalette, rng: random.Random) -> str:
    cloud_path = "M-34 0A10 10 0 0 1 -27 -18A17 17 0 0 1 5 -26A14 14 0 0 1 26 -17A9 9 0 0 1 32 0Z"
    return "".join(
        apply_transform(
            make_path(cloud_path, palette.cloud, 0.8),
            f"translate({x} {y}) scale({rng.choice((-1, 1)) * size} {size})",
        )
        for x, y, size in (
            (60, 140, 1),
            (210, 190, 0.6),
            (370, 110, 1.15),
            (520, 175, 0.8),
            (680, 125, 0.7),
        )
    )


def _make_mountains(palette: SceneryPalette, rng: random.Random) -> str:
    lit, shaded, snow = palette.rock
    peak = (
        make_path("M0 0L150 160H-150Z", lit)
        + make_path("M0 0L150 160H30L8 90L16 52Z", shaded)
        + make_path("M0 0L28 30L15 26L7 36L-4 25L-15 33L-26 28Z", snow)
    )
    peaks = [(x + rng.randint(-20, 20), rng.randint(248, 310)) for x in range(0, TILE_WIDTH, 96)]
    return _wrap_horizontally(
        "".join(apply_transform(peak, f"translate({x} {y})") for x, y in peaks)
    )


def _make_hills(palette: SceneryPalette, rng: random.Random) -> str:
    def get_ridge_y(x: float, ridge: int) -> float:
        angle = 2 * math.pi * x / TILE_WIDTH
        waves = 8 * math.sin((3 + ridge) * angle + 2 * ridge) + 4 * math.sin(7 * angle)
        return 360 + 22 * ridge + waves

    shapes = ""
    for ridge, color in enumerate(palette.hills):
        for x in rng.sample(range(16, TILE_WIDTH - 16, 12), 13):
            tree = make_path(palette.tree_path, palette.tree)
            shapes += apply_transform(
                tree, f"translate({x} {get_ridge_y(x, ridge):.1f}) scale({0.7 + ridge / 2})"
            )
        edge = "".join(f"L{x} {get_ridge_y(x, ridge):.1f}" for x in range(-4, TILE_WIDTH + 8, 4))
        shapes += make_path(f"M-4 {HEIGHT}{edge}V{HEIGHT}Z", color)
    return shapes


def _make_ground(palette: SceneryPalette, rng: random.Random) -> str:
    shapes = make_rect(-9, HORIZON - 9, 999, 99, palette.soil[0])
    for x in range(6, TILE_WIDTH - 16, 15):
        shapes += make_rect(x, rng.randint(428, 454), rng.randint(6, 13), 4, palette.soil[1], 2)
    for color, y in ((palette.grass[1], 415), (palette.grass[0], 411)):
        shapes += make_rect(-9, HORIZON - 9, 999, y - HORIZON + 9, color)
        shapes += "".join(make_circle(x, y, 6.5, color) for x in range(0, TILE_WIDTH + 1, 12))
    return shapes + make_stroke(f"M-9 {HORIZON}H999", "#173a45", 3)


def _wrap_horizontally(shapes: str) -> str:
    """Repeat `shapes` one tile to each side, so that the layer tiles seamlessly."""
    return "".join(
        apply_transform(shapes, f"translate({x} 0)") for x in (-TILE_WIDTH, 0, TILE_WIDTH)
    )


# In back-to-front order: SVG builder, top, bottom, parallax factor.
_LAYER_SPECS: tuple[tuple[Callable[[SceneryPalette, random.Random], str], int, int, float], ...] = (
    (_make_sky, 0, HORIZON, 0),
    (_make_clouds, 64, 192, 0.05),
    (_make_mountains, 246, 380, 0.1),
    (_make_hills, 328, HORIZON + 2, 0.3),
    (_make_ground, HORIZON, HEIGHT + 2, 1),
)


@lru_cache(maxsize=12)
def render_layers(palette: SceneryPalette, zoom: float) -> list[Layer]:
    """Render the layers back to front. The last is the ground, which covers the pipes."""
    layers = []
    for make_shapes, top, bottom, parallax_factor in _LAYER_SPECS:
        view_box = (0, top, TILE_WIDTH, bottom - top)
        image = render_svg(
            make_shapes(palette, random.Random(7)),
            view_box,
            (view_box[2] * zoom, view_box[3] * zoom),
        )
        opaque = make_shapes in (_make_sky, _make_ground)
        layers.append(Layer(image.convert(32) if opaque else image, top, parallax_factor))
    return layers
