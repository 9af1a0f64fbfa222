"""The buttons under an agent's card, and what they do."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from game.app.agents.agent_card import AgentCard
from game.app.agents.compare import CompareScreen
from game.app.agents.watch import WatchScreen
from game.app.core.app import App
from game.app.core.evaluation_queue import EvaluationRequest
from game.app.routes import Route
from game.app.shared.dialogs import ConfirmDialog, NameDialog
from game.app.shared.file_dialog import FileDialog
from game.app.shared.legacy import split_columns
from game.app.train.screen import continue_training
from game.app.ui.widgets import Callback, Widgets
from game.app.versus.lobby import VersusScreen

_USE_ROW = 304, 500, 636, 40
_MANAGE_ROW = 304, 548, 636, 38


class AgentActions:
    def __init__(self, app: App, card: AgentCard, on_change: Callable[[str], None]) -> None:
        """`on_change` receives the name to select after a rename or a deletion."""
        self._app = app
        self._card = card
        self._name = card.entry.name
        self._is_usable = not card.error
        self._on_change = on_change

    def draw(self, ui: Widgets) -> None:
        self._draw_use_row(ui)
        self._draw_manage_row(ui)

    def _draw_use_row(self, ui: Widgets) -> None:
        app, name = self._app, self._name
        draw_button = partial(ui.draw_button, enabled=self._is_usable)
        watch, race, evaluate, learning, replay = split_columns(_USE_ROW, 5)
        draw_button(watch, "Watch", app.make_opener(WatchScreen, name), "primary", icon="eye")
        draw_button(race, "Race", app.make_opener(VersusScreen, name), icon="flag")
        request = EvaluationRequest(name, app.profile.variant)
        if request in app.evaluations.requests:
            draw_button(
                evaluate, "Stop", partial(app.evaluations.cancel_requests, name), icon="stop"
            )
        else:
            draw_button(
                evaluate, "Evaluate", partial(app.evaluations.add_request, request), icon="check"
            )
        open_learning = app.make_opener(Route.LEARNING_REPLAY, name)
        draw_button(learning, "See it learn", open_learning, enabled=self._card.has_snapshots)
        verification = self._card.results.verifications.get(app.profile.variant.key)
        crash_pipes = verification.pipe_sequence if verification else ()
        open_replay = app.make_opener(WatchScreen, name, crash_pipes)
        draw_button(replay, "Replay crash", open_replay, enabled=bool(crash_pipes))

    def _draw_manage_row(self, ui: Widgets) -> None:
        app, name, entry = self._app, self._name, self._card.entry
        open_export = app.make_opener(
            FileDialog, f"Export {name}", self._export_agent, is_export=True
        )
        open_rename = app.make_opener(
            NameDialog, f"Rename {name}", name, "Rename", self._rename_agent
        )
        detail = "Its checkpoints and its learning curve will be gone for good."
        confirm_delete = app.make_opener(
            ConfirmDialog, f"Delete {name}?", detail, "Delete", self._delete_agent, "danger"
        )
        buttons: tuple[tuple[str, Callback, bool], ...] = (
            ("Train more", partial(continue_training, app, entry), self._is_usable),
            ("Compare", app.make_opener(CompareScreen, name), self._is_usable),
            ("Export", open_export, self._is_usable),
            ("Rename", open_rename, not entry.is_pretrained),
            ("Delete", confirm_delete, not entry.is_pretrained),
        )
        cells = split_columns(_MANAGE_ROW, len(buttons))
        for cell, (caption, callback, is_enabled) in zip(cells, buttons, strict=True):
            ui.draw_button(cell, caption, callback, enabled=is_enabled)

    def _export_agent(self, target: Path) -> None:
        path = self._app.store.export_agent(self._name, target)
        self._app.notifications.show_message(f"Exported to {path}")

    def _rename_agent(self, new_name: str) -> None:
        self._release_name(self._app.store.rename_agent(self._name, new_name))

    def _delete_agent(self) -> None:
        self._app.store.delete_agent(self._name)
        self._release_name(self._name)

    def _release_name(self, name_to_select: str) -> None:
        self._app.training.clear_run(self._name)
        self._app.evaluations.cancel_requests(self._name)
        self._on_change(name_to_select)
