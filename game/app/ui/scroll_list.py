"""A virtualized list: only the visible rows have widgets."""

from collections.abc import Iterator
from functools import partial

from pygame import FRect
from pygame.typing import RectLike

from assets.palette import MUTED
from game.app.ui.commands import Command
from game.app.ui.layout import SMALL_BUTTON_HEIGHT, Column, FontSize, Row
from game.app.ui.widgets import Widgets

FOOTER_HEIGHT = 34
_ROW_GAP = 4


class ScrollList:
    def __init__(self, area: RectLike, visible_count: int) -> None:
        self._area = FRect(area)
        self._visible_count = visible_count
        self._first_index = self._row_count = 0

    def scroll_to(self, index: int) -> None:
        """Scroll the minimum distance that makes row `index` visible."""
        self._first_index = min(max(self._first_index, index - self._visible_count + 1), index)

    def draw(self, ui: Widgets, row_count: int) -> Iterator[tuple[int, FRect]]:
        """Draw the paging controls, and yield the index and rect of each visible row."""
        self._row_count = row_count
        self._scroll_by(0)
        end_index = min(self._first_index + self._visible_count, row_count)
        column = Column(self._area, _ROW_GAP)
        row_height = (self._area.h - FOOTER_HEIGHT) / self._visible_count - _ROW_GAP
        for position, index in enumerate(range(self._first_index, end_index)):
            with ui.name_widgets(f"row {position}"):  # the focus stays put while rows scroll
                yield index, column.take(row_height)
        if row_count > self._visible_count:
            footer = Row(column.take_last(SMALL_BUTTON_HEIGHT))
            buttons = {"up": (footer.take(64), -1), "down": (footer.take_last(64), 1)}
            for icon, (area, sign) in buttons.items():
                page = partial(self._scroll_by, sign * self._visible_count)
                ui.draw_button(area, f"Page {icon}", page, icon=icon, show_caption=False)
            range_text = f"{self._first_index + 1}–{end_index} of {row_count}"
            ui.canvas.draw_text(range_text, footer.rest, FontSize.SMALL, MUTED, anchor="center")

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        """Scroll on the wheel, the page keys, or an arrow at the first or last visible row."""
        offsets = {
            "scroll_up": -1,
            "scroll_down": 1,
            "page_up": -self._visible_count,
            "page_down": self._visible_count,
        }
        for arrow, row, offset in (("up", 0, -1), ("down", self._visible_count - 1, 1)):
            if ui.focused_control and ui.focused_control.key[0] == f"row {row}":
                offsets[arrow] = offset
        previous_index = self._first_index
        self._scroll_by(offsets.get(command, 0))
        return self._first_index != previous_index

    def _scroll_by(self, offset: int) -> None:
        last_index = self._row_count - self._visible_count
        self._first_index = max(min(self._first_index + offset, last_index), 0)
