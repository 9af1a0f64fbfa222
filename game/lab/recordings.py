"""Recording files, and the history of them in the data directory.

The history has one file for each game. A file's name summarizes it, so that listing the
history opens no file, and there is no index for several processes to keep consistent.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from game.errors import FlappyLabError
from game.world.modes import MARATHON_VARIANT
from game.world.recording import (
    MAX_FILE_BYTES,
    TWO_PLAYER_MODES,
    EpisodeRecording,
    Mode,
    add_opponent,
    decode_recordings,
    encode_recordings,
)
from saves.files import write_atomically

SUFFIX = ".flappy"
# One person at full speed, under rules that stay the same throughout an episode.
_DEMONSTRATION_MODES: tuple[Mode, ...] = ("classic", "daily", "versus", "ghost")
# Format 1 stored a duel as two files, microseconds apart. Two games end seconds apart.
_MAX_DUEL_FILE_INTERVAL = timedelta(seconds=0.25)
_FILE_NAME = re.compile(
    r"(\d{8}T\d{6}\.\d{6}Z)_([a-z]+)_([a-z]+)(-[0-9a-f]{16})?_([a-z]+)_([0-9a-f]+)_(\d+)_(\d+)"
    + re.escape(SUFFIX),
    re.ASCII,
)


def read_recordings(path: Path) -> list[EpisodeRecording]:
    """Return the episodes in a file, with the results that it claims. Simulates nothing."""
    try:
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "there is no such file")
        with path.open("rb") as file:
            return decode_recordings(file.read(MAX_FILE_BYTES))
    except OSError as error:
        raise FlappyLabError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise FlappyLabError(f"Cannot open {path.name}: {cause}.") from error


def find_recording_files(path: Path) -> list[Path]:
    """Return `path` itself, or the recordings in and below it if it is a directory."""
    if not path.is_dir():
        return [path]
    # macOS copies a hidden "._" file beside each file.
    paths = sorted(path.rglob(f"[!.]*{SUFFIX}"))
    if not paths:
        raise FlappyLabError(f"{path} has no recordings ({SUFFIX} files).")
    return paths


def read_longest_recording(path: Path) -> EpisodeRecording:
    recordings = chain.from_iterable(map(read_recordings, find_recording_files(path)))
    return max(recordings, key=lambda recording: recording.total_tick_count)


def write_recordings(path: Path, recordings: Sequence[EpisodeRecording]) -> None:
    try:
        data = encode_recordings(recordings)
    except ValueError as error:
        raise FlappyLabError(f"Cannot write {path}: {error}.") from error
    write_atomically(path, data)


class HistoryEntry(NamedTuple):
    """What the name of a file in the history says about it."""

    timestamp: str  # ISO 8601 in UTC, which sorts by time
    mode: str
    variant_key: str
    spec_digest: str
    score: int
    tick_count: int
    is_received: bool  # whether it came from a file, and was not played here
    file_name: str
    directory: Path
    second_file_name: str = ""  # the other player's half of a format 1 duel

    @property
    def path(self) -> Path:
        return self.directory / self.file_name

    @property
    def is_own(self) -> bool:
        """Whether it counts as this player's progress. A duel is two people's game."""
        return not self.is_received and self.mode not in TWO_PLAYER_MODES

    @property
    def local_time(self) -> datetime:
        with suppress(ValueError):  # a file that was renamed by hand
            return datetime.fromisoformat(self.timestamp).astimezone()
        return datetime.min.replace(tzinfo=UTC)

    def read_recording(self) -> EpisodeRecording:
        """Return the game, with the results that it claims."""
        halves = map(read_longest_recording, self._list_paths())
        first, *others = sorted(halves, key=lambda recording: recording.player)
        return add_opponent(first, others[0]) if others else first

    def delete_files(self) -> None:
        for path in self._list_paths():
            path.unlink(missing_ok=True)

    def _list_paths(self) -> list[Path]:
        return [self.directory / name for name in (self.file_name, self.second_file_name) if name]


class RecordingStore:
    """The games that were played here, and those that were received as files."""

    def __init__(self, data_directory: Path) -> None:
        self.played_directory = data_directory / "recordings" / "played"
        self.received_directory = data_directory / "recordings" / "received"
        self._parsed_names: dict[bool, dict[str, HistoryEntry | None]] = {False: {}, True: {}}

    def add_recording(self, recording: EpisodeRecording, is_received: bool = False) -> HistoryEntry:
        """`recording` must have a simulated result. Adding it twice gives one file."""
        # A player's own export stays their own.
        is_received = is_received and not self.is_played_here(recording)
        directory = self.received_directory if is_received else self.played_directory
        entry = _parse_name(_format_name(recording), directory, is_received)
        assert entry is not None
        write_recordings(entry.path, [recording])
        return entry

    def is_played_here(self, recording: EpisodeRecording) -> bool:
        return (self.played_directory / _format_name(recording)).exists()

    def list_entries(self) -> list[HistoryEntry]:
        """Return the played and the received games, newest first."""
        entries: list[HistoryEntry] = []
        for is_received, directory in (
            (False, self.played_directory),
            (True, self.received_directory),
        ):
            with suppress(FileNotFoundError, NotADirectoryError):
                names = set(os.listdir(directory))  # noqa: PTH208, as Path objects are slow to create
                known = self._parsed_names[is_received]
                for name in sorted(names - known.keys()):
                    known[name] = _parse_name(name, directory, is_received)
                # In the order of `known`, which is all but sorted.
                entries += (entry for name, entry in known.items() if entry and name in names)
        return _merge_duel_halves(sorted(entries))[::-1]

    def list_demonstrations(self) -> list[HistoryEntry]:
        """Return the player's own games that an agent can learn from, newest first."""
        marathon_race = "ghost", MARATHON_VARIANT.key
        return [
            entry
            for entry in self.list_entries()
            if entry.mode in _DEMONSTRATION_MODES
            and entry.is_own
            and (entry.mode, entry.variant_key) != marathon_race
        ]


def _merge_duel_halves(entries: list[HistoryEntry]) -> list[HistoryEntry]:
    """`entries` are oldest first."""
    merged = entries[:1]
    for entry in entries[1:]:
        previous = merged[-1]
        if (
            entry.mode == previous.mode == "duel"
            and (entry.spec_digest, entry.is_received)
            == (previous.spec_digest, previous.is_received)
            and not previous.second_file_name
            and entry.local_time - previous.local_time < _MAX_DUEL_FILE_INTERVAL
        ):
            merged[-1] = previous._replace(second_file_name=entry.file_name)
        else:
            merged.append(entry)
    return merged


def _format_name(recording: EpisodeRecording) -> str:
    fields = (
        f"{recording.date.astimezone(UTC):%Y%m%dT%H%M%S.%fZ}",
        recording.mode,
        recording.spec.variant.key.replace(":", "-").replace("/", "_"),
        recording.spec.digest,
        recording.total_score,
        recording.total_tick_count,
    )
    return "_".join(map(str, fields)) + SUFFIX


def _parse_name(name: str, directory: Path, is_received: bool) -> HistoryEntry | None:
    match = _FILE_NAME.fullmatch(name)
    if not match:
        return None
    timestamp, mode, rules, rules_digest, spacing, digest, score, tick_count = match.groups("")
    variant_key = f"{rules}{rules_digest.replace('-', ':')}/{spacing}"
    summary = timestamp, mode, variant_key, digest, int(score), int(tick_count)
    return HistoryEntry(*summary, is_received, name, directory)
