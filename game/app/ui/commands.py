"""Maps keyboard, mouse and gamepad events to device-independent commands."""

import string
import sys
import unicodedata
from typing import Literal

import pygame
from pygame._sdl2 import controller

from game.app.ui.key_bindings import FLAP_ACTIONS, find_key_action
from saves.preferences import KeyAction, UserPreferences

type Command = Literal[
    "up", "down", "left", "right", "next", "previous", "accept", "back", "space", "click",
    "scroll_up", "scroll_down", "page_up", "page_down", "pause", "step", "step_back",
    "faster", "slower", "coach", "mute", "full_screen", "interrupt",
    "key",  # any other key, which `Widgets.current_event` names
]  # fmt: skip

_KEY_COMMANDS: dict[int, Command] = {
    pygame.K_UP: "up",
    pygame.K_DOWN: "down",
    pygame.K_LEFT: "left",
    pygame.K_RIGHT: "right",
    pygame.K_TAB: "next",
    pygame.K_RETURN: "accept",
    pygame.K_KP_ENTER: "accept",
    pygame.K_ESCAPE: "back",
    pygame.K_SPACE: "space",
    pygame.K_PAGEUP: "page_up",
    pygame.K_PAGEDOWN: "page_down",
    pygame.K_PERIOD: "step",
    pygame.K_COMMA: "step_back",
    pygame.K_EQUALS: "faster",
    pygame.K_PLUS: "faster",
    pygame.K_KP_PLUS: "faster",
    pygame.K_KP_MINUS: "slower",
    pygame.K_MINUS: "slower",
    pygame.K_F11: "full_screen",
}
_PUNCTUATION = frozenset(".,=+-")
# With these held, a key is a shortcut of the system, such as Cmd+M or Alt+Tab.
_SHORTCUT_MODIFIERS = pygame.KMOD_CTRL | pygame.KMOD_ALT | pygame.KMOD_GUI
# A modifier that is held by accident must not cost a flap or a pause.
_MODIFIER_EXEMPT_KEYS = {pygame.K_SPACE, pygame.K_UP, pygame.K_ESCAPE}
_US_KEYS_BY_SCANCODE: dict[int, int] = {
    **dict(enumerate(map(ord, string.ascii_lowercase), start=pygame.KSCAN_A)),
    pygame.KSCAN_PERIOD: pygame.K_PERIOD,
    pygame.KSCAN_COMMA: pygame.K_COMMA,
    pygame.KSCAN_EQUALS: pygame.K_EQUALS,
    pygame.KSCAN_MINUS: pygame.K_MINUS,
}
_BUTTON_COMMANDS: dict[int, Command] = {
    pygame.CONTROLLER_BUTTON_DPAD_UP: "up",
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: "down",
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: "left",
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: "right",
    pygame.CONTROLLER_BUTTON_A: "accept",
    pygame.CONTROLLER_BUTTON_B: "back",
    pygame.CONTROLLER_BUTTON_Y: "coach",
    pygame.CONTROLLER_BUTTON_START: "pause",
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER: "previous",
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: "next",
}
_AXIS_COMMANDS: dict[int, tuple[Command, Command]] = {
    pygame.CONTROLLER_AXIS_LEFTX: ("left", "right"),
    pygame.CONTROLLER_AXIS_LEFTY: ("up", "down"),
}
# Hysteresis, so that stick jitter does not repeat a command.
_AXIS_PRESS_THRESHOLD, _AXIS_RELEASE_THRESHOLD = 20_000, 10_000
_REPEAT_EVENT = pygame.event.custom_type()
_REPEAT_DELAY_SECONDS, _REPEAT_INTERVAL_SECONDS = 0.4, 0.05


def normalize_key(event: pygame.Event) -> pygame.Event:
    """Replace a non-Latin `event.key` with the US layout's key at the same position.

    Latin layouts such as AZERTY and Dvorak keep their own keys.
    """
    if event.type != pygame.KEYDOWN or not 0x7F < event.key <= sys.maxunicode:
        return event
    if unicodedata.name(chr(event.key), "").startswith("LATIN"):
        return event
    key = _US_KEYS_BY_SCANCODE.get(event.scancode, event.key)
    return pygame.Event(event.type, event.dict | {"key": key})


def _map_key(event: pygame.Event, action: KeyAction | None) -> Command | None:
    is_exempt = event.key in _MODIFIER_EXEMPT_KEYS or action in FLAP_ACTIONS
    if event.mod & _SHORTCUT_MODIFIERS and not is_exempt:
        return None
    if event.key == pygame.K_TAB and event.mod & pygame.KMOD_SHIFT:
        return "previous"
    if event.unicode in _PUNCTUATION and not action:  # some layouts need Shift for these
        return _KEY_COMMANDS[ord(event.unicode)]
    if action in ("pause", "coach", "mute"):
        return action
    return _KEY_COMMANDS.get(event.key, "key")


class InputMapper:
    def __init__(self, preferences: UserPreferences) -> None:
        self._preferences = preferences
        controller.init()
        self._gamepads: list[controller.Controller] = []  # only opened devices send events
        self._active_axes: set[int] = set()
        self._held_direction: Command | None = None
        self._seconds_to_repeat = 0.0

    def map_event(self, event: pygame.Event) -> Command | None:
        if event.type == _REPEAT_EVENT:
            return self._held_direction
        command = self._map_device_event(event)
        if command or event.type in (pygame.KEYUP, pygame.CONTROLLERBUTTONUP):
            self._held_direction = command if command in ("left", "right") else None
            self._seconds_to_repeat = _REPEAT_DELAY_SECONDS
        return command

    def repeat_held_direction(self, seconds: float) -> list[pygame.Event]:
        """Advance by `seconds`, and return an event if a held Left or Right is due to repeat."""
        self._seconds_to_repeat -= seconds
        if not self._held_direction or self._seconds_to_repeat > 0:
            return []
        self._seconds_to_repeat = _REPEAT_INTERVAL_SECONDS
        return [pygame.Event(_REPEAT_EVENT)]

    def _map_device_event(self, event: pygame.Event) -> Command | None:
        match event.type:
            case pygame.KEYDOWN:
                return _map_key(event, find_key_action(self._preferences.keys, event))
            case pygame.MOUSEBUTTONDOWN if event.button == pygame.BUTTON_LEFT:
                return "click"
            case pygame.MOUSEWHEEL if event.y:
                return "scroll_up" if event.y > 0 else "scroll_down"
            case pygame.WINDOWFOCUSLOST:
                return "interrupt"
            case pygame.CONTROLLERBUTTONDOWN:
                return _BUTTON_COMMANDS.get(event.button)
            case pygame.CONTROLLERAXISMOTION if event.axis in _AXIS_COMMANDS:
                return self._map_axis(event.axis, event.value)
            case pygame.CONTROLLERDEVICEADDED:
                self._open_gamepads()
            case pygame.CONTROLLERDEVICEREMOVED:
                self._open_gamepads()
                self._active_axes.clear()
                return "interrupt"
        return None

    def _open_gamepads(self) -> None:
        indices = filter(controller.is_controller, range(controller.get_count()))
        self._gamepads = [controller.Controller(index) for index in indices]

    def _map_axis(self, axis: int, value: int) -> Command | None:
        if abs(value) < _AXIS_RELEASE_THRESHOLD:
            if axis in self._active_axes:
                self._held_direction = None
            self._active_axes.discard(axis)
        elif abs(value) > _AXIS_PRESS_THRESHOLD and axis not in self._active_axes:
            self._active_axes.add(axis)
            return _AXIS_COMMANDS[axis][value > 0]
        return None
