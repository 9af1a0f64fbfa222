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
from game.api.display import format_html_image
from game.api.run_logger import RunLogger
from game.lab.agent import Agent
from game.lab.plots import DEFAULT_DIRECTORY_NAME, export_curves, read_runs
from game.progress import print_error

type RunArgument = PathArgument | Agent | RunLogger


class PlotFiles(list[Path]):
    """The paths that `plot` wrote. A notebook shows the figures."""

    def _repr_html_(self) -> str:
        paths = (path for path in self if path.suffix == ".png")
        return "".join(format_html_image(path.read_bytes(), "png", path.stem) for path in paths)


def plot(
    *agents: RunArgument | Iterable[RunArgument], output: PathArgument = DEFAULT_DIRECTORY_NAME
) -> PlotFiles:
    """Write `curves.csv` and PNG figures in the directory `output`. Returns their paths."""
    references = [
        each.reference if isinstance(each, RunLogger) else convert_reference(each)
        for each in flatten_agents(agents)
    ]
    runs = read_runs(open_store(), references)
    return PlotFiles(export_curves(runs, convert_path("output", output), print_error))
