"""Immediate-mode widgets: a screen declares them on every frame, so none can show stale state."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pygame
from pygame import FRect, Rect
from pygame.typing import RectLike
from pygame_gui import UIManager

from assets.fonts import FontFace
from assets.palette import BUTTON_COLORS, DISABLED_BUTTON, DISABLED_TEXT, TEXT
from game.app.ui import focus
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.layout import Row, split_grid
from game.app.ui.slider import Slider
from game.app.ui.text_entry import TextEntry, TextState

type Callback = Callable[[], object]
type ButtonStyle = Literal["plain", "primary", "danger", "row"]
type WidgetKey = tuple[str, int]  # a name, and the number of earlier widgets with that name

_CORNER_RADIUS = 8


@dataclass(frozen=True)
class Action:
    """Something that the user can choose: a button, or a row of a picker."""

    caption: str
    callback: Callback
    icon: str | None = None
    detail: str = ""  # shown in a row only
    style: ButtonStyle = "plain"
    enabled: bool = True
    selected: bool = False


@dataclass(frozen=True)
class Control:
    """A widget that accepts input on this frame."""

    key: WidgetKey
    caption: str
    rect: Rect  # in pixels
    callback: Callback
    entry: TextEntry | None = None
    slider: Slider | None = None


class Widgets:
    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas
        pygame.key.stop_text_input()  # otherwise an IME would capture the game's keys
        self._manager: UIManager | None = None  # only text entries need it, and it loads slowly
        self._entries: dict[WidgetKey, TextEntry] = {}
        self.controls: list[Control] = []
        self.reserved_areas: list[FRect] = []  # notifications avoid these, and the controls
        self.focus: WidgetKey | None = None  # None selects the default control
        self.current_event = pygame.Event(pygame.NOEVENT)  # the source of the current command
        self._focus_rect: Rect | None = None
        self._default_key: WidgetKey | None = None
        self._pressed_key: WidgetKey | None = None
        self._name_counts = Counter[str]()
        self._scope_name = ""
        self.pointer = (-1, -1)  # in pixels, unlike `pygame.mouse.get_pos`
        self._is_keyboard_active = True
        self._is_ring_hidden = False

    def resize(self, canvas: Canvas) -> None:
        self.canvas = canvas
        if self._manager:
            self._manager.set_window_resolution(canvas.surface.size)

    def begin_frame(self, seconds: float) -> None:
        if self._manager:
            self._manager.update(seconds)
        self._is_ring_hidden = False
        self.clear_controls()

    def clear_controls(self) -> None:
        """Make the widgets declared so far non-interactive; they stay visible."""
        self.controls, self.reserved_areas = [], []
        self._default_key = None

    def end_frame(self) -> None:
        self._name_counts.clear()
        controls = {control.key: control for control in self.controls}
        for key in self._entries.keys() - controls.keys():
            self._entries.pop(key).kill()  # type: ignore[no-untyped-call]
        if self.focus and self.focus not in controls:
            # A button whose caption has changed keeps the focus.
            keys = (key for key, control in controls.items() if control.rect == self._focus_rect)
            self.focus = next(keys, self.focus)
        focused = self.focused_control
        self._focus_rect = focused.rect if focused and focused.key == self.focus else None
        expected = {focused.entry} if focused and focused.entry else None
        if self._manager and expected != self._manager.get_focus_set():  # type: ignore[no-untyped-call]
            self._manager.set_focus_set(expected)  # type: ignore[arg-type]
        # Space and Enter act on a button that the user has focused, so its ring stays visible.
        is_ring_needed = self._is_keyboard_active or self._is_button_focused
        if focused and is_ring_needed and not self._is_ring_hidden:
            gap, width = map(self.canvas.to_pixel_length, (4, 2))
            radius = self.canvas.to_pixel_length(_CORNER_RADIUS) + gap
            ring = focused.rect.inflate(2 * gap, 2 * gap)
            pygame.draw.rect(self.canvas.surface, TEXT, ring, width, radius)

    def hide_focus_ring(self) -> None:
        """Omit the focus ring for this frame."""
        self._is_ring_hidden = True

    @contextmanager
    def name_widgets(self, name: str) -> Iterator[None]:
        """Identify the widgets declared in this block by `name`, instead of by their captions."""
        self._scope_name = name
        try:
            yield
        finally:
            self._scope_name = ""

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
        return bool(self.focused_control and self.focused_control.entry)

    @property
    def _is_button_focused(self) -> bool:
        """Whether the user has moved the focus to a button other than the default."""
        focused = self.focused_control
        if focused is None or focused.slider or focused.entry or self.is_default_focused:
            return False
        return focused.key == self.focus

    def has_hover_or_focus(self, area: RectLike) -> bool:
        """Whether `area` has the focus or the pointer, by the input device last used."""
        rect = self.canvas.to_pixel_rect(area)
        if self._is_keyboard_active:
            return bool(self.focused_control and rect.colliderect(self.focused_control.rect))
        return rect.collidepoint(self.pointer)

    def find_control_at(self, position: tuple[int, int]) -> Control | None:
        return next((each for each in self.controls if each.rect.collidepoint(position)), None)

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
        area, key = FRect(area), self._create_key(caption)
        rect = self.canvas.to_pixel_rect(area)
        colors = BUTTON_COLORS[style]
        background, text_color = colors.normal, colors.text
        if not enabled:
            background, text_color = DISABLED_BUTTON, DISABLED_TEXT
        elif selected:
            background, text_color = colors.selected, colors.selected_text
        elif rect.collidepoint(self.pointer) and not self._is_keyboard_active:
            background = colors.pressed if key == self._pressed_key else colors.hovered
        self.canvas.draw_panel(area, background, _CORNER_RADIUS)
        self._draw_caption(area, caption if show_caption else "", icon, text_color)
        if enabled:
            self._register_control(Control(key, caption, rect, callback), default)

    def draw_action(self, area: RectLike, action: Action, may_be_default: bool = True) -> None:
        """With `may_be_default`, a primary action has the default focus."""
        self.draw_button(
            area,
            action.caption,
            action.callback,
            action.style,
            icon=action.icon,
            selected=action.selected,
            enabled=action.enabled,
            default=may_be_default and action.style == "primary",
        )

    def draw_action_row(self, area: RectLike, actions: Sequence[Action]) -> None:
        for cell, action in zip(Row(area).split_evenly(len(actions)), actions, strict=True):
            self.draw_action(cell, action)

    def draw_radio_group[T](
        self,
        area: RectLike,
        options: Mapping[T, str],
        selected_value: T,
        on_select: Callable[[T], object],
    ) -> None:
        """Draw one button per option, in as many rows as fit in `area`."""
        row_count = max(int(FRect(area).h // 34), 1)
        cells = split_grid(area, len(options) // row_count, row_count, 4)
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
        slider, key = Slider(FRect(area), value, values, on_change), self._create_key(caption)
        slider.draw(self.canvas, enabled)
        if enabled:
            rect = self.canvas.to_pixel_rect(area)
            self._register_control(Control(key, caption, rect, lambda: None, None, slider), default)

    def draw_text_entry(
        self,
        area: RectLike,
        caption: str,
        text_state: TextState,
        on_submit: Callback,
        default: bool = False,
    ) -> None:
        key, rect = self._create_key(caption), self.canvas.to_pixel_rect(area)
        entry = self._entries.get(key)
        if entry is None or entry.state is not text_state or not entry.is_at(self.canvas, area):
            if entry:
                entry.kill()  # type: ignore[no-untyped-call]
            self._manager = self._manager or UIManager(
                self.canvas.surface.size, enable_live_theme_updates=False
            )
            entry = self._entries[key] = TextEntry(self.canvas, area, text_state, self._manager)
        entry.draw()
        self._register_control(Control(key, caption, rect, on_submit, entry), default)

    def handle_slider_event(self, event: pygame.Event, command: Command | None) -> bool:
        """Return whether a slider consumed `event`. It calls `on_change` for a new value only."""
        for control in self.controls:
            slider = control.slider
            if not slider:
                continue
            if command == "click" and control.rect.collidepoint(event.pos):
                self.focus = self._pressed_key = control.key
                self._is_keyboard_active = False
            is_pointer_event = command == "click" or event.type == pygame.MOUSEMOTION
            if is_pointer_event and control.key == self._pressed_key:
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

    def handle_event(self, event: pygame.Event, command: Command | None) -> Callback | None:
        """Pass `event` to the widgets and return the callback that it triggers, if any."""
        for control in self.controls:
            if control.entry:
                control.entry.process_event(event)
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            return self._handle_pointer_event(event, command)
        if command == "interrupt":
            self._pressed_key = None
        if command in (*focus.NAVIGATION_COMMANDS, "accept"):
            self._is_keyboard_active = True
        focused = self.focused_control
        if focused and command in focus.NAVIGATION_COMMANDS:
            rects = [control.rect for control in self.controls]
            index = focus.find_next_index(rects, self.controls.index(focused), command)
            self.focus = self.controls[index].key
        return focused.callback if focused and command in ("accept", "space") else None

    def _handle_pointer_event(
        self, event: pygame.Event, command: Command | None
    ) -> Callback | None:
        """A button fires when the pointer is both pressed and released on it."""
        self.pointer, self._is_keyboard_active = event.pos, False
        control = self.find_control_at(event.pos)
        if command == "click":
            self._pressed_key = control.key if control else None
            if control and control.entry:
                self.focus = control.key
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            pressed_key, self._pressed_key = self._pressed_key, None
            if control and control.key == pressed_key and not (control.entry or control.slider):
                if not self.is_typing:
                    self.focus = None  # a click returns the focus to the default control
                return control.callback
        return None

    def _create_key(self, caption: str) -> WidgetKey:
        name = self._scope_name or caption
        self._name_counts[name] += 1
        return name, self._name_counts[name] - 1

    def _draw_caption(self, area: FRect, caption: str, icon: str | None, color: str) -> None:
        size = 21 if area.h > 48 else 15 if area.h > 32 else 13
        face: FontFace = "display" if area.h > 48 else "bold"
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

    def _register_control(self, control: Control, default: bool) -> None:
        self.controls.append(control)
        if default:
            self._default_key = control.key
