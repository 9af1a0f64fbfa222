"""Extracts zip files into a temporary directory, within limits that it checks first."""

import itertools
import shutil
import unicodedata
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from pathvalidate import sanitize_filename

from game.errors import FlappyLabError
from saves.discovery import MAX_ENTRY_COUNT, is_skipped_directory

ZIP_SUFFIX = ".zip"
MAX_CLASS_BYTES, MAX_STUDENT_BYTES = 4 * 2**30, 256 * 2**20
MAX_STUDENT_FILE_COUNT = 2000
MAX_NESTING_DEPTH = 3  # of the zip files in a student's submission
_UTF8_FLAG, _ENCRYPTED_FLAG = 0x800, 0x1
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError


class ArchiveError(FlappyLabError):
    """The message is the cause alone. The caller knows the name to show."""


@dataclass
class Quota:
    max_bytes: int
    max_file_count: int
    byte_count: int = 0
    file_count: int = 0

    def reserve(self, byte_count: int, file_count: int) -> None:
        if self.byte_count + byte_count > self.max_bytes:
            raise ArchiveError(f"it unpacks to more than {self.max_bytes // 2**20:,} MB")
        if self.file_count + file_count > self.max_file_count:
            raise ArchiveError(f"it holds more than {self.max_file_count:,} files and directories")
        self.byte_count += byte_count
        self.file_count += file_count


class Extractor:
    """Owns the temporary directory, which exists from its first use until `close`."""

    def __init__(self) -> None:
        self.errors: dict[Path, str] = {}  # why a member was left as an empty file
        self._quota = Quota(MAX_CLASS_BYTES, MAX_ENTRY_COUNT)
        self._directory_numbers = itertools.count()

    @cached_property
    def _root(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="flappy-", ignore_cleanup_errors=True)

    def close(self) -> None:
        if "_root" in vars(self):
            self._root.cleanup()

    def create_directory(self) -> Path:
        directory = Path(self._root.name, str(next(self._directory_numbers)))
        directory.mkdir()
        return directory

    def extract_archive(self, path: Path, student_quota: Quota | None = None) -> Path:
        """Return a new directory with the members of `path`. Nested archives stay packed."""
        try:
            with zipfile.ZipFile(path) as archive:
                members, directories = {}, set()
                for member in archive.infolist():
                    *parent, name = _get_path_parts(member)
                    directories.add(tuple(parent))
                    if name:
                        members[member] = [*parent, name]
                # `zipfile` reads no more than the declared size, so this sum is an upper bound.
                byte_count = sum(each.file_size for each in members if not _find_fault(each))
                for quota in filter(None, (student_quota, self._quota)):
                    quota.reserve(byte_count, len(members) + len(directories - {()}))
                directory = self.create_directory()
                for parts in directories:
                    with suppress(OSError):  # each file in it then reports the cause
                        directory.joinpath(*parts).mkdir(parents=True, exist_ok=True)
                for member, path_parts in members.items():
                    self._extract_member(archive, member, directory.joinpath(*path_parts))
        except _ZIP_ERRORS as error:
            raise ArchiveError(f"it is damaged, or not a zip file ({error})") from error
        return directory

    def _extract_member(
        self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path
    ) -> None:
        """A link becomes a regular file, so that no later member can be written through it."""
        try:
            with target.open("xb") as file:
                if fault := _find_fault(member):
                    self.errors[target] = fault
                    return
                with archive.open(member) as source:
                    shutil.copyfileobj(source, file)
        except FileExistsError:
            self.errors[target] = "the zip file holds two files of that name"
        except _ZIP_ERRORS as error:
            self.errors[target] = getattr(error, "strerror", "") or f"it is damaged ({error})"


def _find_fault(member: zipfile.ZipInfo) -> str:
    if member.flag_bits & _ENCRYPTED_FLAG:
        return "it needs a password"
    # `zipfile` expands the other methods in memory, without regard to the declared size.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "its compression method is not Deflate, the usual one"
    if member.file_size > MAX_STUDENT_BYTES:
        return f"it is larger than {MAX_STUDENT_BYTES // 2**20} MB"
    return ""


def _get_path_parts(member: zipfile.ZipInfo) -> list[str]:
    """Return a path within the target. Its last part is empty for a directory or a skipped file."""
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 without the flag
            name = name.encode("cp437").decode()
    name = unicodedata.normalize("NFC", name).replace("\\", "/")
    *parent, file_name = name.split("/")
    parts = [*(part for part in parent if part not in ("", ".")), file_name]
    kept = list(itertools.takewhile(lambda part: not is_skipped_directory(part), parts))  # or ".."
    # Above all for Windows, on which "C:" would restart the path.
    kept = [part and (sanitize_filename(part, "-", platform="auto") or "-") for part in kept]
    return kept if len(kept) == len(parts) else [*kept, ""]
