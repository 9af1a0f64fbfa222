"""Modal dialogs. Each of them is opened by `app.open_screen(DialogClass, ...)`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from assets.palette import BORDER, GOLD, INSET, MUTED, RED
from game.app.core.app import App, Screen
from game.app.core.tasks import FrameTask, ProcessTask
from game.app.core.training_run import TrainingRun
from game.app.shared.components import draw_list_row
from game.app.shared.formatting import describe_agent
from game.app.ui.commands import Command
from game.app.ui.layout import BUTTON_HEIGHT, SCREEN, Column, FontSize, Row, align_rect
from game.app.ui.scroll_list import FOOTER_HEIGHT, ScrollList
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Action, Callback, Widgets
from game.errors import USER_ERRORS, format_error

_MAX_ROW_COUNT, _ROW_HEIGHT = 9, 42


class Dialog(Screen):
    """A subclass draws in `body`, and declares its buttons in `get_actions`."""

    is_dialog = True
    size = (480, 210)
    cancel_caption = "Cancel"
    is_cancel_default = True

    def __init__(self, app: App, title: str) -> None:
        super().__init__(app)
        self.title = title
        self.rect = align_rect(SCREEN, *self.size)
        column = Column(self.rect, gap=12, padding=22)
        self._title_area, self._footer = column.take(30), column.take_last(BUTTON_HEIGHT)
        self.body = column.rest

    def draw_body(self, ui: Widgets) -> None:
        raise NotImplementedError

    def get_actions(self) -> Sequence[Action]:
        return ()

    def close(self) -> None:
        self.app.navigator.close_screen(self)

    def close_and_call(self, callback: Callback) -> None:
        self.close()
        callback()

    def draw(self, ui: Widgets) -> None:
        ui.reserved_areas.append(self.rect)
        ui.canvas.draw_panel(self.rect.inflate(4, 4), BORDER, 22)
        ui.canvas.draw_panel(self.rect, radius=20)
        ui.canvas.draw_text(self.title, self._title_area, FontSize.HEADING, face="display")
        self.draw_body(ui)
        footer = Row(self._footer)
        cancel_area = footer.take(110)
        ui.draw_button(cancel_area, self.cancel_caption, self.close, default=self.is_cancel_default)
        actions = self.get_actions()
        areas = [footer.take_last(180) for _ in actions]
        for area, action in zip(reversed(areas), actions, strict=True):
            ui.draw_action(area, action, may_be_default=False)


class ConfirmDialog(Dialog):
    def __init__(self, app: App, title: str, detail: str, caption: str, callback: Callback) -> None:
        super().__init__(app, title)
        self._detail = detail
        self._action = Action(caption, partial(self.close_and_call, callback), style="danger")

    def draw_body(self, ui: Widgets) -> None:
        ui.canvas.draw_paragraph(self._detail, self.body, FontSize.BODY, MUTED)

    def get_actions(self) -> Sequence[Action]:
        return [self._action]


class NameDialog(Dialog):
    """Prompts for a name. If `on_submit` raises a user error, shows it and stays open."""

    size = (480, 230)
    is_cancel_default = False

    def __init__(
        self, app: App, title: str, text: str, caption: str, on_submit: Callable[[str], object]
    ) -> None:
        super().__init__(app, title)
        self._text_state = TextState(text, is_suggestion=True)
        self._action = Action(caption, self._submit_name, style="primary")
        self._on_submit = on_submit
        self._error_message = ""

    def draw_body(self, ui: Widgets) -> None:
        column = Column(self.body)
        ui.draw_text_entry(column.take(BUTTON_HEIGHT), "Name", self._text_state, self._submit_name)
        ui.canvas.draw_paragraph(self._error_message, column.rest, FontSize.SMALL, RED)

    def get_actions(self) -> Sequence[Action]:
        return [self._action]

    def _submit_name(self) -> None:
        try:
            self._on_submit(self._text_state.text)
        except USER_ERRORS as error:
            self._error_message = format_error(error)
        else:
            self.close()


class Picker(Dialog):
    """A list of choices. It closes before it calls the chosen one."""

    is_cancel_default = False

    def __init__(self, app: App, title: str, items: Sequence[Action], row_count: int = 0) -> None:
        """The height fits `row_count` rows, by default all `items`."""
        # A list that never scrolls has no paging controls, so their space is left out.
        unused_height = FOOTER_HEIGHT if not row_count and len(items) <= _MAX_ROW_COUNT else 0
        row_count = min(row_count or len(items) or 1, _MAX_ROW_COUNT)
        self.size = (560, 172 + _ROW_HEIGHT * row_count - unused_height)
        super().__init__(app, title)
        self.items = items
        self.rows = ScrollList(self.body.move_to(h=self.body.h + unused_height), row_count)
        self._default_index = next((i for i, item in enumerate(items) if item.selected), 0)
        self.rows.scroll_to(self._default_index)

    def choose_item(self, item: Action) -> None:
        self.close_and_call(item.callback)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self.rows.handle_command(ui, command)

    def draw_body(self, ui: Widgets) -> None:
        for index, row in self.rows.draw(ui, len(self.items)):
            item = self.items[index]
            choice = replace(item, callback=partial(self.choose_item, item))
            draw_list_row(ui, row, choice, default=index == self._default_index)


def open_agent_picker(
    app: App, title: str, on_select: Callable[[str], object], leading_items: Sequence[Action] = ()
) -> None:
    """Offer every readable agent, the user's before the pretrained ones."""
    is_technical = app.profile.preferences.technical_details
    items = [
        Action(
            entry.name,
            partial(on_select, entry.name),
            detail=describe_agent(entry.metadata, is_technical),
        )
        for entry in sorted(app.store.list_agents(), key=lambda entry: entry.is_pretrained)
        if entry.metadata
    ]
    app.open_screen(Picker, title, [*leading_items, *items])


class TaskDialog(Dialog):
    """A progress bar for a task that reports a fraction. One that ends at once is never seen."""

    size = (480, 170)

    def __init__(
        self,
        app: App,
        title: str,
        task: FrameTask[float, Any] | ProcessTask[float],
        on_done: Callable[[Any], object],
    ) -> None:
        super().__init__(app, title)
        self._task = task
        app.tasks.submit(
            task,
            self,
            lambda result: self.close_and_call(partial(on_done, result)),
            lambda error: self.close_and_call(partial(app.notifications.show_error, error)),
        )

    def draw_body(self, ui: Widgets) -> None:
        track = align_rect(self.body, self.body.w, 12)
        ui.canvas.draw_progress_bar(track, self._task.progress or 0, GOLD, INSET)


class QuitDialog(Dialog):
    """Confirms quitting during training, and stays open until the run has saved."""

    def __init__(self, app: App, run: TrainingRun) -> None:
        super().__init__(app, "Quit while training?")
        self._run = run
        self._is_confirmed = False

    def update(self, seconds: float) -> None:
        if self._is_confirmed and not self._run.job.is_running:
            # If saving failed, keep the window open so that the error can be read.
            if self._run.job.error:
                self.close()
            else:
                self.app.navigator.close_all_screens()

    def draw_body(self, ui: Widgets) -> None:
        name = self._run.name
        detail = f"{name} will be saved as it is now. You can carry on later, from its page."
        text = f"Saving {name}…" if self._is_confirmed else detail
        ui.canvas.draw_paragraph(text, self.body, FontSize.BODY, MUTED)

    def get_actions(self) -> Sequence[Action]:
        action = Action("Save and quit", self._confirm_quit, style="primary")
        return [] if self._is_confirmed else [action]

    def _confirm_quit(self) -> None:
        self._is_confirmed = True
        self._run.job.stop()


class ForfeitAndQuitDialog(ConfirmDialog):
    def __init__(self, app: App, warning: str) -> None:
        super().__init__(app, "Quit?", warning, "Quit", partial(_quit_unless_training, app))


def confirm_quit(app: App) -> None:
    """Ask first if a match would be forfeited, and if an AI is training."""
    screens = app.navigator.screens
    # One click on the close button sends two events.
    if isinstance(screens[-1], QuitDialog | ForfeitAndQuitDialog):
        return
    if warnings := [warning for screen in screens if (warning := screen.get_quit_warning())]:
        app.open_screen(ForfeitAndQuitDialog, warnings[-1])
    else:
        _quit_unless_training(app)


def _quit_unless_training(app: App) -> None:
    if app.training.run and app.training.is_running:
        app.open_screen(QuitDialog, app.training.run)
    else:
        app.navigator.close_all_screens()
