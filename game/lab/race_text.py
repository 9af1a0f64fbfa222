"""The result of a recorded game in words, for History, Replay, GIFs and the terminal."""

from game.world.recording import TWO_PLAYER_MODES, EpisodeRecording

_VERBS = {"win": "Beat", "draw": "Drew with", "loss": "Lost to", None: "Raced"}


def describe_outcome(recording: EpisodeRecording) -> str:
    """Such as "Lost to Falcon", or "" for a game without an opponent."""
    opponent, outcome = recording.opponent, recording.outcome
    if opponent is None:
        return ""
    if recording.is_battle and outcome is None:
        return (
            "Unfinished"
            if recording.mode in TWO_PLAYER_MODES
            else f"Stopped against {opponent.player}"
        )
    if recording.mode in TWO_PLAYER_MODES:
        winner = recording if outcome == "win" else opponent
        return "A draw" if outcome == "draw" else f"{winner.player} won"
    name = opponent.player
    if recording.mode == "ghost":
        name = f"{name}’s ghost" if name else "the ghost"
    return f"{_VERBS[outcome]} {name}"


def format_scores(recording: EpisodeRecording) -> str:
    """Such as "12", or "12 - 8". A "+" marks a Versus opponent that was still flying.

    A battle's are the rounds won.
    """
    opponent = recording.opponent
    if opponent is None:
        return f"{recording.score:,}"
    if recording.is_battle:
        outcomes = recording.round_outcomes
        return f"{outcomes.count('win')} - {outcomes.count('loss')}"
    suffix = "+" if recording.mode == "versus" and not opponent.crashed else ""
    return f"{recording.score:,} - {opponent.score:,}{suffix}"


def format_result_line(recording: EpisodeRecording, game_name: str) -> str:
    """Such as "Flappy Lab, Battle, Hard: Beat Falcon, 2 - 1". A Daily names its day."""
    if recording.mode == "daily":
        game_name += f" {recording.date.astimezone():%Y-%m-%d}"
    scores = format_scores(recording)
    result = f"{scores} pipe" if recording.score == 1 else f"{scores} pipes"
    if recording.opponent:
        result = f"{describe_outcome(recording)}, {scores}"
    return " ".join(f"Flappy Lab, {game_name}: {result}".split())
