"""The figures of `flappy plot` and `flappy study`. A `draw_` function fills one panel."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from game.lab.evaluation.metrics import compute_pipes_per_crash
from saves.checkpoint import CheckpointMetrics

type Legend = dict[str, Any]  # an artist for each label
type Curve = Sequence[CheckpointMetrics]
type Curves = Mapping[str, Sequence[Curve]]  # by label: one run, or the seeds of one condition
type Sample = tuple[float, bool]  # a value, and whether it is only a lower bound

# The Okabe-Ito palette, which colour-blind readers can distinguish, with a marker for each.
_COLORS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"
_MARKERS = "os^DvPX"
_LINE_STYLES = "-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))
_RING: Any = {"linestyle": "", "marker": "o", "ms": 9, "mfc": "none", "color": "grey"}
_MAX_LABEL_LENGTH = 48
_MAX_COLUMN_COUNT = 4
_CHARACTERS_PER_INCH = 13  # of a legend
_MAX_LINEAR_RATIO = 10  # of the runs' lengths; beyond it, the shorter ones would be squeezed


def render_figure[T](
    title: str,
    draw_panel: Callable[[Axes, T], Legend],
    panels: Mapping[str, T],
    share_y: bool = False,
) -> bytes:
    """Return a PNG with one legend, and a titled panel for each entry of `panels`."""
    # A name with `$` is not a formula.
    settings: Any = {"text.parse_math": False, "font.family": ["DejaVu Sans"]}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # such as an emoji in a name
        matplotlib.rcParams["font.family"] += _register_cjk_fonts()
        row_count = math.ceil(len(panels) / _MAX_COLUMN_COUNT)
        column_count = math.ceil(len(panels) / row_count)
        width = max(4.6 * column_count, 8)
        figure = Figure(layout="constrained")
        figure.suptitle(title)
        legend: Legend = {}
        for index, (name, data) in enumerate(panels.items(), 1):
            shared_axes = figure.axes[0] if share_y and figure.axes else None
            axes = figure.add_subplot(row_count, column_count, index, sharey=shared_axes)
            axes.set_title(_shorten_label(name), size=10)
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.2)
            legend |= draw_panel(axes, data)
        labels = list(map(_shorten_label, legend))
        ncols = max(int(_CHARACTERS_PER_INCH * width / (max(map(len, labels)) + 7)), 1)
        figure.legend(
            legend.values(), labels, loc="outside lower center", ncols=ncols, frameon=False
        )
        figure.set_size_inches(width, 1.2 + 3.4 * row_count + 0.22 * (len(labels) // ncols))
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=120)
    return image.getvalue()


def draw_curves(
    axes: Axes,
    curves: Curves,
    get_value: Callable[[CheckpointMetrics], float | None],
    y_label: str,
) -> Legend:
    """Draw each label's median and range. Its curves must have their points at the same steps."""
    legend = {}
    for index, (label, group) in enumerate(curves.items()):
        points = list(zip(*group, strict=False))
        steps = [same_step[0].step_count for same_step in points]
        values = np.array([list(map(get_value, same_step)) for same_step in points], float)
        # Staggered markers show curves that coincide.
        style = _get_style(index, markevery=(index % 7, 7) if len(steps) > 50 else None)
        (legend[label],) = axes.plot(steps, np.median(values, axis=1), **style)
        axes.fill_between(steps, values.min(1), values.max(1), fc=style["color"], alpha=0.1)
    lengths = [group[0][-1].step_count for group in curves.values()]
    _format_step_axes(axes, y_label, max(lengths) > _MAX_LINEAR_RATIO * min(lengths))
    return legend


def draw_validation_scores(axes: Axes, curves: Curves) -> Legend:
    def get_score(point: CheckpointMetrics) -> float:
        return compute_pipes_per_crash(point.total_score, point.crash_count)

    legend = draw_curves(axes, curves, get_score, "pipes per crash")
    bounds = []
    for group in curves.values():
        for points in zip(*group, strict=False):
            median = np.median(list(map(get_score, points)))
            # A run without a crash could have any higher score, which may raise the median.
            highest = [get_score(point) if point.crash_count else math.inf for point in points]
            if np.median(highest) > median:
                bounds.append((points[0].step_count, median))
    if bounds:
        (legend["a lower bound: no crash"],) = axes.plot(*zip(*bounds, strict=True), **_RING)
    _format_score_axis(axes)
    return legend


def draw_training_scores(axes: Axes, curves: Curves) -> Legend:
    legend = draw_curves(
        axes, curves, lambda point: point.training_score, "pipes per training game"
    )
    _format_score_axis(axes)
    return legend


def draw_losses(axes: Axes, curves: Curves) -> Legend:
    # The loss is 0 before learning starts, which a logarithmic axis cannot show.
    legend = draw_curves(axes, curves, lambda point: point.loss or None, "mean loss")
    losses = [point.loss for point in _chain_points(*curves.values())]
    if any(loss > 0 for loss in losses) and not any(loss < 0 for loss in losses):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        low, high = axes.get_ylim()
        axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")
    return legend


def draw_epsilons(axes: Axes, curves: Curves) -> Legend:
    legend = draw_curves(
        axes, curves, lambda point: point.epsilon, "highest epsilon of the environments"
    )
    axes.set_ylim(0, None)
    return legend


def draw_value_curves(axes: Axes, curve: Curve) -> Legend:
    steps = [point.step_count for point in curve]
    predictions = [point.predicted_value for point in curve]
    returns = [point.discounted_return for point in curve]
    legend = {
        "predicted value": axes.plot(steps, predictions, **_get_style(0))[0],
        "real return": axes.plot(steps, returns, **_get_style(1, linestyle="--"))[0],
    }
    _format_step_axes(axes, "discounted training reward")
    return legend


def draw_values_against_returns(axes: Axes, curves: Curves) -> Legend:
    legend: Legend = {}
    for index, (label, group) in enumerate(curves.items()):
        pairs = [(point.discounted_return, point.predicted_value) for point in _chain_points(group)]
        style = _get_style(index, linestyle="", alpha=0.6)
        (legend[label],) = axes.plot(*zip(*pairs, strict=True), **style)
    legend["above this: overestimated"] = axes.axline((0, 0), slope=1, color="grey", ls=":")
    axes.set(xlabel="real return", ylabel="predicted value")
    return legend


def draw_bars(
    axes: Axes, series: Mapping[str, Mapping[str, Sequence[Sample]]], y_label: str
) -> Legend:
    """`series` maps a label, and then a category on the x axis, to one sample for each seed."""
    legend: Legend = {}
    for label, x, samples, index in _lay_out_categories(axes, series):
        mean = np.mean([value for value, _ in samples])
        hatch = "//" * (index % 2)
        legend[label] = axes.bar(x, mean, 0.7 / len(series), color=_COLORS[index], hatch=hatch)
        legend |= _draw_samples(axes, x, samples)
    axes.set_ylabel(y_label)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    return legend


def draw_intervals(
    axes: Axes,
    series: Mapping[str, Mapping[str, tuple[float, float | None, float | None, Sequence[Sample]]]],
    x_label: str,
) -> Legend:
    """As `draw_bars`, for (mean, low, high, samples) of pipes per crash."""
    legend: Legend = {}
    values = []
    for label, x, (mean, low, high, samples), index in _lay_out_categories(axes, series):
        style = _get_style(index, linestyle="", markersize=7)
        error = [[mean - low], [high - mean]] if low and high else None
        legend[label] = axes.errorbar(x, mean, error, capsize=4, **style)
        if any(is_bound for _, is_bound in samples):
            (legend["a lower bound, so no interval"],) = axes.plot(x, mean, **_RING | {"ms": 14})
        legend |= _draw_samples(axes, x + 0.2 / len(series), samples)
        values += [value for value, _ in samples]
    # With few seeds an interval can span dozens of decades, which would flatten the means.
    limits = [min(values) / 10, max(values) * 10]
    if axes.get_yscale() == "log":  # an earlier panel shares the axis
        limits += axes.get_ylim()
    axes.set(
        yscale="log", ylim=(min(limits), max(limits)), xlabel=x_label, ylabel="pipes per crash"
    )
    axes.yaxis.set_major_formatter("{x:,.10g}")
    return legend


def _lay_out_categories[T](
    axes: Axes, series: Mapping[str, Mapping[str, T]]
) -> list[tuple[str, float, T, int]]:
    """Label the x axis, and return each entry's label, x, data and series index."""
    categories = list(dict.fromkeys(name for entries in series.values() for name in entries))
    labels = [_shorten_label(name).replace(", ", "\n") for name in categories]
    longest = max(len(line) for label in labels for line in label.splitlines())
    is_crowded = (longest + 1) * len(labels) > 66
    axes.set_xticks(range(len(labels)), labels, size=8, rotation=90 * is_crowded)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    return [
        (label, categories.index(name) + 0.8 * ((index + 0.5) / len(series) - 0.5), data, index)
        for index, (label, entries) in enumerate(series.items())
        for name, data in entries.items()
    ]


def _draw_samples(axes: Axes, x: float, samples: Sequence[Sample]) -> Legend:
    legend = {}
    for value, is_bound in samples:
        label, style = ("one seed: a lower bound", "k2") if is_bound else ("one seed", "k.")
        (legend[label],) = axes.plot(x, value, style, alpha=0.7)
    return legend


def _get_style(index: int, **overrides: Any) -> dict[str, Any]:
    repetition, index = divmod(index, len(_COLORS))
    line_style = _LINE_STYLES[repetition % len(_LINE_STYLES)]
    style = {"color": _COLORS[index], "marker": _MARKERS[index], "linestyle": line_style}
    return {**style, "markersize": 4, **overrides}


def _format_step_axes(axes: Axes, y_label: str, is_logarithmic: bool = False) -> None:
    axes.set(xlabel="training steps", ylabel=y_label)
    if is_logarithmic:
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, 1.03 * max(axes.dataLim.x1, 1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _format_score_axis(axes: Axes) -> None:
    axes.set_yscale("symlog", linthresh=1, linscale=0.5)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylim(-0.1, 1.5 * max(axes.dataLim.y1, 1))  # so that the axis hides no score of 0


def _chain_points(*groups: Iterable[Curve]) -> list[CheckpointMetrics]:
    return [point for group in groups for curve in group for point in curve]


def _shorten_label(name: str) -> str:
    half = _MAX_LABEL_LENGTH // 2
    return name if len(name) <= _MAX_LABEL_LENGTH else f"{name[:half]}…{name[-half:]}"


@cache
def _register_cjk_fonts() -> list[str]:
    """Return the families of the fonts that pygame-gui ships, without importing it."""
    package = find_spec("pygame_gui")
    assert package and package.origin
    paths = sorted(Path(package.origin).parent.glob("data/NotoSans[JKS][PRC]-Regular.*"))
    for path in paths:
        font_manager.fontManager.addfont(path)
    return [font_manager.FontProperties(fname=path).get_name() for path in paths]
