"""Evaluates every submission on the same episodes. One that fails gets a row with its error."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from game.errors import USER_ERRORS, format_error
from game.jobs import Job
from game.lab.agent import Agent, BasePolicy
from game.lab.evaluation.results import (
    DEFAULT_EPISODE_COUNT,
    EvaluationResult,
    check_episode_options,
    evaluate_policy,
)
from game.lab.evaluation.tournament.ranking import Standing, add_result, rank_standings
from game.lab.evaluation.tournament.submissions import Submission
from game.lab.policies.policy_file import PolicyFile
from game.world.rules import GameVariant
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import SUFFIX, Tensors, read_checkpoint

# Lower than that of `evaluate`, so that 30 agents which never crash take well under a minute.
DEFAULT_MAX_SCORE = 100


@dataclass(frozen=True)
class TournamentConfig:
    variant: GameVariant
    episode_count: int = DEFAULT_EPISODE_COUNT
    max_score: int = DEFAULT_MAX_SCORE
    seed: int = 0

    def __post_init__(self) -> None:
        check_episode_options(self.episode_count, self.max_score, self.seed)


@dataclass(frozen=True)
class TournamentProgress:
    standings: list[Standing]  # of the submissions that have finished, ranked
    progress: float  # from 0 to 1
    current_name: str = ""  # empty at the end

    @property
    def is_finished(self) -> bool:
        return not self.current_name


def run_tournament(
    submissions: Sequence[Submission], config: TournamentConfig
) -> Job[TournamentProgress]:
    """Each row holds what `evaluate_policy` gives that submission under `config`."""
    standings: list[Standing] = []
    ranking: list[Standing] = []
    digests: dict[str, str] = {}  # by name
    results: dict[object, EvaluationResult] = {}  # equal agents play only once
    shipped_digests = _get_shipped_digests(submissions)
    for index, submission in enumerate(submissions):
        name = submission.name
        standing = Standing(name=name, path=str(submission.path) if submission.path else None)
        yield TournamentProgress(ranking, index / len(submissions), name)
        try:
            policy = submission.load_policy()
            if digest := _compute_digest(policy):
                digests[name] = digest
            key = policy.fingerprint or index
            if key not in results:
                options = config.episode_count, config.max_score, config.seed
                for result in evaluate_policy(policy, config.variant, *options):
                    progress = (index + result.progress) / len(submissions)
                    yield TournamentProgress(ranking, progress, name)
                results[key] = result
            standings.append(add_result(standing, results[key]))
        except USER_ERRORS as error:
            standings.append(replace(standing, error=format_error(error)))
        except Exception as error:  # such as from a user's own function
            standings.append(replace(standing, error=repr(error)))
        ranking = rank_standings(_flag_duplicates(standings, digests | shipped_digests))
    yield TournamentProgress(ranking, 1.0)
    return None


def _compute_digest(policy: BasePolicy) -> str | None:
    if isinstance(policy, Agent):
        return _hash_weights(policy.weights)
    return policy.source_digest if isinstance(policy, PolicyFile) else None


def _hash_weights(weights: Tensors) -> str:
    """Unlike a fingerprint, this ignores the metadata, which is easy to edit."""
    return hashlib.sha256(b"".join(weights[name].tobytes() for name in sorted(weights))).hexdigest()


def _get_shipped_digests(submissions: Sequence[Submission]) -> dict[str, str]:
    """Return those of the shipped agents that do not take part, to recognise copies of them."""
    paths = {each.path.resolve() for each in submissions if each.path}
    references = {each.policy.reference for each in submissions if each.policy}
    return {
        f"the shipped {path.stem}": _hash_weights(read_checkpoint(path).weights)
        for path in sorted(PRETRAINED_DIRECTORY.glob(f"*{SUFFIX}"))
        if path.resolve() not in paths and path.stem not in references
    }


def _flag_duplicates(standings: Sequence[Standing], digests: dict[str, str]) -> list[Standing]:
    names_by_digest: dict[str | None, list[str]] = {}
    for name, digest in digests.items():
        names_by_digest.setdefault(digest, []).append(name)
    flagged = []
    for standing in standings:
        names = names_by_digest.get(digests.get(standing.name), [])
        others = [name for name in names if name != standing.name]
        flagged.append(replace(standing, identical_to=others))
    return flagged
