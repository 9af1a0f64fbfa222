"""The player's bird, which must be one that they have unlocked."""

from contextlib import suppress
from functools import lru_cache

from assets.sprites import BirdSkin
from game.app.core.app import App
from game.errors import USER_ERRORS
from game.lab.achievements import BirdUnlock, get_bird_unlocks
from saves.stump import StumpProgress, open_stump_progress


def load_stump_progress(app: App) -> StumpProgress:
    """The file is read only when it has changed."""
    with suppress(OSError, *USER_ERRORS):
        status = open_stump_progress(
            app.store.data_directory, app.notifications.show_error
        ).path.stat()
        return _read_stump_progress(app, (status.st_mtime_ns, status.st_size))
    return StumpProgress()


@lru_cache(maxsize=1)
def _read_stump_progress(app: App, version: object) -> StumpProgress:
    return open_stump_progress(app.store.data_directory, app.notifications.show_error).read()


def list_bird_unlocks(app: App) -> dict[BirdSkin, BirdUnlock]:
    return get_bird_unlocks(app.profile.scores, app.profile.progress, load_stump_progress(app))


def list_unlocked_birds(app: App) -> list[BirdSkin]:
    return [skin for skin, unlock in list_bird_unlocks(app).items() if unlock.is_unlocked]


def announce_bird(app: App, skin: BirdSkin) -> None:
    """For an unlock that no result card shows."""
    app.notifications.show_message(f"New bird: {format_bird_name(skin)}! Find it under Birds.")


def get_player_skin(app: App) -> BirdSkin:
    skin = app.profile.progress.bird.strip().casefold()  # it may have been typed
    return skin if skin in list_unlocked_birds(app) else "player"


def select_bird(app: App, skin: BirdSkin) -> None:
    app.profile.update_progress(lambda progress: setattr(progress, "bird", skin))


def format_bird_name(skin: BirdSkin) -> str:
    return "Canary" if skin == "player" else skin.title()
