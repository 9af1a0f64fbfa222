"""Draws birds' names beside them, without overlap. Coordinates are in surface pixels."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import pygame
from pygame import Color, Rect, Surface, Vector2

from assets.palette import DARK, TEXT
from game.app.ui import text_layout

MAX_ADJACENT_TAG_COUNT = 3  # more tags form a column, with a line to each bird
# In field pixels.
_BIRD_SIZE = Vector2(40, 40)
_MAX_TAG_HEIGHT, _MIN_TAG_HEIGHT, _MAX_TAG_WIDTH = 16, 11, 90
# The column's order follows a moving average of y, so that names do not swap on every flap.
_ORDER_SMOOTHING_RATE = 0.02


class NameTag(NamedTuple):
    text: str
    color: str
    bird_center: Vector2


class NameTagRenderer:
    def __init__(self) -> None:
        self._mean_y: dict[tuple[str, str], float] = {}

    def draw(self, surface: Surface, tags: Sequence[NameTag], zoom: float) -> list[Rect]:
        """Draw within the clip area and return the tags' rects. The last tags have priority."""
        bounds = surface.get_clip()
        tags = [tag for tag in tags if bounds.collidepoint(tag.bird_center)]
        if len(tags) <= MAX_ADJACENT_TAG_COUNT:
            size = round(_MAX_TAG_WIDTH * zoom), round(_MAX_TAG_HEIGHT * zoom)
            images = [_render_tag(tag.text, tag.color, *size) for tag in tags]
            rects = _layout_adjacent(tags, images, bounds, zoom)
        else:
            height = min(_MAX_TAG_HEIGHT * zoom, bounds.h / len(tags))
            height = int(max(height, _MIN_TAG_HEIGHT * zoom))
            tags = self._sort_tags(tags[-(bounds.h // height) :])
            right = round(min(tag.bird_center.x for tag in tags) - 0.6 * _BIRD_SIZE.x * zoom)
            width = round(pygame.math.clamp(right - bounds.x, 48 * zoom, _MAX_TAG_WIDTH * zoom))
            images = [_render_tag(tag.text, tag.color, width, height) for tag in tags]
            tops = _spread_rows([tag.bird_center.y - height / 2 for tag in tags], height, bounds)
            rects = [
                image.get_rect(topright=(right, top)).clamp(bounds)
                for image, top in zip(images, tops, strict=True)
            ]
            for tag, rect in zip(tags, rects, strict=True):
                tail = tag.bird_center - (0.4 * _BIRD_SIZE.x * zoom, 0)
                pygame.draw.aaline(surface, tag.color, rect.midright, tail)
        surface.blits(list(zip(images, rects, strict=True)))
        return rects

    def _sort_tags(self, tags: Sequence[NameTag]) -> list[NameTag]:
        previous, self._mean_y = self._mean_y, {}
        for text, color, (_, y) in tags:
            mean_y = previous.get((text, color), y)
            self._mean_y[text, color] = mean_y + _ORDER_SMOOTHING_RATE * (y - mean_y)
        return sorted(tags, key=lambda tag: self._mean_y[tag.text, tag.color])


def _layout_adjacent(
    tags: Sequence[NameTag], images: Sequence[Surface], bounds: Rect, zoom: float
) -> list[Rect]:
    """Put each tag at the first free position: above its bird, below it, then further away."""
    birds = [Rect((0, 0), _BIRD_SIZE * zoom).move_to(center=tag.bird_center) for tag in tags]
    rects: list[Rect] = []
    for bird, image in zip(birds, images, strict=True):
        candidates = []
        for row, direction in product(range(4 * len(tags)), (-1, 1)):
            distance = (bird.h + image.height) // 2 + 1 + row * image.height
            center = bird.centerx, bird.centery + direction * distance
            candidates.append(image.get_rect(center=center).clamp(bounds))
        rects.append(min(candidates, key=lambda rect: len(rect.collidelistall(birds + rects))))
    return rects


def _spread_rows(target_tops: Sequence[float], height: int, bounds: Rect) -> list[int]:
    """Return the non-overlapping tops nearest to `target_tops`, in order (isotonic regression)."""
    blocks: list[tuple[float, int]] = []  # mean offset and row count of each run of touching rows
    for index, top in enumerate(target_tops):
        offset, count = top - index * height, 1
        while blocks and blocks[-1][0] > offset:
            other_offset, other_count = blocks.pop()
            offset = (offset * count + other_offset * other_count) / (count + other_count)
            count += other_count
        blocks.append((offset, count))
    max_offset = bounds.bottom - len(target_tops) * height
    offsets = [min(max(offset, bounds.y), max_offset) for offset, n in blocks for _ in range(n)]
    return [round(offset) + index * height for index, offset in enumerate(offsets)]


@lru_cache(maxsize=256)
def _render_tag(text: str, color: str, max_width: int, height: int) -> Surface:
    font_size, padding = max(round(0.68 * height), 1), height // 4
    text = text_layout.sanitize_text(text[:80])
    text = text_layout.truncate_line(text, "bold", font_size, max_width - 2 * padding)
    text_color = DARK if Color(color).grayscale().r > 125 else TEXT
    line = text_layout.render_line(text, "bold", font_size, text_color)
    image = Surface((line.width + 2 * padding, height), pygame.SRCALPHA)
    pygame.draw.rect(image, DARK, image.get_rect(), border_radius=height // 3)
    pygame.draw.rect(image, color, image.get_rect().inflate(-2, -2), border_radius=height // 3)
    image.blit(line, line.get_rect(center=image.get_rect().center))
    return image
