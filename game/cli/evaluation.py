"""The commands `agents`, `evaluate`, `verify`, `tournament` and `reproduce`."""

import json
import signal
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from game import api
from game.api.arguments import convert_variant, open_store
from game.cli.terminal import (
    SEED_TYPE,
    Decorator,
    combine_decorators,
    create_variant_options,
    get_variant_flags,
    handle_interrupt,
)
from game.cli.window import open_window
from game.errors import FlappyLabError
from game.lab.agent import is_told_rules
from game.lab.evaluation.results import (
    DEFAULT_EPISODE_COUNT,
    DEFAULT_MAX_SCORE,
    MAX_SCORE_CAP,
)
from game.lab.evaluation.tournament import runner
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.submissions import find_submissions
from game.progress import print_error
from game.shell import format_command
from game.world.rules import DIFFICULTIES, SPACINGS, CustomRules
from game.world.seeds import MAX_EVALUATION_EPISODE_COUNT

# Ctrl-C raises KeyboardInterrupt in place of exiting at once, so that a policy's process is ended.
_raise_on_interrupt = handle_interrupt(signal.default_int_handler)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
measurement_options = combine_decorators(
    click.argument("reference", metavar="AGENT"),
    create_variant_options(
        "By default, the one that the agent trained on.", "By default, standard."
    ),
    _json_option,
)


def create_episode_options(
    games: int = DEFAULT_EPISODE_COUNT, max_score: int = DEFAULT_MAX_SCORE
) -> Decorator:
    """The command receives `games`, `max_score` and `seed`. The arguments are their defaults."""
    return combine_decorators(
        click.option(
            "--games",
            type=click.IntRange(1, MAX_EVALUATION_EPISODE_COUNT),
            default=games,
            show_default=True,
        ),
        click.option(
            "--max-score",
            type=click.IntRange(1, MAX_SCORE_CAP),
            default=max_score,
            show_default=True,
            help="A game that gets this far is stopped, and counted as capped.",
        ),
        click.option(
            "--seed",
            type=SEED_TYPE,
            default=0,
            show_default=True,
            help="Of the first game. Different seeds share no game.",
        ),
    )


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def agents(as_json: bool) -> None:
    """List the shipped agents and your own."""
    rows: list[dict[str, Any]] = []
    for entry in open_store().list_agents():
        if entry.metadata is None:
            print_error(entry.error)
            continue
        is_mixture = "mixture" in entry.metadata.settings
        rows.append(
            {
                "name": entry.name,
                "steps": entry.metadata.cumulative_step_count,
                "algorithm": entry.metadata.algorithm,
                "difficulty": "custom" if is_mixture else entry.metadata.difficulty,
                "told_rules": is_told_rules(entry.metadata),
                "label": entry.metadata.description,
                "command": entry.metadata.command,
                "path": str(entry.path),
                "shipped": entry.is_pretrained,
            }
        )
    if as_json:
        click.echo(json.dumps(rows))
        return
    width = max((len(row["name"]) for row in rows), default=4)
    click.echo(f"{'name':{width}}  algorithm  difficulty  {'steps':>12}")
    for row in rows:
        template = "{name:{width}}  {algorithm:9}  {difficulty:10}  {steps:12,}"
        line = template.format(width=width, **row)
        line += "  shipped" if row["shipped"] else ""
        click.echo(f"{line}  told the rules" if row["told_rules"] else line)


@click.command()
@measurement_options
@create_episode_options()
@_raise_on_interrupt
def evaluate(
    reference: str, custom_rules: CustomRules | None, as_json: bool, **options: Any
) -> None:
    """Measure an agent on games that no training has seen."""
    result = api.evaluate(reference, rules=custom_rules, **options)
    click.echo(json.dumps(result.to_json()) if as_json else str(result))
    if result.crashes and not as_json:
        score, seed = min(zip(result.scores, result.seeds, strict=True))
        click.echo(f"The lowest score is {score:,}. To see that game:")
        flags = get_variant_flags(result.variant)
        click.echo(format_command("watch", reference, *flags, "--seed", str(seed)))


@click.command()
@measurement_options
@_raise_on_interrupt
def verify(reference: str, custom_rules: CustomRules | None, as_json: bool, **options: Any) -> None:
    """Check every state that an agent can reach, under every sequence of pipes."""
    result = api.verify(reference, rules=custom_rules, **options)
    click.echo(json.dumps(result.to_json()) if as_json else str(result))
    if result.pipes and not as_json:
        pipes = ",".join(":".join(map(str, pipe)) for pipe in result.pipes)
        flags = get_variant_flags(result.variant)
        click.echo(f"A shortest crashing game ends on tick {result.crash_tick}. To see it:")
        click.echo(format_command("watch", reference, *flags, "--pipes", pipes))


@click.command()
@click.argument("references", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--rules",
    metavar="NAME_OR_FILE",
    multiple=True,
    help="Custom rules in place of a difficulty: a name from `flappy rules`, or a TOML file. "
    "Repeat it for a table of agents by course.",
)
@click.option("--difficulty", type=click.Choice(DIFFICULTIES), help="By default, general.")
@click.option("--spacing", type=click.Choice(SPACINGS), help="By default, standard.")
@create_episode_options(max_score=runner.DEFAULT_MAX_SCORE)
@click.option(
    "--budget",
    type=click.IntRange(0, runner.MAX_BUDGET),
    default=runner.DEFAULT_BUDGET,
    show_default=True,
    help="Millions of steps that each tied agent may spend: on its exact figure, or on more games.",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write ranking.csv in this directory, and for several --rules also courses.csv.",
)
@_json_option
@click.option("--watch", is_flag=True, help="Open the window, where they all fly together.")
@_raise_on_interrupt
def tournament(
    references: tuple[str, ...], rules: tuple[str, ...], as_json: bool, watch: bool, **options: Any
) -> None:
    """Rank agents on the same pipes.

    Each PATH is an AGENT, a learning platform's zip file, or a directory that is searched for
    agent files: ana/best.safetensors is "ana". A .py file runs only if it is a PATH itself.
    """
    if watch and (as_json or options["output"]):
        raise click.UsageError("--watch cannot go with --json or --output. The window saves CSV.")
    if watch and len(rules) > 1:
        raise click.UsageError("--watch shows one course, so it takes one --rules.")
    first_rules = rules[0] if rules else None
    if watch:
        variant = convert_variant("general", options["difficulty"], options["spacing"], first_rules)
        config = runner.TournamentConfig(
            variant, options["games"], options["max_score"], options["seed"], options["budget"]
        )
        with closing(Extractor()) as extractor:
            submissions = find_submissions(open_store(), references, True, extractor)
            open_window(screen="tournament", arguments=(submissions, config))
        return
    result = api.tournament(references, rules=rules if len(rules) > 1 else first_rules, **options)
    click.echo(json.dumps(result.to_json()) if as_json else str(result))
    rankings = result.rankings.values() if isinstance(result, api.CourseTable) else [result]
    if all(row.error for ranking in rankings for row in ranking):
        raise FlappyLabError("No submission could play.")


@click.command()
@click.argument("references", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--name", "names", multiple=True, help="Check only this row of the ranking. Can be repeated."
)
@click.option(
    "--max-steps",
    type=click.IntRange(1),
    help="The budget. An agent that claims more steps, with its parent's, is not trained.",
)
@click.option("--from", "from_", metavar="AGENT", help="The parent, if it is not a shipped agent.")
@_json_option
@_raise_on_interrupt
def reproduce(references: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Train agents again from their recorded settings, and say whether they come out the same.

    Each PATH is as for `flappy tournament`. Nothing in a submitted file is run.
    """
    result = api.reproduce(references, **options)
    click.echo(json.dumps(result.to_json()) if as_json else str(result))
    if all(row.error for row in result):
        raise FlappyLabError("No agent was trained again.")
