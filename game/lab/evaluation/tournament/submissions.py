"""Finds the submissions that names, files, directories and zip files refer to."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pathvalidate

from game.errors import USER_ERRORS, FlappyLabError, format_error
from game.lab.agent import BasePolicy, create_agent
from game.lab.evaluation.tournament import students
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.students import Location
from game.lab.policies import policy_file
from saves.agent_store import AgentStore
from saves.checkpoint import SUFFIX, read_checkpoint
from saves.discovery import find_files, is_hidden
from saves.files import StorageError
from saves.names import LATEST_FILE_NAME, derive_name, get_name_key, is_run_checkpoint

MAX_SUBMISSION_COUNT = 1000
_RUN_CHECKPOINT_NAME = re.compile(rf"(best|latest)\{SUFFIX}", re.IGNORECASE)
CODE_NOT_RUN = "Not run: a policy file runs only if you name that file on the command line."


@dataclass(frozen=True)
class Submission:
    name: str
    path: Path | None = None
    error: str = ""  # if it is known without reading the file
    is_code: bool = False  # true only of a policy file that the user named
    policy: BasePolicy | None = None  # if it came from Python, already loaded
    label: str = ""  # the user's name for `path`, if that is temporary
    student_id: str | None = None
    note: str = ""

    @property
    def shown_path(self) -> str | None:
        return self.label or (str(self.path) if self.path else None)

    def format_error(self, error: Exception) -> str:
        """A user's own function can raise anything."""
        message = format_error(error) if isinstance(error, USER_ERRORS) else repr(error)
        return message.replace(str(self.path), self.label) if self.label else message

    def load_policy(self) -> BasePolicy:
        if self.policy:
            return self.policy
        if self.error or self.path is None:
            raise FlappyLabError(self.error)
        if self.is_code:
            return policy_file.PolicyFile(self.path)
        return create_agent(read_checkpoint(self.path), self.path, self.name)


def find_submissions(
    store: AgentStore,
    references: Iterable[str | BasePolicy],
    may_run_code: bool,
    extractor: Extractor,
) -> list[Submission]:
    """With `may_run_code`, a policy file in `references` will run. One that is found never does.

    A file that is referred to twice is one submission. Closing `extractor` deletes its files.
    """
    submissions: dict[object, Submission] = {}
    for reference in references:
        for submission in _expand_reference(store, reference, may_run_code, extractor):
            shown_path = submission.shown_path
            key = Path(shown_path).resolve() if shown_path else object()
            first = submissions.setdefault(key, submission)
            if submission.is_code:
                submissions[key] = replace(first, path=submission.path, error="", is_code=True)
    if not 1 <= len(submissions) <= MAX_SUBMISSION_COUNT:
        raise FlappyLabError(
            f"A tournament needs 1 to {MAX_SUBMISSION_COUNT:,} submissions, "
            f"not {len(submissions):,}."
        )
    return _make_names_unique(list(submissions.values()))


def _expand_reference(
    store: AgentStore, reference: str | BasePolicy, may_run_code: bool, extractor: Extractor
) -> Iterator[Submission]:
    if isinstance(reference, BasePolicy):
        yield Submission(reference.name, policy=reference)
        return
    path = Path(reference)
    # A path precedes a name: `flappy tournament *` must not take a student for a library agent.
    if not (pathvalidate.is_valid_filepath(reference, platform="auto") and path.exists()):
        try:
            yield Submission(reference, store.resolve_path(reference))
        except StorageError as error:
            yield Submission(derive_name(path), error=str(error))
    elif students.is_zip_file(path) or (path.is_dir() and _has_moodle_names(path)):
        yield from _read_class(path, extractor)
    elif path.is_dir():
        yield from _scan_directory(path, extractor)
    else:
        yield _create_submission(path, may_run_code)


def _create_submission(path: Path, may_run_code: bool = False) -> Submission:
    if path.suffix.lower() != policy_file.SUFFIX:
        return Submission(derive_name(path), path)
    error = "" if may_run_code else CODE_NOT_RUN
    return Submission(derive_name(path.with_name(path.stem)), path, error, is_code=may_run_code)


def _has_moodle_names(directory: Path) -> bool:
    """Not Canvas's names, which a user's own can resemble, such as `dqn_101_20000_final`."""
    return any(students.MOODLE_NAME.fullmatch(path.name) for path in directory.iterdir())


def _read_class(path: Path, extractor: Extractor) -> Iterator[Submission]:
    try:
        root = students.open_class(path, extractor)
        found = students.find_students(root, extractor, _RUN_CHECKPOINT_NAME)
    except FlappyLabError as error:  # as any other bad file, it stops no other submission
        yield Submission(derive_name(path.with_suffix("")), path, str(error))
        return
    yield from map(_select_agent_file, found or [students.read_student(root, extractor)])


def _select_agent_file(student: students.Student) -> Submission:
    """Of several, it is the least nested, and then the first by name."""
    files = [each for each in student.files if each.path.suffix.lower() == SUFFIX]
    # A platform's prefixes hide the files of a run from `find_files`.
    files.sort(key=lambda each: each.path.name.casefold() == LATEST_FILE_NAME)
    submission = Submission(student.name, label=str(student.label), student_id=student.student_id)
    if not files:
        code_files = [each for each in student.files if each.path.suffix == policy_file.SUFFIX]
        if code_files and not student.errors:
            return replace(submission, label=str(code_files[0].label), error=CODE_NOT_RUN)
        return replace(submission, error=student.describe_missing(f"{SUFFIX} file"))
    notes = [error.rstrip(".") for error in student.errors]
    if len(files) > 1:
        used_name, *other_names = student.list_names(files)
        notes.append(f"used {used_name}, not {students.format_names(other_names)}")
    path, label = files[0]
    return replace(submission, path=path, label=str(label), note="; ".join(notes))


def _scan_directory(root: Path, extractor: Extractor) -> Iterator[Submission]:
    """Every subdirectory of `root` yields a submission, so that no student goes missing."""
    agent_paths, other_paths = find_files(root)
    if [path.parent for path in agent_paths] == [root] and is_run_checkpoint(agent_paths[0]):
        yield _create_submission(agent_paths[0])  # `root` is one run, with its snapshots
        return
    owners = {path.relative_to(root).parts[0] for path in agent_paths}
    # A script beside a student's agent is not a second submission.
    code_paths = [
        path
        for path in other_paths
        if path.suffix.lower() == policy_file.SUFFIX
        and path.relative_to(root).parts[0] not in owners
    ]
    for path in agent_paths + code_paths:
        submission = _create_submission(path)
        owner, *rest = path.relative_to(root).parts
        owners.add(owner)
        if rest and submission.name != derive_name(path.parent):
            submission = replace(submission, name=f"{derive_name(path.parent)}/{submission.name}")
        yield submission
    for path in sorted(root.iterdir()):
        if path.name in owners or is_hidden(path.name):
            continue
        if path.is_dir() or path.suffix.lower() in students.ARCHIVE_SUFFIXES:
            owners.add(path.name)
            yield _select_agent_file(students.read_student(Location(path, path), extractor))
    if not owners:
        yield Submission(derive_name(root.resolve()), root, f"{root} holds no {SUFFIX} file.")


def _make_names_unique(submissions: list[Submission]) -> list[Submission]:
    """Replace equal names by the ends of their paths, and number any that remain equal."""
    for part_count in range(2, 5):
        counts = Counter(get_name_key(each.name) for each in submissions)
        submissions = [
            replace(each, name=_format_path_end(Path(each.shown_path), part_count))
            if each.shown_path and counts[get_name_key(each.name)] > 1
            else each
            for each in submissions
        ]
    used_keys: set[str] = set()
    unique_submissions = []
    for submission in submissions:
        name, number = submission.name, 1
        while get_name_key(name) in used_keys:
            number += 1
            name = f"{submission.name} ({number})"
        used_keys.add(get_name_key(name))
        unique_submissions.append(replace(submission, name=name))
    return unique_submissions


def _format_path_end(path: Path, part_count: int) -> str:
    parts = path.resolve().with_suffix("").parts[1:][-part_count:]
    return "/".join(derive_name(Path(part)) for part in parts)
