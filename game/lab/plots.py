"""Learning curves of any agents, as one CSV file and PNG figures."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.jobs import Job
from game.lab.evaluation.metrics import compute_pipes_per_crash
from saves.agent_store import AgentStore
from saves.checkpoint import CheckpointMetadata, CheckpointMetrics, read_metadata
from saves.outputs import MANIFEST_NAME, WarningHandler, encode_csv, write_outputs

type Runs = Mapping[str, CheckpointMetadata]  # by the name to show

MAX_AGENT_COUNT = 30
DEFAULT_DIRECTORY_NAME = "flappy-plots"
CSV_NAME = "curves.csv"
CSV_COLUMNS = (
    *("name", "steps", "seconds", "games", "epsilon", "loss", "pipes", "crashes"),
    *("pipes_per_crash", "predicted_value", "real_return", "training_score"),
    *("drill_pipes", "drill_crashes", "crashing_states"),
)


def read_runs(store: AgentStore, references: Sequence[str]) -> Runs:
    """Each of `references` is a name or a file. Agents that share a name go by their reference."""
    references = list(dict.fromkeys(references))
    names = [store.get_display_name(reference) for reference in references]
    return {
        name if names.count(name) == 1 else reference: read_metadata(store.resolve_path(reference))
        for name, reference in zip(names, references, strict=True)
    }


def export_curves(
    runs: Runs, output_directory: Path, on_warning: WarningHandler = lambda line: None
) -> list[Path]:
    """Write the files and return their paths. A file that no export wrote is renamed first."""
    if not 1 <= len(runs) <= MAX_AGENT_COUNT:
        raise FlappyLabError(f"A plot takes 1 to {MAX_AGENT_COUNT} agents, not {len(runs):,}.")
    plotted_runs = {name: metadata for name, metadata in runs.items() if metadata.curve}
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


def list_missing_metrics(metadata: CheckpointMetadata) -> list[str]:
    """Return the fields of `CheckpointMetrics` that have no meaning in this run."""
    is_missing = {"epsilon": metadata.is_offline, "predicted_value": not metadata.has_q_values}
    return [name for name in is_missing if is_missing[name]]


def _render_figures(runs: Runs) -> dict[str, bytes]:
    from game.lab import figures  # matplotlib is slow to import

    curves = {name: [_blank_missing_metrics(metadata)] for name, metadata in runs.items()}
    images = {
        file_name: figures.render_figure(title, draw_panel, {"": curves})
        for file_name, title, draw_panel in (
            ("score.png", "Score in validation games", figures.draw_validation_scores),
            ("loss.png", "Training loss", figures.draw_losses),
            ("epsilon.png", "Exploration at each validation", figures.draw_epsilons),
        )
    }
    # Each run has its own panel, since its rewards and its discount set the scale.
    panels = {name: curve for name, (curve,) in curves.items()}
    title = "Predicted value and real return, from the same states"
    return images | {"values.png": figures.render_figure(title, figures.draw_value_curves, panels)}


def _blank_missing_metrics(metadata: CheckpointMetadata) -> list[CheckpointMetrics]:
    """A figure leaves out NaN."""
    blanks = dict.fromkeys(list_missing_metrics(metadata), math.nan)
    return [replace(point, **blanks) for point in metadata.curve]


def _generate_rows(runs: Runs) -> Iterator[dict[str, Any]]:
    for name, metadata in runs.items():
        blanks = dict.fromkeys(list_missing_metrics(metadata))
        for point in metadata.curve:
            score = compute_pipes_per_crash(point.total_score, point.crash_count)
            yield to_builtins(point) | blanks | {"name": name, "pipes_per_crash": score}
