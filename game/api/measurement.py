"""`evaluate`, `verify` and `tournament`. The commands of the same names call these."""

import os
from collections.abc import Iterable

from game.api.arguments import (
    PathArgument,
    RulesArgument,
    convert_path,
    convert_variant,
    flatten_agents,
    open_store,
)
from game.api.policies import AgentArgument, convert_policy
from game.api.reports import Evaluation, Ranking, Verification, format_state_counts
from game.lab.analysis import perfect_play
from game.lab.evaluation.measurement import measure_policy, verify_and_save
from game.lab.evaluation.metrics import get_exact_pipes_per_crash, get_finite
from game.lab.evaluation.results import DEFAULT_EPISODE_COUNT, DEFAULT_MAX_SCORE
from game.lab.evaluation.tournament import runner
from game.lab.evaluation.tournament.ranking import write_ranking
from game.lab.evaluation.tournament.submissions import find_submissions
from game.progress import create_progress_bar, update_progress_bar
from game.world.rules import Difficulty, Spacing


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
    """Play `games` episodes, each until a crash or `max_score`. No two `seed`s share one."""
    policy = convert_policy(policy)
    variant = convert_variant(policy.rule_set, difficulty, spacing, rules)
    with create_progress_bar(policy.name, is_visible=progress) as bar:
        for state in measure_policy(policy, variant, games, max_score, seed):
            update_progress_bar(bar, state.progress)
    assert state.pipes_per_crash
    return Evaluation.from_result(policy.name, variant, seed, state.result, state.pipes_per_crash)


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
    with create_progress_bar(policy.name, is_visible=progress) as bar:
        for search in verify_and_save(policy, variant):
            result = search.result
            counts = format_state_counts(result.state_count, result.crashing_state_count)
            update_progress_bar(bar, search.progress, counts)
    figure = get_exact_pipes_per_crash(result)
    assert figure
    return Verification(
        name=policy.name,
        variant=variant,
        states=result.state_count,
        crashing_states=result.crashing_state_count,
        pipes=[list(pipe) for pipe in result.pipe_sequence],
        crash_tick=search.crash_tick,
        pipes_per_crash=get_finite(figure.value),
        crash_probability=figure.crash_probability,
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
    budget: int = runner.DEFAULT_BUDGET,
    output: PathArgument | None = None,
    progress: bool = True,
) -> Ranking:
    """Rank agents, directories of them, or lists of either, by default on General.

    `budget` is the millions of steps that each tied agent may spend. `output` is a directory,
    which receives `ranking.csv`.
    """
    variant = convert_variant("general", difficulty, spacing, rules)
    config = runner.TournamentConfig(variant, games, max_score, seed, budget)
    references = [
        os.fspath(agent) if isinstance(agent, str | os.PathLike) else convert_policy(agent)
        for agent in flatten_agents(agents)
    ]
    submissions = find_submissions(open_store(), references, may_run_code=True)
    directory = None if output is None else convert_path("output", output)
    if directory:
        directory.mkdir(parents=True, exist_ok=True)  # to fail before the long part
    with create_progress_bar("tournament", is_visible=progress) as bar:
        for state in runner.run_tournament(submissions, config):
            update_progress_bar(bar, state.progress, state.current_name)
    if directory:
        write_ranking(directory, state.rows)
    return Ranking(state.rows, config)
