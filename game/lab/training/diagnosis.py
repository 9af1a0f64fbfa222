"""Recognizes a finished run that failed to learn, and says what to try."""

from collections.abc import Sequence

from ai.config import DQNConfig
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.training.config import TrainingConfig
from game.lab.training.config.presets import get_network_kind, get_preset
from saves.checkpoint import CheckpointMetrics

MIN_PIPES_PER_CRASH = 2  # flapping at a fixed period passes 1.4 on Hard


def has_diverged(config: TrainingConfig, curve: Sequence[CheckpointMetrics]) -> bool:
    """Return whether the values left the range of returns, and the score did not recover."""
    low, high = config.return_range
    # Cross-entropy and the initial values do not shrink with the rewards, hence the 1.
    limit = 10 * max(abs(low), abs(high), 1)
    has_exploded = any(
        max(abs(point.loss) ** 0.5, abs(point.predicted_value)) > limit for point in curve
    )
    return has_exploded and _is_below_minimum(curve[-1])


def diagnose_run(config: TrainingConfig, curve: Sequence[CheckpointMetrics]) -> str:
    """Return what went wrong and what to try, or an empty string."""
    learner = config.learner
    default = get_preset(config.algorithm, config.preset, get_network_kind(config.network)).learner
    lower_rate = f"a lower learning rate (the preset's is {default.learning_rate:g})"
    if has_diverged(config, curve):
        max_loss = max(point.loss for point in curve)
        return f"Training diverged: the loss reached {max_loss:.2g}. Try {lower_rate}."
    # With rewards that do not favour survival, a low score can be the optimum.
    if config.validation.metric == "return" or not all(map(_is_below_minimum, curve)):
        return ""
    if learner.learning_rate > 3 * default.learning_rate:
        advice = lower_rate
    elif learner.total_timesteps < default.total_timesteps:
        advice = f"more steps (the preset takes {default.total_timesteps:,})"
    elif config.preset == "offline":
        advice = "more or better recordings" if config.algorithm == "cql" else "--algorithm cql"
    else:
        advice = "the fast preset with its default options, or another seed"
    return (
        f"It has learned almost nothing: under {MIN_PIPES_PER_CRASH} pipes per crash. Try {advice}."
    )


def describe_unfinished_warmup(config: TrainingConfig, step_count: int) -> str:
    """For a session whose `step_count` steps ended before its first update."""
    assert isinstance(config.learner, DQNConfig)
    return (
        f"It has learned nothing from these {step_count:,} steps, which were all warm-up: "
        f"learner.learning_starts is {config.learner.learning_starts:,}. "
        "Give more --steps, or a new run a shorter warm-up."
    )


def _is_below_minimum(metrics: CheckpointMetrics) -> bool:
    pipes_per_crash = compute_pipes_per_crash(metrics.total_score, metrics.crash_count)
    return metrics.crash_count > 0 and pipes_per_crash < MIN_PIPES_PER_CRASH
