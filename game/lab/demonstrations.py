"""The player's own games as training data, and how an agent trained on them compares."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from game.errors import FlappyLabError
from game.jobs import Job
from game.lab.agent import get_rule_set, load_agent
from game.lab.evaluation.metrics import PipesPerCrash, compute_pipes_per_crash
from game.lab.evaluation.results import evaluate_policy
from game.lab.recordings import HistoryEntry, RecordingStore, read_longest_recording
from game.lab.training.dataset import (
    DATASET_FILE_NAME,
    STEPS_PER_MINUTE,
    PlayerHistory,
    get_rules_key,
    group_demonstrations,
)
from game.lab.training.options import TrainingOptions
from game.world.rules import DIFFICULTIES, CustomRules, GameVariant, RuleSet
from saves.agent_store import AgentStore
from saves.checkpoint import CheckpointMetadata, DatasetSummary

type Sufficiency = Literal["none", "too_little", "some", "enough"]
type Verdict = Literal["agent", "player", "similar", "unknown"]  # who passes more pipes

# docs/results.md has the measurements behind these.
MIN_MINUTES, RECOMMENDED_MINUTES = 5, 20
EVALUATION_EPISODE_COUNT, EVALUATION_MAX_SCORE = 50, 500
_SIMILAR_RATIO = 1.3  # closer than this, a few dozen crashes cannot tell two players apart


@dataclass(frozen=True)
class Demonstrations:
    """The player's own games under one set of rules, newest first."""

    rule_set: RuleSet
    entries: list[HistoryEntry]

    @property
    def minutes(self) -> float:
        return sum(entry.tick_count for entry in self.entries) / STEPS_PER_MINUTE

    @property
    def sufficiency(self) -> Sufficiency:
        if self.minutes < MIN_MINUTES:
            return "too_little" if self.entries else "none"
        return "some" if self.minutes < RECOMMENDED_MINUTES else "enough"


class Comparison(NamedTuple):
    """Both figures are the mean score of a game that has no score cap."""

    player: PipesPerCrash
    agent: PipesPerCrash

    @property
    def verdict(self) -> Verdict:
        lower, higher = sorted(self, key=lambda figure: figure.value)
        if lower.is_lower_bound:
            return "unknown"
        if higher.value <= max(lower.value * _SIMILAR_RATIO, lower.value + 1):
            return "unknown" if higher.is_lower_bound else "similar"
        return "agent" if higher is self.agent else "player"


def list_demonstrations(recordings: RecordingStore) -> list[Demonstrations]:
    """Return one item for each set of rules, the most played first."""
    groups = []
    for key, entries in group_demonstrations(recordings).items():
        if rule_set := _find_rule_set(key, entries):
            groups.append(Demonstrations(rule_set, entries))
    return sorted(groups, key=lambda group: -group.minutes)


def find_demonstrations(groups: list[Demonstrations], rule_set: RuleSet | None) -> Demonstrations:
    """Return the group of `rule_set`, or if it has none the first of `groups`, if any."""
    key = rule_set and get_rules_key(rule_set)
    default = groups[0] if groups else Demonstrations(rule_set or "general", [])
    return next((group for group in groups if get_rules_key(group.rule_set) == key), default)


def create_offline_options(store: AgentStore, name: str, rule_set: RuleSet) -> TrainingOptions:
    history = PlayerHistory(store.data_directory, get_rules_key(rule_set))
    return TrainingOptions(name, offline=history)


def create_online_options(store: AgentStore, name: str, rule_set: RuleSet) -> TrainingOptions:
    """Online Q-learning from the weights of the offline agent `name`, as a new agent."""
    return TrainingOptions(
        store.find_unused_name(f"{name[:28]}-practised"),
        initial_agent=name,
        preset="fast",
        custom_rules=rule_set if isinstance(rule_set, CustomRules) else None,
        difficulty=None if isinstance(rule_set, CustomRules) else rule_set,
    )


def is_player_history(dataset: DatasetSummary) -> bool:
    return dataset.name == DATASET_FILE_NAME and not dataset.simulated_episode_count


def get_training_variant(metadata: CheckpointMetadata) -> GameVariant:
    """For a run on mixed spacings, this has the standard one."""
    return GameVariant(get_rule_set(metadata), "wide" if metadata.spacing == "wide" else "standard")


def compare_with_player(store: AgentStore, name: str) -> Job[float | Comparison]:
    """Evaluate the offline agent `name`. Yields the progress, and returns the comparison."""
    agent = load_agent(store, name)
    dataset, variant = agent.metadata.dataset, get_training_variant(agent.metadata)
    if dataset is None:
        raise FlappyLabError(f"{name!r} did not learn from recorded games.")
    for result in evaluate_policy(agent, variant, EVALUATION_EPISODE_COUNT, EVALUATION_MAX_SCORE):
        yield result.progress
    value = compute_pipes_per_crash(dataset.total_score, dataset.crash_count)
    # Totals give no interval. Without a crash, they are a lower bound.
    player = PipesPerCrash(value, value, value if dataset.crash_count else math.inf)
    return Comparison(player, result.estimate_pipes_per_crash())


def _find_rule_set(key: str, entries: list[HistoryEntry]) -> RuleSet | None:
    """Custom rules are only in the files. Returns None if none of those can be read."""
    if key in DIFFICULTIES:
        return key
    for entry in entries:
        with suppress(FlappyLabError):
            return read_longest_recording(entry.path).spec.variant.rule_set
    return None
