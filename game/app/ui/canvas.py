"""Drawing in a 960 x 600 layout space that is scaled to fit the window."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import product

import pygame
from pygame import FRect, Rect, Surface
from pygame.typing import Point, RectLike

from assets import icons
from assets.fonts import FontFace
from assets.palette import BACKGROUND, DARK, OVERLAY, PANEL, TEXT
from game.app.ui import text_layout
from game.app.ui.layout import HEIGHT, WIDTH, FontSize

type Position = Point | FRect  # a rect stands for its anchor point

MAX_TEXT_LENGTH = 600


class Canvas:
    """Positions and sizes are in layout units. `anchor` is a `pygame.Rect` attribute name."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self.scale = min(surface.width / WIDTH, surface.height / HEIGHT)
        self._origin = (surface.size - pygame.Vector2(WIDTH, HEIGHT) * self.scale) / 2
        self.prefetch_requests: list[Callable[[], object]] = []  # the window runs them in a thread

    @property
    def window_rect(self) -> FRect:
        """The window in layout units. It exceeds 960 x 600 if the aspect ratios differ."""
        return FRect(-self._origin / self.scale, pygame.Vector2(self.surface.size) / self.scale)

    def to_pixel_point(self, position: Point) -> pygame.Vector2:
        return self._origin + pygame.Vector2(position) * self.scale

    def to_layout_point(self, pixel: Point) -> pygame.Vector2:
        return (pygame.Vector2(pixel) - self._origin) / self.scale

    def to_pixel_rect(self, area: RectLike) -> Rect:
        area = FRect(area)
        corner = round(self.to_pixel_point(area.topleft))
        opposite = round(self.to_pixel_point(area.bottomright))
        return Rect(corner, opposite - corner)

    def to_layout_rect(self, rect: Rect | FRect) -> FRect:
        return FRect(self.to_layout_point(rect.topleft), pygame.Vector2(rect.size) / self.scale)

    def to_pixel_length(self, units: float) -> int:
        return max(round(units * self.scale), 1)

    @contextmanager
    def clip_to(self, area: RectLike) -> Iterator[None]:
        previous_clip = self.surface.get_clip()
        self.surface.set_clip(self.to_pixel_rect(area).clip(previous_clip))
        yield
        self.surface.set_clip(previous_clip)

    def draw_panel(self, area: RectLike, color: str = PANEL, radius: float = 14) -> None:
        rect = self.to_pixel_rect(area)
        corner = min(self.to_pixel_length(radius), rect.w // 2, rect.h // 2)
        self.surface.fill(color, rect.inflate(-2 * corner, 0))
        for left in (rect.left, rect.right - corner):
            self.surface.fill(color, (left, rect.top + corner, corner, rect.h - 2 * corner))
        self._draw_corners(rect, icons.render_corners(corner, color, inside=True))

    def mask_corners(self, area: RectLike, background_color: str = BACKGROUND) -> None:
        corners = icons.render_corners(self.to_pixel_length(14), background_color, inside=False)
        self._draw_corners(self.to_pixel_rect(area), corners)

    def draw_progress_bar(
        self, area: RectLike, fraction: float, color: str, track_color: str
    ) -> None:
        area = FRect(area)
        self.draw_panel(area, track_color)
        self.draw_panel((area.topleft, (max(area.w * min(fraction, 1), area.h), area.h)), color)

    def dim_area(self, area: RectLike) -> None:
        rect = self.to_pixel_rect(area)
        self.surface.blit(_render_overlay(self.surface.size), rect, rect)

    def draw_image(self, image: Surface, position: Position, anchor: str = "center") -> None:
        if isinstance(position, FRect):
            position = getattr(position, anchor)
        self.surface.blit(image, image.get_rect(**{anchor: round(self.to_pixel_point(position))}))

    def draw_icon(self, name: str, position: Position, size: float = 18, color: str = TEXT) -> None:
        self.draw_image(icons.render_icon(name, self.to_pixel_length(size), color), position)

    def draw_text(
        self,
        text: str,
        position: Position,
        size: float = FontSize.BODY,
        color: str = TEXT,
        face: FontFace = "body",
        anchor: str = "midleft",
        width: float = WIDTH,
    ) -> float:
        """Draw one line, truncated to `width` or to a rect's, and return the width drawn."""
        if isinstance(position, FRect):
            width = min(width, position.w)
        line = _render_line(
            text, face, self.to_pixel_length(size), color, self.to_pixel_length(width)
        )
        self.draw_image(line, position, anchor)
        return line.width / self.scale

    def measure_text_width(self, text: str, size: float, face: FontFace = "body") -> float:
        return _measure_width(text, face, self.to_pixel_length(size)) / self.scale

    def draw_paragraph(
        self, text: str, area: RectLike, size: float = 14, color: str = TEXT, centered: bool = False
    ) -> None:
        block = _render_paragraph(
            text, self.to_pixel_length(size), color, self.to_pixel_rect(area).w, centered
        )
        with self.clip_to(area):
            anchor = "midtop" if centered else "topleft"
            self.draw_image(block, getattr(FRect(area), anchor), anchor)

    def measure_paragraph_height(self, text: str, width: float, size: float = 14) -> float:
        pixel_size = self.to_pixel_length(size)
        block = _render_paragraph(text, pixel_size, TEXT, self.to_pixel_length(width), False)
        return block.height / self.scale

    def draw_headline(self, text: str, position: Position, size: float, color: str = TEXT) -> None:
        """Draw outlined text, which is legible on any background."""
        self.draw_image(_render_outlined(text, self.to_pixel_length(size), color), position)

    def _draw_corners(self, rect: Rect, disc: Surface) -> None:
        radius = disc.width // 2
        for column, row in product((0, 1), repeat=2):
            position = rect.x + column * (rect.w - radius), rect.y + row * (rect.h - radius)
            self.surface.blit(disc, position, (column * radius, row * radius, radius, radius))


def _sanitize_text(text: str) -> str:
    return text_layout.sanitize_text(text[:MAX_TEXT_LENGTH])


@lru_cache(maxsize=200)
def _measure_width(text: str, face: FontFace, size: int) -> int:
    return text_layout.measure_line(_sanitize_text(text), face, size)


@lru_cache(maxsize=400)
def _render_line(text: str, face: FontFace, size: int, color: str, width: int) -> Surface:
    text = text_layout.truncate_line(_sanitize_text(text), face, size, width)
    return text_layout.render_line(text, face, size, color)


@lru_cache(maxsize=32)
def _render_paragraph(text: str, size: int, color: str, width: int, centered: bool) -> Surface:
    return text_layout.render_paragraph(_sanitize_text(text), size, color, width, centered)


@lru_cache(maxsize=16)
def _render_outlined(text: str, size: int, color: str) -> Surface:
    text = _sanitize_text(text)
    border = max(size // 16, 2)
    outline = text_layout.render_line(text, "display", size, DARK)
    image = Surface((outline.width + 2 * border, outline.height + 3 * border), pygame.SRCALPHA)
    for degrees, shadow_offset in product(range(0, 360, 30), (0, border)):
        offset = round(pygame.Vector2(border, 0).rotate(degrees))
        image.blit(outline, (border + offset.x, border + offset.y + shadow_offset))
    image.blit(text_layout.render_line(text, "display", size, color), (border, border))
    return image


@lru_cache(maxsize=1)
def _render_overlay(size: tuple[int, int]) -> Surface:
    overlay = Surface(size, pygame.SRCALPHA)
    overlay.fill(OVERLAY)
    return overlay
