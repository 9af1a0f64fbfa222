"""Ranks evaluations by pipes per crash, with confidence intervals and ties."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path

from game.lab.evaluation.results import EvaluationResult
from saves.csv_files import encode_csv
from saves.files import find_backup_path, move_path, write_atomically

CONFIDENCE_LEVEL = 0.95
CSV_FILE_NAME = "ranking.csv"


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One row. The fields are the JSON keys and the CSV columns; with an `error`, most are None."""

    rank: int | None = None
    name: str
    tied: bool = False
    pipes_per_crash: float | None = None  # without a crash, a lower bound
    low: float | None = None
    high: float | None = None  # None without a crash, because the interval has no upper end
    pipes: int | None = None
    crashes: int | None = None
    capped: int | None = None
    identical_to: list[str] = field(default_factory=list)
    error: str | None = None
    path: str | None = None

    def format_rank(self) -> str:
        return "-" if self.rank is None else f"{self.rank}{'=' if self.tied else ''}"

    def format_interval(self) -> str:
        if self.low is None:
            return ""
        low = _format_bound(self.low)
        return f"{low} or more" if self.high is None else f"{low} to {_format_bound(self.high)}"

    def format_note(self) -> str:
        if self.error or not self.identical_to:
            return self.error or ""
        other_count = len(self.identical_to) - 3
        others = f" and {other_count} more" if other_count > 0 else ""
        return f"identical to {', '.join(self.identical_to[:3])}{others}"


def compute_interval(total_score: int, crash_count: int) -> tuple[float, float]:
    """Return the Clopper-Pearson interval of pipes per crash. Each pipe is a pass or a crash."""
    from scipy.special import betaincinv

    tail = (1 - CONFIDENCE_LEVEL) / 2
    max_probability = betaincinv(crash_count + 1, total_score, 1 - tail) if total_score else 1
    high = 1 / betaincinv(crash_count, total_score + 1, tail) - 1 if crash_count else math.inf
    return float(1 / max_probability - 1), float(high)


def add_result(standing: Standing, result: EvaluationResult) -> Standing:
    low, high = compute_interval(result.total_score, result.crash_count)
    return replace(
        standing,
        pipes_per_crash=round(result.pipes_per_crash, 3),
        low=round(low, 3),
        high=round(high, 3) if result.crash_count else None,
        pipes=result.total_score,
        crashes=result.crash_count,
        capped=int(result.capped_count),
    )


def rank_standings(standings: Sequence[Standing]) -> list[Standing]:
    """A rank is 1 plus the number of intervals that lie entirely above. Errors come last."""
    lows = sorted(each.low for each in standings if each.low is not None)
    ranked = [
        replace(
            each, rank=1 if each.high is None else 1 + len(lows) - bisect_right(lows, each.high)
        )
        for each in standings
        if not each.error
    ]
    ranked.sort(key=lambda each: (each.rank, -(each.pipes_per_crash or 0), each.crashes))
    counts = Counter(each.rank for each in ranked)
    failed = [each for each in standings if each.error]
    return [replace(each, tied=counts[each.rank] > 1) for each in ranked] + failed


def write_ranking(directory: Path, standings: Sequence[Standing]) -> Path:
    """A different earlier file is kept as `ranking.old-N.csv`, because it may hold grades."""
    rows = [asdict(each) | {"identical_to": ", ".join(each.identical_to)} for each in standings]
    data = encode_csv([each.name for each in fields(Standing)], rows)
    path = directory / CSV_FILE_NAME
    if path.is_file() and path.read_bytes() != data:
        move_path(path, find_backup_path(path, "old"))
    write_atomically(path, data)
    return path


def _format_bound(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2f}"
