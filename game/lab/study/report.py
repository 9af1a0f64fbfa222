"""A finished study as CSV files and a Markdown report."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import to_builtins

from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.study.config import StudyConfig
from game.lab.study.figures import FIGURES, render_figure
from game.lab.study.statistics import (
    MIN_SEED_COUNT,
    Interval,
    compute_geometric_mean_interval,
    compute_paired_ratio,
    get_trial_score,
)
from game.lab.study.storage import CHECKPOINT_KINDS, CheckpointKind, StudyDirectory, TrialResult
from game.lab.study.sweep_report import (
    SWEEP_COLUMNS,
    generate_sweep_rows,
    list_sweep_points,
    render_sweep_figure,
)
from game.lab.study.thesis_results import get_thesis_result
from game.world.rules import SPACINGS, Spacing
from saves.json_store import WarningHandler

_TRIAL_COLUMNS = "algorithm", "exploration", "difficulty", "seed", "steps", "games"
RESULT_COLUMNS = (
    *_TRIAL_COLUMNS,
    *("max_score", "checkpoint", "checkpoint_steps", "spacing"),
    *("capped", "pipes", "crashes", "max", "mean", "target_network", "from_easy"),
)
CURVE_COLUMNS = (
    *_TRIAL_COLUMNS,
    *("seconds", "epsilon", "loss", "pipes", "crashes", "predicted_value", "real_return"),
    *("drill_crashes", "drill_pipes", "training_score", "target_network", "from_easy"),
)


def write_report(
    config: StudyConfig, directory: StudyDirectory, on_warning: WarningHandler
) -> Path:
    results = [result for trial in config.list_trials() if (result := directory.read_trial(trial))]
    varied_columns = [name for name, _ in config.sweeps if name not in _TRIAL_COLUMNS]
    curve_rows = (
        dict(result.trial.varied) | to_builtins(result.trial) | to_builtins(point)
        for result in results
        for point in result.curve
    )
    outputs = {
        "report.md": ("\n\n".join(_generate_sections(config, results)) + "\n").encode(),
        "results.csv": _encode_csv(
            (*RESULT_COLUMNS, *varied_columns), _generate_result_rows(results)
        ),
        "curves.csv": _encode_csv((*CURVE_COLUMNS, *varied_columns), curve_rows),
        **{f"{name}.png": render_figure(name, results) for name in FIGURES},
    }
    if config.sweeps:
        points = list_sweep_points(results)
        columns = *results[0].trial.factors, *SWEEP_COLUMNS
        outputs["sweep.csv"] = _encode_csv(columns, generate_sweep_rows(points))
        outputs["sweep.png"] = render_sweep_figure(points)
    directory.write_outputs(outputs, on_warning)
    return directory.path / "report.md"


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _generate_sections(config: StudyConfig, results: list[TrialResult]) -> Iterator[str]:
    yield "# Study"
    yield (
        f"Each agent trained for {config.total_timesteps:,} steps with the fast preset on standard "
        f"spacing, with {config.seed_count} seeds for each row. Each then played "
        f"{config.episode_count} unseen games of each spacing, capped at {config.max_score:,} "
        "pipes. Flapping at a fixed period passes Easy and Moderate; only Hard and General "
        "require observations."
    )
    if config.settings:
        settings = ", ".join(f"`{name}={value}`" for name, value in config.settings)
        yield f"These settings take precedence in every run: {settings}."
    if config.sweeps:
        yield from _generate_sweep_sections(config, results)
    yield "## Scores of the best checkpoints"
    yield (
        "Games of all seeds are pooled. ≥ marks a lower bound, due to the cap. The thesis's games "
        "had no cap, so compare its mean with pipes per crash. That mean stands beside the agents "
        "with its own algorithm, schedule, target network and pretraining: its DQN had no target "
        "network, and on General it was fine-tuned from Easy. Its network, its input and its "
        "millions of steps differ from all of these."
    )
    for spacing in SPACINGS:
        tested = [result for result in results if spacing in result.spacings]
        for condition, group in _group_by(tested, "condition").items():
            yield f"### {condition}, tested on {spacing} spacing"
            yield _format_score_table(group, spacing)
    yield "## Best and last checkpoint"
    yield (
        "Pipes per crash on standard spacing: the geometric mean over seeds, with its 95% "
        f"t-interval if there are at least {MIN_SEED_COUNT}. An evaluation without a crash counts "
        "as having one, which understates it."
    )
    yield _format_checkpoint_table(results)
    yield from _generate_effect_sections(config, results)
    yield "## Figures"
    for name, (title, _) in FIGURES.items():
        yield f"![{title}]({name}.png)"


def _generate_sweep_sections(config: StudyConfig, results: list[TrialResult]) -> Iterator[str]:
    swept_name, (first_value, *_) = config.sweeps[0]
    yield f"## Sweep of {' and '.join(f'`{name}`' for name, _ in config.sweeps)}"
    yield (
        "The varied values take precedence over those above. Figures are pipes per crash on "
        "standard spacing: the geometric mean over seeds, with its 95% t-interval if there are at "
        f"least {MIN_SEED_COUNT}. A ratio is to `{first_value}`, paired by seed, and shows no "
        "effect if its interval contains 1. An evaluation without a crash counts as having one."
    )
    points = list_sweep_points(results)
    header = ["Series", swept_name, "Best", "Last", "Ratio of the best", "Best never crashed"]
    rows = [
        [
            point.series,
            point.value,
            *(format_interval(point.compute_score(kind), ",.1f") for kind in CHECKPOINT_KINDS),
            ""
            if point.results is point.baseline
            else _format_effect(point.results, point.baseline, "best"),
            f"{point.count_crash_free('best')} of {len(point.results)}",
        ]
        for point in points
    ]
    start = 0 if points[0].series else 1
    yield format_markdown_table(header[start:], [row[start:] for row in rows])
    yield "![The sweep](sweep.png)"


def _generate_result_rows(results: list[TrialResult]) -> Iterator[dict[str, Any]]:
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


def _encode_csv(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _group_by(results: list[TrialResult], attribute: str) -> dict[str, list[TrialResult]]:
    groups = defaultdict(list)
    for result in results:
        groups[getattr(result.trial, attribute)].append(result)
    return groups


def _format_score_table(results: list[TrialResult], spacing: Spacing) -> str:
    rows = []
    for difficulty, group in _group_by(results, "difficulty").items():
        summaries = [result.evaluations["best"][spacing] for result in group]
        episode_count = sum(summary.episode_count for summary in summaries)
        capped_count = sum(summary.capped_count for summary in summaries)
        total_score = sum(summary.total_score for summary in summaries)
        best_score = max(summary.best_score for summary in summaries)
        prefix = "≥ " if capped_count else ""
        trial, thesis_mean = group[0].trial, ""
        if trial.is_thesis_agent:
            thesis_result = get_thesis_result(trial.algorithm, trial.difficulty, spacing)
            thesis_mean = f"{thesis_result.mean_score:,.1f}"
        step_count = np.mean([result.best_step_count for result in group])
        crash_count = sum(summary.crash_count for summary in summaries)
        pipes_per_crash = format_pipes_per_crash(total_score, crash_count)
        scores = (
            f"{prefix}{best_score:,}",
            f"{prefix}{total_score / episode_count:,.1f}",
            pipes_per_crash,
        )
        rows.append(
            [difficulty, *scores, f"{step_count:,.0f}", episode_count, capped_count, thesis_mean]
        )
    header = (
        "Difficulty",
        "Max",
        "Mean",
        "Pipes per crash",
        "Training steps",
        "Games",
        "Capped",
        "Thesis's mean",
    )
    return format_markdown_table(header, rows)


def _format_checkpoint_table(results: list[TrialResult]) -> str:
    rows = []
    for difficulty, same_difficulty in _group_by(results, "difficulty").items():
        for condition, group in _group_by(same_difficulty, "condition").items():
            row = [difficulty, condition]
            for kind in CHECKPOINT_KINDS:
                scores = [get_trial_score(result, kind) for result in group]
                row.append(format_interval(compute_geometric_mean_interval(scores), ",.0f"))
            crash_counts = [result.evaluations["best"]["standard"].crash_count for result in group]
            rows.append([*row, f"{crash_counts.count(0)} of {len(group)}"])
    return format_markdown_table(
        ["Difficulty", "Agent", "Best", "Last", "Best never crashed"], rows
    )


def _generate_comparisons(
    results: list[TrialResult],
) -> Iterator[tuple[str, list[TrialResult], list[TrialResult]]]:
    """Yield a title, a treatment and a baseline, from the results of one difficulty."""
    grid = [result for result in results if result.trial.has_target_network]
    for factor in ("algorithm", "epsilon_schedule"):
        (baseline_level, baseline), *others = _group_by(grid, factor).items()
        for level, treatment in others:
            yield f"{level} over {baseline_level}", treatment, baseline
    conditions = _group_by(results, "condition")
    if no_target := conditions.get("dqn, linear, no target"):
        yield "target network over none", conditions["dqn, linear"], no_target
        if pretrained := conditions.get("dqn, linear, no target, from easy"):
            yield "from easy over random weights", pretrained, no_target
        if double_dqn := conditions.get("ddqn, sinusoidal"):
            yield "the thesis's ddqn over its dqn", double_dqn, pretrained or no_target


def _generate_effect_sections(config: StudyConfig, results: list[TrialResult]) -> Iterator[str]:
    rows = []
    for difficulty, group in _group_by(results, "difficulty").items():
        for title, treatment, baseline in _generate_comparisons(group):
            effects = [_format_effect(treatment, baseline, kind) for kind in CHECKPOINT_KINDS]
            rows.append([difficulty, title, *effects])
    if not rows:
        return
    yield "## What makes the difference"
    if config.seed_count < MIN_SEED_COUNT:
        yield "One seed cannot separate an effect from chance. Repeat it with more `--seeds`."
        return
    yield (
        "The ratio of pipes per crash between runs that differ in one choice alone: the geometric "
        "mean over seeds, with its 95% t-interval. An interval that contains 1 shows no effect. "
        "The thesis's two agents differ in several of these choices at once."
    )
    yield format_markdown_table(["Difficulty", "Choice", "Best", "Last"], rows)


def _format_effect(
    treatment: list[TrialResult], baseline: list[TrialResult], kind: CheckpointKind
) -> str:
    """Without any crash, all scores are the same lower bound, and their ratio means nothing."""
    if not any(result.evaluations[kind]["standard"].crash_count for result in treatment + baseline):
        return "no crash to compare"
    return format_interval(compute_paired_ratio(treatment, baseline, kind), ",.2f")


def format_interval(interval: Interval, format_spec: str) -> str:
    estimate, low, high = (format(value, format_spec) for value in interval)
    return estimate if math.isnan(interval.low) else f"{estimate} ({low} to {high})"
