"""Monochrome vector icons. The fonts have no arrow or check mark glyphs."""

from functools import lru_cache

import pygame

from assets.svg import make_stroke, render_svg

_HEART_PATH = "M0 8L-7.5 0.5A4.6 4.6 0 0 1 0 -4.6A4.6 4.6 0 0 1 7.5 0.5Z"
_STROKED_PATHS = {
    "left": "M3 -7L-4 0L3 7",
    "right": "M-3 -7L4 0L-3 7",
    "up": "M-7 3L0 -4L7 3",
    "arrow_up": "M0 9V-9M-6 -3L0 -9L6 -3",
    "arrow_down": "M0 -9V9M-6 3L0 9L6 3",
    "squeeze": "M-6 -9L0 -3L6 -9M-6 9L0 3L6 9",
    "heart_outline": _HEART_PATH,
    "copy": "M-3 -3H8V9H-3ZM-8 4V-8H3",
    "down": "M-7 -3L0 4L7 -3",
    "check": "M-7 0L-2 6L7 -6",
    "cross": "M-6 -6L6 6M6 -6L-6 6",
    "gauge": "M0 -10V10",
    "plus": "M-7 0H7M0 -7V7",
    "curve": "M-8 -8V8H8M-4 3L0 -3L3 0L8 -7",
    "eye": "M-10 0Q0 -12 10 0Q0 12 -10 0ZM-1 0A1 1 0 1 0 1 0A1 1 0 1 0 -1 0",
    "list": "M-8 -6H8M-8 0H8M-8 6H8",
    "sliders": "M-8 -5H8M-8 5H8M-3 -8V-2M3 2V8",
    "folder": "M-9 -7H-3L0 -4H9V7H-9Z",
    "flag": "M-6 9V-8H8L4 -3L8 2H-6",
    "mountain": "M-10 8L-3 -8L2 2L5 -2L10 8Z",
    "calendar": "M-8 -6H8V9H-8ZM-8 -1H8M-4 -9V-6M4 -9V-6",
    "people": "M-8 -4a3 3 0 1 0 6 0a3 3 0 1 0 -6 0M2 -4a3 3 0 1 0 6 0a3 3 0 1 0 -6 0"
    "M-10 8Q-5 -1 0 8Q5 -1 10 8",
    "target": "M-9 0a9 9 0 1 0 18 0a9 9 0 1 0 -18 0M-2.5 0a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0 -5 0",
    "lock": "M-7 -1H7V9H-7ZM-4 -1V-5A4 4 0 0 1 4 -5V-1",
    "send": "M0 3V-9M-5 -4L0 -9L5 -4M-8 2V9H8V2",
    "film": "M-9 -7H9V7H-9ZM-2 -2L2 0L-2 2Z",
    "bird": "M-9 0a8 7 0 1 0 16 0a8 7 0 1 0 -16 0M7 -1L11 1L7 3M2.5 -2V-1.8M-5 1H-2",
    "medal": "M-6 4a6 6 0 1 0 12 0a6 6 0 1 0 -12 0M-6 -10L-2 -2M6 -10L2 -2",
    "restart": "M7 3A7.5 7.5 0 1 1 5 -5.5M7 -9V-3H1",
}
_FILLED_PATHS = {
    "play": "M-5 -7L7 0L-5 7Z",
    "pause": "M-5.5 -7h2v14h-2ZM3.5 -7h2v14h-2Z",
    "step": "M-7 -6L2 0L-7 6ZM7 -6V6",
    "flame": "M0 -9Q7 -2 6.5 3A6.5 6 0 0 1 -6.5 3Q-6.5 -1 -4 -3Q-3 0 -1.5 0Q1 -4 0 -9Z",
    "heart": _HEART_PATH,
    "bolt": "M2 -9L-5 1.5H-0.5L-2 9L5 -1.5H0.5Z",
    "star": "M0 -9L2.7 -3.2L9 -2.6L4.3 1.7L5.6 8L0 4.8L-5.6 8L-4.3 1.7L-9 -2.6L-2.7 -3.2Z",
    "stop": "M-6 -6h12v12h-12Z",
    "circle": "M-8 0A8 8 0 1 0 8 0A8 8 0 1 0 -8 0Z",
    "square": "M-7 -7h14v14h-14Z",
    "triangle": "M0 -9L9 7H-9Z",
    "diamond": "M0 -10L9 0L0 10L-9 0Z",
}


@lru_cache(maxsize=128)
def render_icon(name: str, size: int, color: str) -> pygame.Surface:
    fill = color if name in _FILLED_PATHS else "none"
    return render_svg(
        make_stroke((_STROKED_PATHS | _FILLED_PATHS)[name], color, 2.8, fill),
        (-12, -12, 24, 24),
        (size,) * 2,
    )


@lru_cache(maxsize=192)
def render_corners(radius: int, color: str, inside: bool) -> pygame.Surface:
    """Render a disc if `inside`, else its complement. Each quadrant is one rounded corner."""
    disc = "M-1 0A1 1 0 1 0 1 0A1 1 0 1 0 -1 0Z"
    path_data = disc if inside else f"M-2 -2h4v4h-4Z{disc}"
    shapes = f'<path d="{path_data}" fill="{color}" fill-rule="evenodd"/>'
    return render_svg(shapes, (-1, -1, 2, 2), (2 * radius, 2 * radius))
