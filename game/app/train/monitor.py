"""Shows a run: its snapshots in flight, a summary, and in Lab details its map and its curves."""

from dataclasses import replace
from functools import partial

from pygame import FRect, Surface

from assets.palette import GOLD, INSET
from game.app.core.app import Screen
from game.app.core.tasks import ProcessTask
from game.app.core.training_run import TrainingRun
from game.app.routes import Route
from game.app.shared import formatting, learning_curves
from game.app.shared.components import STATISTIC_HEIGHT, draw_statistic
from game.app.train import summary
from game.app.train.snapshot_timeline import (
    BESIDE_FIELD,
    FIELD,
    FOOTER,
    SIDE_PANEL,
    draw_introduction,
)
from game.app.train.snapshot_view import SnapshotView
from game.app.ui.canvas import Canvas
from game.app.ui.chart import format_compact_number
from game.app.ui.layout import GAP, PADDING, Column, FontSize, Row, inset_rect, split_grid
from game.app.ui.widgets import Action, Widgets
from game.jobs import BackgroundJob
from game.lab import demonstrations
from game.lab.study.thesis_results import get_best_thesis_mean
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules, GameVariant
from saves.checkpoint import read_metadata

_TABS = {name: name for name in ("Summary", "Map", "Curves")}
_TABS_WIDTH, _LOWER_CHART_HEIGHT, _BAR_HEIGHT = 270, 156, 8


class TrainingMonitor:
    """Validations, snapshot tests and the final comparison differ, so each has a tab to itself."""

    def __init__(self, screen: Screen, run: TrainingRun) -> None:
        self._screen, self._app = screen, screen.app
        self.run = run
        self.tab = "Map"
        is_new = run.job.last_value is None and not run.is_resumed
        self.view = SnapshotView(screen, run.name, starts_story=is_new)
        self.comparison_task: summary.ComparisonTask | None = None
        self._has_ended = False
        self._charts_cache: tuple[object, Surface] | None = None  # a key and its image

    def update(self, seconds: float) -> None:
        self.view.update(seconds, self.run.job.is_running)
        if self._has_ended or self.run.job.is_running:
            return
        self._has_ended, self._screen.focus = True, None
        progress = self.run.job.last_value
        dataset = progress.dataset if progress and not self.run.has_failed else None
        if dataset and demonstrations.is_player_history(dataset):
            job = BackgroundJob[float | demonstrations.Comparison]()
            job.start(demonstrations.compare_with_player, self._app.store, self.run.name)
            self.comparison_task = self._app.tasks.submit(ProcessTask(job), self._screen)
        if dataset or summary.describe_run(self.run).heading != "Finished":
            self.tab = "Summary"  # which has the result, or says what to do
            self.view.end_story()

    def draw(self, ui: Widgets, header: Row) -> None:
        canvas, view = ui.canvas, self.view
        tab = self.tab if self._app.profile.preferences.technical_details else None
        if tab:
            select_tab = partial(setattr, self, "tab")
            ui.draw_radio_group(header.take_last(_TABS_WIDTH), _TABS, tab, select_tab)
        canvas.draw_text(self.run.name, header.rest, FontSize.LARGE, GOLD, "display")
        is_running = self.run.job.is_running
        view.draw_field(ui, "It will fly here in a moment." if is_running else "No bird to show.")
        if tab == "Map":
            view.draw_map(canvas)
            view.draw_timeline(ui, self._draw_statistics(canvas, SIDE_PANEL, has_score=False))
        elif tab == "Curves":
            self._draw_charts(canvas, self._draw_statistics(canvas, BESIDE_FIELD, has_score=True))
        elif view.has_story:
            area = draw_introduction(canvas, view.replay, has_map=False)
            view.draw_timeline(ui, summary.draw_progress_panel(canvas, area, self.run))
        else:
            summary.draw_summary(canvas, BESIDE_FIELD, self.run, self.comparison_task)
        footer = Row(FOOTER)
        ui.draw_action_row(footer.take(FIELD.w), self._get_run_actions())
        ui.draw_action_row(footer.rest, self._get_agent_actions())

    def _get_run_actions(self) -> list[Action]:
        run, job, training = self.run, self.run.job, self._app.training
        if job.is_running:
            pause = (
                Action("Resume", job.resume, "play")
                if job.is_paused
                else Action("Pause", job.pause, "pause")
            )
            return [
                replace(pause, style="primary", enabled=not job.is_stopping),
                Action("Stop", job.stop, "stop", enabled=not job.is_stopping),
            ]
        has_agent = job.last_value and not run.has_failed
        actions = [
            Action("New AI", training.clear_run, "plus", style="plain" if has_agent else "primary")
        ]
        if job.last_value and run.state != "finished":
            resume = partial(training.start_run, TrainingOptions(run.name, resume=True))
            actions.append(Action("Resume", resume, "play"))
        return actions

    def _get_agent_actions(self) -> list[Action]:
        app, run, progress = self._app, self.run, self.run.job.last_value
        is_next = progress and not (run.job.is_running or run.has_failed)
        actions = [
            Action("Its page", app.make_opener(Route.AGENT, run.name), "list"),
            Action("Watch", app.make_opener(Route.WATCH, run.name), "eye"),
            Action("Race it", self.view.open_race, "flag", style="primary" if is_next else "plain"),
        ]
        if progress and progress.dataset and not run.job.is_running:
            actions.insert(0, Action("Let it practise", self._start_online_run, "target"))
        return [replace(action, enabled=progress is not None) for action in actions]

    def _read_variant(self) -> GameVariant:
        metadata = read_metadata(self._app.store.resolve_path(self.run.name))
        return demonstrations.get_training_variant(metadata)

    def _start_online_run(self) -> None:
        store, rule_set = self._app.store, self._read_variant().rule_set
        self._app.training.start_run(
            demonstrations.create_online_options(store, self.run.name, rule_set)
        )

    def _draw_statistics(self, canvas: Canvas, area: FRect, has_score: bool) -> FRect:
        """Draw at the top of `area`, and return the rest of it."""
        statistics = _format_statistics(self.run, has_score)
        row_count = 1 if has_score else 2
        column = Column(area)
        panel = column.take(2 * PADDING + row_count * (STATISTIC_HEIGHT + GAP) + _BAR_HEIGHT)
        canvas.draw_panel(panel)
        content = Column(panel, padding=PADDING)
        canvas.draw_progress_bar(content.take_last(_BAR_HEIGHT), self.run.progress, GOLD, INSET)
        cells = split_grid(content.rest, 4 // row_count, row_count)
        for cell, (name, value) in zip(cells, statistics.items(), strict=True):
            draw_statistic(canvas, name, value, cell)
        return column.rest

    def _draw_charts(self, canvas: Canvas, area: FRect) -> None:
        """Three charts would take a third of every frame, so they are drawn once per change."""
        progress, column = self.run.job.last_value, Column(area)
        curve, reference_line = progress.curve if progress else (), self._get_reference_line()
        key, rect = (canvas, curve, reference_line), canvas.to_pixel_rect(area)
        if self._charts_cache and self._charts_cache[0] == key:
            canvas.surface.blit(self._charts_cache[1], rect)
            return
        build = partial(learning_curves.build_chart, runs={"": curve})
        # An offline run does not explore.
        charts = (
            [build("loss")] if progress and progress.dataset else [build("epsilon"), build("loss")]
        )
        cells = Row(column.take_last(_LOWER_CHART_HEIGHT)).split_evenly(len(charts))
        charts.append(build("score", reference_line=reference_line))
        for cell, chart in zip([*cells, column.rest], charts, strict=True):
            canvas.draw_panel(cell)
            chart.draw(canvas, inset_rect(cell, 10))
        self._charts_cache = key, canvas.surface.subsurface(rect).copy()

    def _get_reference_line(self) -> tuple[str, float] | None:
        replay, progress = self.view.replay, self.run.job.last_value
        if not (replay and progress) or isinstance(replay.variant.rule_set, CustomRules):
            return None
        mean, best = get_best_thesis_mean(replay.variant.rule_set), progress.best
        # Validation is short, so a crash-free lower bound can lie below the reference.
        if best and not best.crash_count and best.total_score < mean:
            return f"The thesis’s best, {mean:,.0f}: beyond these short tests", mean
        return f"To beat: the thesis’s best, {mean:,.0f}", mean


def _format_statistics(run: TrainingRun, has_score: bool) -> dict[str, str]:
    """Return four values by their labels."""
    progress = run.job.last_value
    if progress is None:
        return {"State": run.status, "Steps": "–", "Time": "–", "Time left": "–"}
    statistics = {"State": run.status}
    steps_label = f"Steps of {format_compact_number(progress.total_timesteps)}"
    statistics[steps_label] = format_compact_number(progress.step_count)
    if not (has_score and (best := progress.best)):
        statistics["Time"] = formatting.format_clock(progress.seconds)
    elif best.crashing_state_count is None:
        statistics["Kept agent’s score"] = formatting.format_score(
            best.total_score, best.crash_count
        )
    else:
        statistics["Crashing states"] = f"{best.crashing_state_count:,}"
    time_label = "Time left, at most" if progress.awaits_proof else "Time left"
    seconds = run.remaining_seconds
    return statistics | {time_label: "–" if seconds is None else formatting.format_clock(seconds)}
