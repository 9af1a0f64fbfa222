"""The learning curves of the run that Train shows, and the cause of its failure if it has one."""

from functools import partial
from typing import NamedTuple

from pygame import FRect

from assets.palette import GOLD, RED
from game.app.core.training_run import TrainingRun
from game.app.shared import learning_curves
from game.app.shared.legacy import split_columns
from game.app.ui.canvas import Canvas
from game.lab.agent import Agent
from game.lab.study.thesis_results import get_best_thesis_mean
from game.world.rules import CustomRules

_LOWER_HEIGHT = 156
_UNPROVEN_MESSAGE = (
    "Its steps ran out before it was proven never to crash. The best checkpoint is kept, "
    "and Agents > Train more continues the run."
)


class Problem(NamedTuple):
    heading: str
    detail: str
    color: str = RED


def find_problem(training: TrainingRun) -> Problem | None:
    progress, error = training.job.last_value, training.job.error
    if error:
        if progress and "checkpoint" not in error:
            error += " Its last good checkpoint is kept."
        return Problem("Training could not go on", error)
    if training.diagnosis:
        return Problem("This run did not learn to fly", training.diagnosis)
    if progress and progress.state == "finished" and progress.awaits_proof:
        return Problem("Not proven yet", _UNPROVEN_MESSAGE, GOLD)
    return None


def draw_charts(canvas: Canvas, area: FRect, training: TrainingRun, agent: Agent | None) -> None:
    """`agent` is any snapshot of the run, or None while it has none."""
    upper = area.move_to(h=area.h - _LOWER_HEIGHT - 8)
    lower = area.move_to(y=upper.bottom + 8, h=_LOWER_HEIGHT)
    progress = training.job.last_value
    build_chart = partial(
        learning_curves.build_chart, runs={"": progress.curve if progress else ()}
    )
    canvas.draw_panel(upper)
    score_chart = build_chart("score", reference_line=_get_reference_line(training, agent))
    score_chart.draw(canvas, upper.inflate(-24, -16))
    if problem := find_problem(training):
        canvas.draw_panel(lower)
        canvas.draw_text(problem.heading, (lower.x + 16, lower.y + 24), 17, problem.color, "bold")
        canvas.draw_paragraph(problem.detail, (lower.x + 16, lower.y + 42, lower.w - 32, 104))
        return
    charts = [build_chart("loss")]
    if not (agent and agent.metadata.is_offline):  # an offline run does not explore
        charts.insert(0, build_chart("epsilon"))
    for cell, chart in zip(split_columns(lower, len(charts)), charts, strict=True):
        canvas.draw_panel(cell)
        chart.draw(canvas, cell.inflate(-24, -16))


def _get_reference_line(training: TrainingRun, agent: Agent | None) -> tuple[str, float] | None:
    if agent is None or isinstance(agent.rule_set, CustomRules):
        return None
    mean = get_best_thesis_mean(agent.rule_set)
    best = training.job.last_value and training.job.last_value.best
    # Validation is short, so a crash-free lower bound can lie below the reference.
    if best and not best.crash_count and best.total_score < mean:
        label = f"The thesis’s best, {mean:,.0f}: beyond these short tests. Evaluate in Agents."
        return label, mean
    return f"To beat: the thesis’s best, {mean:,.0f}", mean
