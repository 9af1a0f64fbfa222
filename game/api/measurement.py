"""`evaluate`, `verify` and `tournament`. The commands of the same names call these."""

import os
from collections.abc import Iterable
from pathlib import Path

from game.api.arguments import (
    PathArgument,
    RulesArgument,
    convert_variant,
    flatten_agents,
    open_store,
)
from game.api.policies import AgentArgument, convert_policy
from game.api.reports import Evaluation, Ranking, Verification, format_state_counts
from game.lab.agent import Agent
from game.lab.analysis import perfect_play
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.results import DEFAULT_EPISODE_COUNT, DEFAULT_MAX_SCORE, evaluate_policy
from game.lab.evaluation.tournament import runner
from game.lab.evaluation.tournament.ranking import write_ranking
from game.lab.evaluation.tournament.submissions import find_submissions
from game.lab.policies.determinism import DeterministicPolicy
from game.progress import create_progress_bar, print_error, update_progress_bar
from game.world.rules import Difficulty, Spacing
from saves.files import get_data_directory
from saves.results import save_result


def evaluate(
    policy: AgentArgument,
    *,
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    rules: RulesArgument | None = None,
    games: int = DEFAULT_EPISODE_COUNT,
    max_score: int = DEFAULT_MAX_SCORE,
    seed: int = 0,
    progress: bool = True,
) -> Evaluation:
    """Play `games` episodes, each until a crash or `max_score`. Episode i has seed `seed + i`."""
    policy = convert_policy(policy)
    variant = convert_variant(policy.rule_set, difficulty, spacing, rules)
    with create_progress_bar(policy.name, is_visible=progress) as bar:
        for result in evaluate_policy(policy, variant, games, max_score, seed):
            update_progress_bar(bar, result.progress)
    return Evaluation.from_result(
        policy.name,
        variant,
        result,
    )


def verify(
    policy: AgentArgument,
    *,
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    rules: RulesArgument | None = None,
    progress: bool = True,
) -> Verification:
    """Check every state that `policy` can reach. Raises PolicyError unless it is deterministic."""
    policy = convert_policy(policy)
    variant = convert_variant(policy.rule_set, difficulty, spacing, rules)
    checked_policy = policy if isinstance(policy, Agent) else DeterministicPolicy(policy)
    with create_progress_bar(policy.name, is_visible=progress) as bar:
        for search in verify_policy(checked_policy, variant):
            result = search.result
            counts = format_state_counts(result.state_count, result.crashing_state_count)
            update_progress_bar(bar, search.progress, counts)
    if policy.fingerprint:
        save_result(get_data_directory(), policy.fingerprint, variant.key, result, print_error)
    return Verification(
        name=policy.name,
        variant=variant,
        states=result.state_count,
        crashing_states=result.crashing_state_count,
        pipes=[list(pipe) for pipe in result.pipe_sequence],
        crash_tick=search.crash_tick,
    )


def is_perfect_play_possible(rules: RulesArgument, spacing: Spacing | None = None) -> bool:
    """Return whether some player could pass every sequence of pipes under `rules`."""
    variant = convert_variant("general", None, spacing, rules)
    return perfect_play.is_perfect_play_possible(variant.rules, variant.spacing)


def tournament(
    *agents: AgentArgument | Iterable[AgentArgument],
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    rules: RulesArgument | None = None,
    games: int = DEFAULT_EPISODE_COUNT,
    max_score: int = runner.DEFAULT_MAX_SCORE,
    seed: int = 0,
    output: PathArgument | None = None,
    progress: bool = True,
) -> Ranking:
    """Rank agents, directories of them, or lists of either, by default on General.

    `output` is a directory, which receives `ranking.csv`.
    """
    variant = convert_variant("general", difficulty, spacing, rules)
    config = runner.TournamentConfig(variant, games, max_score, seed)
    references = [
        os.fspath(agent) if isinstance(agent, str | os.PathLike) else convert_policy(agent)
        for agent in flatten_agents(agents)
    ]
    submissions = find_submissions(open_store(), references, may_run_code=True)
    if output is not None:
        Path(output).mkdir(parents=True, exist_ok=True)  # to fail before the long part
    with create_progress_bar("tournament", is_visible=progress) as bar:
        for state in runner.run_tournament(submissions, config):
            update_progress_bar(bar, state.progress, state.current_name)
    if output is not None:
        write_ranking(Path(output), state.standings)
    return Ranking(state.standings, config)
