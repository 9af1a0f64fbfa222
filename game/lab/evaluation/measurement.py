"""A policy's pipes per crash: exact if a budget allows the search, and else estimated from play.

Budgets count steps, not seconds, so that a result does not depend on the machine. A searched state
is one step and a played tick STEPS_PER_TICK, both times the cost of the policy.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from game.jobs import Job
from game.lab.agent import Agent, BasePolicy, is_high_resolution
from game.lab.analysis.factored_network import can_factor_network
from game.lab.analysis.reachability import VerificationProgress, verify_policy
from game.lab.analysis.state_space import StateLimitError
from game.lab.evaluation.metrics import PipesPerCrash, get_exact_pipes_per_crash
from game.lab.evaluation.results import (
    DEFAULT_EPISODE_COUNT,
    DEFAULT_MAX_SCORE,
    EvaluationResult,
    evaluate_policy,
)
from game.lab.policies.determinism import DeterministicPolicy
from game.progress import print_error
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rules import GameVariant
from game.world.sight import View
from saves.files import StorageError, get_data_directory
from saves.outputs import WarningHandler
from saves.results import Results, load_all_results, save_result

MIN_SEARCH_STEPS = 2_000_000  # a second or two; it covers a single gap size
MAX_SEARCH_STEPS = 30_000_000  # of an evaluation; it covers General, and bounds the memory
STEPS_PER_TICK = 2  # playing renders each observation, which the search does not
_HIGH_RESOLUTION_COST, _RENDERED_COST = 50, 10
# A search is abandoned on its estimated size only within these first states, where little is lost.
_PROBE_STATE_COUNT = 300_000
_MAX_OVERRUN_FACTOR = 2
_PLAY_PROGRESS = 0.8


@dataclass(frozen=True)
class Measurement[T: EvaluationResult = EvaluationResult]:
    result: T
    progress: float  # from 0 to 1
    pipes_per_crash: PipesPerCrash | None = None  # only in the last value


@dataclass(frozen=True)
class SearchOutcome:
    step_count: int  # spent so far
    pipes_per_crash: PipesPerCrash | None = None  # only in the last value, and only on success


def measure_policy(
    policy: BasePolicy,
    variant: GameVariant,
    episode_count: int = DEFAULT_EPISODE_COUNT,
    max_score: int = DEFAULT_MAX_SCORE,
    seed: int = 0,
) -> Job[Measurement]:
    """`evaluate_policy`, and then the exact figure if it is stored or cheap enough."""
    results = evaluate_policy(policy, variant, episode_count, max_score, seed)
    return measure_episodes(results, policy, variant)


def measure_episodes[T: EvaluationResult](
    results: Iterable[T], policy: BasePolicy | None, variant: GameVariant
) -> Job[Measurement[T]]:
    """Run the job `results`. `policy` is None if more than a policy determines its actions."""
    for result in results:
        yield Measurement(result, _PLAY_PROGRESS * result.progress)
    exact = find_exact_pipes_per_crash(load_known_results(), policy, variant) if policy else None
    if policy and not exact:
        # The search may take about as long as the episodes did.
        played_steps = result.step_count * STEPS_PER_TICK * get_step_cost(policy, variant)
        max_steps = min(max(played_steps, MIN_SEARCH_STEPS), MAX_SEARCH_STEPS)
        for outcome in search_within_budget(policy, variant, max_steps):
            fraction = min(outcome.step_count / max_steps, 0.99)
            yield Measurement(result, _PLAY_PROGRESS + (1 - _PLAY_PROGRESS) * fraction)
            exact = outcome.pipes_per_crash
    yield Measurement(result, 1.0, exact or result.estimate_pipes_per_crash())
    return None


def verify_and_save(policy: BasePolicy, variant: GameVariant) -> Job[VerificationProgress]:
    """Raises PolicyError if a user's policy proves not to be deterministic."""
    checked_policy = policy if isinstance(policy, Agent) else DeterministicPolicy(policy)
    for status in verify_policy(checked_policy, variant):
        if status.progress == 1 and policy.fingerprint:
            directory = get_data_directory()
            save_result(directory, policy.fingerprint, variant.key, status.result, print_error)
        yield status
    return None


def search_within_budget(
    policy: BasePolicy, variant: GameVariant, max_steps: int
) -> Job[SearchOutcome]:
    """Give up if the search looks larger than `max_steps`, or proves twice as large."""
    cost = get_step_cost(policy, variant)
    max_states = max_steps // cost
    outcome = SearchOutcome(0)
    try:
        for status in verify_and_save(policy, variant):
            state_count = status.result.state_count
            outcome = SearchOutcome(state_count * cost)
            if status.progress == 1:
                outcome = replace(outcome, pipes_per_crash=get_exact_pipes_per_crash(status.result))
            elif state_count > _MAX_OVERRUN_FACTOR * max_states or (
                state_count < _PROBE_STATE_COUNT and status.estimated_state_count > max_states
            ):
                break
            yield outcome
    except Exception as error:
        # A user's code can be random, or fail on an observation that no episode gave it.
        if isinstance(policy, Agent) and not isinstance(error, StateLimitError):
            raise
    yield outcome
    return None


def get_step_cost(policy: BasePolicy, variant: GameVariant) -> int:
    """Return the time of one action, roughly, in units of that of the default network."""
    if not isinstance(policy.observation_spec, View):
        return 1
    if is_high_resolution(policy.observation_spec):
        return _HIGH_RESOLUTION_COST
    schedule = get_pipe_schedule(variant.rules)
    is_factored = isinstance(policy, Agent) and can_factor_network(policy, schedule)
    return 1 if is_factored else _RENDERED_COST


def load_known_results() -> Results:
    """Here they are only a cache, so an unreadable file is only a warning."""
    try:
        return load_all_results(get_data_directory(), print_error)
    except StorageError as error:
        print_error(str(error))
        return Results()


def find_exact_pipes_per_crash(
    results: Results, policy: BasePolicy, variant: GameVariant
) -> PipesPerCrash | None:
    if not policy.fingerprint:
        return None
    verifications = results.get_agent(policy.fingerprint).verifications
    return get_exact_pipes_per_crash(verifications.get(variant.key))


def save_measurement(
    data_directory: Path,
    fingerprint: str,
    variant: GameVariant,
    measurement: Measurement,
    on_warning: WarningHandler,
) -> None:
    """Store the played episodes' totals and estimate. An exact figure is stored already."""
    result = measurement.result
    for entry in (result.summarize(), result.estimate_pipes_per_crash().to_estimate()):
        save_result(data_directory, fingerprint, variant.key, entry, on_warning)
