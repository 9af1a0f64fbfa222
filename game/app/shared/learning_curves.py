"""Builds charts from checkpoint metrics."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from game.app.ui.chart import Chart, Scale, Series
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.world.rules import TICKS_PER_SECOND
from saves.checkpoint import CheckpointMetrics

type Metric = Literal["score", "epsilon", "loss", "predicted_value"]
METRIC_NAMES: dict[Metric, str] = {
    "score": "Score",
    "epsilon": "Exploration",
    "loss": "Loss",
    "predicted_value": "Expectation",
}
_TITLES: dict[Metric, str] = {
    "score": "Score: pipes per crash in test games",
    "epsilon": "Exploration: share of random moves",
    "loss": "Loss: error of its predictions",
    "predicted_value": "Expectation: the discounted training reward that it predicts",
}
_SCALES: dict[Metric, Scale] = {"score": "symlog", "loss": "log"}


def build_chart(
    metric: Metric,
    runs: Mapping[str, Sequence[CheckpointMetrics]],
    reference_line: tuple[str, float] | None = None,
    is_technical: bool = True,
) -> Chart:
    """Unless `is_technical`, the x axis has minutes of play at the game's own speed."""
    steps_per_unit = 1 if is_technical else 60 * TICKS_PER_SECOND
    series = []
    for name, points in runs.items():
        # NaN is a missing metric. The loss is 0 before learning starts, and its axis logarithmic.
        minimum = 0 if metric == "loss" else -math.inf
        plotted_points = [point for point in points if _get_value(point, metric) > minimum]
        values = [_get_value(point, metric) for point in plotted_points]
        steps = [point.step_count / steps_per_unit for point in plotted_points]
        is_lower_bound = [metric == "score" and not point.crash_count for point in plotted_points]
        returns = [
            point.discounted_return for point in plotted_points if metric == "predicted_value"
        ]
        series.append(Series(name, steps, values, is_lower_bound, returns))
    max_steps = max([1, *(point.step_count for run in runs.values() for point in run)])
    return Chart(
        _TITLES[metric],
        "training steps" if is_technical else "minutes of play",
        series,
        (0, max_steps / steps_per_unit),
        y_scale=_SCALES.get(metric, "linear"),
        includes_zero=metric in ("score", "epsilon"),
        lower_bound_label="No crash in the test: at least this high",
        comparison_label="The reward that it really got" if metric == "predicted_value" else "",
        reference_line=reference_line,
    )


def _get_value(point: CheckpointMetrics, metric: Metric) -> float:
    if metric == "score":
        return compute_pipes_per_crash(point.total_score, point.crash_count)
    return float(getattr(point, metric))
