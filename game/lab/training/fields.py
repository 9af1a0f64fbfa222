"""The fields of `TrainingConfig` by key, such as `rewards.crash`, and their values as typed."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec
import numpy as np
from msgspec import Meta, inspect

from ai.config import Loss
from game.errors import FlappyLabError
from game.lab.training.config import TrainingConfig
from game.world.rule_validation import RULE_LIMITS, Limit
from game.world.rules import GameRules

MAX_VALUE_LENGTH = 4000  # of a typed value, in characters

_NONE_WORDS = "none", "null"
_BOOLEAN_WORDS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0", "none"), False
)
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


class _AmbiguousNumberError(ValueError):
    pass


@dataclass(frozen=True)
class Field:
    key: str
    annotation: Any

    @property
    def description(self) -> str:
        if limit := self._rule_limit:
            return f"In {limit.unit}."
        type_info = inspect.type_info(self.annotation)
        schema = getattr(type_info, "extra_json_schema", None) or {}
        return str(schema.get("description", ""))

    def describe_values(self) -> str:
        if limit := self._rule_limit:
            noun = "whole numbers" if limit.max_count else "a whole number"
            return f"{noun} from {limit.minimum} to {limit.maximum}"
        return _describe_type(inspect.type_info(self.annotation))

    def parse(self, value: object, label: str = "") -> Any:
        """Convert text as people type it, or a Python value. Errors call the field `label`."""
        try:
            typed_value = _interpret(value, inspect.type_info(self.annotation))
            return msgspec.to_builtins(msgspec.convert(typed_value, self.annotation))
        except _AmbiguousNumberError as error:
            raise FlappyLabError(f"For {label or self.key}, {error}.") from error
        except (ValueError, OverflowError, RecursionError) as error:
            raise FlappyLabError(
                f"{label or self.key} cannot be {value!r:.60}. It is {self.describe_values()}."
            ) from error

    @property
    def _rule_limit(self) -> Limit | None:
        return RULE_LIMITS.get(self.key.removeprefix("rules."))


def _find_fields(annotation: Any, path: tuple[str, ...]) -> Iterator[Field]:
    members = get_args(annotation) if get_origin(annotation) is Union else (annotation,)
    sections = [
        each for each in members if isinstance(each, type) and issubclass(each, msgspec.Struct)
    ]
    if not sections:
        yield Field(".".join(path), annotation)
    for section in sections:
        for field in msgspec.structs.fields(section):
            if field.name != "custom_rules":  # the keys under `rules` stand for it
                yield from _find_fields(field.type, (*path, field.name))


# `set_fields` translates these into stored fields.
_VIRTUAL_FIELDS = (
    Field(
        "observation.kind",
        Annotated[Literal["pixels", "features"], Meta(description="What the agent sees.")],
    ),
    Field(
        "learner.target_network",
        Annotated[bool, Meta(description="Without one, the online network gives its own targets.")],
    ),
    Field(
        "learner.loss",
        Annotated[
            Loss,
            Meta(
                description="How the error of a predicted value is measured. Cross-entropy "
                "resolves small risks, and Huber limits the effect of large errors."
            ),
        ],
    ),
    Field("rules.name", Annotated[str, Meta(min_length=1, max_length=255)]),
    *_find_fields(GameRules, ("rules",)),
)
FIELDS = {field.key: field for field in (*_find_fields(TrainingConfig, ()), *_VIRTUAL_FIELDS)}


def normalize_key(typed_key: object) -> str:
    key = str(typed_key).strip().lower().replace("-", "_").strip("_")
    if key == "network.size":  # `--network`, in a file that also has the table of that name
        return "network"
    return re.sub(r"^custom_rules\.(rules\.)?", "rules.", key)


def find_field(typed_key: str) -> Field:
    """The section can be left out, if no other section has a field of that name."""
    key = normalize_key(typed_key)
    matches = [key] if key in FIELDS else [each for each in FIELDS if each.endswith(f".{key}")]
    if len(matches) == 1:
        return FIELDS[matches[0]]
    matches = matches or [each for each in FIELDS if each.startswith(f"{key}.")]
    if matches:
        raise FlappyLabError(
            f"{typed_key!r} needs its full key, such as {' or '.join(matches[:2])}."
        )
    raise FlappyLabError(f"{typed_key!r:.60} is not a training setting. {_suggest_key(key)}")


def flatten_table(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value of nested mappings with its dotted key."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten_table(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def get_field_values(config: TrainingConfig) -> dict[str, Any]:
    """Return the value of each key of `FIELDS` that `config` has."""
    values = dict(flatten_table(msgspec.to_builtins(config)))
    values |= flatten_table(msgspec.to_builtins(config.rules), "rules.")
    values["rules.name"] = config.custom_rules.name if config.custom_rules else None
    if config.loss:
        values["learner.loss"] = config.loss
        # A target network that is copied at every update is equivalent to none.
        target_update = values["learner.tau"], values["learner.target_update_period"]
        values["learner.target_network"] = target_update != (1, 1)
    return {key: values[key] for key in FIELDS if key in values}


def format_value(value: Any) -> str:
    """Return text that `Field.parse` converts back to `value`."""
    match value:
        case None | bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case tuple() if value and not isinstance(value[0], dict):
            return ",".join(map(format_value, value))
        case tuple():
            return format_toml_value(value)
    return str(value)


def format_toml_value(value: Any) -> str:
    """Return `value` on one line, which tomli-w does not do for an array."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {format_toml_value(value[key])}" for key in value) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(format_toml_value, value))}]"
    if value is None or isinstance(value, str):
        return msgspec.json.encode(value or "none").decode()
    return format_value(value)


def _suggest_key(key: str) -> str:
    names = {each.rpartition(".")[2]: each for each in FIELDS} | _SYNONYMS
    matches = difflib.get_close_matches(key[:100].rpartition(".")[2], names, 1, 0.75)
    matches = [names[name] for name in matches] or difflib.get_close_matches(key[:100], FIELDS, 1)
    suggestion = f"Did you mean {matches[0]}? " if matches else ""
    return f"{suggestion}`flappy train --print-config` lists them."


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
        case inspect.VarTupleType() | inspect.TupleType():
            return _interpret_list(value if word is None else _split_list(word), type_info)
        case inspect.IntType() | inspect.FloatType():
            is_integer = isinstance(type_info, inspect.IntType)
            number = value if word is None else _parse_number(word, is_integer)
            is_whole = isinstance(number, float) and number.is_integer()
            return int(number) if is_whole and is_integer else number
        case inspect.BoolType():
            return _BOOLEAN_WORDS.get(word or str(value).lower(), value)
        case inspect.LiteralType() if word:
            choices = {normalize_key(choice): choice for choice in type_info.values}
            return choices.get(normalize_key(word.replace(" ", "_")), value)
    return value


def _interpret_list(value: Any, type_info: inspect.VarTupleType | inspect.TupleType) -> list[Any]:
    is_fixed = isinstance(type_info, inspect.TupleType)
    item_type = type_info.item_types[0] if is_fixed else type_info.item_type  # type: ignore[union-attr]
    items = value if isinstance(value, list | tuple) else [value]
    return [_interpret(item, item_type) for item in items]


def _split_list(text: str) -> Any:
    if "{" in text:
        return tomllib.loads(f"value = {text}")["value"]
    return [] if text in _NONE_WORDS else re.findall(r"[^\s,;x\[\]()]+", text)


def _parse_number(text: str, is_integer: bool) -> float:
    """A comma is a thousands separator before groups of three digits, and else a decimal one."""
    text = "".join(text.split())
    separator = r"\." if is_integer else ","
    if parts := re.fullmatch(rf"([+-]?[1-9]\d{{0,2}}){separator}(\d{{3}})", text):
        decimal = format_value(float(".".join(parts.groups())))
        raise _AmbiguousNumberError(
            f"{text} is ambiguous: write {''.join(parts.groups())} or {decimal}"
        )
    has_thousands = re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text)
    return float(text.replace(",", "" if has_thousands else "."))


def _describe_type(type_info: inspect.Type) -> str:
    match type_info:
        case inspect.Metadata():
            return _describe_type(type_info.type)
        case inspect.UnionType():
            return f"{_describe_type(type_info.types[0])}, or none"
        case inspect.LiteralType():
            return f"one of {', '.join(map(str, type_info.values))}"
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
