"""The Compare screen: learning curves of up to four agents in one chart, and their export."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from game.app.core.app import App, Screen
from game.app.core.tasks import ProcessTask
from game.app.shared import components
from game.app.shared.dialogs import open_agent_picker
from game.app.shared.file_dialog import FileDialog
from game.app.shared.file_monitor import AgentFileMonitor
from game.app.shared.learning_curves import METRIC_NAMES, Metric, build_chart
from game.app.ui.chart import SERIES_STYLES
from game.app.ui.layout import BUTTON_HEIGHT, CONTENT, Column, Row, inset_rect
from game.app.ui.widgets import Action, Widgets
from game.errors import USER_ERRORS
from game.jobs import BackgroundJob
from game.lab.plots import DEFAULT_DIRECTORY_NAME, Curve, read_run, run_export
from saves.outputs import find_unused_path
from saves.run_logs import LOG_SUFFIX, RunLogStore

_LOG_POLL_SECONDS = 1


class _ExportTask(ProcessTask[list[Path]]):
    def cancel(self) -> None:
        self.job.close()  # waits for the files, so that quitting does not lose them
        super().cancel()


class CompareScreen(Screen):
    def __init__(self, app: App, agent: str) -> None:
        super().__init__(app)
        self.runs: dict[str, tuple[str, Curve]] = {}  # the name to show too, by reference
        self._seconds_since_poll = 0.0
        self.metric: Metric = "score"
        self._export_task: _ExportTask | None = None
        self._file_monitor = AgentFileMonitor(app)
        self._load_curve(agent)

    def update(self, seconds: float) -> None:
        have_agents_changed = self._file_monitor.poll_changes(seconds)
        poll_count, self._seconds_since_poll = divmod(
            self._seconds_since_poll + seconds, _LOG_POLL_SECONDS
        )
        for reference in self.runs:
            if poll_count if reference.endswith(LOG_SUFFIX) else have_agents_changed:
                with suppress(*USER_ERRORS):  # a deleted run keeps its last curve
                    self._load_curve(reference)

    def draw(self, ui: Widgets) -> None:
        app, is_technical = self.app, self.app.profile.preferences.technical_details
        header = components.draw_header(ui, app, "Compare")
        components.draw_details_switch(ui, app, header.take_last(140))
        column = Column(CONTENT)
        footer = Row(column.take_last(BUTTON_HEIGHT))
        if is_technical:
            select_metric = partial(setattr, self, "metric")
            ui.draw_radio_group(column.take(36), METRIC_NAMES, self.metric, select_metric)
        metric = self.metric if is_technical else "score"
        ui.canvas.draw_panel(column.rest)
        chart = build_chart(metric, dict(self.runs.values()), is_technical=is_technical)
        chart.draw(ui.canvas, inset_rect(column.rest))

        save_area = footer.take_last(110)
        actions = [
            Action(reference.removesuffix(LOG_SUFFIX), partial(self.runs.pop, reference), "cross")
            for reference in self.runs
        ]
        actions.append(Action("Add an AI", self._open_picker, "plus", style="primary"))
        for cell, action in zip(footer.split_evenly(len(SERIES_STYLES)), actions, strict=False):
            ui.draw_action(cell, action)
        is_saving = bool(self._export_task and self._export_task.is_running)
        title = "Save the figures and their numbers"
        ui.draw_button(
            save_area,
            "Saving…" if is_saving else "Save",
            app.make_opener(FileDialog, title, self._start_export, is_export=True),
            enabled=bool(self.runs) and not is_saving,
        )

    def _open_picker(self) -> None:
        logs = [
            Action(name, partial(self._load_curve, name + LOG_SUFFIX), detail="Your own learner")
            for name in RunLogStore(self.app.store.data_directory).list_names()
        ]
        open_agent_picker(self.app, "Add to the chart", self._load_curve, logs)

    def _start_export(self, path: Path) -> None:
        """Within an existing directory, the files get a new one of their own."""
        if path.is_dir():
            path = find_unused_path(path / DEFAULT_DIRECTORY_NAME)
        job = BackgroundJob[list[Path]]().start(run_export, dict(self.runs.values()), path)
        self._export_task = self.app.tasks.submit(
            _ExportTask(job),
            on_done=lambda _: self.app.notifications.show_message(f"Saved in {path}"),
        )

    def _load_curve(self, reference: str) -> None:
        self.runs[reference] = read_run(self.app.store, reference)
