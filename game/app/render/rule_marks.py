"""Marks that explain a course's rules as they act: sliding gaps, gusts and sticky actions."""

from functools import lru_cache

from pygame import Surface, Vector2

from assets.palette import DARK, TEXT
from assets.svg import apply_transform, make_path, make_stroke, render_svg
from game.app.ui.canvas import Canvas
from game.world.simulation import DisturbanceAges

_GUST_TICKS, _STICKY_TICKS = 10, 16  # for which a mark is shown
_ICE_COLOR = "#bdeeff"
# Both point down, and fit a square of 80 around the origin.
_ARROW_PATH = "M-11 -13L0 -3L11 -13M-11 1L0 11L11 1"
_WIND_PATH = "".join(
    f"M{x} {y - 30}V{y}M{x - 5} {y - 7}L{x} {y}L{x + 5} {y - 7}"
    for x, y in ((-33, 8), (-24, 24), (27, 18))
)


def draw_slide_arrow(
    surface: Surface, center: Vector2, zoom: float, direction: int, opacity: float
) -> None:
    _blit_centered(surface, _render_strokes(_ARROW_PATH, 4, direction, zoom), center, opacity)


def draw_disturbances(
    canvas: Canvas, center: Vector2, zoom: float, ages: DisturbanceAges, has_caption: bool
) -> None:
    """`center` is that of the bird, in window pixels."""
    gust_age, direction = min((ages.gust_up, -1), (ages.gust_down, 1))
    if gust_age < _GUST_TICKS:
        position = center + Vector2(0, direction * zoom * 2 * (gust_age - 3))
        image = _render_strokes(_WIND_PATH, 2.5, direction, zoom)
        _blit_centered(canvas.surface, image, position, 2 * (1 - gust_age / _GUST_TICKS))
    sticky_age, caption = min((ages.lost_flap, "Flap froze!"), (ages.repeated_flap, "Double flap!"))
    if sticky_age < _STICKY_TICKS:
        opacity = 2 * (1 - sticky_age / _STICKY_TICKS)
        _blit_centered(canvas.surface, _render_ice(zoom), center, opacity)
        if has_caption:
            position = canvas.to_layout_point(center + Vector2(20, -36) * zoom)
            canvas.draw_headline(caption, position, 15 * zoom / canvas.scale, _ICE_COLOR)


def _blit_centered(surface: Surface, image: Surface, center: Vector2, opacity: float) -> None:
    image.set_alpha(round(255 * min(opacity, 1)))
    surface.blit(image, image.get_rect(center=center))


@lru_cache(maxsize=16)
def _render_strokes(path: str, width: float, direction: int, zoom: float) -> Surface:
    strokes = make_stroke(path, DARK, width + 2.5) + make_stroke(path, TEXT, width)
    shapes = apply_transform(strokes, f"scale(1 {direction})")
    return render_svg(shapes, (-40, -40, 80, 80), (80 * zoom, 80 * zoom))


@lru_cache(maxsize=4)
def _render_ice(zoom: float) -> Surface:
    block = "M-19 -21H19L26 -14V14L19 21H-19L-26 14V-14Z"
    shapes = make_path(block, _ICE_COLOR, 0.5) + make_stroke(block, DARK, 3.5)
    shapes += make_stroke(f"{block}M-20 -7L-11 -16M12 16L20 8", TEXT, 1.8)
    return render_svg(shapes, (-30, -30, 60, 60), (60 * zoom, 60 * zoom))
