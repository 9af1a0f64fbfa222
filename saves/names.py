"""Agent names: which are valid, when two are equal, and how they map to directory names."""

import re
import unicodedata
from pathlib import Path
from urllib.parse import quote, unquote

import pathvalidate

from saves.checkpoint import SUFFIX
from saves.files import StorageError

MAX_NAME_LENGTH = 40
BEST_FILE_NAME, LATEST_FILE_NAME = f"best{SUFFIX}", f"latest{SUFFIX}"
# Characters that some system forbids in a directory name are percent-encoded.
_ESCAPES = {ord(character): quote(character, safe="") for character in '%/\\*?"<>|'}
_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"  # part of Persian spelling, and emoji


def validate_name(name: str) -> str:
    """Return `name` as it is stored. Raises StorageError unless every system can store it."""
    name = unicodedata.normalize("NFC", name.strip())
    if not name.strip(_JOINERS + " ") or len(name) > MAX_NAME_LENGTH:
        raise StorageError(f"A name needs 1 to {MAX_NAME_LENGTH} characters.")
    if not all(map(_is_allowed, name)):
        raise StorageError("A name cannot contain a colon or control characters.")
    if name.startswith((".", "-")) or name.endswith((".", SUFFIX)):
        raise StorageError(f"A name cannot start with . or -, or end with . or {SUFFIX}.")
    if not pathvalidate.is_valid_filename(encode_name(name), platform="universal"):
        raise StorageError(f"{name!r} cannot be a name: some systems reserve it.")
    return name


def is_run_checkpoint(path: Path) -> bool:
    return path.name.casefold() in (BEST_FILE_NAME, LATEST_FILE_NAME)


def derive_name(path: Path) -> str:
    """Return a valid name for the agent file at `path`. `ben/best.safetensors` gives `ben`."""
    stem = unquote(path.resolve().parent.name if is_run_checkpoint(path) else path.name)
    stem = "".join(character if _is_allowed(character) else "-" for character in stem)
    stem = unicodedata.normalize("NFC", stem.replace(SUFFIX, ""))
    stem = stem.lstrip(" .-")[:MAX_NAME_LENGTH].rstrip(" .")
    try:
        return validate_name(stem)
    except StorageError:
        return re.sub(r"[\s.-]+$", "", f"agent-{stem}"[:MAX_NAME_LENGTH])


def get_name_key(name: str) -> str:
    """Two names are equal if Windows or macOS would resolve them to the same directory."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def encode_name(name: str) -> str:
    return name.translate(_ESCAPES)


def decode_name(directory: Path) -> str:
    return unquote(directory.name)


def _is_allowed(character: str) -> bool:
    is_space = unicodedata.category(character) == "Zs"
    return character != ":" and (character.isprintable() or is_space or character in _JOINERS)
