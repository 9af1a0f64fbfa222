"""Learning curves of any agents, as one CSV file and PNG figures."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict, replace

from game.errors import FlappyLabError
from game.jobs import Job
from game.lab.evaluation.metrics import compute_pipes_per_crash
from saves import run_logs
from saves.agent_store import AgentStore
from saves.checkpoint import CheckpointMetrics, read_metadata
from saves.names import derive_name
from saves.outputs import MANIFEST_NAME, WarningHandler, encode_csv, write_outputs
from saves.run_logs import LOG_SUFFIX, LoggedPoint, RunLogStore, read_run_log

type Curve = Sequence[CheckpointMetrics]  # NaN marks a metric that the run lacks
type Runs = Mapping[str, Curve]  # by the name to show

MAX_AGENT_COUNT = 30
USER_LABEL, PLUGIN_LABEL = " (your learner)", " (custom code)"
DEFAULT_DIRECTORY_NAME = "flappy-plots"
CSV_NAME = "curves.csv"
CSV_COLUMNS = (
    *("name", "steps", "seconds", "games", "epsilon", "loss", "pipes", "crashes"),
    *("pipes_per_crash", "predicted_value", "real_return", "training_score"),
    *("drill_pipes", "drill_crashes", "crashing_states"),
)


def read_runs(store: AgentStore, references: Sequence[str]) -> Runs:
    """Each of `references` is a name or a file. Runs that share a name go by their reference."""
    runs = {reference: read_run(store, reference) for reference in references}
    names = [name for name, _ in runs.values()]
    return {
        name if names.count(name) == 1 else _label_reference(reference, name): curve
        for reference, (name, curve) in runs.items()
    }


def read_run(store: AgentStore, reference: str) -> tuple[str, Curve]:
    """Return the name to show and the curve of an agent, or else of a user's run log."""
    name, logs = reference.removesuffix(LOG_SUFFIX), RunLogStore(store.data_directory)
    if not store.has_agent(reference):
        path = logs.find_path(name)
        if name != reference and not path:
            raise FlappyLabError(f"There is no run log called {name!r}.")
        if path or reference.lower().endswith(run_logs.SUFFIX):
            path = path or store.resolve_path(reference)
            curve = list(map(_convert_logged_point, read_run_log(path).curve))
            return derive_name(path.with_suffix("")) + USER_LABEL, curve
    metadata = read_metadata(store.resolve_path(reference))
    is_missing = {"epsilon": metadata.is_offline, "predicted_value": not metadata.has_q_values}
    blanks = {key: math.nan for key in is_missing if is_missing[key]}
    label = store.get_display_name(reference) + (PLUGIN_LABEL if metadata.plugins else "")
    return label, [replace(point, **blanks) for point in metadata.curve]


def export_curves(
    runs: Runs, output_directory: Path, on_warning: WarningHandler = lambda line: None
) -> list[Path]:
    """Write the files and return their paths. A file that no export wrote is renamed first."""
    if not 1 <= len(runs) <= MAX_AGENT_COUNT:
        raise FlappyLabError(f"A plot takes 1 to {MAX_AGENT_COUNT} agents, not {len(runs):,}.")
    plotted_runs = {name: curve for name, curve in runs.items() if curve}
    if not plotted_runs:
        raise FlappyLabError(f"There is no learning curve in {', '.join(runs)}.")
    for name in runs:
        if name not in plotted_runs:
            on_warning(f"{name} has no learning curve, and is left out.")
    outputs = {CSV_NAME: encode_csv(CSV_COLUMNS, _generate_rows(plotted_runs))}
    outputs |= _render_figures(plotted_runs)
    return write_outputs(output_directory, outputs, on_warning, output_directory / MANIFEST_NAME)


def run_export(runs: Runs, output_directory: Path) -> Job[list[Path]]:
    """`export_curves` as a job, for the window."""
    yield export_curves(runs, output_directory)
    return None


def _label_reference(reference: str, name: str) -> str:
    return reference + "".join(filter(name.endswith, (USER_LABEL, PLUGIN_LABEL)))


def _convert_logged_point(point: LoggedPoint) -> CheckpointMetrics:
    known = {key: value for key, value in asdict(point).items() if value is not None}
    missing = "episode_count", "epsilon", "loss", "predicted_value", "discounted_return"
    blanks: dict[str, Any] = dict.fromkeys(missing, math.nan)
    return CheckpointMetrics(**blanks | known)


def _render_figures(runs: Runs) -> dict[str, bytes]:
    from game.lab import figures  # matplotlib is slow to import

    curves = {name: [curve] for name, curve in runs.items()}
    images = {
        file_name: figures.render_figure(title, draw_panel, {"": curves})
        for file_name, title, draw_panel in (
            ("score.png", "Score in validation games", figures.draw_validation_scores),
            ("loss.png", "Training loss", figures.draw_losses),
            ("epsilon.png", "Exploration at each validation", figures.draw_epsilons),
        )
    }
    # Each run has its own panel, since its rewards and its discount set the scale.
    panels = {name: each for name, each in runs.items() if not _is_nan(each[0].discounted_return)}
    panels = panels or dict(runs)  # every export replaces all four figures
    title = "Predicted value and real return, from the same states"
    return images | {"values.png": figures.render_figure(title, figures.draw_value_curves, panels)}


def _generate_rows(runs: Runs) -> Iterator[dict[str, Any]]:
    for name, curve in runs.items():
        for point in curve:
            score = compute_pipes_per_crash(point.total_score, point.crash_count)
            values = {key: each for key, each in to_builtins(point).items() if not _is_nan(each)}
            yield values | {"name": name, "pipes_per_crash": score}


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)
