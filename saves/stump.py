"""Stump it: `stump.json` holds one game for each variant, and `stump/` its current checkpoint."""

from pathlib import Path
from typing import Annotated

import msgspec

from saves.checkpoint import SUFFIX, Count
from saves.json_store import JsonStore, VersionedDocument
from saves.outputs import WarningHandler
from saves.results import VariantKey

MAX_STAR_COUNT = 3
MAX_PIPE_COUNT = 99

# The gap top of each pipe. A game has one gap size.
GapTops = Annotated[tuple[int, ...], msgspec.Meta(max_length=MAX_PIPE_COUNT)]
StarCount = Annotated[int, msgspec.Meta(ge=0, le=MAX_STAR_COUNT)]


class StumpLevel(msgspec.Struct, kw_only=True):
    answer: GapTops  # a shortest crashing sequence; empty if no state crashes
    traps: list[GapTops] = msgspec.field(default_factory=list)  # that the player has found
    hint_count: Count = msgspec.field(default=0, name="hints")  # revealed pipes of `answer`
    star_count: StarCount = msgspec.field(default=0, name="stars")
    is_training_due: bool = msgspec.field(default=False, name="training_due")


class StumpGameState(msgspec.Struct, kw_only=True):
    seed: Count
    level: StumpLevel  # the current one
    earlier_star_counts: list[StarCount] = msgspec.field(name="earlier_stars")  # one for each level
    earlier_traps: list[GapTops] = msgspec.field(default_factory=list)

    @property
    def level_number(self) -> int:
        return len(self.earlier_star_counts) + 1


class StumpRecord(msgspec.Struct, kw_only=True):
    """Totals over all games of a variant, so they outlast a new game."""

    par_count: Count = msgspec.field(
        default=0, name="pars"
    )  # levels after the first, in par, unhinted
    completed_count: Count = msgspec.field(default=0, name="completed")  # games played to the proof


class StumpProgress(VersionedDocument):
    games: dict[VariantKey, StumpGameState] = msgspec.field(default_factory=dict)
    records: dict[VariantKey, StumpRecord] = msgspec.field(default_factory=dict)


def open_stump_progress(
    data_directory: Path, on_warning: WarningHandler
) -> JsonStore[StumpProgress]:
    return JsonStore(data_directory / "stump.json", StumpProgress, on_warning)


def get_checkpoint_path(data_directory: Path, variant_key: str, seed: int, level: int) -> Path:
    """Each variant has its own directory."""
    directory = data_directory / "stump" / variant_key.replace(":", "-").replace("/", "-")
    return directory / f"seed-{seed}-level-{level}{SUFFIX}"
