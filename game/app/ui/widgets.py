"""An immediate-mode layer over pygame-gui.

A screen declares its widgets on every frame. An element is created when first declared and
destroyed when no longer declared, so it cannot show stale state.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Literal

import pygame
from pygame import FRect
from pygame.typing import RectLike
from pygame_gui import UIManager
from pygame_gui.core import ObjectID
from pygame_gui.elements import UIButton

from assets.palette import TEXT
from game.app.ui import focus
from game.app.ui.canvas import Canvas, split_columns
from game.app.ui.commands import Command
from game.app.ui.slider import Slider
from game.app.ui.text_entry import TextEntry, TextState

type Callback = Callable[[], object]
type ButtonStyle = Literal["plain", "primary", "danger", "row"]
type WidgetKey = tuple[float, ...]  # a widget is identified by its layout rect

_CORNER_RADIUS = 8


@dataclass
class Control:
    """A widget that accepts input on this frame."""

    key: WidgetKey
    caption: str
    element: UIButton | TextEntry
    callback: Callback
    text_state: TextState | None = None
    slider: Slider | None = None


class Widgets:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas
        pygame.key.stop_text_input()  # otherwise an IME would capture the game's keys
        theme = str(files("assets") / "theme.json")
        self._manager = UIManager(canvas.surface.size, theme, enable_live_theme_updates=False)
        self._buttons: dict[tuple[WidgetKey, ButtonStyle], UIButton] = {}
        self._entries: dict[WidgetKey, TextEntry] = {}
        self._declared: set[UIButton | TextEntry] = set()
        self.controls: list[Control] = []
        self.focus: WidgetKey | None = None  # None selects the default control
        self._default_key: WidgetKey | None = None
        self._is_keyboard_active = True
        self._is_ring_hidden = False
        self.current_event = pygame.Event(pygame.NOEVENT)  # the source of the current command
        self._dragged_key: WidgetKey | None = None

    def resize(self, canvas: Canvas) -> None:
        self.canvas = canvas
        self._remove_elements_except(set())
        self._manager.set_window_resolution(canvas.surface.size)

    def begin_frame(self, seconds: float) -> None:
        self._manager.update(seconds)
        self._declared = set()
        self._is_ring_hidden = False
        self.clear_controls()

    def clear_controls(self) -> None:
        """Make the widgets declared so far non-interactive; they stay visible."""
        self.controls = []
        self._default_key = None

    def end_frame(self) -> None:
        self._remove_elements_except(self._declared)
        focused = self.focused_control
        expected = {focused.element} if focused and focused.text_state else None
        if expected != self._manager.get_focus_set():  # type: ignore[no-untyped-call]
            self._manager.set_focus_set(expected)  # type: ignore[arg-type]
        # Space and Enter act on a button that the user has focused, so its ring stays visible.
        is_ring_needed = self._is_keyboard_active or self._is_button_focused
        if focused and is_ring_needed and not self._is_ring_hidden:
            gap = self.canvas.to_pixel_length(4)
            width = self.canvas.to_pixel_length(2)
            ring = focused.element.rect.inflate(2 * gap, 2 * gap)
            radius = self.canvas.to_pixel_length(_CORNER_RADIUS) + gap
            pygame.draw.rect(self.canvas.surface, TEXT, ring, width, radius)

    def hide_focus_ring(self) -> None:
        """Omit the focus ring for this frame."""
        self._is_ring_hidden = True

    @property
    def focused_control(self) -> Control | None:
        controls_by_key = {control.key: control for control in self.controls}
        for key in (self.focus, self._default_key):
            if key in controls_by_key:
                return controls_by_key[key]
        return self.controls[0] if self.controls else None

    @property
    def is_default_focused(self) -> bool:
        return self.focused_control is None or self.focused_control.key == self._default_key

    @property
    def is_typing(self) -> bool:
        return bool(self.focused_control and self.focused_control.text_state)

    @property
    def _is_button_focused(self) -> bool:
        """Whether the user has moved the focus to a button other than the default."""
        focused = self.focused_control
        if focused is None or focused.slider or self.is_typing or self.is_default_focused:
            return False
        return focused.key == self.focus

    def has_hover_or_focus(self, area: RectLike) -> bool:
        """Whether `area` has the focus or the pointer, by the input device last used."""
        rect = self.canvas.to_pixel_rect(area)
        if self._is_keyboard_active:
            return bool(
                self.focused_control and rect.colliderect(self.focused_control.element.rect)
            )
        return rect.collidepoint(self._manager.get_mouse_position())

    def draw_button(
        self,
        area: RectLike,
        caption: str,
        callback: Callback,
        style: ButtonStyle = "plain",
        *,
        icon: str | None = None,
        show_caption: bool = True,
        selected: bool = False,
        enabled: bool = True,
        default: bool = False,
    ) -> None:
        area = FRect(area)
        button = self._get_button(area, style)
        if enabled != button.is_enabled:
            _set_button_enabled(button, enabled)
        self._draw_background(area, button, enabled and selected)
        if enabled:
            self._register_control(Control(tuple(area), caption, button, callback), default)
        state = "disabled" if not enabled else "selected" if selected else "normal"
        color = _get_color(button, f"{state}_text")
        self._draw_caption(area, caption if show_caption else "", icon, color)

    def draw_radio_group[T](
        self,
        area: RectLike,
        options: Mapping[T, str],
        selected_value: T,
        on_select: Callable[[T], object],
    ) -> None:
        """Draw one button per option, in as many rows as fit in `area`."""
        area = FRect(area)
        row_count = max(int(area.h // 34), 1)
        height = (area.h + 4) / row_count - 4
        cells = [
            cell
            for row in range(row_count)
            for cell in split_columns(
                (area.x, area.y + row * (height + 4), area.w, height), len(options) // row_count, 4
            )
        ]
        for cell, (value, caption) in zip(cells, options.items(), strict=True):
            self.draw_button(
                cell, caption, partial(on_select, value), selected=value == selected_value
            )

    def draw_slider(
        self,
        area: RectLike,
        caption: str,
        value: float,
        values: range,
        on_change: Callable[[int], object],
        *,
        enabled: bool = True,
        default: bool = False,
    ) -> None:
        """A drag, or Left and Right while it has the focus, selects one of `values`."""
        slider = Slider(FRect(area), value, values, on_change)
        button = self._get_button(slider.area, "row")  # never drawn: it is the focus target
        self._declared.add(button)
        slider.draw(self.canvas, enabled)
        if enabled:
            control = Control(tuple(slider.area), caption, button, lambda: None, slider=slider)
            self._register_control(control, default)

    def handle_slider_event(self, event: pygame.Event, command: Command | None) -> bool:
        """Return whether a slider consumed `event`. It calls `on_change` for a new value only."""
        if event.type == pygame.MOUSEBUTTONUP or command == "interrupt":
            self._dragged_key = None
        for control in self.controls:
            slider = control.slider
            if not slider:
                continue
            if command == "click" and control.element.rect.collidepoint(event.pos):
                self.focus = self._dragged_key = control.key
                self._is_keyboard_active = False
            is_pointer_event = command == "click" or event.type == pygame.MOUSEMOTION
            if is_pointer_event and control.key == self._dragged_key:
                value = slider.get_value_at(self.canvas.to_layout_point(event.pos).x)
            elif command in ("left", "right") and control is self.focused_control:
                self._is_keyboard_active = True
                value = slider.get_adjacent_value(1 if command == "right" else -1)
            else:
                continue
            if value != slider.value:
                slider.on_change(value)
            return True
        return False

    def draw_text_entry(
        self,
        area: RectLike,
        caption: str,
        text_state: TextState,
        on_submit: Callback,
        default: bool = False,
    ) -> None:
        key = tuple(FRect(area))
        if key not in self._entries:
            self._entries[key] = TextEntry(self.canvas, FRect(area), self._manager)
        entry = self._entries[key]
        entry.sync_text(text_state.text)
        self._declared.add(entry)
        entry.draw()
        self._register_control(Control(key, caption, entry, on_submit, text_state), default)

    def handle_event(self, event: pygame.Event, command: Command | None) -> Callback | None:
        """Pass `event` to the widgets and return the callback that it triggers, if any."""
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            self._is_keyboard_active = False
        elif command in (*focus.NAVIGATION_COMMANDS, "accept"):
            self._is_keyboard_active = True
        for control in self.controls:
            if control.slider:
                continue
            previous_text = control.element.text
            consumed = control.element.process_event(event)
            if control.text_state:
                if control.element.text != previous_text:
                    control.text_state.text = control.element.text
                if consumed and command == "click":
                    self.focus = control.key
            elif isinstance(control.element, UIButton) and control.element.pressed_event:
                control.element.pressed_event = False
                if not self.is_typing:
                    self.focus = None  # a click returns the focus to the default control
                return control.callback
        focused = self.focused_control
        if focused and command in focus.NAVIGATION_COMMANDS:
            rects = [pygame.Rect(control.element.rect) for control in self.controls]
            index = focus.find_next_index(rects, self.controls.index(focused), command)
            self.focus = self.controls[index].key
        return focused.callback if focused and command in ("accept", "space") else None

    def has_control_at(self, position: tuple[int, int]) -> bool:
        return any(control.element.rect.collidepoint(position) for control in self.controls)

    def _get_button(self, area: FRect, style: ButtonStyle) -> UIButton:
        key = (tuple(area), style)
        if key not in self._buttons:
            rect = self.canvas.to_pixel_rect(area)
            object_id = ObjectID(None, f"@{style}")
            self._buttons[key] = UIButton(rect, "", self._manager, object_id=object_id)
        return self._buttons[key]

    def _draw_caption(self, area: FRect, caption: str, icon: str | None, color: str) -> None:
        """pygame-gui's captions lack scaling, truncation and font fallback."""
        size = 21 if area.h > 48 else 15 if area.h > 32 else 13
        face: Literal["display", "bold"] = "display" if area.h > 48 else "bold"
        icon_width = 0
        if icon:
            icon_width = size + (10 if caption else 3)
        max_width = area.w - icon_width - 8
        while size > 11 and self.canvas.measure_text_width(caption, size, face) > max_width:
            size -= 2
        text_width = min(self.canvas.measure_text_width(caption, size, face), max_width)
        left = area.centerx - (icon_width + text_width) / 2
        if icon:
            position = (left + (size + 3) / 2 if caption else area.centerx, area.centery)
            self.canvas.draw_icon(icon, position, size + 3, color)
        self.canvas.draw_text(
            caption, (left + icon_width, area.centery), size, color, face, width=max_width
        )

    def _draw_background(self, area: FRect, button: UIButton, selected: bool) -> None:
        """pygame-gui's rounded shapes take several frames' time to render for a large button."""
        self._declared.add(button)
        assert button.drawable_shape is not None
        # A click would clear pygame-gui's own selected state.
        state = "selected" if selected else button.drawable_shape.active_state.state_id
        self.canvas.draw_panel(area, _get_color(button, f"{state}_bg"), _CORNER_RADIUS)

    def _register_control(self, control: Control, default: bool) -> None:
        self.controls.append(control)
        if default:
            self._default_key = control.key

    def _remove_elements_except(self, kept: set[UIButton | TextEntry]) -> None:
        for element in {*self._buttons.values(), *self._entries.values()} - kept:
            element.kill()  # type: ignore[no-untyped-call]
        self._buttons = {key: element for key, element in self._buttons.items() if element in kept}
        self._entries = {key: element for key, element in self._entries.items() if element in kept}


def _get_color(button: UIButton, name: str) -> str:
    return pygame.Color(button.colours[name]).hex[:7]  # type: ignore[arg-type]


def _set_button_enabled(button: UIButton, enabled: bool) -> None:
    if enabled:
        button.enable()  # type: ignore[no-untyped-call]
    else:
        button.disable()  # type: ignore[no-untyped-call]
    button.update(0)  # otherwise the background changes one frame after the caption
