"""`flappy plot`."""

from pathlib import Path

import click

from game.lab.plots import DEFAULT_DIRECTORY_NAME, export_curves, read_runs
from game.progress import print_error
from saves.agent_store import AgentStore
from saves.files import get_data_directory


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
    """Write the learning curves of agents as CSV and PNG figures."""
    runs = read_runs(AgentStore(get_data_directory()), references)
    for path in export_curves(runs, output_directory, print_error):
        click.echo(path)
