"""The player's best scores and Versus records: `scores.json`. Agents never enter it."""

from pathlib import Path
from typing import Literal

import msgspec

from saves.checkpoint import Count
from saves.json_store import JsonStore, VersionedDocument
from saves.outputs import WarningHandler
from saves.results import VariantKey

Outcome = Literal["win", "draw", "loss"]
BATTLE_KEY_PREFIX = "battle:"  # before an opponent's key, for the record of battles against it


class MatchRecord(msgspec.Struct):
    wins: Count = 0
    draws: Count = 0
    losses: Count = 0


class PlayerScores(VersionedDocument):
    best: dict[VariantKey, Count] = msgspec.field(default_factory=dict)
    # The inner key identifies the opponent.
    versus: dict[VariantKey, dict[str, MatchRecord]] = msgspec.field(default_factory=dict)

    def add_score(self, variant_key: VariantKey, score: int) -> None:
        self.best[variant_key] = max(score, self.best.get(variant_key, 0))

    def get_record(self, variant_key: VariantKey, opponent_key: str) -> MatchRecord:
        return self.versus.get(variant_key, {}).get(opponent_key, MatchRecord())

    def add_match(self, variant_key: VariantKey, opponent_key: str, outcome: Outcome) -> None:
        record = self.versus.setdefault(variant_key, {}).setdefault(opponent_key, MatchRecord())
        match outcome:
            case "win":
                record.wins += 1
            case "draw":
                record.draws += 1
            case "loss":
                record.losses += 1


def open_scores(data_directory: Path, on_warning: WarningHandler) -> JsonStore[PlayerScores]:
    return JsonStore(data_directory / "scores.json", PlayerScores, on_warning)
