"""Agents by name: the pretrained ones, and the user's, each a directory of checkpoints."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import pathvalidate

from saves.checkpoint import (
    SUFFIX,
    Checkpoint,
    CheckpointMetadata,
    read_checkpoint,
    read_metadata,
    write_checkpoint,
)
from saves.files import StorageError, move_path
from saves.names import (
    BEST_FILE_NAME,
    LATEST_FILE_NAME,
    MAX_NAME_LENGTH,
    decode_name,
    derive_name,
    encode_name,
    get_name_key,
    validate_name,
)
from saves.outputs import find_unused_name

PRETRAINED_DIRECTORY = Path(__file__).parent / "pretrained"
LATEST_SUFFIX = ":latest"  # after a name, selects the latest checkpoint instead of the best


@dataclass(frozen=True)
class AgentEntry:
    """One listed agent. A damaged one has an `error` instead of `metadata`."""

    name: str
    path: Path
    is_pretrained: bool
    metadata: CheckpointMetadata | None
    error: str = ""


@dataclass(frozen=True)
class AgentStore:
    """In its methods, a `reference` is `NAME`, `NAME:latest`, or the path of a file or a run."""

    data_directory: Path

    @property
    def agents_directory(self) -> Path:
        return self.data_directory / "agents"

    def list_agents(self) -> list[AgentEntry]:
        """Return the pretrained agents, then the user's, each sorted by name."""
        entries = []
        for name, path in self._list_paths().items():
            is_pretrained = path.parent == PRETRAINED_DIRECTORY
            try:
                entries.append(AgentEntry(name, path, is_pretrained, read_metadata(path)))
            except StorageError as error:
                entries.append(AgentEntry(name, path, is_pretrained, None, str(error)))
        return sorted(
            entries, key=lambda entry: (not entry.is_pretrained, get_name_key(entry.name))
        )

    def resolve_path(self, reference: str) -> Path:
        name = reference.removesuffix(LATEST_SUFFIX)
        path = self._find_path(name)
        if path and name != reference:
            path = path.with_name(LATEST_FILE_NAME)
            if not path.exists():
                raise StorageError(f"{name!r} has no latest checkpoint: it was not trained here.")
        if path:
            return path
        if pathvalidate.is_valid_filepath(reference, platform="auto") and Path(reference).exists():
            # A run's directory stands for its best checkpoint, or else its latest.
            checkpoints = (Path(reference, each) for each in (BEST_FILE_NAME, LATEST_FILE_NAME))
            return next(filter(Path.is_file, checkpoints), Path(reference))
        raise StorageError(f"There is no agent or file called {reference!r}.")

    def get_display_name(self, reference: str) -> str:
        if self.has_agent(reference.removesuffix(LATEST_SUFFIX)):
            return reference
        return derive_name(Path(reference))

    def has_agent(self, name: str) -> bool:
        return self._find_path(name) is not None

    def validate_new_name(self, name: str) -> str:
        """`validate_name`, and no agent may have the name in any letter case."""
        name = validate_name(name)
        if self.has_agent(name):
            raise StorageError(f"An agent called {name!r} exists already. Choose another name.")
        return name

    def find_unused_name(self, stem: str) -> str:
        """Return `stem`, with a numeric suffix if it needs one."""
        used_keys = set(map(get_name_key, self._list_paths()))
        return find_unused_name(
            stem, lambda name: get_name_key(name) in used_keys, max_length=MAX_NAME_LENGTH
        )

    @contextmanager
    def lock_name(self, name: str) -> Iterator[None]:
        """Exclude other processes. The operating system releases the lock if this one dies."""
        digest = hashlib.sha256(get_name_key(name).encode(errors="replace")).hexdigest()[:16]
        lock_path = self.data_directory / "locks" / f"{digest}.lock"
        try:
            lock = filelock.FileLock(lock_path).acquire(timeout=0)
        except filelock.Timeout:
            raise StorageError(f"{name!r} is being trained, here or in another window.") from None
        except OSError as error:
            raise StorageError(
                f"Cannot write in {self.data_directory}: {error.strerror}."
            ) from error
        with lock:
            yield

    def get_new_directory(self, name: str) -> Path:
        """Return the directory for an unused `name`. Its first checkpoint creates it."""
        return self.agents_directory / encode_name(self.validate_new_name(name))

    def get_user_directory(self, name: str) -> Path:
        path = self._find_path(name)
        if path is None:
            raise StorageError(f"You have no agent called {name!r}.")
        if path.parent == PRETRAINED_DIRECTORY:
            raise StorageError(f"{name!r} is a shipped agent, which cannot be changed.")
        return path.parent

    def add_agent(self, name: str, checkpoint: Checkpoint) -> str:
        """Return the name as stored."""
        with self.lock_name(name):
            directory = self.get_new_directory(name)
            write_checkpoint(directory / BEST_FILE_NAME, checkpoint)
        return decode_name(directory)

    def rename_agent(self, name: str, new_name: str) -> str:
        """Return the new name as stored."""
        new_name = validate_name(new_name)
        with self.lock_name(name):
            directory = self.get_user_directory(name)
            if get_name_key(new_name) == get_name_key(name):
                move_path(directory, directory.with_name(encode_name(new_name)))
                return new_name
            with self.lock_name(new_name):
                target = self.get_new_directory(new_name)
                _remove_stale_directory(target)
                move_path(directory, target)
        return new_name

    def delete_agent(self, name: str) -> None:
        with self.lock_name(name):
            shutil.rmtree(self.get_user_directory(name))

    def export_agent(self, reference: str, target: Path) -> Path:
        """Copy an agent to a new file, or into a directory under its name. Returns the file."""
        source = self.resolve_path(reference)
        if target.is_dir():
            target /= encode_name(derive_name(source)) + SUFFIX
        if target.exists():
            raise StorageError(f"{target} exists already.")
        write_checkpoint(target, read_checkpoint(source))
        return target

    def _list_paths(self) -> dict[str, Path]:
        """Later entries win: the user's agent over a pretrained one, and best over latest."""
        paths = {path.stem: path for path in PRETRAINED_DIRECTORY.glob(f"*{SUFFIX}")}
        for file_name in (LATEST_FILE_NAME, BEST_FILE_NAME):
            for path in self.agents_directory.glob(f"*/{file_name}"):
                paths[decode_name(path.parent)] = path
        return paths

    def _find_path(self, name: str) -> Path | None:
        paths, key = self._list_paths(), get_name_key(name)
        matches = (path for other, path in reversed(paths.items()) if get_name_key(other) == key)
        return paths.get(name) or next(matches, None)


def _remove_stale_directory(directory: Path) -> None:
    """A run that is killed during its first write leaves a directory without an agent."""
    for temporary_path in directory.glob(".*.partial"):
        temporary_path.unlink()
    if directory.exists():
        directory.rmdir()
