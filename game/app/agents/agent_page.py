"""One agent's page: what it is, and everything that can be done with it."""

import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pygame

from assets.palette import INSET, RED
from game.app.agents.agent_card import AgentCard
from game.app.agents.compare import CompareScreen
from game.app.core.app import App, Screen
from game.app.core.evaluation_queue import EvaluationRequest
from game.app.routes import Route
from game.app.shared import components, formatting
from game.app.shared.course_picker import draw_course_button
from game.app.shared.dialogs import ConfirmDialog, Dialog, NameDialog, Picker
from game.app.shared.file_dialog import FileDialog
from game.app.shared.file_monitor import AgentFileMonitor
from game.app.ui.commands import Command
from game.app.ui.layout import CONTENT, LARGE_BUTTON_HEIGHT, Column, FontSize, Row, inset_rect
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Action, Widgets
from game.errors import USER_ERRORS, format_error
from game.lab.agent import load_agent
from game.world.rules import GameVariant
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import Override
from saves.snapshots import has_snapshots

_COMMAND_PAGE_LENGTH = 400  # characters


class AgentScreen(Screen):
    def __init__(self, app: App, name: str) -> None:
        """The page starts on the rules that the agent `name` trained on."""
        super().__init__(app)
        self.name = name
        self.card: AgentCard | None = None  # None if the agent cannot be used
        self._error = ""
        self._is_pretrained = app.store.resolve_path(name).parent == PRETRAINED_DIRECTORY
        self._file_monitor = AgentFileMonitor(app)
        self._reload_agent()

    def update(self, seconds: float) -> None:
        if self._file_monitor.poll_changes(seconds):
            self._reload_agent()

    def on_resume(self) -> None:
        if not self.app.store.has_agent(self.name):  # renamed or deleted on a screen above
            self.app.navigator.close_screen(self)
        elif self._file_monitor.check_changes():
            self._reload_agent()

    def draw(self, ui: Widgets) -> None:
        app, name, card = self.app, self.name, self.card
        header = components.draw_header(ui, app, name)
        components.draw_details_switch(ui, app, header.take_last(140))
        column = Column(CONTENT, gap=12)
        footer = Row(column.take_last(LARGE_BUTTON_HEIGHT))
        if not card:
            ui.canvas.draw_panel(column.rest)
            ui.canvas.draw_paragraph(self._error, inset_rect(column.rest), FontSize.LARGE, RED)
            ui.draw_action_row(footer.rest, self._get_file_actions())
            return
        card.draw(ui, column.rest)
        draw_course_button(ui, app, footer.take(200), card.variant, self._select_variant)
        watch = app.make_opener(Route.WATCH, name, variant=card.variant)
        actions = [
            Action("Watch", watch, "eye", style="primary"),
            Action("Race", app.make_opener(Route.VERSUS, name, variant=card.variant), "flag"),
            Action("Train more", app.make_opener(Route.TRAIN_MORE, name), "curve"),
            Action("More", partial(self._open_more, card), "down"),
        ]
        ui.draw_action_row(footer.rest, actions)

    def _reload_agent(self) -> None:
        try:
            agent = load_agent(self.app.store, self.name)
        except USER_ERRORS as error:
            self.card, self._error = None, format_error(error)
        else:
            variant = self.card.variant if self.card else GameVariant(agent.rule_set)
            self.card = AgentCard(self.app, agent, variant, self._select_variant)

    def _select_variant(self, variant: GameVariant) -> None:
        if self.card:
            self.card.variant = variant

    def _open_more(self, card: AgentCard) -> None:
        app, name, metadata = self.app, self.name, card.agent.metadata
        opener, request = app.make_opener, EvaluationRequest(name, card.variant)
        start = partial(app.evaluations.add_request, request)
        evaluate = Action("Evaluate", start, "check", "measure how good it is")
        if request in app.evaluations.requests:
            evaluate = Action(
                "Stop evaluating", partial(app.evaluations.cancel_requests, name), "stop"
            )
        can_replay_learning = has_snapshots(app.store.resolve_path(name))
        verification = card.results.verifications.get(card.variant.key)
        crash_pipes = verification.pipe_sequence if verification else ()
        changes = [
            Action(each.key, lambda: None, detail=_format_override(each))
            for each in metadata.overrides
        ]
        open_export = opener(FileDialog, f"Export {name}", self._export_agent, is_export=True)
        items = [
            Action(
                "See it learn",
                opener(Route.LEARNING_REPLAY, name),
                "film",
                "" if can_replay_learning else "its training was not recorded here",
                enabled=can_replay_learning,
            ),
            evaluate,
            Action(
                "Replay a crash",
                opener(Route.WATCH, name, crash_pipes, card.variant),
                "restart",
                "the shortest game that it loses"
                if crash_pipes
                else "none is known on this course",
                enabled=bool(crash_pipes),
            ),
            Action("Compare", opener(CompareScreen, name), "curve", "how fast AIs learned"),
            Action(
                "Its command",
                opener(CommandDialog, metadata.command, bool(metadata.plugins)),
                "list",
                "none reproduces it" if metadata.plugins else "read or copy",
            ),
            Action(
                "Changes from the preset",
                opener(Picker, "Changes from the preset", changes),
                "sliders",
                formatting.format_count(len(changes), "setting") if changes else "none",
                enabled=bool(changes),
            ),
            Action("Export", open_export, "send", "as one file, to share"),
            *self._get_file_actions(),
        ]
        app.open_screen(Picker, name, items)

    def _get_file_actions(self) -> list[Action]:
        if self._is_pretrained:
            return []
        name, opener = self.name, self.app.make_opener
        rename = opener(NameDialog, f"Rename {name}", name, "Rename", self._rename_agent)
        detail = "All that it has learned will be gone for good."
        delete = opener(ConfirmDialog, f"Delete {name}?", detail, "Delete", self._delete_agent)
        return [Action("Rename", rename, "restart"), Action("Delete", delete, "cross")]

    def _export_agent(self, target: Path) -> None:
        path = self.app.store.export_agent(self.name, target)
        self.app.notifications.show_message(f"Exported to {path}")

    def _rename_agent(self, new_name: str) -> None:
        new_name = self.app.store.rename_agent(self.name, new_name)
        self._release_name()
        self.name = new_name
        self._reload_agent()

    def _delete_agent(self) -> None:
        self.app.store.delete_agent(self.name)
        self._release_name()
        self.app.navigator.close_screen(self)

    def _release_name(self) -> None:
        self.app.training.clear_run(self.name)
        self.app.evaluations.cancel_requests(self.name)


class CommandDialog(Dialog):
    """Shows all of a training command, a long one over several pages."""

    size = (720, 420)
    cancel_caption = "Close"

    def __init__(self, app: App, command: str, has_plugins: bool = False) -> None:
        super().__init__(
            app, "Trained with custom code" if has_plugins else "The command that trained it"
        )
        self._command = command
        self._pages = textwrap.wrap(command, _COMMAND_PAGE_LENGTH, break_on_hyphens=False)
        self._page_list = ScrollList(self.body, 1)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self._page_list.handle_command(ui, command)

    def draw_body(self, ui: Widgets) -> None:
        for index, area in self._page_list.draw(ui, len(self._pages)):
            ui.canvas.draw_panel(area, INSET)
            ui.canvas.draw_paragraph(self._pages[index], inset_rect(area), FontSize.BODY)

    def get_actions(self) -> Sequence[Action]:
        return [Action("Copy", self._copy_command, style="primary")]

    def _copy_command(self) -> None:
        pygame.scrap.put_text(self._command)
        self.app.notifications.show_message("Copied.")


def _format_override(override: Override) -> str:
    """An agent of an earlier format does not record `preset_value`."""
    value, preset_value = override.value, override.preset_value
    return f"{value}  (preset: {preset_value})" if preset_value else value
