"""Ranks submissions by pipes per crash. Those that the evidence does not separate are tied."""

import math
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from game.lab.evaluation.metrics import PipesPerCrash, get_finite
from game.lab.evaluation.tournament.similarity import Match
from game.lab.evaluation.tournament.students import format_names
from saves.checkpoint import CheckpointMetadata
from saves.outputs import encode_csv, write_outputs

CSV_FILE_NAME = "ranking.csv"

type _Bound = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class RankingRow:
    """The fields are the JSON keys and the CSV columns. With an `error`, most are None."""

    rank: int | None = None
    name: str
    tied: bool = False
    pipes_per_crash: float | None = None  # inf if some episodes never end
    low: float | None = None
    high: float | None = None  # None if the interval has no upper end
    # The totals of the episodes that every submission plays.
    pipes: int | None = None
    crashes: int | None = None
    capped: int | None = None
    identical_to: list[str] = field(default_factory=list)
    error: str | None = None
    path: str | None = None
    exact: bool = False
    crash_probability: float | None = None  # that an episode ever ends; known only if `exact`
    games: int | None = None  # on which an estimate rests
    similar_to: list[Match] = field(default_factory=list)
    # What an agent's file claims. Its owner can edit that.
    steps: int | None = None  # including its parent's
    parent: str | None = None
    command: str | None = None
    student_id: str | None = None
    note: str | None = None  # on the student's other files

    def replace_claims(self, metadata: CheckpointMetadata) -> RankingRow:
        steps, parent = metadata.cumulative_step_count, get_parent_name(metadata)
        return replace(self, steps=steps, parent=parent, command=metadata.command)

    def get_figure(self) -> PipesPerCrash | None:
        if self.pipes_per_crash is None or self.low is None:
            return None
        high = math.inf if self.high is None else self.high
        return PipesPerCrash(self.pipes_per_crash, self.low, high, self.crash_probability)

    def replace_figure(self, figure: PipesPerCrash, games: int | None = None) -> RankingRow:
        # An estimate's further digits are noise. An exact figure needs them, to show its order.
        value, low, high = figure[:3] if figure.is_exact else (round(x, 3) for x in figure[:3])
        return replace(
            self,
            pipes_per_crash=value,
            low=low,
            high=get_finite(high),
            exact=figure.is_exact,
            crash_probability=figure.crash_probability,
            games=games,
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            key: get_finite(getattr(self, key)) for key in ("pipes_per_crash", "low")
        }

    def to_csv_row(self) -> dict[str, Any]:
        return self.to_json() | {
            "identical_to": ", ".join(self.identical_to),
            "similar_to": "; ".join(match.describe() for match in self.similar_to),
        }

    def format_rank(self) -> str:
        return "-" if self.rank is None else f"{self.rank}{'=' if self.tied else ''}"

    def format_value(self) -> str:
        figure = self.get_figure()
        return figure.format_value() if figure else ""

    def format_interval(self) -> str:
        figure = self.get_figure()
        return figure.format_interval() if figure else ""

    def format_note(self) -> str:
        figure = self.get_figure()
        notes = [self.error, figure and figure.format_note()]
        if self.identical_to and not self.error:
            notes.append(f"identical to {format_names(self.identical_to)}")
        if self.similar_to and not self.error:
            notes.append(self.similar_to[0].describe())
            if other_names := [match.name for match in self.similar_to[1:]]:
                notes.append(f"also like {format_names(other_names)}")
        return "; ".join(filter(None, [*notes, self.note]))


CSV_COLUMNS = [each.name for each in fields(RankingRow)]


def get_parent_name(metadata: CheckpointMetadata) -> str | None:
    """Return the agent that it was fine-tuned from, which only its command and label record."""
    with suppress(ValueError, IndexError):
        arguments = shlex.split(metadata.command)
        return arguments[arguments.index("--from") + 1]
    _, separator, name = metadata.description.partition("fine-tuned from ")
    if separator:
        return name.partition(", ")[0]
    return "unknown" if metadata.inherited_step_count else None


def get_bounds(figure: PipesPerCrash) -> tuple[_Bound, _Bound]:
    """Return the comparable ends of an interval. Among unlimited figures, fewer crashes win."""
    if figure.crash_probability is None:
        return (figure.low, -1), (figure.high, 0)
    return (figure.low, -figure.crash_probability), (figure.high, -figure.crash_probability)


def group_ties(figures: Sequence[PipesPerCrash]) -> list[list[int]]:
    """Return groups of indices, best first. No interval overlaps one of another group."""
    bounds = [get_bounds(figure) for figure in figures]
    groups: list[list[int]] = []
    group_low = math.inf, math.inf
    for index in sorted(range(len(figures)), key=lambda index: bounds[index][1], reverse=True):
        low, high = bounds[index]
        if high < group_low:
            groups.append([])
        groups[-1].append(index)
        group_low = min(group_low, low)
    return groups


def rank_rows(rows: Sequence[RankingRow]) -> list[RankingRow]:
    """A rank is 1 plus the size of all better groups: 1, 2, 2, 4. Rows with an error come last."""
    measured = [(row, figure) for row in rows if (figure := row.get_figure())]
    figures = [figure for _, figure in measured]
    ranked: list[RankingRow] = []
    for group in group_ties(figures):
        rank, is_tied = len(ranked) + 1, len(group) > 1
        group.sort(key=lambda index: (figures[index].high < math.inf, -figures[index].value, index))
        ranked += [replace(measured[index][0], rank=rank, tied=is_tied) for index in group]
    return ranked + [row for row in rows if row.error]


def describe_ties(rows: Sequence[RankingRow]) -> list[str]:
    """Return the lines that explain the ties among `rows`."""
    tied_rows = [row for row in rows if row.tied]
    if not tied_rows:
        return []
    if all(row.exact for row in tied_rows):
        return ["= marks a tie: the exact figures are equal."]
    return [
        "= marks a tie: a row's interval, or exact figure, overlaps that of another with its rank."
    ]


def write_ranking(directory: Path, rows: Sequence[RankingRow]) -> Path:
    """A different earlier file is kept as `ranking.old-N.csv`, because it may hold grades."""
    data = encode_csv(CSV_COLUMNS, (row.to_csv_row() for row in rows))
    return write_outputs(directory, {CSV_FILE_NAME: data})[0]
