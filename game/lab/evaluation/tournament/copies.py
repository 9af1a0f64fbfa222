"""Finds the submissions that are identical or similar to each other, or to a pretrained agent."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from game.lab.agent import Agent, BasePolicy
from game.lab.evaluation.tournament.similarity import (
    Match,
    Signature,
    format_pretrained_name,
    load_pretrained_signatures,
)
from game.lab.evaluation.tournament.submissions import Submission
from game.lab.policies.policy_file import PolicyFile
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import SUFFIX, Tensors, read_checkpoint
from saves.discovery import find_files
from saves.files import StorageError

MAX_DIRECTORY_BYTES = 256 * 2**20  # a larger directory is equal only to itself
MAX_MATCH_COUNT = 10  # of each submission


class CopyDetector:
    """An agent is its weights. A policy file is its text, its scores and the files beside it."""

    def __init__(self, submissions: Sequence[Submission]) -> None:
        paths = {each.path.resolve() for each in submissions if each.path}
        references = {each.policy.reference for each in submissions if each.policy}
        self._keys: dict[str, Hashable] = {}  # by name
        self._pretrained_keys = {
            format_pretrained_name(path.stem): _hash_weights(read_checkpoint(path).weights)
            for path in sorted(PRETRAINED_DIRECTORY.glob(f"*{SUFFIX}"))
            if path.resolve() not in paths and path.stem not in references
        }
        self._code_paths: dict[str, Path] = {}  # by name
        self._hash_directory = cache(_hash_directory)
        self._signatures = {
            name: signature
            for name, signature in load_pretrained_signatures().items()
            if name in self._pretrained_keys
        }
        self._matches: dict[str, list[Match]] = defaultdict(list)  # by name

    def add_policy(self, name: str, policy: BasePolicy, scores: tuple[int, ...]) -> None:
        if isinstance(policy, Agent):
            self._keys[name] = _hash_weights(policy.weights)
        elif isinstance(policy, PolicyFile):
            # The scores reveal a dependency outside the directory, or one on the file's own name.
            self._keys[name] = policy.source_digest, hash(scores)
            self._code_paths[name] = policy.path.absolute()
        try:
            signature = Signature(policy)
        except Exception:  # a user's code can fail on a course that it was not written for
            return
        for match in signature.find_matches(self._signatures):
            self._add_match(name, match)
            self._add_match(match.name, replace(match, name=name))
        self._signatures[name] = signature

    def get_matches(self, name: str, identical_names: Sequence[str]) -> list[Match]:
        """Return the pretrained agents that are similar to `name`, and then the submissions."""
        return [match for match in self._matches[name] if match.name not in identical_names]

    def _add_match(self, name: str, match: Match) -> None:
        self._matches[name] = sorted(
            [*self._matches[name], match],
            key=lambda each: (each.name not in self._pretrained_keys, -each.agreement),
        )[:MAX_MATCH_COUNT]

    def find_copies(self) -> Mapping[str, list[str]]:
        """Return, by name, the other names that are identical to it."""
        keys = self._keys | self._pretrained_keys
        counts = Counter(keys.values())
        groups = defaultdict(list)
        for name, key in keys.items():
            path = self._code_paths.get(name) if counts[key] > 1 else None
            groups[key, path and self._hash_directory(path)].append(name)
        return {
            name: [other for other in names if other != name]
            for names in groups.values()
            for name in names
        }


def _hash_weights(weights: Tensors) -> str:
    """Unlike a fingerprint, this ignores the metadata, which is easy to edit."""
    return hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights))).hexdigest()


def _hash_directory(code_path: Path) -> Hashable:
    """Return a key of the files beside `code_path`. It omits that file, and copies of it."""
    directory = code_path.parent
    with suppress(StorageError, OSError):
        paths = [path for group in find_files(directory) for path in group if path.is_file()]
        if sum(path.stat().st_size for path in paths) <= MAX_DIRECTORY_BYTES:
            digests = {path: hashlib.sha256(path.read_bytes()).digest() for path in paths}
            return frozenset(
                (path.relative_to(directory), digest)
                for path, digest in digests.items()
                if digest != digests.get(code_path)
            )
    return directory.resolve()
