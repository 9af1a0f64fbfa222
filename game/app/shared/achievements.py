"""The player's bird, which must be one that they have unlocked."""

from assets.sprites import BirdSkin
from game.app.core.app import App
from game.lab.achievements import get_bird_unlocks


def list_unlocked_birds(app: App) -> list[BirdSkin]:
    unlocks = get_bird_unlocks(app.profile.scores, app.profile.progress)
    return [skin for skin, unlock in unlocks.items() if unlock.is_unlocked]


def get_player_skin(app: App) -> BirdSkin:
    skin = app.profile.progress.bird.strip().casefold()  # it may have been typed
    return skin if skin in list_unlocked_birds(app) else "player"


def select_bird(app: App, skin: BirdSkin) -> None:
    app.profile.update_progress(lambda progress: setattr(progress, "bird", skin))


def format_bird_name(skin: BirdSkin) -> str:
    return "Canary" if skin == "player" else skin.title()
