"""Files that the user keeps or edits: their names, their replacement, and their encodings."""

import csv
import hashlib
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from saves.files import move_path, write_atomically

type WarningHandler = Callable[[str], object]

MANIFEST_NAME = ".outputs"
_FORMULA_PREFIXES = ("=", "+", "-", "@")


class _Manifest(msgspec.Struct):
    """The SHA-256 of each output that `write_outputs` has written, and may therefore replace."""

    format: int = 1
    hashes: dict[str, list[str]] = msgspec.field(default_factory=dict)


def find_unused_name(
    stem: str,
    is_used: Callable[[str], object],
    *,
    separator: str = "-",
    max_length: int | None = None,
    is_always_numbered: bool = False,
) -> str:
    """Return the first of STEM, STEM-2, STEM-3, ... for which `is_used` is false.

    With `is_always_numbered` the first is STEM-1. `stem` is truncated to respect `max_length`.
    """
    suffixes = (
        f"{separator}{n}" if n > 1 or is_always_numbered else "" for n in itertools.count(1)
    )
    names = (stem[: max_length and max_length - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if not is_used(name))


def find_unused_path(path: Path, is_always_numbered: bool = False) -> Path:
    """`find_unused_name` for a file or a directory. The number precedes `path.suffix`."""
    stem = find_unused_name(
        path.stem,
        lambda stem: path.with_stem(stem).exists(follow_symlinks=False),
        is_always_numbered=is_always_numbered,
    )
    return path.with_stem(stem)


def find_backup_path(path: Path, tag: str) -> Path:
    """Return the first unused `STEM.TAG-N.SUFFIX` beside `path`."""
    return find_unused_path(path.with_stem(f"{path.stem}.{tag}"), is_always_numbered=True)


def write_outputs(
    directory: Path,
    outputs: Mapping[str, bytes],
    on_warning: WarningHandler = lambda line: None,
    manifest_path: Path | None = None,
) -> list[Path]:
    """Write `outputs`, which maps file names to contents, and return the paths.

    An existing file with different content is first renamed to `STEM.old-N.SUFFIX`, unless the
    manifest at `manifest_path` shows that it is an earlier output that nobody has edited.
    """
    manifest = _read_manifest(manifest_path)
    for name, data in outputs.items():
        path = directory / name
        hashes = manifest.hashes.get(name, [])
        new_hash = hashlib.sha256(data).hexdigest()
        if path.exists() and _hash_file(path) not in (*hashes, new_hash):
            backup_path = find_backup_path(path, "old")
            move_path(path, backup_path)
            on_warning(f"The existing {name} is kept as {backup_path.name}.")
        # The previous hash stays valid, in case this process dies before it writes the file.
        manifest.hashes[name] = [*hashes[-1:], new_hash]
    if manifest_path:
        write_atomically(manifest_path, msgspec.json.encode(manifest))
    for name, data in outputs.items():
        write_atomically(directory / name, data)
    return [directory / name for name in outputs]


def find_foreign_outputs(directory: Path, names: Iterable[str], manifest_path: Path) -> list[Path]:
    """Return the existing files among `names` that were edited, or are not in the manifest."""
    hashes = _read_manifest(manifest_path).hashes
    paths = filter(Path.exists, (directory / name for name in names))
    return [path for path in paths if _hash_file(path) not in hashes.get(path.name, [])]


def encode_csv(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], encoding: str = "utf-8-sig"
) -> bytes:
    """Text is quoted, and None is an empty cell. Excel reads UTF-8 only after a byte order mark."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(_escape_formula, columns))
    writer = csv.writer(text, quoting=csv.QUOTE_STRINGS, lineterminator="\n")
    writer.writerows([_escape_formula(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode(encoding, errors="backslashreplace")


def decode_text(data: bytes, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte order mark, as editors save them."""
    return data.decode(json.detect_encoding(data), errors)


def _escape_formula(value: Any) -> Any:
    """A spreadsheet evaluates even quoted text, unless an apostrophe precedes it."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES)
    is_number = is_formula and re.fullmatch(r"-[\d.]+(e[-+]?\d+)?", value)
    return f"'{value}" if is_formula and not is_number else value


def _hash_file(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_manifest(path: Path | None) -> _Manifest:
    """Without a readable manifest, every existing file is kept, which loses nothing."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Manifest) if path else _Manifest()
    except FileNotFoundError, msgspec.DecodeError:
        return _Manifest()
