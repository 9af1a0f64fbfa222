"""SVG builders. Graphics are rasterized at the size at which they are displayed."""

import io

import pygame

type ViewBox = tuple[float, float, float, float]


def render_svg(shapes: str, view_box: ViewBox, size: tuple[float, float]) -> pygame.Surface:
    """Rasterize `shapes` within `view_box` (left, top, width, height) to `size` pixels."""
    width, height = (max(round(side), 1) for side in size)
    document = (
        f'<svg width="{width}" height="{height}" viewBox="{" ".join(map(str, view_box))}" '
        f'preserveAspectRatio="none" stroke-linejoin="round" stroke-linecap="round">{shapes}</svg>'
    )
    image = pygame.image.load(io.BytesIO(document.encode()), "art.svg")
    # Unlike `convert_alpha`, conversion to another surface's format needs no display.
    return image.convert(pygame.Surface((1, 1), pygame.SRCALPHA))


def make_circle(x: float, y: float, radius: float, fill: str, opacity: float = 1) -> str:
    return f'<circle cx="{x:.2f}" cy="{y:.2f}" r="{radius:.2f}" fill="{fill}" opacity="{opacity}"/>'


def make_rect(x: float, y: float, width: float, height: float, fill: str, radius: float = 0) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}" fill="{fill}"/>'


def make_path(path_data: str, fill: str, opacity: float = 1) -> str:
    return f'<path d="{path_data}" fill="{fill}" opacity="{opacity}"/>'


def make_stroke(path_data: str, color: str, width: float, fill: str = "none") -> str:
    return f'<path d="{path_data}" fill="{fill}" stroke="{color}" stroke-width="{width}"/>'


def apply_transform(shapes: str, transform: str) -> str:
    return f'<g transform="{transform}">{shapes}</g>'
