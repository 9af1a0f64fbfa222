"""Which of two people a key, a click or a gamepad button belongs to."""

from collections.abc import Sequence

from game.app.gameplay.overlay import FIELD
from game.app.ui.commands import Command
from game.app.ui.key_bindings import find_key_action
from game.app.ui.widgets import Widgets
from saves.preferences import UserPreferences

PLAYER_NAMES = ("Player 1", "Player 2")


class TwoPlayerInput:
    def __init__(self, preferences: UserPreferences) -> None:
        self._preferences = preferences
        self._gamepad_ids: list[int | None] = [None, None]

    def release_gamepad(self, ui: Widgets) -> None:
        """Call on "interrupt": an unplugged gamepad comes back with another id."""
        removed_id = getattr(ui.current_event, "instance_id", None)
        self._gamepad_ids = [None if each == removed_id else each for each in self._gamepad_ids]

    def find_player_index(self, ui: Widgets, command: Command, are_ready: Sequence[bool]) -> int:
        """A new gamepad goes to a player who has none, and who is not ready yet."""
        event = ui.current_event
        if command == "click":
            return int(ui.canvas.to_layout_point(event.pos).x > FIELD.centerx)
        gamepad_id = getattr(event, "instance_id", None)
        if gamepad_id is None:
            action = find_key_action(self._preferences.keys, event)
            return int(action == "second_flap" if action else command != "space")
        if gamepad_id not in self._gamepad_ids:
            index = min((0, 1), key=lambda i: (self._gamepad_ids[i] is not None, are_ready[i]))
            self._gamepad_ids[index] = gamepad_id
        return self._gamepad_ids.index(gamepad_id)
