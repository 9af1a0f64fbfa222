"""What Teach it knows and does, without drawing. Its job's process must not load pygame."""

from dataclasses import dataclass
from typing import Literal

from game.app.core.training_run import TrainingRun
from game.errors import FlappyLabError
from game.jobs import Job
from game.lab.agent import get_rule_set, load_agent
from game.lab.evaluation.results import EvaluationResult, evaluate_policy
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
from saves.agent_store import AgentEntry, AgentStore
from saves.checkpoint import DatasetSummary

type Sufficiency = Literal["too_little", "some", "enough"]

AGENT_NAME_STEM = "pupil"
# docs/results.md has the measurements behind these.
MIN_MINUTES, RECOMMENDED_MINUTES = 5, 20
TEST_EPISODE_COUNT, TEST_MAX_SCORE = 50, 500


@dataclass(frozen=True)
class Demonstrations:
    """The player's own games under one set of rules."""

    rule_set: RuleSet
    entries: list[HistoryEntry]

    @property
    def minutes(self) -> float:
        return sum(entry.tick_count for entry in self.entries) / STEPS_PER_MINUTE

    @property
    def sufficiency(self) -> Sufficiency:
        if self.minutes < MIN_MINUTES:
            return "too_little"
        return "some" if self.minutes < RECOMMENDED_MINUTES else "enough"


def list_demonstrations(recordings: RecordingStore) -> list[Demonstrations]:
    """Return one item for each set of rules, the most played first."""
    groups = []
    for key, entries in group_demonstrations(recordings).items():
        if rule_set := _find_rule_set(key, entries):
            groups.append(Demonstrations(rule_set, entries))
    return sorted(groups, key=lambda group: -group.minutes)


def find_taught_agent(store: AgentStore, rule_set: RuleSet) -> AgentEntry | None:
    """Return the agent that was last trained here on the player's history under `rule_set`."""

    def is_taught(entry: AgentEntry) -> bool:
        metadata = entry.metadata
        if not (metadata and metadata.curve and _is_player_history(metadata.dataset)):
            return False
        return (
            entry.path.with_name(DATASET_FILE_NAME).exists()  # an imported agent has none
            and get_rules_key(get_rule_set(metadata)) == get_rules_key(rule_set)
        )

    entries = filter(is_taught, store.list_agents())
    return max(entries, key=lambda entry: entry.path.stat().st_mtime_ns, default=None)


def is_teaching(training: TrainingRun | None) -> bool:
    progress = training.job.last_value if training and training.job.is_running else None
    return bool(progress and _is_player_history(progress.dataset))


def create_teaching_options(store: AgentStore, rule_set: RuleSet) -> TrainingOptions:
    history = PlayerHistory(store.data_directory, get_rules_key(rule_set))
    return TrainingOptions(store.find_unused_name(AGENT_NAME_STEM), offline=history)


def create_continuation_options(store: AgentStore, name: str, rule_set: RuleSet) -> TrainingOptions:
    """Online Q-learning from the weights of agent `name`, as a new agent."""
    return TrainingOptions(
        store.find_unused_name(f"{name[:28]}-practised"),
        initial_agent=name,
        preset="fast",
        custom_rules=rule_set if isinstance(rule_set, CustomRules) else None,
        difficulty=None if isinstance(rule_set, CustomRules) else rule_set,
    )


def evaluate_taught_agent(
    store: AgentStore, name: str, variant: GameVariant
) -> Job[EvaluationResult]:
    agent = load_agent(store, name)
    return evaluate_policy(agent, variant, TEST_EPISODE_COUNT, TEST_MAX_SCORE)


def _is_player_history(dataset: DatasetSummary | None) -> bool:
    return bool(
        dataset and dataset.name == DATASET_FILE_NAME and not dataset.simulated_episode_count
    )


def _find_rule_set(key: str, entries: list[HistoryEntry]) -> RuleSet | None:
    """Custom rules are only in the files. Returns None if none of those can be read."""
    for difficulty in DIFFICULTIES:
        if key == difficulty:
            return difficulty
    for entry in entries:
        try:
            return read_longest_recording(entry.path).spec.variant.rule_set
        except FlappyLabError:
            continue
    return None
