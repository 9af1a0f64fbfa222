"""The value and the drawing of a slider. `Widgets.draw_slider` gives it input."""

from collections.abc import Callable
from dataclasses import dataclass

import pygame
from pygame import FRect

from assets.palette import BORDER, DARK, GOLD, MUTED, TEXT
from game.app.ui.canvas import Canvas

_KNOB_RADIUS = 9
_TRACK_HEIGHT = 6


@dataclass(frozen=True)
class Slider:
    area: FRect
    value: float
    values: range  # its step is that of one key press
    on_change: Callable[[int], object]

    @property
    def track(self) -> FRect:
        return self.area.inflate(-2 * _KNOB_RADIUS, _TRACK_HEIGHT - self.area.h)

    def get_value_at(self, x: float) -> int:
        """Return the value nearest to the layout coordinate `x`."""
        fraction = pygame.math.clamp((x - self.track.x) / self.track.w, 0, 1)
        return self.values[round(fraction * (len(self.values) - 1))]

    def get_adjacent_value(self, offset: int) -> int:
        index = round((self.value - self.values.start) / self.values.step) + offset
        return self.values[min(max(index, 0), len(self.values) - 1)]

    def draw(self, canvas: Canvas, enabled: bool) -> None:
        track = self.track
        span = max(self.values[-1] - self.values.start, 1)
        fraction = pygame.math.clamp((self.value - self.values.start) / span, 0, 1)
        canvas.draw_progress_bar(track, fraction, GOLD if enabled else BORDER, BORDER)
        center = track.x + fraction * track.w, track.centery
        canvas.draw_icon("circle", center, 2.9 * _KNOB_RADIUS, DARK)
        canvas.draw_icon("circle", center, 2.5 * _KNOB_RADIUS, TEXT if enabled else MUTED)
