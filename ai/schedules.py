"""Epsilon and the learning rate, as functions of the step count."""

import math

from ai.config import DQNConfig, LearnerConfig, TabularConfig

FINAL_EPSILON_FRACTION = 0.001
CYCLE_DECAY = 0.99


def compute_epsilon(config: LearnerConfig, step_count: float) -> float:
    """After `schedule_steps`, a decaying schedule is constant and the sinusoid keeps cycling."""
    progress = _compute_progress(config, step_count)
    initial = config.initial_epsilon
    match config.epsilon_schedule:
        case "linear":
            return initial * (1 - min(progress, 1) * (1 - FINAL_EPSILON_FRACTION))
        case "exponential":
            return initial * math.pow(FINAL_EPSILON_FRACTION, min(progress, 1))
        case "sinusoidal":
            cycles = progress * config.epsilon_cycle_count
            amplitude = initial * math.pow(CYCLE_DECAY, 1 + cycles)
            return amplitude * (1 + math.cos(2 * math.pi * cycles)) / 2
        case "constant":
            return initial
        case "greedy":
            return 0.0


def compute_dqn_learning_rate(config: DQNConfig, step_count: int) -> float:
    """Linear annealing, times inverse time decay if `learning_rate_decay_steps` is set."""
    progress = min(_compute_progress(config, step_count), 1)
    fraction = 1 - (1 - config.final_learning_rate_fraction) * progress
    decay_steps = config.learning_rate_decay_steps or math.inf
    return config.learning_rate * fraction / (1 + step_count / decay_steps)


def compute_tabular_learning_rate(config: TabularConfig, step_count: int) -> float:
    """Geometric annealing."""
    progress = min(_compute_progress(config, step_count), 1)
    return config.learning_rate * math.pow(config.final_learning_rate_fraction, progress)


def _compute_progress(config: LearnerConfig, step_count: float) -> float:
    return step_count / (config.schedule_steps or config.total_timesteps)
