"""The age and the score of a snapshot, in a player's words."""

from game.app.shared.formatting import format_count, format_experience
from game.lab.evaluation.metrics import compute_pipes_per_crash
from saves.checkpoint import CheckpointMetadata


def format_age(metadata: CheckpointMetadata, is_technical: bool = False) -> str:
    """Such as "4 minutes". An offline run's steps are no time in play."""
    if metadata.dataset and not is_technical:
        return f"{min(metadata.step_count / max(metadata.total_timesteps, 1), 1):.0%} trained"
    return format_experience(metadata.step_count, is_technical)


def describe_age(metadata: CheckpointMetadata) -> str:
    if not metadata.step_count:
        return "Before this training" if metadata.inherited_step_count else "Before any practice"
    age = format_age(metadata)
    return f"When {age}" if metadata.dataset else f"After {age} of practice"


def describe_score(total_score: int, crash_count: int) -> str:
    """Of pipes per crash, such as "about 12 pipes"."""
    if not crash_count:
        return f"over {total_score:,} pipes"
    value = compute_pipes_per_crash(total_score, crash_count)
    if value < 0.5:
        return "hardly a pipe" if value else "no pipe yet"
    return f"about {format_count(round(value), 'pipe')}"
