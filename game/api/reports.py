"""Results. Their attributes include the keys of `--json`, and `str` gives the command's text."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

from game.api.display import TextDisplay
from game.lab.evaluation.metrics import (
    MIN_ESTIMATION_SCORE,
    PipesPerCrash,
    describe_limit,
    get_finite,
    get_limit,
)
from game.lab.evaluation.results import EvaluationResult, get_episode_seeds
from game.lab.rule_sets import format_variant
from game.world.rules import GameVariant

_BLIND_PLAY_NOTE = "Flapping at a fixed period passes these too. Only hard and general need sight."
_LOW_CAP_NOTE = f"A cap below {MIN_ESTIMATION_SCORE} shows only a lower bound. Raise --max-score."


@dataclass(frozen=True, kw_only=True)
class Evaluation(TextDisplay):
    name: str
    variant: GameVariant = field(repr=False)
    max_score: int
    scores: list[int] = field(repr=False)
    seeds: list[int] = field(repr=False)  # of each game
    mean: float  # a lower bound if any game was capped
    max: int
    pipes: int
    crashes: int
    capped: int
    pipes_per_crash: float  # inf if some games never end; a lower bound if it equals `low`
    low: float
    high: float | None  # None if the interval has no upper end
    exact: bool
    crash_probability: float | None  # that a game ever ends; known only if `exact`

    @classmethod
    def from_result(
        cls,
        name: str,
        variant: GameVariant,
        seed: int,
        result: EvaluationResult,
        figure: PipesPerCrash,
        **fields: Any,
    ) -> Self:
        """`fields` are those that a subclass adds."""
        return cls(
            name=name,
            variant=variant,
            max_score=result.max_score,
            scores=list(result.scores),
            seeds=get_episode_seeds(seed, len(result.scores)),
            mean=result.mean_score,
            max=max(result.scores),
            pipes=result.total_score,
            crashes=result.crash_count,
            capped=result.capped_count,
            pipes_per_crash=figure.value,
            low=figure.low,
            high=get_finite(figure.high),
            exact=figure.is_exact,
            crash_probability=figure.crash_probability,
            **fields,
        )

    @property
    def limit(self) -> float | None:
        """The best attainable pipes per crash, which may be inf. Only a challenge has one."""
        return get_limit(self.variant.key)

    def to_json(self) -> dict[str, Any]:
        keys = (
            *("scores", "seeds", "mean", "max", "pipes", "crashes", "capped"),
            *("pipes_per_crash", "low", "high", "exact", "crash_probability"),
        )
        return {key: get_finite(getattr(self, key)) for key in keys} | encode_limit(self.variant)

    def __str__(self) -> str:
        prefix = "at least " if self.capped else ""
        high = math.inf if self.high is None else self.high
        figure = PipesPerCrash(self.pipes_per_crash, self.low, high, self.crash_probability)
        lines = [
            f"{self.name} on {format_variant(self.variant)}, {len(self.scores):,} games",
            f"mean {prefix}{self.mean:,.1f}, max {self.max:,}",
            f"crashes: {self.crashes:,}; capped at {self.max_score:,}: {self.capped:,}",
            _describe_figure(figure),
            *get_limit_lines(self.variant, figure),
        ]
        if figure.is_lower_bound and self.max_score < MIN_ESTIMATION_SCORE:
            lines.append(_LOW_CAP_NOTE)
        lines.append(describe_seeds(self.seeds[0]))
        return "\n".join(lines + get_variant_notes(self.variant))


@dataclass(frozen=True, kw_only=True)
class Verification(TextDisplay):
    name: str
    variant: GameVariant = field(repr=False)
    states: int
    crashing_states: int
    pipes: list[list[int]]  # of a shortest crashing game, as [gap top, gap size]
    crash_tick: int  # on which that game ends; 0 if there is none
    pipes_per_crash: float | None  # exact; None if some games never end
    crash_probability: float | None  # that a game ever ends

    @property
    def limit(self) -> float | None:
        """As `Evaluation.limit`."""
        return get_limit(self.variant.key)

    def to_json(self) -> dict[str, Any]:
        keys = "states", "crashing_states", "pipes", "crash_tick"
        values = {
            key: getattr(self, key) for key in (*keys, "pipes_per_crash", "crash_probability")
        }
        return values | encode_limit(self.variant)

    def __str__(self) -> str:
        verdict = "can crash" if self.crashing_states else "never crashes"
        counts = format_state_counts(self.states, self.crashing_states)
        line = f"{self.name} {verdict} on {format_variant(self.variant)}: {counts}."
        if not self.crashing_states:
            return "\n".join([line, *get_limit_lines(self.variant)])
        if not self.crash_probability:
            return f"{line}\nIt crashes only on a machine that rounds a near tie the other way."
        value = math.inf if self.pipes_per_crash is None else self.pipes_per_crash
        figure = PipesPerCrash(value, value, value, self.crash_probability)
        return "\n".join([line, _describe_figure(figure), *get_limit_lines(self.variant, figure)])


def format_state_counts(state_count: int, crashing_state_count: int) -> str:
    return f"{state_count:,} states, {crashing_state_count:,} crashing"


def encode_limit(variant: GameVariant) -> dict[str, float | None]:
    """Only a challenge has the key. It is null if the best player never crashes."""
    limit = get_limit(variant.key)
    return {} if limit is None else {"limit": get_finite(limit)}


def get_limit_lines(variant: GameVariant, figure: PipesPerCrash | None = None) -> list[str]:
    return describe_limit(variant.key, figure).splitlines()


def get_variant_notes(variant: GameVariant) -> list[str]:
    return [_BLIND_PLAY_NOTE] if variant.rule_set in ("easy", "moderate") else []


def _describe_figure(figure: PipesPerCrash) -> str:
    if figure.never_crashes:
        return "never crashes, under any sequence of pipes (exact)"
    if figure.is_exact:
        remark = ": ".join(filter(None, ["exact", figure.format_note()]))
    elif figure.is_lower_bound:
        remark = "a 95% interval with no upper end"
    else:
        remark = f"95% interval {figure.format_interval()}"
    return f"{figure.format_value()} pipes per crash ({remark})"


def describe_seeds(seed: int) -> str:
    seeds = ", ".join(map(str, get_episode_seeds(seed, 3)))
    return f"The games' seeds are {seeds} and so on."
