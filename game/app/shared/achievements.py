"""Medals and unlockable birds. Both derive from best scores, so earlier scores count too."""

from typing import NamedTuple

from assets.sprites import MEDAL_NAMES, BirdSkin
from game.app.core.app import App
from game.world.modes import MARATHON_STAGE_SCORES
from game.world.rules import DIFFICULTIES

MEDAL_THRESHOLDS = dict(zip(MEDAL_NAMES, (10, 20, 30, 40, 60, 100, 200, 500), strict=True))


class BirdUnlock(NamedTuple):
    requirement: str
    value: int
    threshold: int

    @property
    def is_unlocked(self) -> bool:
        return self.value >= self.threshold


def get_medal(score: int) -> str | None:
    return next(
        (name for name, threshold in reversed(MEDAL_THRESHOLDS.items()) if score >= threshold), None
    )


def get_bird_unlocks(app: App) -> dict[BirdSkin, BirdUnlock]:
    """Custom rules do not count, as they can be made as easy as one likes."""
    scores, progress = app.profile.scores, app.profile.progress

    def get_best(*difficulties: str) -> int:
        bests = (best for key, best in scores.best.items() if key.startswith(difficulties))
        return max(bests, default=0)

    best = get_best(*DIFFICULTIES)
    win_count = sum(
        record.wins
        for key, records in scores.versus.items()
        if key.startswith(DIFFICULTIES)
        for record in records.values()
    )
    glacier_score, space_score = MARATHON_STAGE_SCORES[5], MARATHON_STAGE_SCORES[-1]
    return {
        "player": BirdUnlock("Yours from the start", 0, 0),
        "robin": BirdUnlock("Score 10 in Classic", best, 10),
        "parrot": BirdUnlock("Score 40 in Classic", best, 40),
        "pirate": BirdUnlock("Win 3 races in Versus", win_count, 3),
        "wizard": BirdUnlock("Keep a Daily streak for 3 days", progress.longest_streak, 3),
        "ninja": BirdUnlock("Score 20 in Classic on Hard", get_best("hard"), 20),
        "penguin": BirdUnlock("Reach Marathon’s glacier", progress.marathon_best, glacier_score),
        "astronaut": BirdUnlock("Reach space in Marathon", progress.marathon_best, space_score),
        "phoenix": BirdUnlock("Score 200 in Classic", best, 200),
    }


def list_unlocked_birds(app: App) -> list[BirdSkin]:
    return [skin for skin, unlock in get_bird_unlocks(app).items() if unlock.is_unlocked]


def get_player_skin(app: App) -> BirdSkin:
    skin = app.profile.progress.bird.strip().casefold()  # it may have been typed
    return skin if skin in list_unlocked_birds(app) else "player"


def select_bird(app: App, skin: BirdSkin) -> None:
    app.profile.update_progress(lambda progress: setattr(progress, "bird", skin))


def format_bird_name(skin: BirdSkin) -> str:
    return "Canary" if skin == "player" else skin.title()
