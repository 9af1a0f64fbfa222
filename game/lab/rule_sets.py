"""Custom rules by name or file, and the variant that a user's options select."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote

import msgspec
import pathvalidate

from game.errors import USER_ERRORS, FlappyLabError
from game.world.rule_validation import parse_rules
from game.world.rules import (
    BUILT_IN_DIGESTS,
    DIFFICULTIES,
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
from saves.toml_files import format_toml, read_toml

BUILT_IN_RULES_DIRECTORY = PRETRAINED_DIRECTORY.with_name("rules")
SUFFIX = ".toml"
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
    path = find_rules(data_directory, str(reference)) or Path(reference)
    if not (pathvalidate.is_valid_filepath(path, platform="auto") and path.is_file()):
        names = ", ".join(list_rules(data_directory))
        raise FlappyLabError(f"{str(reference)!r} is neither a rules file nor one of: {names}.")
    return _read_rules(path)


@cache
def load_challenge(name: str) -> CustomRules:
    """`name` is one of CHALLENGES. A user's file of that name does not replace it."""
    return _read_rules(BUILT_IN_RULES_DIRECTORY / f"{name}{SUFFIX}")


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


def _read_rules(path: Path) -> CustomRules:
    try:
        if not path.stat().st_size:  # as a failed save leaves it
            raise ValueError("it is empty")
        return CustomRules(unquote(path.stem), parse_rules(read_toml(path)))
    except ValueError as error:
        raise FlappyLabError(f"Cannot use {path}: {error}.") from error


def _get_name(path: Path) -> str:
    """Only a file with a built-in name is read, since only its name can depend on its values."""
    name = unquote(path.stem)
    if name.casefold() in (*BUILT_IN_DIGESTS, *DIFFICULTIES):
        with suppress(*USER_ERRORS):
            return _read_rules(path).name
    return name
