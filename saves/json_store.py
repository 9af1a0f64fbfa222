"""A small JSON file in the data directory, which users may edit and several processes share."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec

from saves.files import StorageError, write_atomically
from saves.lenient_json import decode_leniently
from saves.outputs import WarningHandler, find_backup_path

MAX_BYTES = 4 * 2**20
LOCK_TIMEOUT_SECONDS = 5
_MAX_REPORTED_ERRORS = 3


class VersionedDocument(msgspec.Struct, kw_only=True):
    """Every field of a subclass has a default, which is a new user's value.

    A subclass that gains a field overrides the default of `format`, so that an earlier release
    refuses the file instead of saving it without that field.
    """

    format: int = 1


class JsonStore[T: VersionedDocument]:
    """Unusable content is reported to `on_warning`, and backed up before it is overwritten."""

    def __init__(self, path: Path, document_type: type[T], on_warning: WarningHandler) -> None:
        self.path = path
        self.document_type = document_type
        self._on_warning = on_warning

    def read(self) -> T:
        document, error = self._decode()
        if error:
            self._on_warning(f"{self.path.name}: {error}.")
        return document

    @contextmanager
    def edit(self) -> Iterator[T]:
        """Yield the current content to modify in place, and save it when the block ends."""
        with self._lock():
            document, error = self._decode()
            yield document
            if error:
                backup_path = self.path.copy(find_backup_path(self.path, "damaged"))
                self._on_warning(f"{self.path.name}: {error}. It is kept as {backup_path.name}.")
            # ASCII reads the same whichever encoding an editor saves it in.
            text = json.dumps(msgspec.to_builtins(document), indent=2)
            write_atomically(self.path, f"{text}\n".encode())

    def _decode(self) -> tuple[T, str]:
        """Return the usable content, and what was unusable."""
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
            document, errors = decode_leniently(self.path.read_bytes(), self.document_type)
        except FileNotFoundError, NotADirectoryError:
            return self.document_type(), ""
        except OSError as error:
            raise StorageError(f"Cannot read {self.path}: {error.strerror}.") from error
        except ValueError as error:
            return self.document_type(), f"the file is damaged ({error})"
        current_format = self.document_type().format
        if document.format > current_format:
            raise StorageError(f"{self.path} is from a newer Flappy Lab, so it is left unchanged.")
        document.format = current_format
        if len(errors) > _MAX_REPORTED_ERRORS:
            errors[_MAX_REPORTED_ERRORS:] = [f"and {len(errors) - _MAX_REPORTED_ERRORS} more"]
        return document, f"cannot use {', '.join(errors)}" if errors else ""

    @contextmanager
    def _lock(self) -> Iterator[None]:
        lock_path = self.path.parent / "locks" / f"{self.path.name}.lock"
        try:
            with filelock.FileLock(lock_path, LOCK_TIMEOUT_SECONDS):
                yield
        except filelock.Timeout as error:
            raise StorageError(f"Another Flappy Lab has locked {self.path}.") from error
        except OSError as error:
            raise StorageError(f"Cannot write {self.path}: {error.strerror}.") from error
