"""`flappy study`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ai.config import MAX_TIMESTEPS
from game.cli.terminal import EXIT_INTERRUPTED, Decorator, defer_interrupt
from game.cli.training import settings_options
from game.errors import FlappyLabError
from game.lab.study.config import StudyConfig
from game.lab.study.experiments import EXPERIMENTS
from game.lab.study.sweep import add_settings
from game.lab.training.config.parse import OPTIONS, parse_settings, read_config
from game.progress import create_progress_bar, print_error, update_progress_bar
from game.world.seeds import MAX_EVALUATION_EPISODE_COUNT
from saves.files import get_data_directory


def _create_axis_option(option_name: str, field_name: str) -> Decorator:
    return click.option(
        OPTIONS[option_name].flag,
        field_name,
        type=click.Choice([each for each in OPTIONS[option_name].choices if each != "custom"]),
        multiple=True,
        default=getattr(StudyConfig, field_name),
        show_default=True,
        help="Repeat it for several.",
    )


def _create_count_option(flag: str, field_name: str, maximum: int, description: str) -> Decorator:
    return click.option(
        flag,
        field_name,
        type=click.IntRange(1, maximum),
        default=getattr(StudyConfig, field_name),
        show_default=True,
        help=description,
    )


@click.command()
@click.option(
    "--experiment",
    "experiment_name",
    type=click.Choice(list(EXPERIMENTS)),
    help="Run one of the manual's sweeps of textbook DQN, and print its results.",
)
@_create_axis_option("algorithm", "algorithms")
@_create_axis_option("exploration", "epsilon_schedules")
@_create_axis_option("difficulty", "difficulties")
@_create_count_option("--seeds", "seed_count", 1000, "How many runs of each combination.")
@_create_count_option("--steps", "total_timesteps", MAX_TIMESTEPS, "Of training, in each run.")
@_create_count_option(
    "--games", "episode_count", MAX_EVALUATION_EPISODE_COUNT, "In each evaluation."
)
@_create_count_option("--max-score", "max_score", 10**9, "The cap of each evaluated game.")
@click.option(
    "--vary",
    "sweeps",
    metavar="KEY=A,B,C",
    multiple=True,
    help="Sweep any training setting, by default for Double DQN on General. Repeat it for a grid.",
)
@settings_options
@click.option(
    "--workers",
    "worker_count",
    type=click.IntRange(1, 256),
    help="By default, as many as the cores and the free memory allow.",
)
@click.option(
    "--output",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="By default, a directory for this grid in the data directory.",
)
@click.option(
    "--report",
    "report_directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Train nothing: write the report of the finished runs in this study's directory.",
)
def study(
    experiment_name: str | None,
    worker_count: int | None,
    output_directory: Path | None,
    report_directory: Path | None,
    sweeps: tuple[str, ...],
    **options: Any,
) -> None:
    """Train and evaluate a grid of agents, and write a report. Run it again to continue."""
    from game.lab.study.report import format_sweep_tables, write_report
    from game.lab.study.runner import get_default_worker_count, resolve_pending_trials, run_study
    from game.lab.study.storage import StudyDirectory

    context = click.get_current_context()
    given = {
        name
        for name in context.params
        if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    if report_directory:
        if len(given) > 1:
            raise click.UsageError("--report takes no other option.")
        directory = StudyDirectory(report_directory.absolute())
        click.echo(write_report(directory.read_all_trials(), directory, print_error))
        return
    settings = options.pop("set")
    file_overrides = read_config(options.pop("config") or {})
    explicit = {name: options[name] for name in options.keys() & given}
    if experiment_name:
        experiment = EXPERIMENTS[experiment_name]
        file_overrides = experiment.get_overrides() | file_overrides
        explicit, sweeps = experiment.get_options() | explicit, (experiment.sweep, *sweeps)
    config = StudyConfig(**add_settings(explicit, parse_settings(settings), sweeps, file_overrides))
    path = output_directory or config.get_default_directory(get_data_directory())
    directory = StudyDirectory(path.absolute())
    trials = config.list_trials()
    # Before the progress bar, so that a refusal is one line.
    resolve_pending_trials(trials, directory)
    with (
        defer_interrupt() as interrupted,
        create_progress_bar(f"{len(trials)} runs") as bar,
        closing(run_study(config, directory, worker_count or get_default_worker_count())) as job,
    ):
        try:
            for progress in job:
                update_progress_bar(bar, progress)
                if interrupted.is_set():
                    break
        except FlappyLabError:
            if not interrupted.is_set():  # a closing terminal also ends the workers
                raise
    if interrupted.is_set():
        print_error("Finished runs are saved. To continue, give the same command again.")
        sys.exit(EXIT_INTERRUPTED)
    results = directory.read_trials(trials)
    if experiment_name:
        click.echo(format_sweep_tables(results) + "\n")
    click.echo(write_report(results, directory, print_error))
