"""Short greedy episodes that measure weights between validations, for snapshots and the Rival."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from game.lab.agent import Agent
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.evaluation.rollout import Rollout
from game.world.envs import assign_spacings
from game.world.rules import GameVariant
from game.world.seeds import VALIDATION_SEED_START
from game.world.simulation import Simulation


class SkillTestResult(NamedTuple):
    total_score: int
    crash_count: int

    @property
    def pipes_per_crash(self) -> float:
        return compute_pipes_per_crash(self.total_score, self.crash_count)


def run_skill_test(
    agent: Agent, episode_count: int, max_score: int, min_skill: float = 0, seed_offset: int = 0
) -> Generator[None, None, SkillTestResult]:
    """Yields after every tick. It ends early once it cannot reach `min_skill` pipes per crash.

    The episodes have the rules and spacing that `agent` trained on, and validation seeds.
    """
    simulation = Simulation(
        VALIDATION_SEED_START + seed_offset + np.arange(episode_count),
        GameVariant(agent.rule_set).rules,
        assign_spacings(agent.metadata.spacing, episode_count),
    )
    rollout = Rollout(agent, simulation)
    for _ in rollout.run_episodes(max_score):
        max_total_score = np.where(rollout.crashed, rollout.scores, max_score).sum()
        if max_total_score < min_skill * np.count_nonzero(rollout.crashed):
            break
        yield
    return SkillTestResult(int(rollout.scores.sum()), int(rollout.crashed.sum()))


def measure_skill(agent: Agent, episode_count: int, max_score: int) -> SkillTestResult:
    """`run_skill_test` as a blocking call."""
    test = run_skill_test(agent, episode_count, max_score)
    try:
        while True:
            next(test)
    except StopIteration as stop:
        result: SkillTestResult = stop.value
        return result
