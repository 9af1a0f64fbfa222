"""`flappy exercises` and `flappy grade`."""

import json
import signal
from pathlib import Path
from typing import Any

import click

from game import api
from game.cli.terminal import SEED_TYPE, handle_interrupt
from game.lab.exercises.questions import README_NAME
from game.shell import format_command


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
def exercises(directory: Path) -> None:
    """Write six exercises in DIRECTORY, for `flappy grade`. It never replaces a file."""
    paths = api.write_exercises(directory)
    if paths:
        click.echo(f"Wrote in {directory}: {', '.join(path.name for path in paths)}.")
    else:
        click.echo(f"{directory} has every exercise already. Nothing was changed.")
    click.echo(f"Read {README_NAME} there. To get marked: {format_command('grade', directory)}")


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--seed",
    type=SEED_TYPE,
    default=0,
    show_default=True,
    help="Of the games and the test values.",
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write grades.csv in this directory.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@handle_interrupt(signal.default_int_handler)  # so that the student's process is ended
def grade(path: Path, as_json: bool, **options: Any) -> None:
    """Mark the exercises in PATH: one file, one student's directory, or a class's zip file.

    This RUNS the exercise files in PATH, with all of your permissions.
    """
    result = api.grade(path, **options)
    click.echo(json.dumps(result.to_json()) if as_json else str(result))
