"""Evaluations and verifications, keyed by the fingerprint of the measured weights: `results.json`.

A result is never taken from an agent's own file, which anyone could have written.
"""

from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec

from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import Count
from saves.files import StorageError
from saves.json_store import JsonStore, VersionedDocument
from saves.outputs import WarningHandler

PRETRAINED_RESULTS_PATH = PRETRAINED_DIRECTORY / "results.json"
LIMITS_PATH = PRETRAINED_DIRECTORY / "limits.json"  # written by `python -m benchmarks.limits`

VariantKey = Annotated[
    str,
    msgspec.Meta(
        pattern="^(easy|moderate|hard|general|custom:[0-9a-f]{16})/(standard|wide)$",
        description="a difficulty and a spacing, such as hard/wide",
    ),
]


class EvaluationSummary(msgspec.Struct, frozen=True):
    episode_count: Count = msgspec.field(name="games")
    capped_count: Count = msgspec.field(name="capped")
    total_score: Count = msgspec.field(name="pipes")
    crash_count: Count = msgspec.field(name="crashes")
    best_score: Count = msgspec.field(name="max")


Pipes = Annotated[float, msgspec.Meta(ge=0)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class CrashRateEstimate(msgspec.Struct, frozen=True):
    """Pipes per crash from played episodes, with its confidence interval."""

    pipes_per_crash: Pipes
    low: Pipes
    high: Pipes | None  # None if the interval has no upper end


class VerificationResult(msgspec.Struct, frozen=True, omit_defaults=True):
    state_count: Count = msgspec.field(name="states")
    crashing_state_count: Count = msgspec.field(name="crashing_states")
    # Of a shortest crashing episode, as (gap top, gap size) and any direction of slide. It is empty
    # under rules with chance.
    pipe_sequence: tuple[tuple[int, ...], ...] = msgspec.field(default=(), name="pipes")
    # The exact figures of an uncapped episode. Both are None without a crashing state.
    pipes_per_crash: Pipes | None = None  # also None if some episodes never end
    crash_probability: Probability | None = None


type Result = EvaluationSummary | CrashRateEstimate | VerificationResult


class AgentResults(msgspec.Struct):
    evaluations: dict[VariantKey, EvaluationSummary] = msgspec.field(default_factory=dict)
    estimates: dict[VariantKey, CrashRateEstimate] = msgspec.field(default_factory=dict)
    verifications: dict[VariantKey, VerificationResult] = msgspec.field(
        default_factory=dict, name="proofs"
    )


class Results(VersionedDocument, kw_only=True):
    """Format 1 lacks `estimates` and the exact figures, which read as not yet measured."""

    format: int = 2
    agents: dict[str, AgentResults] = msgspec.field(default_factory=dict)

    def get_agent(self, fingerprint: str) -> AgentResults:
        return self.agents.setdefault(fingerprint, AgentResults())

    def add_result(self, fingerprint: str, variant_key: VariantKey, result: Result) -> None:
        agent_results = self.get_agent(fingerprint)
        match result:
            case EvaluationSummary():
                agent_results.evaluations[variant_key] = result
            case CrashRateEstimate():
                agent_results.estimates[variant_key] = result
            case VerificationResult():
                agent_results.verifications[variant_key] = result


class Limits(msgspec.Struct):
    """The best attainable figure on each challenge. None means that perfect play is possible."""

    pipes_per_crash: dict[VariantKey, Pipes | None]
    format: int = 1


@cache
def load_limits() -> Limits:
    return msgspec.json.decode(LIMITS_PATH.read_bytes(), type=Limits)


def open_results(data_directory: Path, on_warning: WarningHandler) -> JsonStore[Results]:
    return JsonStore(data_directory / "results.json", Results, on_warning)


def load_all_results(data_directory: Path, on_warning: WarningHandler) -> Results:
    """Return the pretrained agents' results, overlaid with the user's."""
    results = msgspec.json.decode(PRETRAINED_RESULTS_PATH.read_bytes(), type=Results)
    for fingerprint, user in open_results(data_directory, on_warning).read().agents.items():
        results.get_agent(fingerprint).evaluations |= user.evaluations
        results.get_agent(fingerprint).estimates |= user.estimates
        results.get_agent(fingerprint).verifications |= user.verifications
    return results


def save_result(
    data_directory: Path,
    fingerprint: str,
    variant_key: VariantKey,
    result: Result,
    on_warning: WarningHandler,
) -> None:
    """A failure to save is only a warning, because the measurement itself succeeded."""
    try:
        with open_results(data_directory, on_warning).edit() as results:
            results.add_result(fingerprint, variant_key, result)
    except StorageError as error:
        on_warning(f"The result is not saved. {error}")
