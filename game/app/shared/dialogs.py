"""Modal dialogs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from pygame import FRect

from assets.palette import BORDER, MUTED, RED
from game.app.core.app import App, Screen
from game.app.core.training_run import TrainingRun
from game.app.shared import components
from game.app.ui.canvas import HEIGHT, WIDTH
from game.app.ui.commands import Command
from game.app.ui.scroll_list import ScrollList
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import ButtonStyle, Callback, Widgets
from game.errors import USER_ERRORS, format_error
from saves.checkpoint import CheckpointMetadata

_MAX_ROWS = 9


class Dialog(Screen):
    is_dialog = True
    size = (480, 210)

    def __init__(self, app: App, title: str) -> None:
        super().__init__(app)
        self.title = title
        self.rect = FRect((WIDTH - self.size[0]) / 2, (HEIGHT - self.size[1]) / 2, *self.size)
        self.body = FRect(self.rect.x + 24, self.rect.y + 64, self.rect.w - 48, self.rect.h - 138)

    def draw_frame(self, ui: Widgets) -> None:
        ui.canvas.draw_panel(self.rect.inflate(4, 4), BORDER, 22)
        ui.canvas.draw_panel(self.rect, radius=20)
        ui.canvas.draw_text(
            self.title, (self.body.x, self.rect.y + 36), 22, face="display", width=self.body.w
        )

    def draw_confirm_button(
        self, ui: Widgets, caption: str, callback: Callback, style: ButtonStyle = "primary"
    ) -> None:
        ui.draw_button(
            (self.body.right - 170, self.rect.bottom - 62, 170, 40), caption, callback, style
        )

    def draw_cancel_button(self, ui: Widgets, default: bool = False) -> None:
        ui.draw_button(
            (self.body.x, self.rect.bottom - 62, 110, 40),
            "Cancel",
            self.app.close_screen,
            default=default,
        )

    def close_and_call(self, callback: Callback) -> None:
        self.app.close_screen()
        callback()


class ConfirmDialog(Dialog):
    def __init__(
        self,
        app: App,
        title: str,
        detail: str,
        confirm_caption: str,
        callback: Callback,
        style: ButtonStyle,
    ) -> None:
        super().__init__(app, title)
        self._detail = detail
        self._confirm_caption = confirm_caption
        self._callback = callback
        self._style: ButtonStyle = style

    def draw(self, ui: Widgets) -> None:
        self.draw_frame(ui)
        ui.canvas.draw_paragraph(self._detail, self.body, 15, MUTED)
        self.draw_cancel_button(ui, default=True)
        self.draw_confirm_button(
            ui, self._confirm_caption, partial(self.close_and_call, self._callback), self._style
        )


class NameDialog(Dialog):
    """Prompts for a name. If `on_submit` raises a user error, shows it and stays open."""

    size = (480, 230)

    def __init__(
        self,
        app: App,
        title: str,
        text: str,
        confirm_caption: str,
        on_submit: Callable[[str], None],
    ) -> None:
        super().__init__(app, title)
        self._text_state = TextState(text)
        self._confirm_caption = confirm_caption
        self._on_submit = on_submit
        self._error_message = ""

    def draw(self, ui: Widgets) -> None:
        self.draw_frame(ui)
        ui.draw_text_entry(
            (self.body.topleft, (self.body.w, 42)), "Name", self._text_state, self._submit_name
        )
        ui.canvas.draw_paragraph(
            self._error_message, (self.body.x, self.body.y + 50, self.body.w, 44), 13, RED
        )
        self.draw_cancel_button(ui)
        self.draw_confirm_button(ui, self._confirm_caption, self._submit_name)

    def _submit_name(self) -> None:
        try:
            self._on_submit(self._text_state.text)
        except USER_ERRORS as error:
            self._error_message = format_error(error)
        else:
            self.app.close_screen()


@dataclass(frozen=True)
class ListItem:
    caption: str
    detail: str
    callback: Callback


class ListDialog(Dialog):
    def __init__(self, app: App, title: str, items: Sequence[ListItem], row_count: int = 0) -> None:
        """The height fits `row_count` rows, or all `items` if `row_count` is 0."""
        row_count = min(row_count or len(items) or 1, _MAX_ROWS)
        self.size = (560, 172 + 42 * row_count)
        super().__init__(app, title)
        self.items = items
        self.rows = ScrollList(self.body, row_count)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self.rows.handle_command(ui, command)

    def draw(self, ui: Widgets) -> None:
        self.draw_frame(ui)
        for index, row in self.rows.draw(ui, len(self.items)):
            item = self.items[index]
            ui.draw_button(
                row, item.caption, item.callback, "row", show_caption=False, default=index == 0
            )
            detail_width = ui.canvas.draw_text(
                item.detail, (row.right - 12, row.centery), 12, MUTED, anchor="midright"
            )
            ui.canvas.draw_text(
                item.caption,
                (row.x + 12, row.centery),
                face="bold",
                width=row.w - detail_width - 36,
            )
        self.draw_cancel_button(ui)


def open_agent_picker(
    app: App,
    title: str,
    on_select: Callable[[str], object],
    leading_items: Sequence[ListItem] = (),
    describe_agent: Callable[[CheckpointMetadata], str] = components.format_agent_summary,
) -> None:
    """Open a list of all readable agents, user agents before pretrained ones."""

    def select_agent(name: str) -> None:
        app.close_screen()
        on_select(name)

    items = [
        ListItem(
            entry.name,
            describe_agent(entry.metadata),
            partial(select_agent, entry.name),
        )
        for entry in sorted(app.store.list_agents(), key=lambda entry: entry.is_pretrained)
        if entry.metadata
    ]
    app.open_screen(ListDialog(app, title, [*leading_items, *items]))


class QuitDialog(Dialog):
    """Confirms quitting during training, and stays open until the run has saved."""

    def __init__(self, app: App, training: TrainingRun) -> None:
        super().__init__(app, "Quit while training?")
        self._training = training
        self._is_confirmed = False

    def update(self, seconds: float) -> None:
        if self._is_confirmed and not self._training.job.is_running:
            # If saving failed, keep the window open so that the error can be read.
            if self._training.job.error:
                self.app.close_screen()
            else:
                self.app.close_all_screens()

    def draw(self, ui: Widgets) -> None:
        self.draw_frame(ui)
        name = self._training.name
        detail = f"{name} will be saved as it is now. You can carry on later, from Agents."
        ui.canvas.draw_paragraph(
            f"Saving {name}…" if self._is_confirmed else detail, self.body, 15, MUTED
        )
        self.draw_cancel_button(ui, default=True)
        if not self._is_confirmed:
            self.draw_confirm_button(ui, "Save and quit", self._confirm_quit)

    def _confirm_quit(self) -> None:
        self._is_confirmed = True
        self._training.job.stop()


def confirm_quit(app: App) -> None:
    if not (app.training and app.is_training):
        app.close_all_screens()
    elif not isinstance(app.screens[-1], QuitDialog):
        app.open_screen(QuitDialog(app, app.training))
