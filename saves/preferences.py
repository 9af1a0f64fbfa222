"""The user's choices in the window: `settings.json`."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from saves.json_store import JsonStore, VersionedDocument
from saves.outputs import WarningHandler

Sky = Literal["changing", "day", "night"]
WindowSide = Annotated[int, msgspec.Meta(ge=1, le=16384)]
KeyAction = Literal["flap", "second_flap", "pause", "coach", "mute"]
KeyName = Annotated[str, msgspec.Meta(max_length=40)]


class KeyBindings(msgspec.Struct, frozen=True):
    """SDL's name of the key for each `KeyAction`. The window checks the names."""

    flap: KeyName = "Space"
    second_flap: KeyName = "Up"
    pause: KeyName = "P"
    coach: KeyName = "C"
    mute: KeyName = "M"


class UserPreferences(VersionedDocument):
    format: int = 2  # 2 adds `technical_details` and `keys`
    volume: Annotated[int, msgspec.Meta(ge=0, le=100)] = 70
    muted: bool = False
    reduced_motion: bool = False
    sky: Sky = "changing"
    full_screen: bool = False
    window_size: tuple[WindowSide, WindowSide] = (1056, 660)
    difficulty: Literal["easy", "moderate", "hard", "general"] = "moderate"
    custom_rules: str = ""  # the name of the selected ones, which then replace `difficulty`
    spacing: Literal["standard", "wide"] = "standard"
    technical_details: bool = False
    keys: KeyBindings = KeyBindings()


def open_preferences(
    data_directory: Path, on_warning: WarningHandler
) -> JsonStore[UserPreferences]:
    return JsonStore(data_directory / "settings.json", UserPreferences, on_warning)
