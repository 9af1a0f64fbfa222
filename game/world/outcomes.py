"""Who has won a race or a battle between two birds."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Outcome = Literal["win", "draw", "loss"]  # for the player, who is player 1 in a duel

DRAW_SCORE = 100  # in Versus, a player who reaches it cannot lose
MAX_ROUND_COUNT, WINNING_ROUND_COUNT = 3, 2  # of a battle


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


def decide_round(is_player_out: bool, is_opponent_out: bool) -> Outcome | None:
    """Return None while both have a heart."""
    if not (is_player_out or is_opponent_out):
        return None
    return _compare_values(int(is_opponent_out), int(is_player_out))


def decide_battle(round_outcomes: Sequence[Outcome | None]) -> Outcome | None:
    """Return None while more rounds are needed."""
    wins, losses = round_outcomes.count("win"), round_outcomes.count("loss")
    finished_count = len(round_outcomes) - round_outcomes.count(None)
    if max(wins, losses) < WINNING_ROUND_COUNT and finished_count < MAX_ROUND_COUNT:
        return None
    return _compare_values(wins, losses)


def _compare_values[T: (int, tuple[int, bool])](player: T, opponent: T) -> Outcome:
    return "draw" if player == opponent else "win" if player > opponent else "loss"
