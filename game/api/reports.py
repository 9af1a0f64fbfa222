"""Results. Their attributes include the keys of `--json`, and `str` gives the command's text."""

import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from game.lab.evaluation.metrics import compute_pipes_per_crash, format_pipes_per_crash
from game.lab.evaluation.results import EvaluationResult
from game.lab.evaluation.tournament.ranking import Standing
from game.lab.evaluation.tournament.runner import TournamentConfig
from game.lab.rule_sets import format_variant
from game.world.rules import GameVariant

_BLIND_PLAY_NOTE = "Flapping at a fixed period passes these too. Only hard and general need sight."


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    name: str
    variant: GameVariant = field(repr=False)
    max_score: int
    scores: list[int] = field(repr=False)
    mean: float  # a lower bound if any game was capped
    max: int
    pipes: int
    crashes: int
    capped: int

    @classmethod
    def from_result(
        cls, name: str, variant: GameVariant, result: EvaluationResult, **fields: Any
    ) -> Self:
        """`fields` are those that a subclass adds."""
        return cls(
            name=name,
            variant=variant,
            max_score=result.max_score,
            scores=list(result.scores),
            mean=result.mean_score,
            max=max(result.scores),
            pipes=result.total_score,
            crashes=result.crash_count,
            capped=int(result.capped_count),
            **fields,
        )

    @property
    def pipes_per_crash(self) -> float:
        """Without a crash, this is a lower bound."""
        return compute_pipes_per_crash(self.pipes, self.crashes)

    def to_json(self) -> dict[str, Any]:
        keys = "scores", "mean", "max", "pipes", "crashes", "capped"
        return {key: getattr(self, key) for key in keys}

    def __str__(self) -> str:
        prefix = "at least " if self.capped else ""
        lines = [
            f"{self.name} on {format_variant(self.variant)}, {len(self.scores):,} games",
            f"mean {prefix}{self.mean:,.1f}, max {self.max:,}",
            f"crashes: {self.crashes:,}; capped at {self.max_score:,}: {self.capped:,}",
            f"{format_pipes_per_crash(self.pipes, self.crashes)} pipes per crash",
        ]
        return "\n".join(lines + _get_variant_notes(self.variant))


@dataclass(frozen=True, kw_only=True)
class Verification:
    name: str
    variant: GameVariant = field(repr=False)
    states: int
    crashing_states: int
    pipes: list[list[int]]  # of a shortest crashing game, as [gap top, gap size]
    crash_tick: int  # on which that game ends; 0 if there is none

    def to_json(self) -> dict[str, Any]:
        keys = "states", "crashing_states", "pipes", "crash_tick"
        return {key: getattr(self, key) for key in keys}

    def __str__(self) -> str:
        verdict = "can crash" if self.crashing_states else "never crashes"
        counts = format_state_counts(self.states, self.crashing_states)
        return f"{self.name} {verdict} on {format_variant(self.variant)}: {counts}."


class Ranking(list[Standing]):
    """The rows of a tournament, from the best to the worst, and then those with an error."""

    def __init__(self, standings: Iterable[Standing], config: TournamentConfig) -> None:
        super().__init__(standings)
        self.config = config

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(standing) for standing in self]

    def __str__(self) -> str:
        config = self.config
        header = "rank", "name", "pipes per crash", "95% interval", "pipes", "crashes", ""
        rows = [header, *map(_format_cells, self)]
        widths = [max(map(_get_display_width, column)) for column in zip(*rows, strict=True)]
        lines = [
            f"{format_variant(config.variant)}: {config.episode_count:,} games each from seed "
            f"{config.seed}, capped at {config.max_score:,}"
        ]
        for row in rows:
            cells = []
            for cell, width, alignment in zip(row, widths, "<<>>>><", strict=True):
                padding = " " * (width - _get_display_width(cell))
                cells.append(cell + padding if alignment == "<" else padding + cell)
            lines.append("  ".join(cells).rstrip())
        if any(standing.tied for standing in self):
            lines.append(
                "= marks a tie: the intervals overlap. "
                "More --games or a higher --max-score narrows them."
            )
        return "\n".join(lines + _get_variant_notes(config.variant))


def format_state_counts(state_count: int, crashing_state_count: int) -> str:
    return f"{state_count:,} states, {crashing_state_count:,} crashing"


def _get_variant_notes(variant: GameVariant) -> list[str]:
    return [_BLIND_PLAY_NOTE] if variant.rule_set in ("easy", "moderate") else []


def _format_cells(standing: Standing) -> tuple[str, ...]:
    figures = ["", "", "", ""]
    if standing.pipes is not None and standing.crashes is not None:
        score = format_pipes_per_crash(standing.pipes, standing.crashes)
        figures = [
            score,
            standing.format_interval(),
            f"{standing.pipes:,}",
            f"{standing.crashes:,}",
        ]
    # An error quotes a path, whose control characters a terminal would interpret.
    note = "".join(each if each.isprintable() else "?" for each in standing.format_note())
    return standing.format_rank(), standing.name, *figures, note


def _get_display_width(text: str) -> int:
    """A terminal gives a CJK character two columns."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
