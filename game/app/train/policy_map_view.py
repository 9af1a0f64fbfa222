"""Draws a `PolicyMap`: safety as colour, the flap region as arrows, and a legend."""

from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import Color, FRect, Surface

from assets import scenery, sprites
from assets.palette import DARK, INSET, MUTED, PANEL
from game.app.ui.canvas import Canvas
from game.app.ui.layout import Column, FontSize, Row, align_rect, inset_rect
from game.lab.agent import Agent
from game.lab.analysis.policy_map import PolicyMap, compute_policy_map
from game.world.rules import FIELD_WIDTH, GROUND_Y, GameVariant

type Size = tuple[int, int]

# From dangerous to safe. Red against blue is distinct to colour-blind eyes too.
_SAFETY_COLORS = "#c92f45", "#f2784b", "#f7e3b0", "#a6dcf0", "#4aa8f0"
_ARROW_SPACING = 16  # in field pixels
_ARROW = np.array([(-3.2, 1.8), (0, -1.8), (3.2, 1.8)])
_SUBPIXEL_BITS = 4


class RenderedMap(NamedTuple):
    policy_map: PolicyMap
    image: Surface


def get_image_size(canvas: Canvas, panel: FRect) -> Size:
    return canvas.to_pixel_rect(_get_image_area(panel)).size


def _get_image_area(panel: FRect) -> FRect:
    """The map has the scale of a field drawn in `panel`. The legend replaces the ground."""
    return panel.move_to(h=panel.h * GROUND_Y / scenery.HEIGHT)


def render_policy_map(agent: Agent, variant: GameVariant, size: Size) -> RenderedMap:
    """It takes longer than a frame, and is safe in another thread."""
    policy_map = compute_policy_map(agent, variant)
    safety = policy_map.safety
    if safety is None:
        safety = np.full(policy_map.flaps.shape, 0.75, np.float32)
    colors = cv2.resize(_convert_to_colors(safety), size, interpolation=cv2.INTER_CUBIC)
    image = np.asarray(colors, np.uint8)
    clearance = policy_map.grid.clearance.clip(-6, 6).astype(np.float32)
    is_free = cv2.resize(clearance, size) >= 0
    flap_density = cv2.GaussianBlur(policy_map.flaps.astype(np.float32), (3, 3), 0.7)
    flaps = (cv2.resize(flap_density, size, interpolation=cv2.INTER_CUBIC) > 0.5) & is_free
    _draw_flap_region(image, flaps)
    image[~is_free] = Color(INSET)[:3]
    return RenderedMap(policy_map, pygame.image.frombytes(image.tobytes(), size, "RGB"))


def draw_policy_map(canvas: Canvas, panel: FRect, rendered: RenderedMap) -> None:
    canvas.draw_panel(panel)
    rect = canvas.to_pixel_rect(_get_image_area(panel))
    zoom = canvas.to_pixel_rect(panel).h / scenery.HEIGHT
    with canvas.clip_to(_get_image_area(panel)):
        canvas.surface.blit(rendered.image, rect)
        upper, lower = sprites.render_pipe(zoom, True), sprites.render_pipe(zoom, False)
        for x, top, bottom in rendered.policy_map.grid.pipes:
            left = rect.x + x * zoom
            canvas.surface.blit(upper, upper.get_rect(bottomleft=(left, rect.y + top * zoom)))
            canvas.surface.blit(lower, (left, rect.y + bottom * zoom))
    canvas.mask_corners(panel)
    _draw_legend(canvas, panel, rendered.policy_map)


def _draw_legend(canvas: Canvas, panel: FRect, policy_map: PolicyMap) -> None:
    column = Column(panel, gap=0)
    column.skip(_get_image_area(panel).h)
    key_area, note_area = Column(inset_rect(column.rest, 10), gap=2).split_evenly(2)
    row = Row(key_area, gap=6)
    swatch = align_rect(row.take(20), 20, 16)
    canvas.draw_panel(swatch, _SAFETY_COLORS[2], 4)
    canvas.draw_icon("up", swatch, 13, DARK)
    draw_key = partial(canvas.draw_text, size=FontSize.SMALL, face="bold")
    row.take(draw_key("It flaps", row.rest))
    if policy_map.safety is None:
        draw_key("It does not rate safety", row.rest, color=MUTED, anchor="midright")
    else:
        low, high = ("Worst", "Best") if policy_map.is_safety_relative else ("Doomed", "Safe")
        row.take_last(draw_key(high, row.rest, anchor="midright"))
        rect = canvas.to_pixel_rect(align_rect(row.take_last(76), 76, 10))
        canvas.surface.blit(_render_color_bar(rect.size), rect)
        draw_key(low, row.rest, anchor="midright")
    note = f"For a bird falling {policy_map.grid.velocity} pixels a tick."
    canvas.draw_text(note, note_area, FontSize.SMALL, MUTED)


def _convert_to_colors(safety: NDArray[np.floating]) -> NDArray[np.uint8]:
    stops = np.linspace(0, 1, len(_SAFETY_COLORS))
    channels = np.array([Color(color)[:3] for color in _SAFETY_COLORS]).T
    return np.dstack([np.interp(safety, stops, channel) for channel in channels]).astype(np.uint8)


def _draw_flap_region(image: NDArray[np.uint8], flaps: NDArray[np.bool_]) -> None:
    zoom = image.shape[1] / FIELD_WIDTH
    color, thickness = Color(PANEL)[:3], max(round(zoom), 1)
    outlines, _ = cv2.findContours(flaps.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    outlines = [cv2.approxPolyDP(outline, 0.9, True) for outline in outlines]
    cv2.polylines(image, outlines, True, color, thickness, cv2.LINE_AA)
    arrows = []
    for row, y in enumerate(range(_ARROW_SPACING // 2, GROUND_Y, _ARROW_SPACING)):
        for x in range(_ARROW_SPACING // 4 * (1 + row % 2 * 2), FIELD_WIDTH, _ARROW_SPACING):
            points = (_ARROW + np.array([x, y])) * zoom
            columns, rows = points.astype(np.intp).clip(0, np.array(flaps.shape[::-1]) - 1).T
            if flaps[rows, columns].all():
                arrows.append((points * 2**_SUBPIXEL_BITS).astype(np.int32))
    cv2.polylines(image, arrows, False, color, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


@lru_cache(maxsize=2)
def _render_color_bar(size: Size) -> Surface:
    gradient = np.tile(np.linspace(0, 1, size[0]), (size[1], 1))
    return pygame.image.frombytes(_convert_to_colors(gradient).tobytes(), size, "RGB")
