"""Finds the submissions that names, files and directories refer to, and names each uniquely."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pathvalidate

from game.errors import FlappyLabError
from game.lab.agent import BasePolicy, create_agent
from game.lab.policies import policy_file
from saves.agent_store import AgentStore
from saves.checkpoint import SUFFIX, read_checkpoint
from saves.discovery import find_files, is_hidden
from saves.files import StorageError
from saves.names import derive_name, get_name_key, is_run_checkpoint

MAX_SUBMISSION_COUNT = 1000
_ARCHIVE_SUFFIXES = (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz")
_CODE_NOT_RUN = "Not run: a policy file runs only if you name that file on the command line."


@dataclass(frozen=True)
class Submission:
    name: str
    path: Path | None = None
    error: str = ""  # if it is known without reading the file
    is_code: bool = False  # true only of a policy file that the user named
    policy: BasePolicy | None = None  # if it came from Python, already loaded

    def load_policy(self) -> BasePolicy:
        if self.policy:
            return self.policy
        if self.error or self.path is None:
            raise FlappyLabError(self.error)
        if self.is_code:
            return policy_file.PolicyFile(self.path)
        return create_agent(read_checkpoint(self.path), self.path, self.name)


def find_submissions(
    store: AgentStore, references: Iterable[str | BasePolicy], may_run_code: bool
) -> list[Submission]:
    """With `may_run_code`, a policy file in `references` will run. One in a directory never does.

    A file that is referred to twice is one submission.
    """
    submissions: dict[object, Submission] = {}
    for reference in references:
        for submission in _expand_reference(store, reference, may_run_code):
            key = submission.path.resolve() if submission.path else object()
            first = submissions.setdefault(key, submission)
            if submission.is_code:
                submissions[key] = replace(first, error="", is_code=True)
    if not 1 <= len(submissions) <= MAX_SUBMISSION_COUNT:
        raise FlappyLabError(
            f"A tournament needs 1 to {MAX_SUBMISSION_COUNT:,} submissions, "
            f"not {len(submissions):,}."
        )
    return _make_names_unique(list(submissions.values()))


def _expand_reference(
    store: AgentStore, reference: str | BasePolicy, may_run_code: bool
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
    elif path.is_dir():
        yield from _scan_directory(path)
    else:
        yield _create_submission(path, may_run_code)


def _create_submission(path: Path, may_run_code: bool = False) -> Submission:
    if path.suffix.lower() != policy_file.SUFFIX:
        return Submission(derive_name(path), path)
    error = "" if may_run_code else _CODE_NOT_RUN
    return Submission(derive_name(path.with_name(path.stem)), path, error, is_code=may_run_code)


def _scan_directory(root: Path) -> Iterator[Submission]:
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
        if path.is_dir():
            yield Submission(derive_name(path), path, f"{path} holds no {SUFFIX} file.")
        elif path.suffix.lower() in _ARCHIVE_SUFFIXES:
            yield Submission(derive_name(path), path, f"{path} is an archive. Unpack it first.")
    if not owners:
        yield Submission(derive_name(root.resolve()), root, f"{root} holds no {SUFFIX} file.")


def _make_names_unique(submissions: list[Submission]) -> list[Submission]:
    """Replace equal names by the ends of their paths, and number any that remain equal."""
    for part_count in range(2, 5):
        counts = Counter(get_name_key(each.name) for each in submissions)
        submissions = [
            replace(each, name=_format_path_end(each.path, part_count))
            if each.path and counts[get_name_key(each.name)] > 1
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
