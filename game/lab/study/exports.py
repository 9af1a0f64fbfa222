"""A study's results as CSV files and figures."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace

from ai.schedules import compute_epsilon
from game.lab import figures
from game.lab.study.statistics import (
    Results,
    count_lower_bounds,
    estimate_ratio,
    estimate_score,
    get_trial_score,
    group_results,
)
from game.lab.study.storage import CHECKPOINT_KINDS, FIGURE_TITLES, TrialResult
from game.world.rules import SPACINGS
from saves.outputs import encode_csv

_TRIAL_COLUMNS = "algorithm", "exploration", "difficulty", "seed", "steps", "games"
_RESULT_COLUMNS = (
    *_TRIAL_COLUMNS,
    *("max_score", "checkpoint", "checkpoint_steps", "spacing"),
    *("capped", "pipes", "crashes", "max", "mean", "target_network", "from_easy"),
)
_CURVE_COLUMNS = (
    *_TRIAL_COLUMNS,
    *("seconds", "epsilon", "loss", "pipes", "crashes", "predicted_value", "real_return"),
    *("drill_crashes", "drill_pipes", "training_score", "target_network", "from_easy"),
)
_SWEEP_COLUMNS = (
    *("checkpoint", "seeds", "pipes_per_crash", "low", "high", "never_crashed"),
    *("ratio", "ratio_low", "ratio_high", "ratio_bound"),
)


class SweepPoint(NamedTuple):
    """The seeds of one value of the first varied key, with everything else equal."""

    series: str  # what else distinguishes it; empty if the study has one series
    value: str
    results: Results
    baseline: Results  # of the series' first value; empty for that value itself


def list_sweep_points(results: Results) -> list[SweepPoint]:
    key = results[0].trial.varied[0][0]
    points = []
    for series, group in _group_by_factors(results, results, omitted_name=key).items():
        by_value = group_results(group, lambda result: result.trial.factors[key])
        first = next(iter(by_value.values()))
        points += [
            SweepPoint(series, value, seeds, () if seeds is first else first)
            for value, seeds in by_value.items()
        ]
    return points


def encode_tables(results: Results) -> dict[str, bytes]:
    """Return each CSV file by name. They are ASCII, and need no byte order mark."""
    encode = partial(encode_csv, encoding="utf-8")
    trial = results[0].trial
    varied_columns = [name for name, _ in trial.varied if name not in _TRIAL_COLUMNS]
    curve_rows = (
        dict(result.trial.varied) | to_builtins(result.trial) | to_builtins(point)
        for result in results
        for point in result.curve
    )
    tables = {
        "results.csv": encode((*_RESULT_COLUMNS, *varied_columns), _generate_result_rows(results)),
        "curves.csv": encode((*_CURVE_COLUMNS, *varied_columns), curve_rows),
    }
    if trial.varied:
        tables["sweep.csv"] = encode(
            (*trial.factors, *_SWEEP_COLUMNS), _generate_sweep_rows(results)
        )
    return tables


def render_figures(results: Results) -> dict[str, bytes]:
    """Return each PNG by name. All but the sweep's have one panel for each difficulty."""
    by_difficulty = group_results(results, lambda result: result.trial.difficulty)
    panels = {
        difficulty: _group_by_factors(group, results, omitted_name="difficulty")
        if group[0].trial.varied
        else group_results(group, lambda result: result.trial.condition)
        for difficulty, group in by_difficulty.items()
    }

    def select[T](get_value: Callable[[TrialResult], T]) -> dict[str, Any]:
        return {
            difficulty: {
                _remove_key_sections(label) or "all runs": list(map(get_value, seeds))
                for label, seeds in groups.items()
            }
            for difficulty, groups in panels.items()
        }

    curves = select(lambda result: result.curve)
    steps = select(lambda result: (result.best_step_count, False))
    contents: dict[str, tuple[Any, dict[str, Any]]] = {
        "scores": (_draw_mean_scores, select(lambda result: result)),
        "steps": (
            partial(figures.draw_bars, y_label="steps"),
            {key: {"mean": steps[key]} for key in steps},
        ),
        "epsilon": (figures.draw_epsilons, select(_sample_epsilon_schedule)),
        "learning": (figures.draw_validation_scores, curves),
        "exploring": (figures.draw_training_scores, curves),
        "values": (figures.draw_values_against_returns, curves),
    }
    images = {
        f"{name}.png": figures.render_figure(title, *contents[name])
        for name, title in FIGURE_TITLES.items()
    }
    return images | ({"sweep.png": _render_sweep(results)} if results[0].trial.varied else {})


def _group_by_factors(
    results: Results, study_results: Results, omitted_name: str
) -> dict[str, list[TrialResult]]:
    """A group's label has the factors that differ within `study_results`."""
    factors = [result.trial.factors for result in study_results]
    names = [name for name in factors[0] if len({levels[name] for levels in factors}) > 1]
    names = [name for name in names if name != omitted_name]
    return group_results(
        results, lambda result: ", ".join(f"{name}={result.trial.factors[name]}" for name in names)
    )


def _remove_key_sections(label: str) -> str:
    return re.sub(r"\b[a-z_]+\.(?=[a-z_]+=)", "", label)


def _generate_result_rows(results: Results) -> Iterator[dict[str, Any]]:
    for result in results:
        step_counts = {"best": result.best_step_count, "last": result.curve[-1].step_count}
        for kind, summaries in result.evaluations.items():
            for spacing in result.spacings:
                summary = summaries[spacing]
                yield {
                    **dict(result.trial.varied),
                    **to_builtins(result.trial),
                    **to_builtins(summary),
                    "checkpoint": kind,
                    "checkpoint_steps": step_counts[kind],
                    "spacing": spacing,
                    "mean": summary.total_score / summary.episode_count,
                }


def _generate_sweep_rows(results: Results) -> Iterator[dict[str, Any]]:
    for _, _, seeds, baseline in list_sweep_points(results):
        for kind in CHECKPOINT_KINDS:
            values = (
                *(kind, len(seeds), *estimate_score(seeds, kind)[:3]),
                count_lower_bounds(seeds, kind),
                *(estimate_ratio(seeds, baseline, kind) or ()),
            )
            yield seeds[0].trial.factors | dict(zip(_SWEEP_COLUMNS, values, strict=False))


def _sample_epsilon_schedule(result: TrialResult) -> figures.Curve:
    """The validations are too far apart to show the schedule's waves."""
    if result.config is None:
        return result.curve
    learner, first_step = result.config.learner, result.trial.pretraining_steps
    return [
        replace(
            result.curve[0], step_count=first_step + step, epsilon=compute_epsilon(learner, step)
        )
        for step in np.linspace(0, learner.total_timesteps, 61, dtype=int).tolist()
    ]


def _draw_mean_scores(axes: Any, conditions: dict[str, Sequence[TrialResult]]) -> figures.Legend:
    series: dict[str, dict[str, list[figures.Sample]]] = {}
    for spacing in SPACINGS:
        for label, seeds in conditions.items():
            if spacing in seeds[0].spacings:
                summaries = [result.evaluations["best"][spacing] for result in seeds]
                series.setdefault(f"{spacing} spacing", {})[label] = [
                    (each.total_score / each.episode_count, each.capped_count > 0)
                    for each in summaries
                ]
    cap_line = axes.axhline(seeds[0].trial.max_score, color="grey", linestyle=":")
    return figures.draw_bars(axes, series, "pipes") | {"cap": cap_line}


def _render_sweep(results: Results) -> bytes:
    panels: dict[str, Any] = {}
    for kind in CHECKPOINT_KINDS:
        series = panels[f"{kind} checkpoint"] = {}
        for point in list_sweep_points(results):
            samples = [get_trial_score(result, kind) for result in point.results]
            entry = *estimate_score(point.results, kind)[:3], samples
            series.setdefault(_remove_key_sections(point.series) or "mean", {})[point.value] = entry
    title = "Pipes per crash: geometric mean of the seeds, with its 95% interval"
    draw_panel = partial(figures.draw_intervals, x_label=results[0].trial.varied[0][0])
    return figures.render_figure(title, draw_panel, panels, share_y=True)
