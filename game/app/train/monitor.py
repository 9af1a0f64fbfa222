"""Shows a training run: its progress, its snapshots in flight, and its learning curves."""

from functools import partial
from typing import Literal

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, RED, TEXT
from game.app.core.app import App
from game.app.core.training_run import TrainingRun
from game.app.routes import Route
from game.app.shared import formatting, legacy
from game.app.shared.legacy import split_columns
from game.app.train import charts
from game.app.train.snapshot_timeline import FIELD, MAP_PANEL, SIDE_PANEL
from game.app.train.snapshot_view import SnapshotView
from game.app.ui.canvas import Canvas
from game.app.ui.chart import format_compact_number
from game.app.ui.widgets import Callback, Widgets
from game.lab.agent import get_rule_set
from game.lab.training.options import TrainingOptions
from game.lab.training.session import TrainingProgress
from saves.checkpoint import read_metadata

type Tab = Literal["map", "curves"]

_TAB_NAMES: dict[Tab, str] = {"map": "See it learn", "curves": "Curves"}
_TABS = SIDE_PANEL.move_to(y=15, h=34)
_BESIDE_FIELD = MAP_PANEL.union(SIDE_PANEL)
_STATISTICS_ROW_HEIGHT = 52
_BUTTON_ROW = FRect(0, 548, 0, 38)


class TrainingMonitor:
    def __init__(self, app: App, training: TrainingRun) -> None:
        self._app = app
        self.training = training
        self.tab: Tab = "map"
        self.view = SnapshotView(app, training.name)
        self._has_shown_problem = False

    def update(self, seconds: float) -> None:
        self.view.update(seconds)
        if not self._has_shown_problem and charts.find_problem(self.training):
            self._has_shown_problem = True
            self.tab = "curves"

    def draw(self, ui: Widgets, on_new_agent: Callback) -> None:
        canvas, training, view = ui.canvas, self.training, self.view
        canvas.draw_text(training.name, (200, 33), 20, GOLD, "display", width=_TABS.x - 210)
        ui.draw_radio_group(_TABS, _TAB_NAMES, self.tab, partial(setattr, self, "tab"))
        is_running = training.job.is_running
        placeholder = (
            "It flies here from its first checkpoint on." if is_running else "No snapshot to show."
        )
        view.draw_field(canvas, placeholder)
        if self.tab == "curves":
            area = self._draw_statistics(canvas, _BESIDE_FIELD, column_count=4)
            agent = view.replay.selected.agent if view.replay else None
            charts.draw_charts(canvas, area, training, agent)
        else:
            area = self._draw_statistics(canvas, SIDE_PANEL, column_count=2)
            view.draw_map(canvas)
            view.draw_controls(ui, area)
        self._draw_run_buttons(ui, on_new_agent)
        self._draw_agent_buttons(ui)

    def _open_with_agent(self, screen_name: str) -> None:
        """Open that screen with the trained agent, under the rules that it trained on."""
        app, name = self._app, self.training.name
        app.profile.select_variant(get_rule_set(read_metadata(app.store.resolve_path(name))))
        app.navigator.open_screen(app.create_screen(Route[screen_name.upper()], name))

    def _draw_statistics(self, canvas: Canvas, area: FRect, column_count: int) -> FRect:
        """Draw at the top of `area`, and return the rest of it."""
        training = self.training
        statistics = _format_statistics(training.status, training.job.last_value)
        colors = {"Failed": RED, "Diverged": RED, "Finished": GOLD if training.diagnosis else GREEN}
        panel = area.move_to(h=28 + _STATISTICS_ROW_HEIGHT * len(statistics) // column_count)
        canvas.draw_panel(panel)
        content = panel.inflate(-32, -34)
        cells = split_columns(content, column_count)
        for index, (name, value) in enumerate(statistics.items()):
            row, column = divmod(index, column_count)
            position = cells[column].x, content.y + row * _STATISTICS_ROW_HEIGHT
            color = colors.get(value, TEXT)
            legacy.draw_statistic(canvas, name, value, position, cells[column].w, color)
        bar = content.x, content.bottom, content.w, 8
        canvas.draw_progress_bar(bar, training.progress, GOLD, INSET)
        return FRect(area.x, panel.bottom + 8, area.w, area.h - panel.h - 8)

    def _draw_run_buttons(self, ui: Widgets, on_new_agent: Callback) -> None:
        training, job = self.training, self.training.job
        first_rect, second_rect = split_columns(_BUTTON_ROW.move_to(x=FIELD.x, w=FIELD.w), 2)
        has_checkpoint = job.last_value is not None
        hint = "Each bird is this agent at another age."
        if job.is_running:
            caption, icon, callback = (
                ("Resume", "play", job.resume) if job.is_paused else ("Pause", "pause", job.pause)
            )
            ui.draw_button(
                first_rect, caption, callback, icon=icon, enabled=not job.is_stopping, default=True
            )
            ui.draw_button(second_rect, "Stop", job.stop, icon="stop", enabled=not job.is_stopping)
            advice = "Go and play: it keeps training."
        else:
            is_interrupted = training.state in ("stopped", "timed_out") and not job.error
            advice = (
                "Saved. Resume goes on from here."
                if is_interrupted
                else "The slider goes back in its training."
            )
            ui.draw_button(
                first_rect,
                "Resume",
                self._resume_training,
                icon="play",
                enabled=has_checkpoint and training.state != "finished",
            )
            ui.draw_button(
                second_rect, "New agent", on_new_agent, icon="plus", default=not has_checkpoint
            )
        if has_checkpoint:
            for y, line in ((558, hint), (576, advice)):
                ui.canvas.draw_text(line, (MAP_PANEL.x + 4, y), 13, MUTED, width=MAP_PANEL.w)

    def _draw_agent_buttons(self, ui: Widgets) -> None:
        job = self.training.job
        rects = split_columns(_BUTTON_ROW.move_to(x=SIDE_PANEL.x, w=SIDE_PANEL.w), 2)
        buttons = ("Watch", "eye", "watch"), ("Race", "flag", "versus")
        for rect, (caption, icon, screen_name) in zip(rects, buttons, strict=True):
            is_primary = (caption == "Race") == self.training.offers_race
            ui.draw_button(
                rect,
                caption,
                partial(self._open_with_agent, screen_name),
                "primary" if is_primary else "plain",
                icon=icon,
                enabled=job.last_value is not None,
                default=is_primary and not job.is_running,
            )

    def _resume_training(self) -> None:
        self._app.training.start_run(TrainingOptions(self.training.name, resume=True))
        assert self._app.training.run
        self._app.training.run.offers_race = self.training.offers_race


def _format_statistics(status: str, progress: TrainingProgress | None) -> dict[str, str]:
    if progress is None:
        return {"State": status, "Best score": "–", "Steps": "–", "Time left": "–"}
    best = progress.best
    remaining_seconds = progress.remaining_seconds if status in ("Training", "Paused") else None
    steps_label = f"Steps of {format_compact_number(progress.total_timesteps)}"
    best_label = "Best score"
    best_text = formatting.format_score(best.total_score, best.crash_count) if best else "–"
    if best and best.crashing_state_count is not None:
        best_label, best_text = "Crashing states", f"{best.crashing_state_count:,}"
    time_label = "Time left, at most" if progress.awaits_proof else "Time left"
    return {
        "State": status,
        best_label: best_text,
        steps_label: format_compact_number(progress.step_count),
        time_label: "–" if remaining_seconds is None else _format_duration(remaining_seconds),
    }


def _format_duration(seconds: float) -> str:
    minutes, remainder = divmod(round(seconds), 60)
    return f"{minutes}:{remainder:02}" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
