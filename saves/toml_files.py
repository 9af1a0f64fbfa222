"""Reads and writes the small TOML files that users edit: rules and training configurations."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from saves.files import StorageError
from saves.outputs import decode_text

FORMAT = 1  # the optional key `format`
MAX_BYTES = 64 * 2**10


def read_toml(path: Path) -> dict[str, Any]:
    """Return the content without `format`. Keys are in lower case, with `_` for `-`."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise StorageError(f"Cannot use {path}: it is larger than {MAX_BYTES // 2**10} KB.")
    # Keys and values are ASCII, so a byte of another encoding can only belong to a comment.
    text = decode_text(data, errors="replace")
    # Text that is pasted from a slide or a web page has no-break spaces and typographic signs.
    text = "\n".join(unicodedata.normalize("NFKC", text).splitlines())
    text = re.sub(r"(?<=[=\[,\s])[\u2212\u2013](?=\d)", "-", text)
    text = re.sub(r"^([^=\n]*= *)[\u201c\u201e](.*?)[\u201c\u201d]", r'\1"\2"', text, flags=re.M)
    try:
        values = _normalize_keys(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        line = error.doc.split("\n")[error.lineno - 1].strip()
        raise StorageError(
            f"Cannot use {path}: line {error.lineno}, {line[:80]!r}, is not TOML ({error.msg}). "
            'Write KEY = 2, KEY = [100, 130] or KEY = "text".'
        ) from error
    except (ValueError, RecursionError) as error:
        raise StorageError(f"Cannot use {path}: {error}.") from error
    if str(version := values.pop("format", FORMAT)) != str(FORMAT):
        raise StorageError(
            f"Cannot use {path}: it has format {version!r:.20}, and this Flappy Lab reads {FORMAT}."
        )
    return values


def format_toml(values: dict[str, Any]) -> str:
    return tomli_w.dumps({"format": FORMAT} | values)


def format_inline_toml(value: Any) -> str:
    """Return `value` on one line, which tomli-w does not do for an array. None is "none"."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {format_inline_toml(value[key])}" for key in value) + "}"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(format_inline_toml, value))}]"
    if isinstance(value, float):
        return str(int(value) if value.is_integer() and abs(value) < 1e15 else value)
    return msgspec.json.encode("none" if value in (None, "") else value).decode()


def _normalize_keys(table: dict[str, Any]) -> dict[str, Any]:
    normalized = {}
    for typed_key, value in table.items():
        key = typed_key.lower().replace("-", "_")
        if key in normalized:
            raise ValueError(f"{key} is given twice")
        normalized[key] = _normalize_keys(value) if isinstance(value, dict) else value
    return normalized
