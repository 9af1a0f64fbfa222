"""A file and directory chooser that works with mouse, keyboard and gamepad."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import platformdirs

from assets.palette import MUTED
from game.app.core.app import App
from game.app.shared.dialogs import Picker
from game.app.ui.layout import BUTTON_HEIGHT, Column, FontSize
from game.app.ui.scroll_list import ScrollList
from game.app.ui.text_entry import TextState
from game.app.ui.widgets import Action, Widgets
from game.errors import FlappyLabError
from saves.checkpoint import SUFFIX
from saves.outputs import find_unused_path

_ROW_COUNT = 8


class FileDialog(Picker):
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
        super().__init__(app, title, [], row_count=_ROW_COUNT + 1)  # one for the path
        self._on_select = on_select
        self._is_export = is_export
        self._suffix = suffix
        self._kind = kind
        self._directory_caption = directory_caption
        self._text_state = TextState()
        column = Column(self.body)
        self._path_area, self._list_area = column.take(BUTTON_HEIGHT), column.rest
        self._directory, self.rows = Path(), ScrollList(self._list_area, _ROW_COUNT)
        # Open the first that is readable. With none, a path can still be typed.
        candidates = (app.last_directory, platformdirs.user_downloads_path(), Path.home())
        for directory in filter(None, candidates):
            with suppress(OSError):
                self._open_directory(directory)
                break

    def choose_item(self, item: Action) -> None:
        item.callback()  # a directory opens in this dialog

    def draw_body(self, ui: Widgets) -> None:
        super().draw_body(ui)
        if len(self.items) <= 1 and not self._is_export:
            hint = f"No {self._suffix} files here. Go up, or type a path."
            ui.canvas.draw_text(hint, self._list_area, FontSize.BODY, MUTED, anchor="center")
        ui.draw_text_entry(self._path_area, "Path", self._text_state, self._open_typed_path)

    def get_actions(self) -> Sequence[Action]:
        if self._is_export:
            return [Action("Export here", self._select_typed_path, style="primary")]
        open_path = Action("Open", self._open_typed_path, style="primary")
        select_directory = Action(self._directory_caption, self._select_typed_path, "folder")
        return [select_directory, open_path] if self._directory_caption else [open_path]

    def _open_directory(self, directory: Path) -> None:
        visible = (path for path in directory.iterdir() if not path.name.startswith("."))
        paths = sorted(visible, key=lambda path: path.name.casefold())
        files = [path for path in paths if path.name.casefold().endswith(self._suffix)]
        rows = [("..", partial(self._open_directory, directory.parent), "the folder above")]
        if not self._is_export:
            rows += [(path.name, partial(self._select_path, path), self._kind) for path in files]
        for path in filter(Path.is_dir, paths):
            rows.append((path.name, partial(self._open_directory, path), "folder"))
        self.items = [Action(name, callback, detail=detail) for name, callback, detail in rows]
        self._directory = self.app.last_directory = directory
        self._text_state.text = str(directory)
        self.rows = ScrollList(self._list_area, _ROW_COUNT)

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

    def _select_typed_path(self) -> None:
        self._select_path(self._resolve_typed_path())

    def _select_path(self, path: Path) -> None:
        self._on_select(path)
        self.app.last_directory = path if path.is_dir() else path.parent
        self.close()


def find_export_path(target: Path, stem: str, suffix: str) -> Path:
    """Return the chosen `target`, or an unused name if it is a directory. It overwrites nothing."""
    if target.is_dir():
        return find_unused_path(target / f"{stem}{suffix}")
    path = target if target.suffix.lower() == suffix else target.with_name(target.name + suffix)
    if path.exists():
        raise FlappyLabError(f"{path} exists already.")
    return path
