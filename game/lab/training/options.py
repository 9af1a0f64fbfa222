"""The options of `flappy train` and of the Train form, derived from `TrainingConfig`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import Meta

from ai.config import declare_option
from game.errors import FlappyLabError
from game.lab.training.config import OFFLINE_ALGORITHMS, TrainingConfig
from game.lab.training.dataset import PlayerHistory
from game.lab.training.fields import Field, find_field, flatten_table, format_value, normalize_key
from game.lab.training.presets import NetworkSize
from game.world.rules import CustomRules
from saves.toml_files import read_toml

_OFFLINE_CHOICES = *OFFLINE_ALGORITHMS, "offline"


class _RunOptions(msgspec.Struct):
    """The options that set no field of `TrainingConfig`."""

    network: Annotated[
        NetworkSize,
        declare_option(
            "network",
            "The small one sees 16 x 6 pixels; the thesis's sees 80 x 80 and is far slower.",
        ),
    ]
    minutes: Annotated[
        float,
        Meta(ge=0.01, le=100_000),
        declare_option("minutes", "Stop by this time, even if steps are left."),
    ]


@dataclass(frozen=True)
class Option:
    """Either `choices` is not empty, or the option is a number of `value_type` within bounds."""

    name: str
    description: str
    path: tuple[str, ...]  # of the field that it sets; empty if it sets none
    annotation: Any
    value_type: type[str] | type[int] | type[float]
    choices: tuple[str, ...] = ()
    minimum: float = 0
    maximum: float = 0
    offline_choices: tuple[str, ...] = ()  # further choices, which need recordings

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def describe_values(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices + self.offline_choices)}"
        noun = "a whole number" if self.value_type is int else "a number"
        return f"{noun} from {self.minimum:,} to {self.maximum:,}"

    def validate(self, value: Any) -> Any:
        if self.choices:
            is_valid = value in self.choices + self.offline_choices
        else:
            is_in_range = isinstance(value, int | float) and self.minimum <= value <= self.maximum
            is_valid = is_in_range and value == self.value_type(value)
        if not is_valid:
            raise FlappyLabError(f"{self.flag} is {self.describe_values()}, not {value}.")
        return self.value_type(value)


def _find_options(annotation: Any, path: tuple[str, ...] | None) -> Iterator[Option]:
    """Walk a type annotation. A `path` of None marks options that set no field."""
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        for field in msgspec.structs.fields(annotation):
            yield from _find_options(field.type, None if path is None else (*path, field.name))
    elif get_origin(annotation) is Union:
        for member in get_args(annotation):
            yield from _find_options(member, path)
    elif get_origin(annotation) is Annotated:
        inner, *constraints, declaration = get_args(annotation)
        if not declaration.extra:
            return
        common = declaration.extra["option"], declaration.description, path or (), annotation
        if constraints:
            yield Option(*common, inner, minimum=constraints[0].ge, maximum=constraints[0].le)
        else:
            offline = tuple(each for each in get_args(inner) if each in _OFFLINE_CHOICES)
            choices = tuple(each for each in get_args(inner) if each not in offline)
            yield Option(*common, str, choices=choices, offline_choices=offline)


OPTIONS = {
    option.name: option
    for option in chain(_find_options(TrainingConfig, ()), _find_options(_RunOptions, None))
}


_OPTION_NAMES = {".".join(option.path): name for name, option in OPTIONS.items() if option.path}

type FieldSettings = Mapping[str, Any] | Iterable[str]  # nested or dotted keys, or "KEY=VALUE"


def get_field_key(name: str) -> str:
    """Return the key of the field that an override sets. It is empty if it sets none."""
    return ".".join(OPTIONS[name].path) if name in OPTIONS else name


def get_override_name(key: str) -> str:
    """A field that has an option goes by that option's name, so that it has one name only."""
    return _OPTION_NAMES.get(key, key)


def find_override(typed_key: str) -> tuple[str, Field]:
    """Return the override's name, and the field that parses its values."""
    if option := OPTIONS.get(normalize_key(typed_key)):
        return option.name, Field(option.name, option.annotation)
    field = find_field(typed_key)
    return get_override_name(field.key), field


def parse_settings(settings: FieldSettings) -> dict[str, Any]:
    """Return overrides by name. Raises FlappyLabError for an invalid key or value."""
    pairs: Iterable[tuple[str, Any]]
    if isinstance(settings, Mapping):
        pairs = flatten_table(settings)
    else:
        pairs = map(split_assignment, [settings] if isinstance(settings, str) else settings)
    overrides: dict[str, Any] = {}
    for typed_key, value in pairs:
        name, field = find_override(typed_key)
        _add_override(overrides, name, field.parse(value))
    return overrides


def read_config(source: Path | str | Mapping[str, Any]) -> dict[str, Any]:
    """Return the overrides that a TOML file, or its content, sets."""
    if isinstance(source, Mapping):
        return parse_settings(source)
    table = read_toml(Path(source))
    try:
        return parse_settings(table)
    except FlappyLabError as error:
        raise FlappyLabError(f"Cannot use {source}: {error}") from error


def split_assignment(text: str) -> tuple[str, str]:
    key, separator, value = text.strip("'").partition("=")
    if not (separator and value.strip()):
        raise FlappyLabError(f"{text!r:.60} must be KEY=VALUE, such as rewards.crash=-5.")
    return key, value


def _add_override(overrides: dict[str, Any], name: str, value: Any) -> None:
    if overrides.setdefault(name, value) != value:
        raise FlappyLabError(
            f"{get_field_key(name) or name} is given twice: "
            f"as {format_value(overrides[name])} and as {format_value(value)}."
        )


class TrainingOptions:
    """What a user asked for.

    `overrides` holds only what was given: by option name, or else by the key of the field.
    """

    def __init__(
        self,
        name: str,
        *,
        initial_agent: str | None = None,
        resume: bool = False,
        custom_rules: CustomRules | None = None,
        config: Path | str | Mapping[str, Any] | None = None,
        set: FieldSettings | None = None,
        offline: Path | str | PlayerHistory | None = None,
        record: Path | str | None = None,
        **options: Any,
    ) -> None:
        """`config` is a TOML file or its content. The other arguments take precedence over it.

        `offline` has the recordings to learn from, and `record` receives the run's experience.
        None means not given. Raises FlappyLabError for an invalid option.
        """
        for unknown in options.keys() - OPTIONS.keys():
            raise FlappyLabError(
                f"{unknown!r} is not one of the options {', '.join(OPTIONS)}. "
                "Pass any other training setting as set={KEY: VALUE}."
            )
        self.name = name
        self.initial_agent = initial_agent
        self.resume = resume
        self.custom_rules = custom_rules
        self.offline = Path(offline) if isinstance(offline, str) else offline
        self.record = None if record is None else Path(record)
        overrides = parse_settings(set or {})
        for key, option in OPTIONS.items():
            if options.get(key) is not None:
                _add_override(overrides, key, option.validate(options[key]))
        file_overrides = read_config(config or {})
        if custom_rules or "difficulty" in overrides:  # either replaces all of the file's rules
            file_overrides = {
                key: value
                for key, value in file_overrides.items()
                if key != "difficulty" and not key.startswith("rules.")
            }
        self.overrides: dict[str, Any] = file_overrides | overrides
        if initial_agent and resume:
            raise FlappyLabError("--from starts a new run, so it cannot go with --resume.")
        if initial_agent and "network" in self.overrides:
            raise FlappyLabError(
                "--from keeps that agent's network, so it cannot go with --network."
            )
