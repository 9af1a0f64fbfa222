"""The rules that a run's episodes draw from: its one rule set, or a table of its mixture."""

from functools import lru_cache

import numpy as np

from game.errors import FlappyLabError
from game.lab.training.config import TrainingConfig
from game.world.gap_sampling import GapSamplingConfig, create_gap_pool
from game.world.mixed_simulation import RuleTable
from game.world.rule_ranges import RuleMixture
from game.world.rules import GameRules

# A draw from a range takes as long as about 200 steps, so a short run makes few.
STEPS_PER_DRAW, MIN_DRAW_COUNT, MAX_DRAW_COUNT = 4000, 16, 10_000


def get_training_rules(
    config: TrainingConfig, gap_sampling: GapSamplingConfig
) -> GameRules | RuleTable:
    """`gap_sampling` applies to a table. A single rule set takes its pool separately."""
    if not config.mixture:
        return config.rules
    step_count = config.learner.schedule_steps or config.learner.total_timesteps
    draw_count = min(max(step_count // STEPS_PER_DRAW, MIN_DRAW_COUNT), MAX_DRAW_COUNT)
    return _create_table(config.mixture, draw_count, config.seed, gap_sampling)


@lru_cache(maxsize=1)
def _sample_rules(mixture: RuleMixture, draw_count: int, seed: int) -> list[GameRules]:
    """Each member has an equal share of the result."""
    rng, share = np.random.default_rng(seed), -(-draw_count // len(mixture))
    try:
        return [rules for member in mixture for rules in member.sample_rules(share, rng)]
    except ValueError as error:
        raise FlappyLabError(f"Cannot train on these rules: {error}.") from error


@lru_cache(maxsize=3)
def _create_table(
    mixture: RuleMixture, draw_count: int, seed: int, gap_sampling: GapSamplingConfig
) -> RuleTable:
    all_rules = _sample_rules(mixture, draw_count, seed)
    return RuleTable(all_rules, [create_gap_pool(gap_sampling, rules) for rules in all_rules])
