"""Custom rules by name or file, and the variant that a user's options select."""

import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import pathvalidate

from game.errors import USER_ERRORS, FlappyLabError
from game.world.rule_ranges import RuleMixture, RuleRange, convert_to_range, has_varying_value
from game.world.rule_validation import parse_rules
from game.world.rules import (
    BUILT_IN_DIGESTS,
    DIFFICULTIES,
    DIFFICULTY_RULES,
    CustomRules,
    Difficulty,
    GameRules,
    GameVariant,
    Spacing,
)
from saves import outputs
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.files import write_atomically
from saves.names import MAX_NAME_LENGTH, encode_name, get_name_key, validate_name
from saves.toml_files import format_inline_toml, format_toml, read_toml

BUILT_IN_RULES_DIRECTORY = PRETRAINED_DIRECTORY.with_name("rules")
SUFFIX = ".toml"
BUILT_IN_RANGE_NAME = "Random"
_BUILT_IN_RANGE_PATH = BUILT_IN_RULES_DIRECTORY / "ranges" / f"{BUILT_IN_RANGE_NAME}{SUFFIX}"
MAX_MIXTURE_SIZE = 12  # with more, the recorded command might not fit an agent's file
# The built-in rules whose best attainable result is known, with a description for players.
CHALLENGES = {
    "Needle": "Very narrow gaps.",
    "Elevator": "The gaps slide up and down.",
    "Storm": "Gusts push you around.",
    "Ice": "Flaps can freeze or repeat.",
}


def list_rules(data_directory: Path) -> dict[str, Path]:
    """Return the files by the name of their rules: the built-in ones, then the user's."""
    return {_get_name(path): path for path in _list_paths(data_directory).values()}


def find_rules(data_directory: Path, name: str) -> Path | None:
    """An edited Moon.toml is found as "Moon" and as "Moon (edited)"."""
    key, paths = get_name_key(name), _list_paths(data_directory)
    candidates = (path for stem, path in paths.items() if key.startswith(stem))
    matches = (path for path in candidates if get_name_key(_get_name(path)) == key)
    return paths.get(key) or next(matches, None)


def find_unused_name(data_directory: Path, name: str) -> str:
    return outputs.find_unused_name(
        name, partial(find_rules, data_directory), separator=" ", max_length=MAX_NAME_LENGTH
    )


def load_rules(data_directory: Path, reference: str | Path) -> CustomRules:
    """`reference` is a name from `list_rules`, or the path of a TOML file."""
    return _read_rules(resolve_rules_path(data_directory, reference))


def resolve_rules_path(data_directory: Path, reference: str | Path) -> Path:
    """Unlike `find_rules`, it also accepts a path and the built-in range."""
    path = find_rules(data_directory, str(reference)) or Path(reference)
    if pathvalidate.is_valid_filepath(path, platform="auto") and path.is_file():
        return path
    if get_name_key(str(reference)) == get_name_key(BUILT_IN_RANGE_NAME):
        return _BUILT_IN_RANGE_PATH
    names = ", ".join(list_rules(data_directory))
    raise FlappyLabError(f"{str(reference)!r} is neither a rules file nor one of: {names}.")


def load_training_rules(
    data_directory: Path, references: Sequence[str | Path | Mapping[str, Any] | CustomRules]
) -> CustomRules | RuleMixture | None:
    """Return one course, or a mixture if there are several or a value varies.

    A reference can also be a difficulty, or the content of a file, as a mapping or a TOML table.
    """
    if len(references) > MAX_MIXTURE_SIZE:
        raise FlappyLabError(f"A run takes at most {MAX_MIXTURE_SIZE} --rules. Use a range.")
    members = [_load_member(data_directory, reference) for reference in references]
    if len(members) == 1 and isinstance(members[0], CustomRules):
        return members[0]
    return tuple(map(convert_to_range, members)) or None


def format_rules_argument(member: RuleRange) -> str:
    """Return a built-in name, or else the values, since a file can change or be missing."""
    with suppress(*USER_ERRORS):
        name = member.name
        is_built_in = name.casefold() in (*BUILT_IN_DIGESTS, *DIFFICULTIES)
        if (is_built_in or name == BUILT_IN_RANGE_NAME) and member == convert_to_range(
            _load_member(BUILT_IN_RULES_DIRECTORY.parent, name)
        ):
            return name
    return format_inline_toml({"name": member.name} | member.values)


@cache
def load_challenge(name: str) -> CustomRules:
    """`name` is one of CHALLENGES. A user's file of that name does not replace it."""
    return _read_rules(BUILT_IN_RULES_DIRECTORY / f"{name}{SUFFIX}")


def is_challenge(rules: GameRules) -> bool:
    return any(rules.digest == BUILT_IN_DIGESTS[name.lower()] for name in CHALLENGES)


def is_saved(data_directory: Path, custom_rules: CustomRules) -> bool:
    """Return whether `list_rules` has a readable file with that name and those values."""
    path = find_rules(data_directory, custom_rules.name)
    try:
        return path is not None and load_rules(data_directory, path) == custom_rules
    except USER_ERRORS:
        return False


def save_rules(data_directory: Path, name: str, rules: GameRules) -> CustomRules:
    """Replaces the user's rules of that name, if there are any."""
    name = validate_name(name)
    try:
        parse_rules(msgspec.structs.asdict(rules))
    except ValueError as error:
        raise FlappyLabError(f"Cannot save these rules: {error}.") from error
    path = (
        find_rules(data_directory, name)
        or data_directory / "rules" / f"{encode_name(name)}{SUFFIX}"
    )
    if path.parent == BUILT_IN_RULES_DIRECTORY:
        raise FlappyLabError(f"{name!r} comes with Flappy Lab. Choose another name.")
    write_atomically(path, format_rules(rules).encode())
    return load_rules(data_directory, path)


def format_rules(rules: GameRules) -> str:
    """Return the content of a rules file."""
    values = msgspec.to_builtins(rules)  # without unused rules, which an earlier release refuses
    return format_toml({key: value for key, value in values.items() if value is not None})


def resolve_variant(
    default: GameVariant,
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    custom_rules: CustomRules | None = None,
) -> GameVariant:
    """Return `default` with the given options applied."""
    if difficulty and custom_rules:
        raise FlappyLabError("--rules replaces the difficulty, so it cannot go with --difficulty.")
    variant = GameVariant(
        custom_rules or difficulty or default.rule_set, spacing or default.spacing
    )
    if variant.spacing in variant.rules.spacings:
        return variant
    if spacing:
        raise FlappyLabError(
            f"The rules {variant.name!r} set pipe_distance, so they have no {spacing} spacing."
        )
    return GameVariant(variant.rule_set)


def format_variant(variant: GameVariant) -> str:
    has_spacing = len(variant.rules.spacings) > 1
    return f"{variant.name}, {variant.spacing} spacing" if has_spacing else variant.name


def _list_paths(data_directory: Path) -> dict[str, Path]:
    return {
        get_name_key(unquote(path.stem)): path
        for directory in (BUILT_IN_RULES_DIRECTORY, data_directory / "rules")
        for path in sorted(directory.glob(f"*{SUFFIX}", case_sensitive=False))
    }


def _load_member(
    data_directory: Path, reference: str | Path | Mapping[str, Any] | CustomRules
) -> CustomRules | RuleRange:
    if isinstance(reference, CustomRules):
        return reference
    try:
        if isinstance(reference, str) and reference.startswith("{") and reference.endswith("}"):
            reference = tomllib.loads(f"rules = {reference}")["rules"]
        if isinstance(reference, Mapping):
            values = dict(reference)
            return _parse_member(str(values.pop("name", "custom")), values)
    except (ValueError, RecursionError) as error:
        raise FlappyLabError(f"Cannot use these rules: {error}.") from error
    name = str(reference).casefold()
    if name in DIFFICULTY_RULES and not find_rules(data_directory, name):
        return CustomRules(name.title(), DIFFICULTY_RULES[name])
    return _read_member(resolve_rules_path(data_directory, reference))


def _parse_member(name: str, values: dict[str, Any]) -> CustomRules | RuleRange:
    if has_varying_value(values):
        return RuleRange(name, values)
    return CustomRules(name, parse_rules(values))


def _read_member(path: Path) -> CustomRules | RuleRange:
    try:
        if not path.stat().st_size:  # as a failed save leaves it
            raise ValueError("it is empty")
        return _parse_member(unquote(path.stem), read_toml(path))
    except ValueError as error:
        raise FlappyLabError(f"Cannot use {path}: {error}.") from error


def _read_rules(path: Path) -> CustomRules:
    if isinstance(member := _read_member(path), RuleRange):
        keys = ", ".join(member.parse_values()[1])
        raise FlappyLabError(
            f"Cannot use {path}: a course needs one value for {keys}. "
            "Only `flappy train` takes a range of rules."
        )
    return member


def _get_name(path: Path) -> str:
    """Only a file with a built-in name is read, since only its name can depend on its values."""
    name = unquote(path.stem)
    if name.casefold() in (*BUILT_IN_DIGESTS, *DIFFICULTIES):
        with suppress(*USER_ERRORS):
            return _read_rules(path).name
    return name
