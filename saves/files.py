"""The location of the user's data, and atomic writes."""

import os
from pathlib import Path

import platformdirs
import tenacity


class StorageError(Exception):
    """A file or a name cannot be used. The message is one line, written for the user."""


def get_data_directory() -> Path:
    """Entry points call this once, and pass the result down."""
    configured = os.environ.get("FLAPPY_HOME")
    if configured:
        return Path(configured).expanduser().absolute()
    return platformdirs.user_data_path("flappy-lab", appauthor=False)


def write_atomically(path: Path, data: bytes, is_durable: bool = True) -> None:
    """Whenever the process dies, `path` holds either all of its old content or all of `data`.

    Without `is_durable` it does not wait for the disk, so a power failure can damage the file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next write replaces what a killed one left.
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        with temporary_path.open("wb") as file:
            file.write(data)
            if is_durable:
                file.flush()
                os.fsync(file.fileno())
        move_path(temporary_path, path)
    except OSError as error:
        temporary_path.unlink(missing_ok=True)
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


# Windows refuses a move while a reader or a virus scanner has either file open.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type(PermissionError),
    wait=tenacity.wait_fixed(0.05),
    stop=tenacity.stop_after_delay(2),
    reraise=True,
)
def move_path(source: Path, target: Path) -> None:
    source.replace(target)
