"""Converts the arguments of Python calls to the values that the command line's parser gives."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from game.errors import FlappyLabError
from game.lab.agent import Agent
from game.lab.rule_sets import load_rules, load_training_rules, resolve_variant
from game.world.env_core import check_integer
from game.world.rule_ranges import RuleMixture
from game.world.rule_validation import parse_rules
from game.world.rules import (
    DIFFICULTIES,
    SPACINGS,
    CustomRules,
    Difficulty,
    GameVariant,
    RuleSet,
    Spacing,
)
from saves.agent_store import AgentStore
from saves.checkpoint import read_metadata
from saves.files import get_data_directory

type PathArgument = str | os.PathLike[str]
type RulesArgument = PathArgument | Mapping[str, Any] | CustomRules


def open_store() -> AgentStore:
    return AgentStore(get_data_directory())


def convert_path(name: str, value: object) -> Path:
    """`name` is that of the argument, for the error message."""
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or "\0" in path:
        raise FlappyLabError(f"{name} must be a path, not {value!r:.80}.")
    return Path(path)


def check_count(name: str, value: object, maximum: int) -> None:
    """`name` is that of the argument, which must be an integer from 0 to `maximum`."""
    try:
        check_integer(name, value, 0, maximum)
    except ValueError as error:
        raise FlappyLabError(f"{error}.") from error


def convert_reference(agent: PathArgument | Agent) -> str:
    """Return the AGENT argument for `agent`."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    if not isinstance(agent, Agent):
        raise FlappyLabError(f"Expected a name, a path or a trained agent, not {agent!r:.80}.")
    if read_metadata(open_store().resolve_path(agent.reference)).command != agent.metadata.command:
        raise FlappyLabError(
            f"{agent.reference!r} is now another run than this agent's. Pass the name that it "
            "is kept under."
        )
    return agent.reference


def flatten_agents(arguments: Iterable[Any]) -> Iterator[Any]:
    """Each of `arguments` is an agent, or an iterable of agents."""
    for argument in arguments:
        is_iterable = isinstance(argument, Iterable) and not isinstance(
            argument, str | bytes | Mapping
        )
        yield from argument if is_iterable else [argument]


def convert_rules(rules: RulesArgument | None) -> CustomRules | None:
    """`rules` is a name, the path of a TOML file, or the content of one."""
    if rules is None or isinstance(rules, CustomRules):
        return rules
    if isinstance(rules, str | os.PathLike):
        return load_rules(get_data_directory(), os.fspath(rules))
    if not isinstance(rules, Mapping):
        raise FlappyLabError(f"rules must be a name, a path or a dictionary, not {rules!r:.80}.")
    try:
        return CustomRules("custom", parse_rules(rules))
    except ValueError as error:
        raise FlappyLabError(f"Cannot use these rules: {error}.") from error


def convert_training_rules(
    rules: RulesArgument | Sequence[RulesArgument] | None,
) -> CustomRules | RuleMixture | None:
    """As `convert_rules`, but a value can vary, and `rules` can be a list."""
    if rules is None:
        return None
    references: Any = rules if isinstance(rules, list | tuple) and rules else [rules]
    for each in references:
        if not isinstance(each, str | os.PathLike | Mapping | CustomRules):
            raise FlappyLabError(f"rules must be a name, a path or a dictionary, not {each!r:.80}.")
    paths = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in references]
    return load_training_rules(get_data_directory(), paths)


def convert_variant(
    default: RuleSet,
    difficulty: Difficulty | None,
    spacing: Spacing | None,
    rules: RulesArgument | None,
) -> GameVariant:
    for name, value, choices in (
        ("difficulty", difficulty, DIFFICULTIES),
        ("spacing", spacing, SPACINGS),
    ):
        if value is not None and not (isinstance(value, str) and value in choices):
            raise FlappyLabError(f"{name} is one of {', '.join(choices)}, not {value!r}.")
    return resolve_variant(GameVariant(default), difficulty, spacing, convert_rules(rules))
