"""The learning curves of users' own training loops: `run-logs/NAME.json`, without weights."""

from pathlib import Path
from typing import Annotated

import msgspec

from saves.checkpoint import Count, Finite, FormatHeader, NonNegative, Text
from saves.files import StorageError, write_atomically
from saves.names import decode_name, encode_name, get_name_key

FORMAT = 1
SUFFIX = ".json"
LOG_SUFFIX = ":log"  # after a name, selects the log even if an agent has the same name
MAX_POINT_COUNT = 10_000
MAX_FILE_BYTES = 8 * 2**20


class LoggedPoint(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    step_count: Count = msgspec.field(name="steps")
    seconds: NonNegative
    # Measured in validation episodes.
    total_score: Count = msgspec.field(name="pipes")
    crash_count: Count = msgspec.field(name="crashes")
    # As the user's loop reported them.
    loss: Finite | None = None
    epsilon: NonNegative | None = None


class RunLog(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    course: Text  # the name of the rules that it was validated on
    spacing: Text
    tick_count: Count  # of each validation
    curve: Annotated[tuple[LoggedPoint, ...], msgspec.Meta(max_length=MAX_POINT_COUNT)] = ()


class RunLogStore:
    def __init__(self, data_directory: Path) -> None:
        self._directory = data_directory / "run-logs"

    def list_names(self) -> list[str]:
        paths = self._directory.glob(f"*{SUFFIX}")
        return sorted((decode_name(path.with_suffix("")) for path in paths), key=get_name_key)

    def find_path(self, name: str) -> Path | None:
        names = (each for each in self.list_names() if get_name_key(each) == get_name_key(name))
        return next(map(self.get_path, names), None)

    def get_path(self, name: str) -> Path:
        return self._directory / (encode_name(name) + SUFFIX)


def write_run_log(path: Path, log: RunLog) -> None:
    write_atomically(path, msgspec.json.encode(log))


def read_run_log(path: Path) -> RunLog:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is not a file of at most {MAX_FILE_BYTES // 2**20} MB")
        data = path.read_bytes()
        if (version := msgspec.json.decode(data, type=FormatHeader).format) > FORMAT:
            raise StorageError(f"{path} has format {version}, so it needs a newer Flappy Lab.")
        return msgspec.json.decode(data, type=RunLog)
    except (ValueError, RecursionError) as error:
        raise StorageError(f"Cannot use {path} as a run log: {error}.") from error
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
