"""A study's finished runs as a Markdown report."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path

import numpy as np

from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.study.exports import encode_tables, list_sweep_points, render_figures
from game.lab.study.statistics import (
    MIN_SCORE,
    MIN_SEED_COUNT,
    Results,
    are_at_min_score,
    count_lower_bounds,
    estimate_ratio,
    estimate_score,
    estimate_value_error,
    group_results,
)
from game.lab.study.storage import (
    CHECKPOINT_KINDS,
    FIGURE_TITLES,
    CheckpointKind,
    StudyDirectory,
    TrialResult,
)
from game.lab.study.thesis_results import get_thesis_mean
from game.world.rules import SPACINGS, Spacing
from saves.outputs import WarningHandler, write_outputs

_SCORE_COLUMNS = "Best", "Last", "Best never crashed"


def write_report(results: Results, directory: StudyDirectory, on_warning: WarningHandler) -> Path:
    """The first of each factor's values in `results` is the baseline of its ratios."""
    text = "\n\n".join(_generate_sections(results)) + "\n"
    outputs = {"report.md": text.encode(), **encode_tables(results), **render_figures(results)}
    return write_outputs(directory.path, outputs, on_warning, directory.manifest_path)[0]


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def format_sweep_tables(results: Results) -> str:
    """Return a table of each varied value's scores, and one of its overestimate."""
    points = list_sweep_points(results)
    score_rows, value_rows = [], []
    for series, value, seeds, baseline in points:
        ratios = [_format_ratio(seeds, baseline, kind) for kind in CHECKPOINT_KINDS]
        score_rows.append([series, value, *_format_scores(seeds), *ratios])
        errors = estimate_value_error(seeds), baseline and estimate_value_error(seeds, baseline)
        value_rows.append([series, value, *(f"{each:+,.2f}" if each else "" for each in errors)])
    labels = "Series", results[0].trial.varied[0][0]
    tables = {
        (*labels, *_SCORE_COLUMNS, "Ratio of the best", "Ratio of the last"): score_rows,
        (*labels, "Overestimate", "Difference"): value_rows,
    }
    start = 0 if points[0].series else 1
    return "\n\n".join(
        format_markdown_table(header[start:], [row[start:] for row in rows])
        for header, rows in tables.items()
    )


def _generate_sections(results: Results) -> Iterator[str]:
    trial, seed_count = results[0].trial, len(_group_by(results, "seed"))
    steps = " or ".join(f"{each:,}" for each in _group_by(results, "total_timesteps"))
    presets = dict.fromkeys(each.config.preset if each.config else "fast" for each in results)
    yield "# Study"
    yield (
        f"Each of {len(results):,} agents trained for {steps} steps with the "
        f"{' or '.join(presets)} preset on standard spacing, from one of {seed_count} seeds. "
        f"Each then played {trial.episode_count} unseen games of each spacing, capped at "
        f"{trial.max_score:,} pipes. Flapping at a fixed period passes Easy and Moderate; only "
        "Hard and General require observations."
    )
    if trial.settings:
        settings = ", ".join(f"`{name}={value}`" for name, value in trial.settings)
        yield f"These settings take precedence in every run: {settings}."
    yield (
        "Best and Last are a checkpoint's pipes per crash on standard spacing under that cap, and "
        f"no less than {MIN_SCORE}: the geometric mean over seeds, with its 95% t-interval if "
        f"there are at least {MIN_SEED_COUNT}. A run that never crashed counts as crashing once, "
        "which understates it. A figure with such a run is therefore a bound, without an interval. "
        "An interval assumes that the logarithms are normally distributed. It is too narrow if "
        "some runs fail outright and these seeds happen to include none."
    )
    if trial.varied:
        yield from _generate_sweep_sections(results)
    yield "## Scores of the best checkpoints"
    yield (
        "Games of all seeds are pooled. ≥ marks a lower bound, due to the cap. The thesis's games "
        "had no cap, so compare its mean with pipes per crash. That mean stands beside the agents "
        "with its own algorithm, schedule, target network and pretraining: its DQN had no target "
        "network, and on General it was fine-tuned from Easy. Its network, its input and its "
        "millions of steps differ from all of these."
    )
    header = ["Difficulty", "Max", "Mean", "Pipes per crash", "Training steps"]
    header += ["Mean step of the best checkpoint", "Games", "Capped", "Thesis's mean"]
    for spacing in SPACINGS:
        tested = [result for result in results if spacing in result.spacings]
        for condition, group in _group_by(tested, "condition").items():
            yield f"### {condition}, tested on {spacing} spacing"
            rows = [_pool_games(each, spacing) for each in _group_by(group, "difficulty").values()]
            yield format_markdown_table(header, rows)
    yield "## Best and last checkpoint"
    rows = [
        [difficulty, condition, *_format_scores(group)]
        for difficulty, same_difficulty in _group_by(results, "difficulty").items()
        for condition, group in _group_by(same_difficulty, "condition").items()
    ]
    yield format_markdown_table(["Difficulty", "Agent", *_SCORE_COLUMNS], rows)
    yield from _generate_effect_sections(results, seed_count)
    yield "## Figures"
    for name, title in FIGURE_TITLES.items():
        yield f"![{title}]({name}.png)"


def _generate_sweep_sections(results: Results) -> Iterator[str]:
    names, points = [name for name, _ in results[0].trial.varied], list_sweep_points(results)
    yield f"## Sweep of {' and '.join(f'`{name}`' for name in names)}"
    yield (
        "The varied values take precedence over those above. A ratio is to "
        f"`{points[0].value}`, paired by seed, and shows no effect if its interval contains 1."
    )
    yield (
        "The overestimate is the mean predicted value minus the real discounted return, in the "
        "last validation. A difference shows no effect if its interval contains 0."
    )
    yield format_sweep_tables(results)
    yield "![The sweep](sweep.png)"


def _generate_effect_sections(results: Results, seed_count: int) -> Iterator[str]:
    rows = [
        [difficulty, title, *(_format_ratio(*sides, kind) for kind in CHECKPOINT_KINDS)]
        for difficulty, group in _group_by(results, "difficulty").items()
        for title, sides in _list_comparisons(group).items()
    ]
    if not rows:
        return
    yield "## What makes the difference"
    if seed_count < MIN_SEED_COUNT:
        yield "One seed cannot separate an effect from chance. Repeat it with more `--seeds`."
        return
    yield (
        "The ratio of pipes per crash between runs that differ in one choice alone, paired by "
        "seed. An interval that contains 1 shows no effect. The thesis's two agents differ in "
        "several of these choices at once."
    )
    yield format_markdown_table(["Difficulty", "Choice", "Best", "Last"], rows)


def _list_comparisons(results: Results) -> dict[str, tuple[Results, Results]]:
    """Return a treatment and a baseline by title, from the results of one difficulty."""
    comparisons: dict[str, tuple[Results, Results]] = {}
    grid = [result for result in results if result.trial.has_target_network]
    for factor in ("algorithm", "epsilon_schedule"):
        levels = _group_by(grid, factor)
        for level in list(levels)[1:]:
            first = next(iter(levels))
            comparisons[f"{level} over {first}"] = levels[level], levels[first]
    conditions = _group_by(results, "condition")
    no_target, pretrained = "dqn, linear, no target", "dqn, linear, no target, from easy"
    thesis_dqn = pretrained if pretrained in conditions else no_target
    for title, treatment, baseline in (
        ("target network over none", "dqn, linear", no_target),
        ("from easy over random weights", pretrained, no_target),
        ("the thesis's ddqn over its dqn", "ddqn, sinusoidal", thesis_dqn),
    ):
        if treatment in conditions and baseline in conditions:
            comparisons[title] = conditions[treatment], conditions[baseline]
    return comparisons


def _pool_games(results: Results, spacing: Spacing) -> list[object]:
    trial = results[0].trial
    summaries = [result.evaluations["best"][spacing] for result in results]
    episode_count = sum(summary.episode_count for summary in summaries)
    capped_count = sum(summary.capped_count for summary in summaries)
    total_score = sum(summary.total_score for summary in summaries)
    prefix = "≥ " if capped_count else ""
    thesis_mean = ""
    if trial.is_thesis_agent:
        thesis_mean = f"{get_thesis_mean(trial.algorithm, trial.difficulty, spacing):,.1f}"
    return [
        trial.difficulty,
        f"{prefix}{max(summary.best_score for summary in summaries):,}",
        f"{prefix}{total_score / episode_count:,.1f}",
        format_pipes_per_crash(total_score, sum(summary.crash_count for summary in summaries)),
        f"{trial.total_timesteps:,}",
        f"{np.mean([result.best_step_count for result in results]):,.0f}",
        *(episode_count, capped_count, thesis_mean),
    ]


def _format_scores(results: Results) -> list[str]:
    scores = [f"{estimate_score(results, kind):,.1f}" for kind in CHECKPOINT_KINDS]
    return [*scores, f"{count_lower_bounds(results, 'best')} of {len(results)}"]


def _format_ratio(treatment: Results, baseline: Results, kind: CheckpointKind) -> str:
    if not baseline:
        return ""
    if are_at_min_score([*treatment, *baseline], kind):
        return "too few pipes to compare"
    ratio = estimate_ratio(treatment, baseline, kind)
    return f"{ratio:,.2f}" if ratio else "too few crashes to compare"


def _group_by(results: Results, attribute: str) -> dict[str, list[TrialResult]]:
    return group_results(results, attrgetter(f"trial.{attribute}"))
