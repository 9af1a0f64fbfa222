"""The window's one way to do work that takes longer than a frame."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from game.errors import USER_ERRORS, FlappyLabError, format_error
from game.jobs import BackgroundJob

FRAME_BUDGET_SECONDS = 0.005  # of each frame, for all `FrameTask`s together


class Task[R]:
    """Work that ends with a result of type R."""

    is_running = True
    error = ""

    def poll(self, deadline: float) -> None:
        """Advance until `deadline` at most, and set `result` and `is_running` at the end."""
        raise NotImplementedError

    def cancel(self) -> None:
        """Stop the work. Its callbacks are then never called."""
        self.is_running = False

    def _finish(self, result: R) -> None:
        self.result, self.is_running = result, False


class FrameTask[P, R](Task[R]):
    """Runs a generator in slices between frames: for work that can yield every millisecond."""

    def __init__(self, generator: Generator[P, None, R]) -> None:
        self.progress: P | None = None  # the last value yielded
        self._generator = generator

    def poll(self, deadline: float) -> None:
        try:
            while True:
                self.progress = next(self._generator)
                if time.perf_counter() > deadline or not self.is_running:
                    return
        except StopIteration as stop:
            self._finish(stop.value)

    def cancel(self) -> None:
        super().cancel()
        with suppress(ValueError):  # the generator itself has closed its owner
            self._generator.close()


class ThreadTask[R](Task[R]):
    """Calls a function in a thread: for file access, and NumPy, which release the GIL."""

    _executor = ThreadPoolExecutor(2)

    def __init__(self, function: Callable[..., R], *args: Any) -> None:
        self._future: Future[R] = self._executor.submit(function, *args)

    def poll(self, deadline: float) -> None:
        if self._future.done():
            self._finish(self._future.result())

    def cancel(self) -> None:
        super().cancel()
        self._future.cancel()


class ProcessTask[T](Task[T]):
    """Follows a `BackgroundJob`: for seconds of computation. Its result is the job's last value."""

    def __init__(self, job: BackgroundJob[T]) -> None:
        self.job = job

    @property
    def progress(self) -> T | None:
        return self.job.last_value

    def poll(self, deadline: float) -> None:
        self.job.poll()
        if self.job.error:
            raise FlappyLabError(self.job.error)
        if not self.job.is_running:
            self._finish(self.job.last_value)  # type: ignore[arg-type]

    def cancel(self) -> None:
        super().cancel()
        self.job.kill()


type _Entry = tuple[Task[Any], object, Callable[[Any], object] | None, Callable[[str], object]]


class TaskRunner:
    def __init__(self, on_error: Callable[[str], object]) -> None:
        self._on_error = on_error
        self._entries: list[_Entry] = []

    def submit[T: Task[Any]](
        self,
        task: T,
        owner: object = None,
        on_done: Callable[[Any], object] | None = None,
        on_error: Callable[[str], object] | None = None,
    ) -> T:
        """Poll `task` until it ends or `owner`, a screen, closes.

        The callbacks run on the main thread. By default, an error becomes a notification.
        """
        self._entries.append((task, owner, on_done, on_error or self._on_error))
        return task

    @property
    def needs_frames(self) -> bool:
        return any(isinstance(task, FrameTask) for task, *_ in self._entries)

    def poll(self) -> None:
        """Call once per frame."""
        deadline = time.perf_counter() + FRAME_BUDGET_SECONDS
        self._entries = [entry for entry in self._entries if entry[0].is_running]
        for task, _, on_done, on_error in self._entries.copy():
            if not task.is_running:  # an earlier callback has cancelled it
                continue
            try:
                task.poll(deadline)
            except USER_ERRORS as error:
                task.is_running, task.error = False, format_error(error)
                on_error(task.error)
            else:
                if on_done and hasattr(task, "result"):
                    on_done(task.result)

    def cancel_tasks(self, owner: object) -> None:
        for task, task_owner, *_ in self._entries:
            if task_owner is owner and task.is_running:
                task.cancel()
