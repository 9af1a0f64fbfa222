"""The fields of `TrainingConfig` by key, such as `rewards.crash`, and their values as text."""

import difflib
import re
import textwrap
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
import numpy as np
from msgspec import Meta, inspect

from ai.config import Loss, declare_option, describe
from game.errors import FlappyLabError
from game.lab.training.config.presets import CAREFUL, FAST, THESIS, get_preset
from game.lab.training.config.schema import OFFLINE_ALGORITHMS, NetworkSize, TrainingConfig
from game.world.rule_validation import RULE_LIMITS
from game.world.rules import GameRules
from saves.toml_files import FORMAT, format_inline_toml, read_toml

type FieldSettings = Mapping[str, Any] | Iterable[str]  # nested or dotted keys, or "KEY=VALUE"

MAX_VALUE_LENGTH = 4000  # of a typed value, in characters
# These follow from other fields, unless they are given.
DERIVED_KEYS = (
    "network.value_range",
    "learner.max_replay_bytes",
    "rewards.proximity_penalty",
    "validation.metric",
)
_THESIS_CONVOLUTIONS = msgspec.to_builtins(THESIS.network)["convolutions"]
_OFFLINE_CHOICES = *OFFLINE_ALGORITHMS, "offline"
_NONE_WORDS = "none", "null"
_TRUE_WORDS, _FALSE_WORDS = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "none")
# In a list, these commas could be thousands separators: 1,500 without brackets, and [16,384,000].
_AMBIGUOUS_COMMA = re.compile(r"^(?![\[(]).*?(?<![\d.])[1-9],\d{3}(?![\d.])|\d,0\d\d")
# What other libraries call these fields. They are only suggested.
_SYNONYMS = {
    "gamma": "learner.discount",
    "lr": "learner.learning_rate",
    "buffer_size": "learner.replay_capacity",
    "replay_size": "learner.replay_capacity",
    "layers": "network.hidden_sizes",
    "net_arch": "network.hidden_sizes",
    "alive": "rewards.tick",
    "death": "rewards.crash",
}
_CONFIG_HEADER = f"""\
# For `flappy train NAME --config FILE`. Every key is optional, and defaults to the preset's value.
# A key that is commented out follows from the others, unless you set it.
format = {FORMAT}"""


class _AmbiguousValueError(ValueError):
    pass


@dataclass(frozen=True)
class Field:
    key: str  # dotted, such as `learner.total_timesteps`
    option: str  # its alias on the command line, such as `steps`; empty if it has none
    description: str
    limits: str  # such as "a number from 0 to 1"
    choices: tuple[str, ...]  # empty if it is not one of a few words
    offline_choices: tuple[str, ...]  # further choices, which need recordings
    annotation: Any

    @property
    def name(self) -> str:
        """The one spelling under which overrides hold this field."""
        return self.option or self.key

    @property
    def flag(self) -> str:
        return "--" + self.option.replace("_", "-") if self.option else ""

    @property
    def default(self) -> str:
        """The fast preset's value as text, or else that of the first preset that has the field."""
        presets = FAST, CAREFUL, get_preset("q-table", "fast")
        values = (each[self.key] for each in map(get_field_values, presets) if self.key in each)
        return "random" if self.key == "seed" else format_value(next(values, None))

    def parse(self, value: object, label: str = "") -> Any:
        """Convert text as people type it, or a Python value. Errors call the field `label`."""
        try:
            typed_value = _interpret(value, inspect.type_info(self.annotation))
            return msgspec.to_builtins(msgspec.convert(typed_value, self.annotation))
        except _AmbiguousValueError as error:
            raise FlappyLabError(f"For {label or self.name}, {error}.") from error
        except (ValueError, OverflowError, RecursionError) as error:
            raise FlappyLabError(
                f"{label or self.name} cannot be {value!r:.60}. It is {self.limits}."
            ) from error


def _walk_fields(annotation: Any, key: str = "") -> Iterator[Field]:
    """Yield a field for each leaf of the type `annotation`, whose own key is `key`."""
    members = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    if sections := [each for each in members if hasattr(each, "__struct_fields__")]:
        for field in (field for section in sections for field in msgspec.structs.fields(section)):
            if field.name not in ("custom_rules", "mixture"):  # `rules.*` and --rules set them
                yield from _walk_fields(field.type, f"{key}.{field.name}".lstrip("."))
        return
    type_info = inspect.type_info(annotation)
    option = (getattr(type_info, "extra", None) or {}).get("option", "")
    description = (getattr(type_info, "extra_json_schema", None) or {}).get("description", "")
    inner = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    words = get_args(inner) if get_origin(inner) is Literal else ()
    limits = f"one of {', '.join(words)}" if words else _describe_type(type_info)
    if limit := RULE_LIMITS.get(key.removeprefix("rules.")):
        noun = "whole numbers" if limit.max_count else limit.noun
        limits = f"{noun} from {limit.minimum} to {limit.maximum}, in {limit.unit}"
    choices = tuple(word for word in words if word not in _OFFLINE_CHOICES)
    offline_choices = tuple(word for word in words if word in _OFFLINE_CHOICES)
    yield Field(key, option, description, limits, choices, offline_choices, annotation)


def _describe_type(type_info: inspect.Type) -> str:
    match type_info:
        case inspect.Metadata():
            return _describe_type(type_info.type)
        case inspect.UnionType():
            return f"{_describe_type(type_info.types[0])}, or none"
        case inspect.BoolType():
            return "true or false"
        case inspect.VarTupleType():
            return f"a list, in which each is {_describe_type(type_info.item_type)}"
        case inspect.TupleType():
            return f"a list of {len(type_info.item_types)} numbers"
        case inspect.StructType():
            return f"a table of {', '.join(field.name for field in type_info.fields)}"
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(type_info, inspect.IntType) else "a number"
            bounds = {
                "from": type_info.ge,
                "above": type_info.gt,
                "to" if type_info.ge is not None else "and at most": type_info.le,
                "to under": type_info.lt,
            }
            parts = (f"{word} {bound:,.12g}" for word, bound in bounds.items() if bound is not None)
            return " ".join([noun, *parts])
    return "text"


# What each key holds. `resolve_config` translates those outside `TrainingConfig` to stored fields.
_ANNOTATIONS = {
    "": TrainingConfig,
    "network.size": Annotated[
        NetworkSize,
        declare_option(
            "network",
            "The small one sees 16 x 6 pixels; the thesis's sees 80 x 80 and is far slower.",
        ),
    ],
    "minutes": Annotated[
        float,
        Meta(ge=0.01, le=100_000),
        declare_option("minutes", "Stop by this time, even if steps are left."),
    ],
    "observation.kind": Annotated[
        Literal["pixels", "pixels_and_rules", "features", "scaled_features"],
        describe("What the agent sees."),
    ],
    "learner.target_network": Annotated[
        bool, describe("Without a target network, the online network gives its own targets.")
    ],
    "learner.loss": Annotated[
        Loss,
        describe(
            "How the error of a predicted value is measured. Cross-entropy resolves small risks, "
            "and Huber limits the effect of large errors."
        ),
    ],
    "rules.name": Annotated[str, Meta(min_length=1, max_length=255), describe("The rules' name.")],
    "rules": GameRules,
}
FIELDS = {
    field.key: field
    for key, annotation in _ANNOTATIONS.items()
    for field in _walk_fields(annotation, key)
}
OPTIONS = {field.option: field for field in FIELDS.values() if field.option}


def find_field(typed_key: str) -> Field:
    """`typed_key` is an option's name, or a key, whose section is optional if it is unique."""
    key = re.sub(r"^custom_rules\.(rules\.)?", "rules.", _normalize_word(typed_key))
    if field := OPTIONS.get(key) or FIELDS.get(key):
        return field
    matches = [each for each in FIELDS if each.endswith(f".{key}")]
    if len(matches) == 1:
        return FIELDS[matches[0]]
    if matches := matches or [each for each in FIELDS if each.startswith(f"{key}.")]:
        raise FlappyLabError(
            f"{typed_key!r} needs its full key, such as {' or '.join(matches[:2])}."
        )
    names = {each.rpartition(".")[2]: each for each in FIELDS} | _SYNONYMS
    matches = difflib.get_close_matches(key[:100].rpartition(".")[2], names, 1, 0.75)
    matches = [names[name] for name in matches] or difflib.get_close_matches(key[:100], FIELDS, 1)
    suggestion = f"Did you mean {matches[0]}? " if matches else ""
    raise FlappyLabError(
        f"{typed_key!r:.60} is not a training setting. {suggestion}"
        "`flappy train --print-config` lists them."
    )


def get_field_values(config: TrainingConfig) -> dict[str, Any]:
    """Return the value of each key of `FIELDS` that `config` has."""
    values = dict(flatten_table(msgspec.to_builtins(config)))
    values |= flatten_table(msgspec.structs.asdict(config.rules), "rules.")
    values["rules.name"] = config.custom_rules.name if config.custom_rules else None
    if config.loss:
        is_thesis_network = values["network.convolutions"] == _THESIS_CONVOLUTIONS
        values["network.size"] = "thesis" if is_thesis_network else "small"
        values["learner.loss"] = config.loss
        # A target network that is copied at every update is equivalent to none.
        target_update = values["learner.tau"], values["learner.target_update_period"]
        values["learner.target_network"] = target_update != (1, 1)
    return {key: values[key] for key in FIELDS if key in values}


def flatten_table(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested mappings with its dotted key."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten_table(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def parse_settings(settings: FieldSettings, **options: Any) -> dict[str, Any]:
    """Return `settings` and `options` by `Field.name`. Raises FlappyLabError if one is invalid."""
    pairs: Iterable[tuple[str, Any]]
    if isinstance(settings, Mapping):
        pairs = flatten_table(settings)
    else:
        is_single = isinstance(settings, str) or not isinstance(settings, Iterable)
        pairs = map(split_assignment, [settings] if is_single else settings)
    entries = [(find_field(key), value, "") for key, value in pairs]
    entries += [(OPTIONS[name], value, OPTIONS[name].flag) for name, value in options.items()]
    overrides: dict[str, Any] = {}
    for field, typed_value, label in entries:
        value = field.parse(typed_value, label)
        if overrides.setdefault(field.name, value) != value:
            raise FlappyLabError(
                f"{field.key} is given twice: "
                f"as {format_value(overrides[field.name])} and as {format_value(value)}."
            )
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


def split_assignment(text: object) -> tuple[str, str]:
    key, separator, value = str(text).strip("'").partition("=")
    if not (isinstance(text, str) and separator and value.strip()):
        raise FlappyLabError(f"{text!r:.60} must be KEY=VALUE, such as rewards.crash=-5.")
    return key, value


def format_value(value: Any) -> str:
    """Return text that `Field.parse` converts back to `value`."""
    match value:
        case None | bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case tuple():
            text = ",".join(map(format_value, value))
            is_plain = text and "{" not in text and not _AMBIGUOUS_COMMA.search(text)
            return text if is_plain else format_inline_toml(value)
    return str(value)


def format_config(config: TrainingConfig, overrides: Mapping[str, Any]) -> str:
    """Return a commented TOML file. A derived key is commented out, unless `overrides` has it."""
    values = get_field_values(config)
    implied_keys = {*DERIVED_KEYS, "seed", "learner.target_network", "network.size"}
    if config.loss and config.replay_bytes > values["learner.max_replay_bytes"]:
        implied_keys.add("learner.replay_capacity")  # setting it would raise that limit
    implied_keys -= {find_field(name).key for name in overrides}
    if "network" in overrides:
        values["network.size"] = overrides["network"]  # it selected the defaults
    if config.mixture:  # which only --rules gives
        values = {
            key: values[key] for key in values if not key.startswith(("rules.", "difficulty"))
        }
    elif config.custom_rules:
        values["difficulty"] = "general"  # which the keys under `rules` change
    else:
        implied_keys |= {key for key in values if key.startswith("rules.")}
        del values["rules.name"]
    sections = {"": [_CONFIG_HEADER]}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        lines = sections.setdefault(section, [f"[{section}]"])
        comment = f"{FIELDS[key].description} It is {FIELDS[key].limits}.".strip()
        lines += [f"## {line}" for line in textwrap.wrap(comment, 97)]
        lines.append(f"{'# ' if key in implied_keys else ''}{name} = {format_inline_toml(value)}")
    return "\n\n".join(map("\n".join, sections.values()))


def _normalize_word(word: object) -> str:
    return re.sub(r"[- ]", "_", str(word).strip().lower()).strip("_")


def _interpret(value: Any, type_info: inspect.Type) -> Any:
    """Return what `value` means for a field of `type_info`. Raises ValueError."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str) and len(value) > MAX_VALUE_LENGTH:
        raise ValueError(f"a value has at most {MAX_VALUE_LENGTH} characters")
    # The Windows command prompt passes single quotes on, and documents have U+2212 for a minus.
    word = value.strip(" \t'\"").lower().replace("\u2212", "-") if isinstance(value, str) else None
    match type_info:
        case inspect.Metadata():
            return _interpret(value, type_info.type)
        case inspect.UnionType():
            is_none = value is None or word in _NONE_WORDS
            return None if is_none else _interpret(value, type_info.types[0])
        case inspect.VarTupleType(item_type=item_type) | inspect.TupleType((item_type, *_)):
            items = value if word is None else _split_list(word)
            items = items if isinstance(items, list | tuple) else [items]
            return [_interpret(item, item_type) for item in items]
        case inspect.IntType() | inspect.FloatType():
            is_integer = isinstance(type_info, inspect.IntType)
            number = value if word is None else _parse_number(word, is_integer)
            is_whole = isinstance(number, float) and number.is_integer()
            return int(number) if is_whole and is_integer else number
        case inspect.BoolType() if (word or str(value).lower()) in _TRUE_WORDS + _FALSE_WORDS:
            return (word or str(value).lower()) in _TRUE_WORDS
        case inspect.LiteralType() if word:
            choices = {_normalize_word(choice): choice for choice in type_info.values}
            return choices.get(_normalize_word(word), value)
    return value


def _split_list(text: str) -> Any:
    if "{" in text:
        return tomllib.loads(f"value = {text}")["value"]
    items = [] if text in _NONE_WORDS else re.findall(r"[^\s,;x\[\]()]+", text)
    if _AMBIGUOUS_COMMA.search(text):
        joined = re.sub(r"((?<![\d.])[1-9]|\d(?=,0)),(?=\d{3}(?![\d.]))", r"\1", text)
        separate = format_inline_toml(tuple(map(float, items)))
        raise _AmbiguousValueError(f"{text:.60} is ambiguous: write {joined:.60} or {separate:.60}")
    return items


def _parse_number(text: str, is_integer: bool) -> float:
    """A comma is a thousands separator before groups of three digits, and else a decimal one."""
    text = "".join(text.split())
    separator = r"\." if is_integer else ","
    if parts := re.fullmatch(rf"([+-]?[1-9]\d{{0,2}}){separator}(\d{{3}})", text):
        decimal = format_value(float(".".join(parts.groups())))
        raise _AmbiguousValueError(
            f"{text} is ambiguous: write {''.join(parts.groups())} or {decimal}"
        )
    has_thousands = re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text)
    return float(text.replace(",", "" if has_thousands else "."))
