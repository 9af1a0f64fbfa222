"""The stack of open screens."""

from collections.abc import Callable, Sequence
from typing import Protocol


class Stackable(Protocol):
    def on_resume(self) -> None: ...

    def on_close(self) -> None: ...


class Navigator[S: Stackable]:
    """The window closes when the stack is empty."""

    def __init__(self, on_close: Callable[[S], object]) -> None:
        self._stack: list[S] = []
        self._on_close = on_close

    @property
    def screens(self) -> Sequence[S]:
        return self._stack

    @property
    def top(self) -> S:
        return self._stack[-1]

    def open_screen(self, screen: S) -> None:
        self._stack.append(screen)

    def replace_screen(self, screen: S) -> None:
        self._remove_screen(self.top)
        self._stack.append(screen)

    def close_screen(self, screen: S | None = None) -> None:
        """Close `screen`, by default the top one. A screen that this uncovers is resumed."""
        was_on_top = screen in (None, self.top)
        self._remove_screen(screen or self.top)
        if was_on_top and self._stack:
            self.top.on_resume()

    def close_all_screens(self) -> None:
        while self._stack:
            self._remove_screen(self.top)

    def _remove_screen(self, screen: S) -> None:
        self._stack.remove(screen)
        screen.on_close()
        self._on_close(screen)
