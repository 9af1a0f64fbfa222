"""Where an export goes, given what the player chose in the file dialog."""

from itertools import count
from pathlib import Path

from game.errors import FlappyLabError


def find_export_path(target: Path, stem: str, suffix: str) -> Path:
    """Return `target`, or an unused name in it if it is a directory. Nothing is overwritten."""
    if target.is_dir():
        names = (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix for n in count(1))
        return next(target / name for name in names if not (target / name).exists())
    path = target if target.suffix.lower() == suffix else target.with_name(target.name + suffix)
    if path.exists():
        raise FlappyLabError(f"{path} exists already.")
    return path
