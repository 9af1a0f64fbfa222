"""The keys that the player can rebind, and the rules that keep the window usable."""

from functools import lru_cache
from typing import NamedTuple

import msgspec
import pygame

from game.errors import FlappyLabError
from saves.preferences import KeyAction, KeyBindings

ACTION_NAMES: dict[KeyAction, str] = {
    "flap": "Flap",
    "second_flap": "Player 2’s flap",
    "pause": "Pause",
    "coach": "Coach",
    "mute": "Mute",
}
FLAP_ACTIONS: tuple[KeyAction, ...] = ("flap", "second_flap")
_RESERVED_KEYS = {
    *(pygame.K_ESCAPE, pygame.K_RETURN, pygame.K_KP_ENTER, pygame.K_TAB, pygame.K_F11),
    *(pygame.K_PAGEUP, pygame.K_PAGEDOWN, pygame.K_PERIOD, pygame.K_COMMA),
    *(pygame.K_EQUALS, pygame.K_PLUS, pygame.K_MINUS, pygame.K_KP_PLUS, pygame.K_KP_MINUS),
    *(pygame.K_LALT, pygame.K_RALT, pygame.K_LGUI, pygame.K_RGUI),
}
# A flap only applies during a game, so it can share a key with the menus and the shortcuts.
_FLAP_ONLY_KEYS = {
    *(pygame.K_SPACE, pygame.K_UP, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RIGHT),
    *(pygame.K_1, pygame.K_2, pygame.K_3, pygame.K_4),
    *(pygame.K_LSHIFT, pygame.K_RSHIFT, pygame.K_LCTRL, pygame.K_RCTRL),
}


class ResolvedKeys(NamedTuple):
    codes: dict[KeyAction, int]
    warning: str  # about the bindings that were replaced by their defaults


@lru_cache(maxsize=4)
def resolve_keys(bindings: KeyBindings) -> ResolvedKeys:
    """Needs an initialized display. The result has a distinct, usable key for every action."""
    default_codes = {action: _parse_key(action, KeyBindings()) for action in ACTION_NAMES}
    codes, errors = default_codes.copy(), []
    for action in ACTION_NAMES:
        try:
            codes[action] = _parse_key(action, bindings)
        except FlappyLabError as error:
            errors.append(f"keys.{action} keeps its default. {error}")
    for code in set(codes.values()):
        if len(actions := [action for action in codes if codes[action] == code]) > 1:
            errors.append(
                f"{' and '.join(actions)} share {_format_key(code)}, so all keys are the defaults."
            )
            codes = default_codes
            break
    return ResolvedKeys(codes, f"settings.json: {' '.join(errors)}" if errors else "")


def find_key_action(bindings: KeyBindings, event: pygame.Event) -> KeyAction | None:
    key = event.key if event.type == pygame.KEYDOWN else None
    return next((name for name, code in resolve_keys(bindings).codes.items() if code == key), None)


def get_key_name(bindings: KeyBindings, action: KeyAction) -> str:
    return _format_key(resolve_keys(bindings).codes[action])


def bind_key(bindings: KeyBindings, action: KeyAction, code: int) -> KeyBindings:
    """Return `bindings` with `code` for `action`. An action that had `code` gets the old key."""
    codes = resolve_keys(bindings).codes
    swapped = {other: codes[action] for other in codes if codes[other] == code}
    names = {each: _format_key(key) for each, key in (codes | swapped | {action: code}).items()}
    result = msgspec.convert(names, KeyBindings)
    _parse_key(action, result)
    for other in swapped:
        if other not in FLAP_ACTIONS and codes[action] in _FLAP_ONLY_KEYS:
            raise FlappyLabError(f"{_format_key(code)} is in use for {ACTION_NAMES[other]}.")
    return result


def _parse_key(action: KeyAction, bindings: KeyBindings) -> int:
    name = " ".join(getattr(bindings, action).split())
    try:
        code = pygame.key.key_code(name)
    except ValueError as error:
        raise FlappyLabError(f"There is no key called {name!r}.") from error
    if code in _RESERVED_KEYS or (code in _FLAP_ONLY_KEYS and action not in FLAP_ACTIONS):
        raise FlappyLabError(f"“{_format_key(code)}” is needed for the menus.")
    return code


def _format_key(code: int) -> str:
    return pygame.key.name(code, use_compat=False)
