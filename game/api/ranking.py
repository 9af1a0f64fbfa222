"""The results for many agents. Each is a list of rows, and `str` gives the command's text."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from game.api.display import Blocks, Table, TableDisplay
from game.api.reports import describe_seeds, encode_limit, get_limit_lines, get_variant_notes
from game.lab.evaluation.metrics import format_pipe_count, get_limit
from game.lab.evaluation.tournament.ranking import (
    CSV_COLUMNS,
    CSV_FILE_NAME,
    RankingRow,
    describe_ties,
)
from game.lab.evaluation.tournament.runner import TournamentConfig
from game.lab.rule_sets import format_variant
from game.lab.training import reproduction
from saves.outputs import encode_csv, write_outputs

COURSES_FILE_NAME = "courses.csv"
_MATCH_NOTE = (
    "A match is a measurement, not a verdict: equal seeds, or the same simple rule, also cause one."
)


class Ranking(TableDisplay, list[RankingRow]):
    """The rows of a tournament, from the best to the worst, and then those with an error."""

    def __init__(self, rows: Iterable[RankingRow], config: TournamentConfig) -> None:
        super().__init__(rows)
        self.config = config
        self.limit = get_limit(config.variant.key)  # as `Evaluation.limit`

    def to_json(self) -> list[dict[str, Any]]:
        return [row.to_json() | encode_limit(self.config.variant) for row in self]

    def _list_blocks(self) -> Blocks:
        config = self.config
        cells = [("rank", "name", "pipes per crash", "95% interval", "games", "")]
        for row in self:
            games = f"{row.games:,}" if row.games else ""
            figure = row.format_value(), row.format_interval(), games
            cells.append((row.format_rank(), row.name, *figure, row.format_note()))
        lines: Blocks = [f"{format_variant(config.variant)}: {_describe_games(config)}"]
        lines.append(Table(cells, "<<>>><"))
        lines += get_limit_lines(config.variant) + describe_ties(self)
        if any(row.tied and not row.exact for row in self):
            lines.append(
                f"A --budget of {config.budget:,} million steps each did not separate them. "
                "A larger one may."
            )
        lines += [describe_seeds(config.seed), *get_variant_notes(config.variant)]
        return lines + _describe_origins(self)


@dataclass(frozen=True)
class CourseTableRow:
    name: str
    courses: dict[str, RankingRow]  # by the name of the course


class CourseTable(TableDisplay, list[CourseTableRow]):
    """One row for each agent, by its mean rank. `rankings` has each course's own tournament."""

    def __init__(self, rankings: Mapping[str, Ranking]) -> None:
        self.rankings = dict(rankings)
        rows: dict[str, CourseTableRow] = {}
        for course, ranking in rankings.items():
            for row in ranking:
                rows.setdefault(row.name, CourseTableRow(row.name, {})).courses[course] = row
        super().__init__(rows.values())
        self.sort(key=lambda row: sum(each.rank or math.inf for each in row.courses.values()))

    def to_json(self) -> list[dict[str, Any]]:
        limits = {name: encode_limit(each.config.variant) for name, each in self.rankings.items()}
        return [
            {
                "name": row.name,
                "courses": {
                    name: each.to_json() | limits[name] for name, each in row.courses.items()
                },
            }
            for row in self
        ]

    def write_csv(self, directory: Path) -> None:
        """Write the table itself, and every course's ranking in one file."""
        columns = ["name", *self.rankings]
        table = [
            {name: each.pipes_per_crash for name, each in row.courses.items()} | {"name": row.name}
            for row in self
        ]
        rows = [
            row.to_csv_row() | {"course": course}
            for course, ranking in self.rankings.items()
            for row in ranking
        ]
        outputs = {
            COURSES_FILE_NAME: encode_csv(columns, table),
            CSV_FILE_NAME: encode_csv(["course", *CSV_COLUMNS], rows),
        }
        write_outputs(directory, outputs)

    def _list_blocks(self) -> Blocks:
        cells = [("name", *self.rankings, "")]
        for row in self:
            entries = row.courses.values()
            notes = dict.fromkeys(filter(None, (each.format_note() for each in entries)))
            cells.append((row.name, *map(_format_course_cell, entries), "; ".join(notes)))
        limits = [ranking.limit for ranking in self.rankings.values()]
        if any(limits):
            cells.append(("best possible", *map(_format_limit, limits), ""))
        ranking = next(iter(self.rankings.values()))
        lines: Blocks = [f"Pipes per crash on each course: {_describe_games(ranking.config)}"]
        lines.append(Table(cells, f"<{'>' * len(limits)}<"))
        lines.append("An estimate has its 95% interval in brackets, or is a lower bound.")
        lines.append(describe_seeds(ranking.config.seed))
        return lines + _describe_origins([next(iter(r.courses.values())) for r in self])


class Reproduction(TableDisplay, list[reproduction.ReproductionRow]):
    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(row) for row in self]

    def _list_blocks(self) -> Blocks:
        cells = [("name", "steps", "reproduced", "same actions", "score", "retrained", "")]
        for row in self:
            figures = "-", "", "", ""
            if row.reproduced:
                scores = f"{row.mean:.1f}", f"{row.retrained_mean:.1f}"
                figures = row.reproduced, f"{row.agreement:.1%}", *scores
            note = row.error or (f"from {row.parent}" if row.parent else "")
            cells.append((row.name, "" if row.steps is None else f"{row.steps:,}", *figures, note))
        lines: Blocks = [Table(cells, "<><>>><")]
        lines.append(
            f"A score is the mean of {reproduction.EPISODE_COUNT} games on the agent's own rules, "
            f"capped at {reproduction.MAX_SCORE}."
        )
        if any(row.reproduced == "neither" for row in self):
            lines.append(
                "'neither' does not prove a false claim: a resumed run, another processor or "
                "another release can give a different agent of similar skill. Compare the scores."
            )
        return lines


def _describe_games(config: TournamentConfig) -> str:
    return (
        f"{config.episode_count:,} games each from seed {config.seed}, "
        f"capped at {config.max_score:,}"
    )


def _describe_origins(rows: list[RankingRow]) -> Blocks:
    lines: Blocks = [_MATCH_NOTE] if any(row.similar_to or row.identical_to for row in rows) else []
    cells = [
        (row.name, f"{row.steps:,}", row.parent or "-", row.command or "-")
        for row in rows
        if row.steps is not None
    ]
    if cells:
        lines += ["", "As each file claims, which `flappy reproduce` can check:"]
        lines.append(Table([("name", "steps", "parent", "command"), *cells], "<><<"))
    return lines


def _format_course_cell(row: RankingRow) -> str:
    if row.exact or row.high is None:
        return row.format_value() or "-"
    return f"{row.format_value()} ({row.format_interval()})"


def _format_limit(limit: float | None) -> str:
    if limit is None:
        return ""
    return "never crashes" if limit == math.inf else format_pipe_count(limit)
