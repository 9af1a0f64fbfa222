"""Who has won a race between two birds on the same pipes."""

from typing import Literal, NamedTuple

Outcome = Literal["win", "draw", "loss"]  # for the player, who is player 1 in a duel

DRAW_SCORE = 100  # in Versus, a player who reaches it cannot lose


class EpisodeResult(NamedTuple):
    score: int
    tick_count: int
    crashed: bool


def decide_outcome(mode: str, player: EpisodeResult, opponent: EpisodeResult) -> Outcome | None:
    """Return None for a Versus race whose opponent stopped before the result was certain."""
    if mode == "duel":  # the longer episode wins
        return _compare_values(
            (player.tick_count, not player.crashed), (opponent.tick_count, not opponent.crashed)
        )
    outcome = _compare_values(player.score, opponent.score)
    if mode != "versus":
        return outcome
    if outcome != "loss":
        return outcome if opponent.crashed else None
    return "draw" if player.score >= DRAW_SCORE else "loss"


def _compare_values[T: (int, tuple[int, bool])](player: T, opponent: T) -> Outcome:
    return "draw" if player == opponent else "win" if player > opponent else "loss"
