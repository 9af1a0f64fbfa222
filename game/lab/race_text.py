"""The result of a recorded game in words, for History, Replay, GIFs and the terminal."""

from game.world.recording import EpisodeRecording

_VERBS = {"win": "Beat", "draw": "Drew with", "loss": "Lost to", None: "Raced"}


def describe_outcome(recording: EpisodeRecording) -> str:
    """Such as "Lost to Falcon", or "" for a game without an opponent."""
    opponent, outcome = recording.opponent, recording.outcome
    if opponent is None:
        return ""
    if recording.mode == "duel":
        winner = recording if outcome == "win" else opponent
        return "A draw" if outcome == "draw" else f"{winner.player} won"
    name = opponent.player
    if recording.mode == "ghost":
        name = f"{name}’s ghost" if name else "the ghost"
    return f"{_VERBS[outcome]} {name}"


def format_scores(recording: EpisodeRecording) -> str:
    """Such as "12", or "12 - 8". A "+" marks a Versus opponent that was still flying."""
    opponent = recording.opponent
    if opponent is None:
        return f"{recording.score:,}"
    suffix = "+" if recording.mode == "versus" and not opponent.crashed else ""
    return f"{recording.score:,} - {opponent.score:,}{suffix}"
