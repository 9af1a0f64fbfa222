"""Rect cutting: a screen declares rows and columns, and never a coordinate."""

from enum import IntEnum

from pygame import FRect
from pygame.typing import RectLike

WIDTH, HEIGHT = 960, 600  # the layout space, which `Canvas` scales to the window
MARGIN, PADDING, GAP = 20, 16, 8  # around a screen, inside a panel, between siblings
SMALL_BUTTON_HEIGHT, BUTTON_HEIGHT, LARGE_BUTTON_HEIGHT = 30, 40, 52
LINE_HEIGHT = 24

SCREEN = FRect(0, 0, WIDTH, HEIGHT)
HEADER = FRect(MARGIN, 14, WIDTH - 2 * MARGIN, 36)
CONTENT = FRect(MARGIN, 62, WIDTH - 2 * MARGIN, HEIGHT - 62 - 14)  # below the header


class FontSize(IntEnum):
    LABEL = 11
    SMALL = 13
    BODY = 15
    LARGE = 18
    HEADING = 22
    TITLE = 28
    HERO = 46


class _Stack:
    """Cuts rects from either end of an area, `gap` apart. `rest` is what remains."""

    _axis: int  # 0 cuts along x, and 1 along y

    def __init__(self, area: RectLike, gap: float = GAP, padding: float = 0) -> None:
        self.rest = inset_rect(area, padding)
        self._gap = gap

    def take(self, size: float) -> FRect:
        cell = self.rest.copy()
        cell[2 + self._axis] = size
        self.skip(size + self._gap)
        return cell

    def take_last(self, size: float) -> FRect:
        cell = self.rest.copy()
        cell[self._axis] += cell[2 + self._axis] - size
        cell[2 + self._axis] = size
        self.rest[2 + self._axis] -= size + self._gap
        return cell

    def skip(self, size: float) -> None:
        self.rest[self._axis] += size
        self.rest[2 + self._axis] -= size

    def split(self, *weights: float) -> list[FRect]:
        """Divide all of `rest` in proportion to `weights`."""
        available = self.rest[2 + self._axis] - self._gap * (len(weights) - 1)
        return [self.take(available * weight / sum(weights)) for weight in weights]

    def split_evenly(self, count: int) -> list[FRect]:
        return self.split(*[1] * count)


class Row(_Stack):
    """Cells from left to right."""

    _axis = 0


class Column(_Stack):
    """Cells from top to bottom."""

    _axis = 1


def split_grid(area: RectLike, column_count: int, row_count: int, gap: float = GAP) -> list[FRect]:
    """Return equal cells, row by row."""
    rows = Column(area, gap).split_evenly(row_count)
    return [cell for row in rows for cell in Row(row, gap).split_evenly(column_count)]


def inset_rect(area: RectLike, padding: float = PADDING) -> FRect:
    return FRect(area).inflate(-2 * padding, -2 * padding)


def align_rect(area: RectLike, width: float, height: float, anchor: str = "center") -> FRect:
    """Return a rect of this size that shares its `anchor`, a `Rect` attribute, with `area`."""
    return FRect(0, 0, width, height).move_to(**{anchor: getattr(FRect(area), anchor)})
