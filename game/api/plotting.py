"""`plot`, which writes what `flappy plot` writes."""

from collections.abc import Iterable
from pathlib import Path

from game.api.arguments import (
    PathArgument,
    convert_path,
    convert_reference,
    flatten_agents,
    open_store,
)
from game.lab.agent import Agent
from game.lab.plots import DEFAULT_DIRECTORY_NAME, export_curves, read_runs
from game.progress import print_error


def plot(
    *agents: PathArgument | Agent | Iterable[PathArgument | Agent],
    output: PathArgument = DEFAULT_DIRECTORY_NAME,
) -> list[Path]:
    """Write `curves.csv` and PNG figures in the directory `output`. Returns their paths."""
    runs = read_runs(open_store(), list(map(convert_reference, flatten_agents(agents))))
    return export_curves(runs, convert_path("output", output), print_error)
