"""`flappy train` and `flappy champion`."""

import sys
from pathlib import Path
from typing import Any

import click

from game.api.training import format_metrics, run_session
from game.cli.terminal import (
    EXIT_INTERRUPTED,
    SEED_TYPE,
    Decorator,
    combine_decorators,
    defer_interrupt,
)
from game.lab.agent import load_agent
from game.lab.rule_sets import BUILT_IN_RANGE_NAME, load_training_rules
from game.lab.training.config.parse import OPTIONS, Field, format_config
from game.lab.training.config.resolve import list_overrides
from game.lab.training.config.schema import get_stored_config
from game.lab.training.dataset import describe_dataset
from game.lab.training.initialization import load_resumed_checkpoint
from game.lab.training.offline import resolve_run
from game.lab.training.options import TrainingOptions
from game.lab.training.session import TrainingProgress, format_resume_command, open_session
from game.progress import print_error
from game.shell import format_command
from saves.agent_store import AgentStore
from saves.files import get_data_directory
from saves.names import LATEST_FILE_NAME


def _create_click_option(field: Field) -> Decorator:
    if field.choices:
        choices = click.Choice(field.choices + field.offline_choices)
        return click.option(field.flag, type=choices, help=field.description)
    help_text = f"{field.description} It is {field.limits}."
    return click.option(field.flag, metavar="NUMBER", help=help_text)


settings_options = combine_decorators(
    click.option(
        "--config",
        metavar="FILE",
        type=click.Path(path_type=Path),
        help="A TOML file of training settings. Other options take precedence.",
    ),
    click.option(
        "--set",
        metavar="KEY=VALUE",
        multiple=True,
        help="Any training setting, such as rewards.crash=-5. Repeat it for several.",
    ),
)


@click.command()
@click.argument("name", required=False)
@combine_decorators(*map(_create_click_option, OPTIONS.values()))
@click.option(
    "--rules",
    "custom_rules",
    metavar="NAME_OR_FILE",
    multiple=True,
    callback=lambda _, __, references: load_training_rules(get_data_directory(), references),
    help="Custom rules in place of a difficulty: a name from `flappy rules`, or a TOML file. "
    f"Repeat it, or give a range such as {BUILT_IN_RANGE_NAME}, to train one agent on many.",
)
@settings_options
@click.option("--print-config", is_flag=True, help="Print every setting as TOML, and do not train.")
@click.option("--from", "initial_agent", metavar="AGENT", help="Fine-tune a copy of this agent.")
@click.option(
    "--offline",
    type=click.Path(path_type=Path),
    help="Learn from the recordings in this file or directory alone, by --algorithm cql "
    "(conservative Q-learning, the default), cloning, ddqn or dqn.",
)
@click.option(
    "--record",
    type=click.Path(path_type=Path),
    help="Write the run's own experience to this new file or directory, for --offline.",
)
@click.option("--resume", is_flag=True, help="Continue a run that was stopped.")
def train(name: str | None, print_config: bool, **options: Any) -> None:
    """Train an agent and keep it as NAME. By default: Double DQN on General."""
    if name is None and (options["resume"] or not print_config):
        raise click.MissingParameter(param_hint="'NAME'", param_type="argument")
    training_options = TrainingOptions(name or "", **options)
    if print_config:
        _print_config(training_options)
    else:
        run_training(training_options)


def _print_config(options: TrainingOptions) -> None:
    store = AgentStore(get_data_directory())
    if options.resume:
        path = store.get_user_directory(options.name) / LATEST_FILE_NAME
        config = get_stored_config(load_resumed_checkpoint(options, path).metadata)
        changes = {each.key: each.value for each in list_overrides(config, None)}
        overrides = changes | {"seed": config.seed}
    else:
        initial_agent = load_agent(store, options.initial_agent) if options.initial_agent else None
        config, _ = resolve_run(options, initial_agent, print_error)
        overrides = options.overrides
    click.echo(format_config(config, overrides))


def run_training(options: TrainingOptions) -> None:
    with (
        open_session(AgentStore(get_data_directory()), options) as session,
        defer_interrupt() as interrupted,
    ):
        progress = run_session(session, interrupted.is_set)
    _print_summary(progress)
    if interrupted.is_set():
        sys.exit(EXIT_INTERRUPTED)
    if progress.has_diverged:
        sys.exit(1)


def _print_summary(progress: TrainingProgress) -> None:
    name, best = progress.name, progress.best
    steps = f"{progress.step_count:,} steps"
    if progress.state != "finished":
        cause = "reached its time limit" if progress.state == "timed_out" else "stopped"
        steps = f"{cause} at {progress.step_count:,} of {progress.total_timesteps:,} steps,"
    click.echo(f"{name}: {steps} in {progress.seconds:.0f} s.")
    if progress.dataset:
        click.echo(f"It learned from {describe_dataset(progress.dataset)}.")
    if progress.log_path:
        click.echo(f"Its experience is in {progress.log_path}.")
    if best:
        click.echo(f"Best checkpoint: {format_metrics(best)}, at {best.step_count:,} steps.")
    for warning in progress.warnings:
        print_error(warning)
    command = format_resume_command(name, progress.step_count, progress.total_timesteps)
    if progress.state != "finished":
        click.echo(f"Saved. To continue: {command}", err=progress.state == "stopped")
        return
    if progress.awaits_proof and not progress.has_diverged:
        click.echo(f"Its steps ran out before it was proven never to crash. To continue: {command}")
    if progress.diagnosis:
        print_error(progress.diagnosis)
    else:
        click.echo(f"To see it fly: {format_command('watch', name)}")


@click.command()
@click.argument("name")
@click.option("--seed", type=SEED_TYPE, default=1, show_default=True)
def champion(name: str, seed: int) -> None:
    """Train a Double DQN until `verify` finds no crash on any difficulty, and keep it as NAME."""
    # General's gaps include those of every other difficulty.
    run_training(TrainingOptions(name, preset="careful", difficulty="general", seed=seed))
