"""Medals and unlockable birds. Both derive from best scores, so earlier scores count too."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from game.errors import USER_ERRORS
from game.lab.recordings import RecordingStore
from game.lab.rule_sets import list_rules, load_rules
from game.world.modes import MARATHON_STAGE_SCORES
from game.world.rules import DIFFICULTIES, SPACINGS, GameVariant, RuleSet
from saves.progress import PlayerProgress
from saves.scores import PlayerScores

MEDAL_THRESHOLDS = {
    "Bronze": 10,
    "Silver": 20,
    "Gold": 30,
    "Platinum": 40,
    "Emerald": 60,
    "Sapphire": 100,
    "Ruby": 200,
    "Diamond": 500,
}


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


def get_battle_medal(record_key: str | None, variant: GameVariant) -> str | None:
    return None


def get_bird_unlocks(scores: PlayerScores, progress: PlayerProgress) -> dict[str, BirdUnlock]:
    """Return them by skin. Custom rules do not count, as they can be arbitrarily easy."""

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


def find_scored_variants(
    scores: PlayerScores, data_directory: Path, recordings: RecordingStore
) -> dict[str, GameVariant]:
    """Return the variant of each key in `scores.best`, which holds only a digest of custom rules.

    Rules that were edited or deleted are found in the history, or else omitted.
    """
    rule_sets: list[RuleSet] = [*DIFFICULTIES]
    if not all(key.startswith(DIFFICULTIES) for key in scores.best):
        for name in list_rules(data_directory):
            with suppress(*USER_ERRORS):  # the editor reports a damaged file
                rule_sets.append(load_rules(data_directory, name))
    candidates = (GameVariant(rule_set, spacing) for rule_set in rule_sets for spacing in SPACINGS)
    variants = {variant.key: variant for variant in candidates if variant.key in scores.best}
    for entry in recordings.list_entries():
        if entry.variant_key in scores.best and entry.variant_key not in variants:
            with suppress(*USER_ERRORS):
                variants[entry.variant_key] = entry.read_recording().spec.variant
    return variants
