"""Short greedy episodes that measure a checkpoint, for the learning curve and for selection.

Every checkpoint is validated on the same pipes, from seeds that no evaluation uses.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np

from game.lab.agent import Agent, is_high_resolution
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.evaluation.rollout import Rollout
from game.lab.training.config import TrainingConfig, ValidationConfig
from game.lab.training.mixture import get_training_rules
from game.world.envs import assign_spacings
from game.world.gap_sampling import GapSamplingConfig, create_gap_pool
from game.world.mixed_simulation import RuleTable, create_simulation
from game.world.rewards import compute_rewards
from game.world.rules import GameRules, GameVariant
from game.world.seeds import VALIDATION_SEED_START

NUM_ENVS, HIGH_RESOLUTION_NUM_ENVS = 128, 16
_VALUE_SAMPLE_PERIOD = 7  # in ticks; it shares no factor with the period of the pipes


class ScoreTotals(NamedTuple):
    total_score: int
    crash_count: int

    @property
    def pipes_per_crash(self) -> float:
        return compute_pipes_per_crash(self.total_score, self.crash_count)


class ValidationResult(NamedTuple):
    """The fields are those of `CheckpointMetrics`."""

    total_score: int
    crash_count: int
    predicted_value: float
    discounted_return: float
    stress_score: int | None = None
    stress_crash_count: int | None = None


def get_next_validation_step(config: ValidationConfig, step_count: int) -> int:
    """Early validations are frequent: the policy changes fastest then, and episodes are short."""
    return step_count + min(max(step_count // 3, config.min_interval), config.max_interval)


def validate_checkpoint(
    agent: Agent, config: TrainingConfig, has_timed_out: Callable[[], bool] = lambda: False
) -> Generator[None, None, ValidationResult]:
    """Yields after every tick. Once `has_timed_out`, it returns what it has measured so far."""
    result = yield from _run_validation(agent, config, has_timed_out)
    if result.crash_count > 1 or is_high_resolution(agent.observation_spec) or has_timed_out():
        return result
    rules = get_training_rules(config, config.validation.stress_gaps)
    stress = yield from _run_stress_test(agent, rules, config.validation, has_timed_out)
    return result._replace(stress_score=stress.total_score, stress_crash_count=stress.crash_count)


def run_short_evaluation(
    agent: Agent,
    episode_count: int,
    max_score: int,
    min_pipes_per_crash: float = 0,
    seed_offset: int = 0,
) -> Generator[None, None, ScoreTotals]:
    """Measure weights between validations, for snapshots and the Rival. Yields after every tick.

    It ends early once it cannot reach `min_pipes_per_crash`.
    """
    rules = GameVariant(agent.rule_set).rules
    rollout = _create_rollout(agent, rules, GapSamplingConfig(), episode_count, seed_offset)
    for _ in rollout.run_episodes(max_score):
        max_total_score = np.where(rollout.crashed, rollout.scores, max_score).sum()
        if max_total_score < min_pipes_per_crash * np.count_nonzero(rollout.crashed):
            break
        yield
    return _get_totals(rollout)


def _create_rollout(
    agent: Agent,
    rules: GameRules | RuleTable,
    gap_sampling: GapSamplingConfig,
    num_envs: int | None = None,
    seed_offset: int = 0,
) -> Rollout:
    """The episodes have validation seeds, and the spacing that `agent` trained on."""
    is_expensive = is_high_resolution(agent.observation_spec)
    num_envs = num_envs or (HIGH_RESOLUTION_NUM_ENVS if is_expensive else NUM_ENVS)
    simulation = create_simulation(
        VALIDATION_SEED_START + seed_offset + np.arange(num_envs),
        rules,
        assign_spacings(agent.metadata.spacing, num_envs),
        create_gap_pool(gap_sampling, rules) if isinstance(rules, GameRules) else None,
    )
    return Rollout(agent, simulation)


def _get_totals(rollout: Rollout) -> ScoreTotals:
    return ScoreTotals(int(rollout.scores.sum()), int(rollout.crashed.sum()))


def _run_validation(
    agent: Agent, config: TrainingConfig, has_timed_out: Callable[[], bool]
) -> Generator[None, None, ValidationResult]:
    uniform = GapSamplingConfig()
    rollout = _create_rollout(agent, get_training_rules(config, uniform), uniform)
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
        *_get_totals(rollout),
        predicted_value=values[is_sampled].mean().item(),
        discounted_return=returns[is_sampled].mean().item(),
    )


def _run_stress_test(
    agent: Agent,
    rules: GameRules | RuleTable,
    config: ValidationConfig,
    has_timed_out: Callable[[], bool],
) -> Generator[None, None, ScoreTotals]:
    """On uniformly sampled gaps, distinguishing two good agents would take minutes."""
    rollout = _create_rollout(agent, rules, config.stress_gaps)
    tick_count = max(agent.metadata.step_count // config.steps_per_stress_tick, config.tick_count)
    for _ in rollout.run_episodes(max_ticks=min(tick_count, config.max_stress_ticks)):
        if np.count_nonzero(rollout.crashed) >= config.max_stress_crashes or has_timed_out():
            break
        yield
    return _get_totals(rollout)
