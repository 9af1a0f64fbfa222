"""`evaluate`, `verify`, `tournament` and `reproduce`. The commands of those names call these."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from game.api.arguments import (
    PathArgument,
    RulesArgument,
    convert_path,
    convert_variant,
    flatten_agents,
    open_store,
)
from game.api.policies import AgentArgument, convert_policy
from game.api.ranking import CourseTable, Ranking, Reproduction
from game.api.reports import Evaluation, Verification, format_state_counts
from game.errors import USER_ERRORS, FlappyLabError
from game.lab.agent import Agent
from game.lab.analysis import perfect_play
from game.lab.evaluation.measurement import measure_policy, verify_and_save
from game.lab.evaluation.metrics import get_exact_pipes_per_crash, get_finite
from game.lab.evaluation.results import DEFAULT_EPISODE_COUNT, DEFAULT_MAX_SCORE, check_number
from game.lab.evaluation.tournament import runner
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.ranking import get_parent_name, write_ranking
from game.lab.evaluation.tournament.submissions import CODE_NOT_RUN, Submission, find_submissions
from game.lab.training.reproduction import ReproductionRow, reproduce_agent
from game.progress import create_progress_bar, update_progress_bar
from game.world.rules import Difficulty, Spacing
from saves.names import get_name_key
from saves.outputs import find_unused_name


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
    rules: RulesArgument | Sequence[RulesArgument] | None = None,
    games: int = DEFAULT_EPISODE_COUNT,
    max_score: int = runner.DEFAULT_MAX_SCORE,
    seed: int = 0,
    budget: int = runner.DEFAULT_BUDGET,
    output: PathArgument | None = None,
    progress: bool = True,
) -> Ranking | CourseTable:
    """Rank agents, directories or zip files of them, or lists of those, by default on General.

    A list of `rules` gives a CourseTable. `budget` is the millions of steps that each tied agent
    may spend on a course. `output` is a directory, which receives `ranking.csv`.
    """
    is_table = isinstance(rules, list | tuple) and bool(rules)
    courses: Any = rules if is_table else [rules]
    configs: dict[str, runner.TournamentConfig] = {}  # by the name of the course
    for variant in dict.fromkeys(
        convert_variant("general", difficulty, spacing, c) for c in courses
    ):
        name = find_unused_name(variant.name, {"name", *configs}.__contains__)  # a CSV column
        configs[name] = runner.TournamentConfig(variant, games, max_score, seed, budget)
    directory = None if output is None else convert_path("output", output)
    rankings = {}
    with _open_submissions(agents, may_run_code=True) as submissions:
        if directory:
            directory.mkdir(parents=True, exist_ok=True)  # to fail before the long part
        for name, config in configs.items():
            title = name if is_table else "tournament"
            with create_progress_bar(title, is_visible=progress) as bar:
                for state in runner.run_tournament(submissions, config):
                    update_progress_bar(bar, state.progress, state.current_name)
            rankings[name] = Ranking(state.rows, config)
    if is_table:
        table = CourseTable(rankings)
        if directory:
            table.write_csv(directory)
        return table
    if directory:
        write_ranking(directory, rankings[name])
    return rankings[name]


def reproduce(
    *agents: AgentArgument | Iterable[AgentArgument],
    names: Iterable[str] = (),
    max_steps: int | None = None,
    from_: AgentArgument | None = None,
    progress: bool = True,
) -> Reproduction:
    """Train each agent again from its stored configuration, and compare the two.

    `agents` are as for `tournament`, and `names` selects among them. One that claims more than
    `max_steps` is not trained. `from_` is the parent of those whose parent is not pretrained.
    """
    if max_steps is not None:
        check_number("max_steps", max_steps, 1, 2**62)
    parent = None if from_ is None else convert_policy(from_)
    if not isinstance(parent, Agent | None):
        raise FlappyLabError(f"from_ must be a trained agent, not {parent.name!r}.")
    with _open_submissions(agents, may_run_code=False) as submissions:
        by_key = {get_name_key(each.name): each for each in submissions}
        selected = []
        for name in [names] if isinstance(names, str) else names:
            if get_name_key(name) not in by_key:
                known_names = ", ".join(each.name for each in submissions)
                raise FlappyLabError(f"{name!r} is not one of: {known_names}.")
            selected.append(by_key[get_name_key(name)])
        return Reproduction(
            _reproduce_submission(each, parent, max_steps, progress)
            for each in selected or submissions
        )


def _reproduce_submission(
    submission: Submission, parent: Agent | None, max_steps: int | None, progress: bool
) -> ReproductionRow:
    row = ReproductionRow(name=submission.name)
    try:
        is_code = submission.error == CODE_NOT_RUN
        if is_code or not isinstance(agent := submission.load_policy(), Agent):
            raise FlappyLabError("It is code, which has no training configuration.")
        metadata = agent.metadata
        row = replace(row, steps=metadata.cumulative_step_count, parent=get_parent_name(metadata))
        with create_progress_bar(row.name, is_visible=progress) as bar:
            return reproduce_agent(agent, row, parent, max_steps, partial(update_progress_bar, bar))
    except USER_ERRORS as error:
        return replace(row, error=submission.format_error(error))


@contextmanager
def _open_submissions(agents: Iterable[Any], may_run_code: bool) -> Iterator[list[Submission]]:
    references = [
        os.fspath(agent) if isinstance(agent, str | os.PathLike) else convert_policy(agent)
        for agent in flatten_agents(agents)
    ]
    with closing(Extractor()) as extractor:
        yield find_submissions(open_store(), references, may_run_code, extractor)
