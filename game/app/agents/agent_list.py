"""The Agents screen: the library's list, with its search, import and background evaluation."""

from functools import partial
from pathlib import Path

import click
from pygame import FRect

from assets.palette import BLUE, GOLD, GREEN, MUTED, RED, TEXT
from game.app.agents.agent_actions import AgentActions
from game.app.agents.agent_card import AgentCard, format_result
from game.app.agents.agent_import import AgentImport
from game.app.agents.library import AgentLibrary, SortOrder
from game.app.agents.tournament import open_tournament_picker
from game.app.core.app import App, Screen
from game.app.core.evaluation_queue import EvaluationRequest
from game.app.shared import components, legacy
from game.app.shared.file_dialog import FileDialog
from game.app.shared.file_monitor import AgentFileMonitor
from game.app.shared.legacy import split_columns
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.scroll_list import ScrollList
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Widgets
from saves.agent_store import AgentEntry

_SEARCH = FRect(20, 62, 176, 34)
_SORT = FRect(200, 62, 92, 34)
_LIST = FRect(20, 104, 272, 436)


class AgentsScreen(Screen):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self.entries: list[AgentEntry] = []  # those that match the search, in the sort order
        self._library = AgentLibrary(app)
        self._rows = ScrollList(_LIST, 8)
        self._search_text = TextState()
        self._applied_query = ""
        self._sort_order: SortOrder = "name"
        self._sorted_variant = app.profile.variant
        self._finished_evaluation_count = app.evaluations.finished_count
        self._file_monitor = AgentFileMonitor(app.store)
        self._import: AgentImport | None = None
        self._card: AgentCard | None = None
        self._reload_agents(app.training.run.name if app.training.run else components.DEFAULT_AGENT)

    @property
    def selected(self) -> AgentEntry | None:
        return self._card.entry if self._card else None

    def update(self, seconds: float) -> None:
        if self._import:
            self._continue_import(self._import)
            return
        finished_count = self.app.evaluations.finished_count
        has_new_result = finished_count != self._finished_evaluation_count
        self._finished_evaluation_count = finished_count
        if self._file_monitor.poll_changes(seconds) or has_new_result:
            self._reload_agents(self._selected_name, scrolls=False)
        if self._search_text.text != self._applied_query:
            self._find_entries()
            self._select_name(self._selected_name)
        if self._library.inspect_pending() or self._sorted_variant != self.app.profile.variant:
            self._find_entries()

    def on_resume(self) -> None:
        self._reload_agents(self._selected_name)

    def on_close(self) -> None:
        while self._import:
            self._continue_import(self._import)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command == "back" and self._search_text.text:
            self._search_text.text = ""
            return True
        return self._rows.handle_command(ui, command)

    def handle_dropped_files(self, paths: list[Path]) -> bool:
        pending_paths = self._import.pending_paths if self._import else []
        self._import = AgentImport(self.app, pending_paths + paths)
        return True

    def draw(self, ui: Widgets) -> None:
        app = self.app
        components.draw_header(ui, app, "Agents")
        self._draw_list_actions(ui)
        self._draw_search(ui)
        self._draw_list(ui)
        import_rect, directory_rect = split_columns((_LIST.x, 548, _LIST.w, 38), 2)
        caption = f"{len(self._import.pending_paths)} to go" if self._import else "Import"
        ui.draw_button(import_rect, caption, self._open_import_dialog, icon="plus")
        open_directory = partial(_open_directory, app.store.agents_directory)
        ui.draw_button(directory_rect, "Open folder", open_directory, icon="folder")
        if self._card:
            self._card.draw(ui)
            AgentActions(app, self._card, self._reload_agents).draw(ui)

    def _reload_agents(self, name: str, scrolls: bool = True) -> None:
        self._library.reload()
        self._find_entries()
        self._select_name(name, scrolls)

    def _find_entries(self) -> None:
        self._applied_query, self._sorted_variant = self._search_text.text, self.app.profile.variant
        self.entries = self._library.find_entries(self._applied_query, self._sort_order)

    def _select_name(self, name: str, scrolls: bool = True) -> None:
        """If no listed agent has `name`, select the first."""
        self._selected_name = name
        self._card = None
        if not self.entries:
            return
        names = [entry.name for entry in self.entries]
        index = names.index(name) if name in names else 0
        if scrolls:
            self._rows.scroll_to(index)
        entry, library = self.entries[index], self._library
        library.inspect_entry(entry)
        self._selected_name = entry.name
        self._card = AgentCard(
            self.app, entry, library.get_results(entry), library.get_error(entry)
        )

    def _toggle_sort_order(self) -> None:
        self._sort_order = "score" if self._sort_order == "name" else "name"
        self._find_entries()
        self._rows.scroll_to(0)
        if self._sort_order == "score":
            variant = legacy.format_variant(self.app.profile.variant)
            self.app.notifications.show_message(f"Sorted by pipes per crash on {variant}.")

    def _open_import_dialog(self) -> None:
        dialog = FileDialog(
            self.app,
            "Import agents",
            lambda path: self.handle_dropped_files([path]),
            is_export=False,
            directory_caption="All in this folder",
        )
        self.app.navigator.open_screen(dialog)

    def _continue_import(self, agent_import: AgentImport) -> None:
        agent_import.import_next_file()
        if not agent_import.pending_paths:
            self._import = None
            if agent_import.names:
                self._search_text.text = ""
                self._reload_agents(agent_import.names[0])

    def _list_unevaluated(self) -> list[AgentEntry]:
        library, variant_key = self._library, self.app.profile.variant.key
        return [
            entry
            for entry in self.entries
            if not library.get_error(entry)
            and variant_key not in (results := library.get_results(entry)).evaluations
            and not results.is_proven_safe(variant_key)
        ]

    def _evaluate_all(self) -> None:
        entries = self._list_unevaluated()
        for entry in entries:
            self.app.evaluations.add_request(
                EvaluationRequest(entry.name, self.app.profile.variant)
            )
        if not entries:
            variant = legacy.format_variant(self.app.profile.variant)
            self.app.notifications.show_message(f"Every listed agent has its result on {variant}.")

    def _draw_list_actions(self, ui: Widgets) -> None:
        evaluations = self.app.evaluations
        open_picker = partial(open_tournament_picker, self.app, self.entries)
        ui.draw_button((304, 14, 153, 36), "Tournament", open_picker, icon="people")
        area = 465, 14, 190, 36
        if evaluations.requests:
            caption = f"Stop evaluating {len(evaluations.requests)}"
            ui.draw_button(area, caption, evaluations.cancel_requests, icon="stop")
        else:
            ui.draw_button(area, "Evaluate all", self._evaluate_all, icon="check")

    def _draw_search(self, ui: Widgets) -> None:
        ui.draw_text_entry(
            _SEARCH, "Search", self._search_text, partial(setattr, self, "focus", None)
        )
        if not self._search_text.text:
            ui.canvas.draw_text("Search", (_SEARCH.x + 16, _SEARCH.centery), 14, MUTED)
        ui.draw_button(_SORT, f"By {self._sort_order}", self._toggle_sort_order)

    def _draw_list(self, ui: Widgets) -> None:
        if not self.entries:
            position = _LIST.centerx, _LIST.y + 40
            ui.canvas.draw_text("No agent matches.", position, 14, MUTED, anchor="center")
        for index, row in self._rows.draw(ui, len(self.entries)):
            entry = self.entries[index]
            is_selected = entry.name == self._selected_name
            ui.draw_button(
                row,
                entry.name,
                partial(self._select_name, entry.name),
                "row",
                show_caption=False,
                selected=is_selected,
                default=is_selected,
            )
            self._draw_row(ui.canvas, row, entry)

    def _draw_row(self, canvas: Canvas, row: FRect, entry: AgentEntry) -> None:
        score, color = self._format_row_score(entry)
        score_width = canvas.draw_text(
            score, (row.right - 10, row.y + 14), 12, color, "bold", "midright"
        )
        width = row.w - score_width - 30
        if not entry.is_pretrained:
            width -= 44
        position = row.x + 12, row.y + 14
        name_width = canvas.draw_text(entry.name, position, 14, face="bold", width=width)
        if not entry.is_pretrained:
            canvas.draw_text("YOURS", (row.x + 19 + name_width, row.y + 15), 10, BLUE, "bold")
        summary, color = "Cannot be used", RED
        if entry.metadata and not self._library.get_error(entry):
            summary, color = legacy.format_agent_summary(entry.metadata), MUTED
        canvas.draw_text(summary, (row.x + 12, row.y + 32), 12, color, width=row.w - 24)

    def _format_row_score(self, entry: AgentEntry) -> tuple[str, str]:
        """Return the text and its color, for the selected variant."""
        variant, results = self.app.profile.variant, self._library.get_results(entry)
        progress = self.app.evaluations.get_progress(EvaluationRequest(entry.name, variant))
        if progress is not None:
            return f"{progress:.0%}" if progress else "waiting", GOLD
        if results.is_proven_safe(variant.key):
            return "never crashes", GREEN
        return format_result(results, variant.key)[0], TEXT


def _open_directory(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    if click.launch(str(directory)):
        raise OSError(f"No file manager could open {directory}")
