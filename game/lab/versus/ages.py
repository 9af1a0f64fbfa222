"""An agent at each of its ages, which are its run's snapshots, and the one that suits a player."""

import math
import statistics
from collections.abc import Generator, Iterable, Sequence
from typing import NamedTuple

from game.lab.agent import Agent, is_high_resolution
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.evaluation.rollout import Rollout
from game.lab.recordings import HistoryEntry
from game.lab.training.snapshots import load_snapshots
from game.world.rules import GameVariant
from game.world.seeds import VALIDATION_SEED_START
from game.world.simulation import Simulation
from saves.agent_store import AgentStore

BEGINNER_SCORE = 3.0  # assumed of a player with no recorded game
RECENT_GAME_COUNT = 20
_EPISODE_COUNT, _HIGH_RESOLUTION_EPISODE_COUNT, _MAX_SCORE = 24, 2, 8


class Age(NamedTuple):
    agent: Agent
    total_score: int
    crash_count: int

    @property
    def pipes_per_crash(self) -> float:
        return compute_pipes_per_crash(self.total_score, self.crash_count)


def list_ages(store: AgentStore, best: Agent) -> list[Age]:
    """Return the snapshots, oldest first, and then `best`; or nothing if it has no snapshots.

    The totals are those of the rules that it trained on.
    """
    ages = [
        Age(each.agent, each.info.total_score, each.info.crash_count)
        for each in load_snapshots(store, best.name)
        if each.info.step_count != best.metadata.step_count
    ]
    metrics = best.metadata.metrics
    return [*ages, Age(best, metrics.total_score, metrics.crash_count)] if ages and metrics else []


def measure_ages(ages: Iterable[Age], variant: GameVariant) -> Generator[None, None, list[Age]]:
    """Return `ages` with their totals on `variant`. Yields after every tick."""
    measured = []
    for agent, *_ in ages:
        is_expensive = is_high_resolution(agent.observation_spec)
        episode_count = _HIGH_RESOLUTION_EPISODE_COUNT if is_expensive else _EPISODE_COUNT
        seeds = range(VALIDATION_SEED_START, VALIDATION_SEED_START + episode_count)
        rollout = Rollout(agent, Simulation(seeds, variant.rules, variant.spacing))
        yield from rollout.run_episodes(_MAX_SCORE)
        measured.append(Age(agent, int(rollout.scores.sum()), int(rollout.crashed.sum())))
    return measured


def compute_player_score(entries: Iterable[HistoryEntry], variant: GameVariant) -> float | None:
    """Return the mean of the recent games on `variant`. `entries` are newest first."""
    scores = [entry.score for entry in entries if entry.variant_key == variant.key]
    return statistics.fmean(scores[:RECENT_GAME_COUNT]) if scores else None


def find_nearest_age(ages: Sequence[Age], player_score: float | None) -> int:
    """Return its index. Scores are compared by ratio, and a tie goes to the later age."""
    target = math.log1p(BEGINNER_SCORE if player_score is None else player_score)
    distances = [abs(math.log1p(age.pipes_per_crash) - target) for age in ages]
    return min(reversed(range(len(ages))), key=distances.__getitem__)
