"""Messages that appear over any screen for a few seconds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pygame import FRect

from assets.palette import DARK, RED, TEXT
from game.app.ui.layout import GAP, HEIGHT, PADDING, WIDTH, FontSize
from game.app.ui.widgets import Widgets
from game.errors import USER_ERRORS, format_error

_MAX_COUNT = 3
_TEXT_WIDTHS = (560, 260)  # a narrower one is tried where the first does not fit
_SEARCH_STEP = 10


@dataclass
class Notification:
    text: str
    is_error: bool
    remaining_seconds: float
    rect: FRect | None = None
    obstacles: tuple[FRect, ...] = ()  # for which `rect` was chosen


class Notifications:
    def __init__(self) -> None:
        self.items: list[Notification] = []

    def show_message(self, text: str, is_error: bool = False) -> None:
        others = [other for other in self.items if other.text != text]
        self.items = [*others, Notification(text, is_error, 3 + len(text) / 14)][-_MAX_COUNT:]

    def show_error(self, text: str) -> None:
        self.show_message(text, is_error=True)

    @contextmanager
    def report_errors(self) -> Iterator[None]:
        """Catch user errors raised in the block, and show them."""
        try:
            yield
        except USER_ERRORS as error:
            self.show_error(format_error(error))

    def draw(self, ui: Widgets, seconds: float) -> None:
        """Call after the screen has declared its controls, which stay uncovered."""
        self.items = [item for item in self.items if item.remaining_seconds > 0]
        if not self.items:
            return
        canvas = ui.canvas
        obstacles = [*ui.reserved_areas, *(canvas.to_layout_rect(c.rect) for c in ui.controls)]
        for item in self.items:
            item.remaining_seconds -= seconds
            is_stale = item.obstacles != tuple(obstacles)
            if item.rect is None or (is_stale and item.rect.collidelistall(obstacles)):
                item.rect, item.obstacles = _find_rect(ui, item.text, obstacles), tuple(obstacles)
            obstacles.append(item.rect)
            canvas.draw_panel(item.rect, RED if item.is_error else TEXT, 10)
            text_area = item.rect.inflate(-2 * PADDING, -2 * GAP)
            canvas.draw_paragraph(item.text, text_area, FontSize.BODY, DARK, centered=True)


def _find_rect(ui: Widgets, text: str, obstacles: list[FRect]) -> FRect:
    """Return the topmost of the positions that cover the least area of `obstacles`."""
    candidates = []
    for max_width in _TEXT_WIDTHS:
        width = min(ui.canvas.measure_text_width(text, FontSize.BODY) + GAP, max_width)
        height = ui.canvas.measure_paragraph_height(text, width, FontSize.BODY)
        rect = FRect(0, 0, width + 2 * PADDING, height + 2 * GAP)
        for y in range(GAP, round(HEIGHT - rect.h), _SEARCH_STEP):
            lefts = (WIDTH - rect.w) / 2, WIDTH - GAP - rect.w, GAP
            candidates += [rect.move(x, y) for x in lefts]

    def compute_covered_area(rect: FRect) -> float:
        overlaps = (rect.clip(obstacles[index]) for index in rect.collidelistall(obstacles))
        return sum(overlap.w * overlap.h for overlap in overlaps)

    return min(candidates, key=compute_covered_area)
