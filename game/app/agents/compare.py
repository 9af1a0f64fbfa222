"""The Compare screen: learning curves of up to four agents in one chart, and their export."""

import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from game.app.core.app import App, Screen
from game.app.shared import components, learning_curves
from game.app.shared.dialogs import open_agent_picker
from game.app.shared.file_dialog import FileDialog
from game.app.shared.file_monitor import AgentFileMonitor
from game.app.shared.learning_curves import Metric
from game.app.shared.legacy import split_columns
from game.app.ui.chart import SERIES_STYLES
from game.app.ui.widgets import Widgets
from game.errors import USER_ERRORS
from game.jobs import BackgroundJob
from game.lab.plots import find_unused_directory, run_export
from saves.checkpoint import CheckpointMetadata, CheckpointMetrics, read_metadata

_SAVE_LEFT = 830
_POLL_INTERVAL_SECONDS = 0.05


class CompareScreen(Screen):
    def __init__(self, app: App, agent: str) -> None:
        super().__init__(app)
        self.runs: dict[str, CheckpointMetadata] = {}
        self._export_job: BackgroundJob[list[Path]] | None = None
        self.metric: Metric = "score"
        self._file_monitor = AgentFileMonitor(app.store)
        self._load_curve(agent)

    def on_close(self) -> None:
        if self._export_job:  # the user has asked for its files, and must not wait for them
            threading.Thread(target=self._finish_export).start()

    def update(self, seconds: float) -> None:
        self._poll_export()
        if self._file_monitor.poll_changes(seconds):
            for agent in self.runs:
                with suppress(*USER_ERRORS):  # a deleted agent keeps its last curve
                    self._load_curve(agent)

    def draw(self, ui: Widgets) -> None:
        components.draw_header(ui, self.app, "Compare")
        ui.draw_radio_group(
            (250, 14, 440, 36),
            learning_curves.METRIC_NAMES,
            self.metric,
            partial(setattr, self, "metric"),
        )
        ui.draw_button(
            (_SAVE_LEFT, 548, 940 - _SAVE_LEFT, 38),
            "Saving…" if self._export_job else "Save",
            self._open_export_dialog,
            enabled=bool(self.runs) and not self._export_job,
        )
        ui.canvas.draw_panel((20, 62, 920, 472))
        learning_curves.build_chart(self.metric, self._get_curves()).draw(
            ui.canvas, (40, 76, 880, 448)
        )
        cells = split_columns((20, 548, _SAVE_LEFT - 32, 38), len(SERIES_STYLES))
        for cell, name in zip(cells, self.runs, strict=False):
            ui.draw_button(cell, name, partial(self.runs.pop, name), "row", icon="cross")
        if len(self.runs) < len(cells):
            open_picker = partial(open_agent_picker, self.app, "Add to the plot", self._load_curve)
            ui.draw_button(
                cells[len(self.runs)],
                "Add an agent",
                open_picker,
                "primary",
                icon="plus",
                default=True,
            )

    def _get_curves(self) -> dict[str, tuple[CheckpointMetrics, ...]]:
        """A run that lacks the metric has an empty curve, so that each keeps its colour."""

        def has_metric(metadata: CheckpointMetadata) -> bool:
            if self.metric == "predicted_value":
                return metadata.has_q_values
            return not (self.metric == "epsilon" and metadata.is_offline)

        return {name: run.curve if has_metric(run) else () for name, run in self.runs.items()}

    def _open_export_dialog(self) -> None:
        title = "Save the figures and their numbers"
        self.app.navigator.open_screen(
            FileDialog(self.app, title, self._start_export, is_export=True)
        )

    def _start_export(self, path: Path) -> None:
        """Within an existing directory, the files get a new one of their own."""
        if path.is_dir():
            path = find_unused_directory(path)
        self._export_job = BackgroundJob[list[Path]]().start(run_export, dict(self.runs), path)

    def _finish_export(self) -> None:
        while self._export_job:
            time.sleep(_POLL_INTERVAL_SECONDS)
            self._poll_export()

    def _poll_export(self) -> None:
        if not (job := self._export_job):
            return
        job.poll()
        if job.is_running:
            return
        self._export_job = None
        if job.error:
            self.app.notifications.show_error(job.error)
        elif job.last_value:
            self.app.notifications.show_message(f"Saved in {job.last_value[0].parent}")

    def _load_curve(self, agent: str) -> None:
        self.runs[agent] = read_metadata(self.app.store.resolve_path(agent))
