"""A file and directory chooser that works with mouse, keyboard and gamepad."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import platformdirs
from pygame import FRect

from assets.palette import MUTED
from game.app.core.app import App
from game.app.shared.dialogs import ListDialog, ListItem
from game.app.ui.scroll_list import ScrollList
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from saves.checkpoint import SUFFIX


class FileDialog(ListDialog):
    """`on_select` receives a file, or if `is_export` a directory or a new file path."""

    def __init__(
        self,
        app: App,
        title: str,
        on_select: Callable[[Path], object],
        is_export: bool,
        suffix: str = SUFFIX,
        kind: str = "agent",
        directory_caption: str = "",
    ) -> None:
        """It lists the files with `suffix`, each labelled as a `kind`.

        With `directory_caption`, a button of that caption selects the open directory as a whole.
        """
        super().__init__(app, title, [], row_count=9)
        self._on_select = on_select
        self._is_export = is_export
        self._suffix = suffix
        self._kind = kind
        self._directory_caption = directory_caption
        self._text_state = TextState()
        self._open_initial_directory()

    def draw(self, ui: Widgets) -> None:
        super().draw(ui)
        if len(self.items) <= 1 and not self._is_export:
            hint = f"No {self._suffix} files here. Go up, or type a path."
            ui.canvas.draw_text(hint, self.body.center, 14, MUTED, anchor="center")
        ui.draw_text_entry(
            (self.body.topleft, (self.body.w, 38)), "Path", self._text_state, self._open_typed_path
        )
        self.draw_confirm_button(ui, "Export here" if self._is_export else "Open", self._confirm)
        if self._directory_caption:
            area = self.body.right - 378, self.rect.bottom - 62, 200, 40
            ui.draw_button(area, self._directory_caption, self._select_typed_path, icon="folder")

    def _open_initial_directory(self) -> None:
        """Open the first readable candidate. With none, a path can still be typed."""
        self._directory = Path()
        self._reset_rows()
        candidates = (self.app.last_directory, platformdirs.user_downloads_path(), Path.home())
        for directory in filter(None, candidates):
            with suppress(OSError):
                self._open_directory(directory)
                return

    def _open_directory(self, directory: Path) -> None:
        visible = (path for path in directory.iterdir() if not path.name.startswith("."))
        paths = sorted(visible, key=lambda path: path.name.casefold())
        matches = [path for path in paths if path.name.casefold().endswith(self._suffix)]
        files = [] if self._is_export else matches
        self.items = [
            ListItem("..", "the folder above", partial(self._open_directory, directory.parent)),
            *(ListItem(path.name, self._kind, partial(self._select_path, path)) for path in files),
            *(
                ListItem(path.name, "folder", partial(self._open_directory, path))
                for path in paths
                if path.is_dir()
            ),
        ]
        self._directory = directory
        self._text_state.text = str(directory)
        self.app.last_directory = directory
        self._reset_rows()

    def _reset_rows(self) -> None:
        area = FRect(self.body.x, self.body.y + 48, self.body.w, self.body.h - 48)
        self.rows = ScrollList(area, 8)

    def _resolve_typed_path(self) -> Path:
        try:
            # Windows's "Copy as path" adds quotes.
            text = self._text_state.text.strip().strip('"')
            return (self._directory / Path(text).expanduser()).resolve()
        except (RuntimeError, ValueError) as error:
            raise FlappyLabError(f"{self._text_state.text} is not a path: {error}") from error

    def _open_typed_path(self) -> None:
        path = self._resolve_typed_path()
        if path.is_dir():
            self._open_directory(path)
        else:
            self._select_path(path)

    def _confirm(self) -> None:
        if self._is_export:
            self._select_typed_path()
        else:
            self._open_typed_path()

    def _select_typed_path(self) -> None:
        self._select_path(self._resolve_typed_path())

    def _select_path(self, path: Path) -> None:
        self._on_select(path)
        self.app.last_directory = path if path.is_dir() else path.parent
        if self.app.screens[-1] is self:
            self.app.close_screen()
        else:  # `on_select` has opened a screen
            self.app.screens.remove(self)
