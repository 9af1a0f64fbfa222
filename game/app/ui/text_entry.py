"""A single-line text input."""

from dataclasses import dataclass

import pygame
from pygame.typing import RectLike
from pygame_gui import UIManager
from pygame_gui.elements import UITextEntryLine

from assets.palette import ENTRY_BORDER, GOLD, INSET, SELECTION, TEXT
from game.app.ui import text_layout
from game.app.ui.canvas import Canvas
from game.app.ui.text_layout import TextRun

MAX_LENGTH = 400  # enough for a path
_FONT_SIZE = 15
_PADDING = 12


@dataclass
class TextState:
    """The text of an entry. It outlives the widget, which is recreated on resize."""

    text: str = ""
    is_suggestion: bool = False  # until it is edited, focusing it selects all of it


class TextEntry(UITextEntryLine):
    """pygame-gui's editing, selection and clipboard handling, drawn with `text_layout`.

    pygame-gui's renderer has one font and one direction, and raises on zero-width characters.
    """

    def __init__(
        self, canvas: Canvas, area: RectLike, state: TextState, manager: UIManager
    ) -> None:
        area = pygame.FRect(area)
        self.state = state
        super().__init__(canvas.to_pixel_rect(area), manager)
        self._canvas = canvas
        self._area = area
        self._font_size = canvas.to_pixel_length(_FONT_SIZE)
        self._text_rect = canvas.to_pixel_rect(area.inflate(-2 * _PADDING, -12))
        self._scroll_x = 0
        self._synced_text = ""
        self.set_text_length_limit(MAX_LENGTH)

    def rebuild(self) -> None:
        """Create no drawable shape; without one, the base class only edits the text."""

    def is_at(self, canvas: Canvas, area: RectLike) -> bool:
        return canvas is self._canvas and self._area == pygame.FRect(area)

    def _sync_text(self) -> None:
        """Display the supported characters of `state.text`; a path may contain any character."""
        text = self.state.text
        if text not in (self._synced_text, self.text):
            self.set_text("".join(filter(text_layout.is_displayable, text[:MAX_LENGTH])))
            self._select_suggestion()
        self._synced_text = text

    def _select_suggestion(self) -> None:
        is_selected = self.state.is_suggestion and self.is_focused
        self.select_range = [0, len(self.text) if is_selected else 0]

    def focus(self) -> None:
        super().focus()  # type: ignore[no-untyped-call]
        self.cursor_has_moved_recently = True
        if self.state.is_suggestion:
            self.selection_in_progress = False
            self._select_suggestion()
        pygame.key.start_text_input()

    def unfocus(self) -> None:
        super().unfocus()  # type: ignore[no-untyped-call]
        self.edit_position = len(self.text)
        pygame.key.stop_text_input()

    def process_event(self, event: pygame.Event) -> bool:
        previous_text = self.text
        is_consumed = self._edit_text(event)
        if self.text != previous_text:
            self.state.text, self.state.is_suggestion = self.text, False
        return is_consumed

    def _edit_text(self, event: pygame.Event) -> bool:
        if event.type == pygame.TEXTINPUT:
            self._insert_text(event.text)
            return self.is_focused
        is_click = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        if is_click and self.rect.collidepoint(event.pos):
            self.edit_position = self._find_cursor_index(event.pos[0])
        elif event.type == pygame.MOUSEMOTION and self.selection_in_progress:
            self.edit_position = self._find_cursor_index(event.pos[0])
            self.select_range = [self.select_range[0], self.edit_position]
        return super().process_event(event)

    def draw(self) -> None:
        self._sync_text()
        canvas = self._canvas
        canvas.draw_panel(self._area, ENTRY_BORDER, 9)
        border = 2 * canvas.to_pixel_length(1)
        canvas.draw_panel(canvas.to_layout_rect(self.rect.inflate(-border, -border)), INSET, 8)
        runs = self._layout_text()
        image = text_layout.render_line(self.text, "body", self._font_size, TEXT)
        cursor_x = text_layout.get_cursor_x(runs, self.edit_position)
        self._scroll_to(cursor_x, image.width)
        rect = self._text_rect.move(-self._scroll_x, 0)
        with canvas.clip_to(self._area.inflate(4 - 2 * _PADDING, 0)):
            for run in runs:
                left, right = sorted(run.get_x(index) for index in self.select_range)
                canvas.surface.fill(SELECTION, (rect.x + left, rect.y, right - left, rect.h))
            canvas.surface.blit(image, image.get_rect(midleft=rect.midleft))
            if self.is_focused and self.cursor_on:
                cursor_width = canvas.to_pixel_length(1.5)
                canvas.surface.fill(GOLD, (rect.x + cursor_x, rect.y, cursor_width, rect.h))

    def _do_paste(self) -> None:
        # A line copied from a terminal or a spreadsheet ends in a line break.
        self._insert_text(pygame.scrap.get_text())

    def _insert_text(self, text: str) -> None:
        """Replace the selection with the displayable characters of `text`, up to `MAX_LENGTH`."""
        text = "".join(filter(text_layout.is_displayable, text))
        if not (text and self.is_focused):
            return
        start, end = sorted(self.select_range)
        if start == end:
            start = end = self.edit_position
        text = text[: MAX_LENGTH - len(self.text) + end - start]
        self.text = self.text[:start] + text + self.text[end:]
        self.edit_position = start + len(text)
        self.select_range = [0, 0]
        self.cursor_has_moved_recently = True

    def _layout_text(self) -> tuple[TextRun, ...]:
        return text_layout.layout_line(self.text, "body", self._font_size)

    def _find_cursor_index(self, window_x: int) -> int:
        runs = self._layout_text()
        x = window_x - self._text_rect.x + self._scroll_x
        indices = range(len(self.text) + 1)
        return min(indices, key=lambda index: abs(text_layout.get_cursor_x(runs, index) - x))

    def _scroll_to(self, cursor_x: int, text_width: int) -> None:
        """Scroll the minimum distance that makes `cursor_x` visible."""
        width = self._text_rect.w
        scroll_x = min(self._scroll_x, cursor_x, text_width - width)
        self._scroll_x = max(scroll_x, cursor_x - width, 0)
