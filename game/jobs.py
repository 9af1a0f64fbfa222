"""Long work is a generator of progress values. This runs one here, or in a background process.

A job's result is what it returns, or with None its last value. Closing the generator stops the job,
which can still return a result.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from multiprocessing.connection import Connection
from typing import Any, Literal, Self

import psutil
from threadpoolctl import ThreadpoolController

from game.errors import USER_ERRORS, format_error

type Job[T] = Generator[T, None, T | None]
type Command = Literal["pause", "resume", "stop"]

STOP_TIMEOUT_SECONDS = 15  # after this, a job that was asked to stop is killed
_REPORT_INTERVAL_SECONDS = 0.1


def run_to_completion[R](job: Generator[Any, None, R | None]) -> R:
    """Return the result of `job`."""
    value: Any = None
    while True:
        try:
            value = next(job)
        except StopIteration as stop:
            result: R = value if stop.value is None else stop.value
            return result


def limit_blas_threads[**P, T](function: Callable[P, Job[T]]) -> Callable[P, Job[T]]:
    """Decorate a job to use one BLAS thread: on small matrices, more only contend.

    The limit is process-wide, so it is released whenever the job yields to its caller.
    """

    @wraps(function)
    def run_job(*args: P.args, **kwargs: P.kwargs) -> Job[T]:
        controller = ThreadpoolController()
        job = function(*args, **kwargs)
        try:
            while True:
                with controller.limit(limits=1):
                    value = next(job)
                yield value
        except StopIteration as stop:
            result: T | None = stop.value
            return result
        except GeneratorExit:
            with controller.limit(limits=1):
                return job.close()

    return run_job


class BackgroundJob[T]:
    """A process that runs one job. Call `start`, then `poll` regularly, and read the attributes."""

    def __init__(
        self, preload: Callable[[], object] | None = None, is_low_priority: bool = False
    ) -> None:
        """The process calls `preload` at once, so that slow imports can precede `start`.

        `is_low_priority` is for work that nobody waits for: a busy machine can starve it.
        """
        self.last_value: T | None = None
        self.error = ""  # why the job failed, for the user
        self.is_running = True
        self.is_paused = False
        self.is_stopping = False
        self._has_exit_message = False
        context = multiprocessing.get_context("spawn")
        self._connection, child_connection = context.Pipe()
        self._process = context.Process(
            target=_run_worker, args=(child_connection, preload, is_low_priority), daemon=True
        )
        with block_interrupt():
            self._process.start()
        child_connection.close()
        self._has_started = False

    def start(self, function: Callable[..., Job[T]], *args: Any) -> Self:
        self._has_started = True
        self._send((function, args))
        return self

    def poll(self) -> None:
        """Receive what the job has reported, without blocking."""
        if not self.is_running:
            return
        is_alive = self._process.is_alive()
        # A closed connection is not an error in itself: the exit message decides.
        with suppress(EOFError, OSError):
            while self._connection.poll():
                kind, content = self._connection.recv()
                if kind == "value":
                    self.last_value = content
                else:
                    self.error = content
                    self._has_exit_message = True
        if not is_alive or self._has_exit_message:
            self.is_running = self.is_paused = False
            self._connection.close()
            if not self._has_exit_message:
                self.error = (
                    f"The background process died (exit code {self._process.exitcode}). "
                    "The system may have run out of memory."
                )

    def pause(self) -> None:
        self.is_paused = self.is_running
        self._send("pause")

    def resume(self) -> None:
        self.is_paused = False
        self._send("resume")

    def stop(self) -> None:
        """Ask the job to save and exit. `is_running` becomes false once it has."""
        self.is_stopping = True
        self.is_paused = False
        self._send("stop")

    def close(self) -> None:
        """Stop the job, and block until its process has exited."""
        self.stop()
        deadline = time.monotonic() + STOP_TIMEOUT_SECONDS
        while self._has_started and self.is_running and time.monotonic() < deadline:
            self._process.join(0.05)
            self.poll()
        self.kill()

    def kill(self) -> None:
        """End the process at once. For a job that has nothing to save."""
        self._process.kill()
        self._process.join()
        self.poll()

    def _send(self, message: Command | tuple[Any, ...]) -> None:
        try:
            self._connection.send(message)
        except OSError:
            self.poll()


@contextmanager
def block_interrupt() -> Iterator[None]:
    """A process that starts in this block inherits it, so Ctrl-C cannot interrupt its imports."""
    if sys.platform == "win32":  # it has no signal mask
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def initialize_worker_process(orphan_timeout_seconds: float, is_low_priority: bool = True) -> None:
    """Leave Ctrl-C and a closed terminal to the parent, and exit when the parent has."""
    for number in {signal.SIGINT, getattr(signal, "SIGHUP", signal.SIGINT)}:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(orphan_timeout_seconds,), daemon=True).start()
    if is_low_priority and sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    elif is_low_priority:
        psutil.Process().nice(19)


def _run_worker(
    connection: Connection, preload: Callable[[], object] | None, is_low_priority: bool
) -> None:
    # An orphaned job finds its connection closed, and saves. The timeout is for one that hangs.
    initialize_worker_process(STOP_TIMEOUT_SECONDS, is_low_priority)
    message = ""
    try:
        with suppress(*USER_ERRORS):  # the job raises the same error, and reports it
            if preload:
                preload()
        request = connection.recv()
        if request != "stop":
            function, args = request
            _relay_values(connection, function(*args))
    except EOFError:
        pass  # The parent has exited, and the job has saved.
    except USER_ERRORS as error:
        message = format_error(error)
    except Exception as error:
        message = f"The background process failed: {error!r}"
        raise
    finally:
        with suppress(OSError):  # the parent may have exited
            connection.send(("exit", message))


def _relay_values(connection: Connection, job: Job[Any]) -> None:
    last_sent_time = 0.0
    value = None
    try:
        while True:
            value = next(job)
            if time.monotonic() - last_sent_time > _REPORT_INTERVAL_SECONDS:
                connection.send(("value", value))
                last_sent_time = time.monotonic()
            if _receive_commands(connection) == "stop":
                result = job.close()
                break
    except StopIteration as stop:
        result = stop.value
    finally:
        job.close()
    connection.send(("value", value if result is None else result))


def _receive_commands(connection: Connection) -> Command:
    """Block while the job is paused. Returns "resume" or "stop"."""
    command: Command = "resume"
    while command == "pause" or (command == "resume" and connection.poll()):
        command = connection.recv()
    return command


def _exit_with_parent(timeout_seconds: float) -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    time.sleep(timeout_seconds)
    os._exit(1)
