"""Your AIs: the list of agents, with its search, import and background evaluation."""

from functools import partial
from pathlib import Path

import click
from pygame import FRect

from assets.palette import GOLD, GREEN, MUTED, RED, TEXT
from game.app.agents.agent_import import find_agent_files, import_agents
from game.app.agents.library import AgentLibrary
from game.app.agents.tournament import open_tournament_picker
from game.app.core.app import App, Screen
from game.app.core.tasks import FrameTask
from game.app.routes import Route
from game.app.shared import components, formatting
from game.app.shared.course_picker import draw_course_button
from game.app.shared.dialogs import Picker
from game.app.shared.file_dialog import FileDialog
from game.app.shared.file_monitor import AgentFileMonitor
from game.app.ui.commands import Command
from game.app.ui.layout import BUTTON_HEIGHT, CONTENT, Column, FontSize, Row, inset_rect
from game.app.ui.scroll_list import ScrollList
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Action, Widgets
from game.jobs import run_to_completion
from game.world.rules import GameVariant
from saves.agent_store import AgentEntry


class AgentsScreen(Screen):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.entries: list[AgentEntry] = []  # those that match the search, in the sort order
        column = Column(CONTENT, gap=12)
        self._toolbar, self._list_area = column.take(BUTTON_HEIGHT), column.rest
        self._rows = ScrollList(self._list_area, 7)
        self._library = AgentLibrary(app)
        self._search_text, self._applied_query = TextState(), ""
        self._file_monitor = AgentFileMonitor(app)
        self._import_task: FrameTask[int, list[str]] | None = None
        self._results_task: FrameTask[None, None] | None = None
        self._reload_agents()

    def update(self, seconds: float) -> None:
        if not self._pending_import_count and self._file_monitor.poll_changes(seconds):
            self._reload_agents()
        if self._search_text.text != self._applied_query:
            self._find_entries()
            self._rows.scroll_to(0)

    def on_resume(self) -> None:
        if self._file_monitor.check_changes():
            self._reload_agents()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command == "back" and self._search_text.text:
            self._search_text.text = ""
            return True
        return self._rows.handle_command(ui, command)

    def handle_dropped_files(self, paths: list[Path]) -> bool:
        self._import_task = FrameTask(import_agents(self.app, find_agent_files(paths)))
        # Without an owner, the import continues after this screen closes.
        self.app.tasks.submit(self._import_task, on_done=self._show_imported_agents)
        return True

    def draw(self, ui: Widgets) -> None:
        header = components.draw_header(ui, self.app, "Your AIs")
        components.draw_details_switch(ui, self.app, header.take_last(140))
        if count := self._pending_import_count:
            ui.canvas.draw_text(f"Importing: {count:,} to go", header.rest, color=GOLD)
        elif count := len(self.app.evaluations.requests):
            ui.canvas.draw_text(f"Evaluating: {count:,} to go", header.rest, color=GOLD)
        self._draw_toolbar(ui)
        if not self.entries:
            ui.canvas.draw_text("No AI matches.", self._list_area, color=MUTED, anchor="center")
        for index, row in self._rows.draw(ui, len(self.entries)):
            self._draw_row(ui, row, self.entries[index])

    @property
    def _pending_import_count(self) -> int:
        task = self._import_task
        return task.progress or 0 if task and task.is_running else 0

    def _reload_agents(self) -> None:
        self._library.reload_entries()
        self._find_entries()
        if self._results_task:
            self._results_task.cancel()
        self._results_task = FrameTask(self._library.load_results())
        self.app.tasks.submit(self._results_task, self, lambda _: self._find_entries())

    def _find_entries(self) -> None:
        self._applied_query = self._search_text.text
        self.entries = self._library.find_entries(self._applied_query)

    def _show_imported_agents(self, names: list[str]) -> None:
        if names and self in self.app.navigator.screens:
            self._search_text.text = ""
            self._reload_agents()
            indices = (index for index, entry in enumerate(self.entries) if entry.name in names)
            self._rows.scroll_to(next(indices, 0))

    def _select_variant(self, variant: GameVariant | None) -> None:
        self._library.variant, self._library.results = variant, {}
        self._reload_agents()
        self._rows.scroll_to(0)

    def _evaluate_all(self) -> None:
        run_to_completion(self._library.load_results())
        results = filter(None, (self._library.results[entry.name] for entry in self.entries))
        requests = [result.request for result in results if not result.pipes_per_crash]
        for request in requests:
            self.app.evaluations.add_request(request)
        if not requests:
            self.app.notifications.show_message("Every listed AI has its result.")

    def _open_directory(self) -> None:
        directory = self.app.store.agents_directory
        directory.mkdir(parents=True, exist_ok=True)
        if click.launch(str(directory)):
            raise OSError(f"No file manager could open {directory}")

    def _open_more(self) -> None:
        app, variant = self.app, self._library.variant
        open_import = app.make_opener(
            FileDialog,
            "Import AIs",
            lambda path: self.handle_dropped_files([path]),
            is_export=False,
            directory_caption="All in this folder",
        )
        open_tournament = partial(open_tournament_picker, app, self.entries, variant)
        sort = partial(self._select_variant, None if variant else GameVariant("general"))
        evaluate = Action("Evaluate all", self._evaluate_all, "check", "those without a result")
        if app.evaluations.requests:
            evaluate = Action("Stop evaluating", app.evaluations.cancel_requests, "stop")
        items = [
            Action("Import", open_import, "plus", "or drop files on the list"),
            Action("Tournament", open_tournament, "people", "rank many AIs on the same pipes"),
            Action("Sort by name" if variant else "Sort by score", sort, "list"),
            evaluate,
            Action("Open folder", self._open_directory, "folder", "where your AIs are saved"),
        ]
        app.open_screen(Picker, "Your AIs", items)

    def _draw_toolbar(self, ui: Widgets) -> None:
        row = Row(self._toolbar)
        more_area, train_area = row.take_last(140), row.take_last(180)
        if variant := self._library.variant:
            draw_course_button(ui, self.app, row.take_last(190), variant, self._select_variant)
            components.draw_label(ui.canvas, "Best first on", row.take_last(100), "midright")
        leave_entry = partial(setattr, self, "focus", ("row 0", 0))
        ui.draw_text_entry(row.rest, "Search", self._search_text, leave_entry)
        if not self._search_text.text:
            ui.canvas.draw_text("Search", inset_rect(row.rest), color=MUTED)
        open_train = self.app.make_opener(Route.TRAIN)
        ui.draw_action(train_area, Action("Train a new AI", open_train, "plus", style="primary"))
        ui.draw_button(more_area, "More", self._open_more, icon="down")

    def _draw_row(self, ui: Widgets, area: FRect, entry: AgentEntry) -> None:
        detail = "Built-in" if entry.is_pretrained else "Yours"
        if entry.metadata:
            is_technical = self.app.profile.preferences.technical_details
            detail += f" · {formatting.describe_agent(entry.metadata, is_technical)}"
        action = Action(entry.name, self.app.make_opener(Route.AGENT, entry.name), detail=detail)
        components.draw_list_row(ui, area, action, "agent")
        if entry.name in self._library.results:
            text, color = self._describe_result(entry)
            ui.canvas.draw_text(text, inset_rect(area), FontSize.BODY, color, "bold", "midright")

    def _describe_result(self, entry: AgentEntry) -> tuple[str, str]:
        """Return the text and its color."""
        if not (result := self._library.results[entry.name]):
            return "Cannot be used", RED
        if (progress := self.app.evaluations.get_progress(result.request)) is not None:
            return formatting.describe_evaluation_progress(progress), GOLD
        figure = result.pipes_per_crash
        color = MUTED if not figure else GREEN if figure.never_crashes else TEXT
        return formatting.describe_pipes_per_crash(figure), color
