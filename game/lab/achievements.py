"""Medals and unlockable birds. Both derive from scores and records, so earlier scores count too."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from game.errors import USER_ERRORS
from game.lab.recordings import RecordingStore
from game.lab.rule_sets import list_rules, load_rules
from game.world.modes import MARATHON_STAGE_SCORES
from game.world.rules import DIFFICULTIES, SPACINGS, GameVariant, RuleSet
from saves.progress import PlayerProgress
from saves.scores import BATTLE_KEY_PREFIX, PlayerScores
from saves.stump import StumpProgress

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
_LADDER_NAMES = "Chick", "Sparrow", "Falcon", "Champion"
# For the first four medals: the rank of the opponent beaten, the pars made, and the level beaten.
VERSUS_MEDAL_THRESHOLDS = {
    "Battle": (1, 2, 3, 4),
    "Stump it": (2, 5, 10, 20),
    "Rival": (1, 2, 4, 6),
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


def get_match_medal(record_key: str | None, variant_key: str) -> str | None:
    """Return the medal for a win against the opponent with this key in `scores.json`."""
    if not variant_key.startswith(DIFFICULTIES):
        return None
    key = record_key or ""
    return _select_medal(VERSUS_MEDAL_THRESHOLDS["Battle"], _get_battle_rank(key)) or _select_medal(
        VERSUS_MEDAL_THRESHOLDS["Rival"], _get_rival_level(key)
    )


def get_versus_medals(scores: PlayerScores, stump: StumpProgress) -> dict[str, str | None]:
    """Return the highest medal for each key of VERSUS_MEDAL_THRESHOLDS."""
    values = _get_versus_values(scores, stump)
    return {
        name: _select_medal(each, values[name]) for name, each in VERSUS_MEDAL_THRESHOLDS.items()
    }


def get_bird_unlocks(
    scores: PlayerScores, progress: PlayerProgress, stump: StumpProgress
) -> dict[str, BirdUnlock]:
    """Return them by skin. Custom rules do not count, as they can be arbitrarily easy."""

    def get_best(*difficulties: str) -> int:
        bests = (best for key, best in scores.best.items() if key.startswith(difficulties))
        return max(bests, default=0)

    best = get_best(*DIFFICULTIES)
    wins, values = _count_wins(scores), _get_versus_values(scores, stump)
    battle_count = sum(count for key, count in wins.items() if key.startswith(BATTLE_KEY_PREFIX))
    glacier_score, space_score = MARATHON_STAGE_SCORES[5], MARATHON_STAGE_SCORES[-1]
    return {
        "player": BirdUnlock("Yours from the start", 0, 0),
        "robin": BirdUnlock("Score 10 in Classic", best, 10),
        "parrot": BirdUnlock("Score 40 in Classic", best, 40),
        "pirate": BirdUnlock("Win 3 races in Versus", wins.total() - battle_count, 3),
        "viking": BirdUnlock("Win 3 Battles", battle_count, 3),
        "detective": BirdUnlock("Make par 3 times in Stump it", values["Stump it"], 3),
        "graduate": BirdUnlock("Beat the Rival at level 3", values["Rival"], 3),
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


def _count_wins(scores: PlayerScores) -> Counter[str]:
    """Return the wins on the difficulties, by the opponent's key. Keys without one are omitted."""
    wins = Counter[str]()
    for variant_key, records in scores.versus.items():
        if variant_key.startswith(DIFFICULTIES):
            wins.update({key: record.wins for key, record in records.items() if record.wins})
    return wins


def _get_versus_values(scores: PlayerScores, stump: StumpProgress) -> dict[str, int]:
    """Stump it counts on Hard alone, which General is played as."""
    wins = _count_wins(scores)
    pars = (each.par_count for key, each in stump.records.items() if key.startswith("hard/"))
    return {
        "Battle": max(map(_get_battle_rank, wins), default=0),
        "Stump it": sum(pars),
        "Rival": max(map(_get_rival_level, wins), default=0),
    }


def _get_battle_rank(record_key: str) -> int:
    name = record_key.removeprefix(f"{BATTLE_KEY_PREFIX}ladder:")
    return _LADDER_NAMES.index(name) + 1 if name in _LADDER_NAMES else 0


def _get_rival_level(record_key: str) -> int:
    match = re.fullmatch(rf"(?:{BATTLE_KEY_PREFIX})?rival:([0-9]{{1,3}})", record_key)
    return int(match[1]) if match else 0


def _select_medal(thresholds: Sequence[int], value: int) -> str | None:
    return [None, *MEDAL_THRESHOLDS][bisect_right(thresholds, value)]
