"""Decodes JSON that a person may have typed, and reports each entry that it cannot use.

Keys and choices match in any letter case, and `50.0` or `"50"` is the integer 50. Comments and
trailing commas are skipped.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, get_args, get_origin

import msgspec
import rapidjson

from saves.outputs import decode_text


class _JsonObject(list[tuple[str, Any]]):
    """An object's (key, value) pairs, duplicates included."""


class _Decoder(rapidjson.Decoder):
    def start_object(self) -> Any:
        return _JsonObject()


def decode_leniently[T](data: bytes, document_type: type[T]) -> tuple[T, list[str]]:
    """Return the usable content, and a description of each omitted entry.

    Raises ValueError if `data` is not JSON, or if the whole document is unusable.
    """
    errors: list[str] = []
    try:
        decode = _Decoder(parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)
        parsed = decode(decode_text(data))
        return _convert(parsed, document_type, "", errors), errors
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _convert(value: Any, annotation: Any, path: str, errors: list[str]) -> Any:
    is_struct = isinstance(annotation, type) and issubclass(annotation, msgspec.Struct)
    if is_struct or get_origin(annotation) is dict:
        if not isinstance(value, _JsonObject):
            raise ValueError("expected an object")
        convert_object = _convert_struct if is_struct else _convert_dict
        return convert_object(value, annotation, path, errors)
    if get_origin(annotation) is Literal:
        return _match_choice(value, get_args(annotation))
    return msgspec.convert(value, annotation, strict=False)


def _convert_struct(pairs: _JsonObject, struct_type: Any, path: str, errors: list[str]) -> Any:
    fields = {field.encode_name: field for field in msgspec.structs.fields(struct_type)}
    value_types = {key: field.type for key, field in fields.items()}
    values = _convert_entries(
        pairs, partial(_match_choice, choices=tuple(fields)), value_types.get, path, errors
    )
    for key, field in fields.items():
        if field.required and key not in values:
            raise ValueError(f"{key!r} is missing")
    return struct_type(**{fields[key].name: value for key, value in values.items()})


def _convert_dict(pairs: _JsonObject, dict_type: Any, path: str, errors: list[str]) -> Any:
    key_type, value_type = get_args(dict_type)
    match_key = partial(_match_pattern, meta=get_args(key_type)[1]) if get_args(key_type) else str
    return _convert_entries(pairs, match_key, lambda key: value_type, path, errors)


def _convert_entries(
    pairs: _JsonObject, match_key: Callable[[str], str], get_type: Any, path: str, errors: list[str]
) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for typed_key, typed_value in pairs:
        entry_path = f"{path}.{typed_key}".removeprefix(".")
        try:
            key = match_key(typed_key)
            value = _convert(typed_value, get_type(key), entry_path, errors)
            entries[key] = _merge_duplicate(entries.get(key, value), value)
        except ValueError as error:
            errors.append(f"{entry_path!r} ({error})")
    return entries


def _merge_duplicate(earlier: Any, later: Any) -> Any:
    if earlier == later:
        return later
    if not isinstance(later, dict):
        raise ValueError("it is given twice, with different values")
    return earlier | {
        key: _merge_duplicate(earlier.get(key, new), new) for key, new in later.items()
    }


def _match_choice(value: object, choices: tuple[str, ...]) -> str:
    for choice in choices:
        if isinstance(value, str) and _normalize(value) == _normalize(choice):
            return choice
    raise ValueError(f"expected one of {', '.join(choices)}")


def _match_pattern(key: str, meta: msgspec.Meta) -> str:
    if not re.fullmatch(meta.pattern or "", _normalize(key)):
        raise ValueError(f"expected {meta.description}")
    return _normalize(key)


def _normalize(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).casefold()
