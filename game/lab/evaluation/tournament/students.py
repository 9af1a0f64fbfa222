"""Groups the files of a class by student, from a learning platform's zip file or a directory."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from game.errors import FlappyLabError
from game.lab.evaluation.tournament import archives
from game.lab.evaluation.tournament.archives import ZIP_SUFFIX, ArchiveError, Extractor, Quota
from saves.checkpoint import SUFFIX
from saves.discovery import find_files, is_hidden
from saves.files import StorageError
from saves.names import get_name_key

MAX_STUDENT_COUNT = 1000
ARCHIVE_SUFFIXES = (ZIP_SUFFIX, ".7z", ".rar", ".tar", ".gz", ".tgz")
# `file` is the name that the student gave, if the platform has prefixed it.
MOODLE_NAME = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
_CANVAS_NAME = re.compile(
    r"(?P<name>.+?)(_LATE)?_(?P<id>\d{3,})_(\d{3,}_|(?=(text|link)\.html$))(?P<file>.+)", re.I
)
_SUBMISSION_SUFFIXES = (SUFFIX, ".py", *ARCHIVE_SUFFIXES)


class Location(NamedTuple):
    """A file or a directory, which may have been extracted."""

    path: Path
    label: PurePath  # as the user knows it, such as class.zip/ana.zip/best.safetensors

    def join(self, relative_path: PurePath | str) -> Location:
        return Location(self.path / relative_path, self.label / relative_path)


@dataclass
class Student:
    name: str
    label: PurePath
    student_id: str | None = None  # the platform's number
    files: list[Location] = field(default_factory=list)  # the least nested first
    errors: list[str] = field(default_factory=list)  # one for each file that cannot be read
    quota: Quota = field(
        default_factory=lambda: Quota(archives.MAX_STUDENT_BYTES, archives.MAX_STUDENT_FILE_COUNT)
    )

    def describe_missing(self, expected: str) -> str:
        """Return why there is no `expected` file."""
        if self.errors:
            return " ".join(self.errors)
        if not self.files:
            return "No file was submitted."
        return f"No {expected} was submitted, only {format_names(self.list_names(self.files))}."

    def list_names(self, files: Sequence[Location]) -> list[str]:
        """Return the path of each of `files` within the submission."""
        return [
            each.label.relative_to(self.label).as_posix()
            if self.label in each.label.parents
            else each.label.name
            for each in files
        ]


def format_names(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def is_zip_file(path: Path) -> bool:
    return path.suffix.lower() == ZIP_SUFFIX and not path.is_dir()


def open_class(path: Path, extractor: Extractor) -> Location:
    """Return the directory that holds the submissions, past any that only wraps another."""
    root, archive_count = Location(path, path), 0
    visited_paths = set()  # a link can point to its own directory
    while True:
        if is_zip_file(root.path):
            archive_count += 1
            try:
                _check_archive(root.path, archive_count, extractor)
                root = Location(extractor.extract_archive(root.path), root.label)
            except ArchiveError as error:
                raise FlappyLabError(f"Cannot use {root.label}: {error}.") from error
        visited_paths.add(root.path.resolve())
        match _list_entries(root):
            case [entry] if (
                (entry.path.is_dir() or is_zip_file(entry.path))
                and not _parse_platform_name(entry.path.name)
                and entry.path.resolve() not in visited_paths
            ):
                root = entry
            case _:
                return root


def find_students(
    root: Location, extractor: Extractor, personal_name: re.Pattern[str]
) -> list[Student]:
    """Return one student for each that has an entry in `root`, even an empty or a damaged one.

    If a file in `root` matches `personal_name`, then `root` is one student's work.
    """
    entries = _list_entries(root)
    matches = {entry: _parse_platform_name(entry.path.name) for entry in entries}
    # A student's own file can resemble one of Canvas's, such as `weights_101_20000_final.npy`.
    is_download = any(
        match.re is MOODLE_NAME or personal_name.fullmatch(match["file"])
        for match in filter(None, matches.values())
    )
    if not is_download and any(personal_name.fullmatch(entry.path.name) for entry in entries):
        return [read_student(root, extractor)]
    groups: dict[tuple[str, str | None], list[Location]] = {}
    for entry, match in matches.items():
        if match:
            groups.setdefault((_clean_name(match["name"]), match["id"]), []).append(entry)
        elif entry.path.is_dir() or entry.path.suffix.lower() in _SUBMISSION_SUFFIXES:
            groups.setdefault((_get_plain_name(entry), None), []).append(entry)
    if len(groups) > MAX_STUDENT_COUNT:
        raise FlappyLabError(
            f"{root.label} holds {len(groups):,} students. The limit is {MAX_STUDENT_COUNT:,}."
        )
    students = []
    name_counts = Counter(get_name_key(name) for name, _ in groups)
    for (name, student_id), group in groups.items():
        student = Student(name or f"student {student_id}", group[0].label, student_id)
        _add_files(student, list(_remove_prefixes(group, extractor)), extractor)
        if student_id and name and name_counts[get_name_key(name)] > 1:
            student = replace(student, name=f"{name} ({student_id})")
        students.append(student)
    return students


def read_student(location: Location, extractor: Extractor) -> Student:
    """`location` is one student's directory or file."""
    student = Student(_get_plain_name(location), location.label)
    _add_files(student, [location], extractor)
    return student


def _list_entries(root: Location) -> list[Location]:
    names = (path.name for path in root.path.iterdir() if not is_hidden(path.name))
    return [root.join(name) for name in sorted(names, key=get_name_key)]


def _parse_platform_name(name: str) -> re.Match[str] | None:
    return MOODLE_NAME.fullmatch(name) or _CANVAS_NAME.fullmatch(name)


def _get_plain_name(location: Location) -> str:
    label = Path(location.label).resolve() if location.label.name in ("", "..") else location.label
    has_suffix = label.suffix.lower() in _SUBMISSION_SUFFIXES
    return _clean_name(label.stem if has_suffix else label.name)


def _clean_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    return "".join(each if each.isprintable() else "?" for each in name)


def _remove_prefixes(entries: list[Location], extractor: Extractor) -> Iterator[Location]:
    """Copy prefixed files under their own names, by which a student's code imports them."""
    directory = None
    for entry in entries:
        match = _parse_platform_name(entry.path.name)
        name = match["file"].strip(" .") if match and entry.path.is_file() else ""
        if name and entry.path not in extractor.errors and not is_zip_file(entry.path):
            directory = directory or extractor.create_directory()
            is_small = entry.path.stat().st_size <= archives.MAX_STUDENT_BYTES
            if is_small and not (directory / name).exists():
                entry = Location(shutil.copyfile(entry.path, directory / name), entry.label)
        yield entry


def _add_files(
    student: Student, locations: Sequence[Location], extractor: Extractor, depth: int = 0
) -> None:
    for location in locations:
        try:
            if location.path in extractor.errors or is_zip_file(location.path):
                _check_archive(location.path, depth + 1, extractor)
                directory = extractor.extract_archive(location.path, student.quota)
                _add_files(student, [Location(directory, location.label)], extractor, depth + 1)
            elif location.path.is_dir():
                paths = [path for group in find_files(location.path) for path in group]
                files = [location.join(path.relative_to(location.path)) for path in paths]
                _add_files(student, files, extractor, depth)
            elif location.path.suffix.lower() in ARCHIVE_SUFFIXES:
                raise ArchiveError("only zip archives are read")
            else:
                student.files.append(location)
        except (ArchiveError, StorageError) as error:
            student.errors.append(f"Cannot use {location.label.name}: {str(error).rstrip('.')}.")
    if len(locations) > 1:
        student.files.sort(key=lambda each: (len(each.label.parts), each.label))


def _check_archive(path: Path, depth: int, extractor: Extractor) -> None:
    if path in extractor.errors:
        raise ArchiveError(extractor.errors[path])
    if depth > archives.MAX_NESTING_DEPTH:
        raise ArchiveError(f"zip files are nested more than {archives.MAX_NESTING_DEPTH} deep")
