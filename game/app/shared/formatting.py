"""Names and quantities as the screens show them."""

import math

from game.app.ui.chart import format_compact_number
from game.lab.agent import get_rules_name, is_told_rules
from game.lab.evaluation.metrics import PipesPerCrash, format_pipes_per_crash
from game.lab.rule_sets import BUILT_IN_RANGE_NAME
from game.world.rules import (
    SPACINGS,
    TICKS_PER_SECOND,
    CustomRules,
    Difficulty,
    GameVariant,
    RuleSet,
    Spacing,
)
from saves.checkpoint import CheckpointMetadata

SPACING_NAMES: dict[Spacing, str] = {name: name.title() for name in SPACINGS}
ALGORITHM_NAMES: dict[str, str] = {
    "dqn": "DQN",
    "ddqn": "Double DQN",
    "q-table": "Q-table",
    "imitation": "Imitation",
    "cloning": "Cloning",
    "cql": "Conservative Q-learning",
}
DIFFICULTY_DESCRIPTIONS: dict[Difficulty, str] = {
    "easy": "Wide gaps. A steady beat passes them all.",
    "moderate": "Middling gaps. A steady beat still works.",
    "hard": "Narrow gaps, each of which takes aim.",
    "general": "A mix of gaps, from narrow to wide.",
}
_TIME_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}


def format_rule_set(rule_set: RuleSet) -> str:
    return rule_set.name if isinstance(rule_set, CustomRules) else rule_set.title()


def describe_rule_set(rule_set: RuleSet) -> str:
    if isinstance(rule_set, CustomRules):
        return "A custom course, with rules of its own."
    return DIFFICULTY_DESCRIPTIONS[rule_set]


def format_course(variant: GameVariant) -> str:
    """Name the rules, with the spacing only if it is not the usual one."""
    return format_rule_set(variant.rule_set) + (", wide" if variant.key.endswith("/wide") else "")


def format_score(total_score: int, crash_count: int) -> str:
    """Format the pipes per crash of totals under one cap, as in a learning curve."""
    return format_pipes_per_crash(total_score, crash_count, lower_bound_prefix="> ")


def describe_pipes_per_crash(figure: PipesPerCrash | None) -> str:
    """Such as "About 210 pipes per crash". Only an exact figure stands without a qualifier."""
    if not figure:
        return "Not evaluated yet"
    if figure.value == math.inf:
        return "Never crashes" if figure.never_crashes else "Can fly for ever"
    prefix = "" if figure.is_exact or figure.is_lower_bound else "about "
    return f"{prefix}{figure.format_value()} pipes per crash".capitalize()


def describe_evaluation_progress(fraction: float) -> str:
    return f"Evaluating: {fraction:.0%}" if fraction else "Waiting to be evaluated"


def format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_clock(seconds: float) -> str:
    """Such as 1:05, or 2:01:05."""
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def format_duration(seconds: float) -> str:
    """In the largest unit that gives 2 or more, such as "90 seconds" or "5 minutes"."""
    for unit, unit_seconds in _TIME_UNITS.items():
        if seconds >= 2 * unit_seconds:
            return format_count(round(seconds / unit_seconds), unit)
    return format_count(round(seconds), "second")


def format_experience(step_count: int, is_technical: bool = False) -> str:
    """Training steps, or for players the time that they take at the game's own speed."""
    if is_technical:
        return f"{format_compact_number(step_count)} steps"
    return format_duration(step_count / TICKS_PER_SECOND)


def format_training_rules(metadata: CheckpointMetadata) -> str:
    name = get_rules_name(metadata)
    if name == BUILT_IN_RANGE_NAME and not metadata.custom_rules:
        return "random courses"
    return name.title() if name == metadata.difficulty else name


def describe_agent(metadata: CheckpointMetadata, is_technical: bool = False) -> str:
    rules_name = format_training_rules(metadata)
    suffix = " · told the rules" if is_told_rules(metadata) else ""
    experience = format_experience(metadata.cumulative_step_count, is_technical)
    if is_technical:
        prefix = "Custom " if metadata.plugins else ""
        return (
            f"{prefix}{ALGORITHM_NAMES[metadata.algorithm]} · {rules_name} · {experience}{suffix}"
        )
    if metadata.dataset:
        return f"Learned {rules_name} from recorded games{suffix}"
    return f"Has played {rules_name} for {experience}{suffix}"
