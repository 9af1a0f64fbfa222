"""Short greedy episodes that measure a checkpoint, for the learning curve and for selection.

Every checkpoint is validated on the same pipes, from seeds that no evaluation uses.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from game.lab.agent import Agent, is_high_resolution
from game.lab.evaluation.rollout import Rollout
from game.lab.training.config import TrainingConfig, ValidationConfig
from game.world.envs import assign_spacings
from game.world.gap_sampling import GapSamplingConfig, create_gap_pool
from game.world.rewards import compute_rewards
from game.world.rules import GameRules
from game.world.seeds import VALIDATION_SEED_START
from game.world.simulation import Simulation

NUM_ENVS, HIGH_RESOLUTION_NUM_ENVS = 128, 16
_VALUE_SAMPLE_PERIOD = 7  # in ticks; it shares no factor with the period of the pipes


class ValidationResult(NamedTuple):
    """The fields are those of `CheckpointMetrics`."""

    total_score: int
    crash_count: int
    predicted_value: float
    discounted_return: float
    stress_score: int | None = None
    stress_crash_count: int | None = None


def get_next_validation_step(config: ValidationConfig, step_count: int) -> int:
    """Early validations are frequent: skill changes fastest then, and episodes are short."""
    return step_count + min(max(step_count // 3, config.min_interval), config.max_interval)


def validate_checkpoint(
    agent: Agent, config: TrainingConfig, has_timed_out: Callable[[], bool] = lambda: False
) -> Generator[None, None, ValidationResult]:
    """Yields after every tick. Once `has_timed_out`, it returns what it has measured so far."""
    result = yield from _run_validation(agent, config, has_timed_out)
    if result.crash_count > 1 or is_high_resolution(agent.observation_spec) or has_timed_out():
        return result
    rollout = yield from _run_stress_test(agent, config.rules, config.validation, has_timed_out)
    return result._replace(
        stress_score=int(rollout.scores.sum()), stress_crash_count=int(rollout.crashed.sum())
    )


def _create_rollout(agent: Agent, rules: GameRules, gap_sampling: GapSamplingConfig) -> Rollout:
    num_envs = HIGH_RESOLUTION_NUM_ENVS if is_high_resolution(agent.observation_spec) else NUM_ENVS
    simulation = Simulation(
        VALIDATION_SEED_START + np.arange(num_envs),
        rules,
        assign_spacings(agent.metadata.spacing, num_envs),
        gap_pool=create_gap_pool(gap_sampling, rules),
    )
    return Rollout(agent, simulation)


def _run_validation(
    agent: Agent, config: TrainingConfig, has_timed_out: Callable[[], bool]
) -> Generator[None, None, ValidationResult]:
    rollout = _create_rollout(agent, config.rules, GapSamplingConfig())
    simulation = rollout.simulation
    shape = config.validation.tick_count + 1, len(simulation)
    values, returns = np.zeros((2, *shape))
    is_sampled, terminated = np.zeros((2, *shape), np.bool_)
    values[0], is_sampled[0] = rollout.q_values.max(axis=1), True
    for tick, _ in enumerate(rollout.run_episodes(max_ticks=config.validation.tick_count)):
        envs = rollout.env_indices
        # The values were learned from the training rewards, so the returns use those too.
        returns[tick, envs], terminated[tick, envs] = compute_rewards(
            config.rewards, simulation.scored, simulation.clearance
        )
        if rollout.tick_count % _VALUE_SAMPLE_PERIOD == 0:
            values[tick + 1, envs] = rollout.q_values.max(axis=1)
            is_sampled[tick + 1, envs] = ~simulation.crashed
        if has_timed_out():
            break
        yield
    for tick in reversed(range(rollout.tick_count)):
        returns[tick] += config.learner.discount * returns[tick + 1] * ~terminated[tick]
    if not rollout.crashed.all():  # the returns of the later ticks are truncated
        is_sampled[(rollout.tick_count + 1) // 2 :] = False
    return ValidationResult(
        total_score=int(rollout.scores.sum()),
        crash_count=int(rollout.crashed.sum()),
        predicted_value=values[is_sampled].mean().item(),
        discounted_return=returns[is_sampled].mean().item(),
    )


def _run_stress_test(
    agent: Agent, rules: GameRules, config: ValidationConfig, has_timed_out: Callable[[], bool]
) -> Generator[None, None, Rollout]:
    """On uniformly sampled gaps, distinguishing two good agents would take minutes."""
    rollout = _create_rollout(agent, rules, config.stress_gaps)
    tick_count = max(agent.metadata.step_count // config.steps_per_stress_tick, config.tick_count)
    for _ in rollout.run_episodes(max_ticks=min(tick_count, config.max_stress_ticks)):
        if np.count_nonzero(rollout.crashed) >= config.max_stress_crashes or has_timed_out():
            break
        yield
    return rollout
