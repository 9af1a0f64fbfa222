"""`flappy plot`."""

from pathlib import Path

import click

from game import api
from game.lab.plots import DEFAULT_DIRECTORY_NAME


@click.command()
@click.argument("references", metavar="AGENT...", nargs=-1, required=True)
@click.option(
    "--output",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_DIRECTORY_NAME,
    show_default=True,
    help="The directory for curves.csv and the figures.",
)
def plot(references: tuple[str, ...], output_directory: Path) -> None:
    """Write the learning curves of agents and of your own run logs, as CSV and PNG figures."""
    for path in api.plot(references, output=output_directory):
        click.echo(path)
