"""A user's `.py` file as a policy.

It runs in a process of its own, so that its errors, output, imports and hangs stay there. That is
no sandbox: the file has all of the user's permissions.
"""

import hashlib
import json
import pickle
import re
import subprocess
import sys
import textwrap
import weakref
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np
from numpy.typing import NDArray

from ai.policy import Actions
from game.errors import FlappyLabError
from game.lab.agent import BasePolicy
from game.lab.policies import worker
from game.world.observations import OBSERVATION_SPECS, ObservationSpec
from game.world.sight import View
from saves.names import derive_name
from saves.outputs import decode_text

SUFFIX = ".py"
MAX_SOURCE_BYTES = 8 * 2**20
LOAD_TIMEOUT_SECONDS = 30.0  # enough to import PyTorch
CALL_TIMEOUT_SECONDS = 5.0
_MAX_MESSAGE_LENGTH = 400
_MAX_FAULT_LINE_COUNT = 20_000  # a report has at most 100 frames for each of 100 threads


class PolicyError(FlappyLabError):
    """A user's policy failed. For a file, the message starts with its path and the line."""


class CodeFile:
    """Runs the file at `path`. After a failure, every later call raises the same PolicyError."""

    def __init__(
        self,
        path: Path,
        *,
        load_timeout_seconds: float | None = None,
        working_directory: Path | None = None,
        is_output_visible: bool = True,
    ) -> None:
        self.path = path
        self._absolute_path = str(path.absolute())
        self._source = _read_source(path)
        self._load_timeout_seconds = load_timeout_seconds or LOAD_TIMEOUT_SECONDS
        self._working_directory = working_directory
        self._is_output_visible = is_output_visible
        self._error_message = ""
        self._start_process()

    def call_function(self, name: str, *arguments: Any) -> tuple[Any, list[Any]]:
        """Return the result, and `arguments` as the call left them, with arrays as lists.

        After a call of a class, `instance.METHOD` is a `name` of the object that it returned.
        """
        self._ensure_process()
        payload = pickle.dumps(arguments)
        reply = self._send_request({"function": name}, CALL_TIMEOUT_SECONDS, payload)
        return reply["result"], reply["arguments"]

    def kill(self) -> None:
        """Make a pending call fail. Unlike `close`, another thread may call this."""
        self._process.kill()

    def close(self) -> None:
        """End the process, as garbage collection also does. A later call starts another."""
        self._finalizer()

    def _ensure_process(self) -> None:
        if self._error_message:
            raise PolicyError(self._error_message)
        if not self._finalizer.alive:
            self._start_process()

    def _start_process(self) -> None:
        # Not `multiprocessing`, which would run a script without a main guard again.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-B", worker.__file__],  # as bundle/entry_point.py expects
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Without a console on Windows, None would be a closed pipe, where `print` raises.
            stderr=None if self._is_output_visible and sys.__stderr__ else subprocess.DEVNULL,
            cwd=self._working_directory,
            start_new_session=True,  # so that the terminal's Ctrl-C and Ctrl-Z do not reach it
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # Windows' equivalent
        )
        self._finalizer = weakref.finalize(self, _kill_process, self._process)
        self._load_source({"path": self._absolute_path, "source": self._source})

    def _load_source(self, request: dict[str, Any]) -> None:
        self._send_request(request, self._load_timeout_seconds)

    def _send_request(
        self, request: dict[str, Any], timeout_seconds: float, payload: bytes = b""
    ) -> dict[str, Any]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        header = json.dumps(request | {"timeout_seconds": timeout_seconds}).encode()
        fault_lines: deque[bytes] = deque(maxlen=_MAX_FAULT_LINE_COUNT)
        try:
            with suppress(OSError):  # if the process has exited, the missing reply reports it
                requests.write(header + b"\n" + payload)
                requests.flush()
            # On Windows, `faulthandler` also reports exceptions that are then handled. Its
            # output therefore means a failure only if the pipe closes without a reply.
            while (line := replies.readline()) and not line.startswith(b"{"):
                fault_lines.append(line)
        except KeyboardInterrupt:
            self.close()  # its pending reply would be taken for that of the next request
            raise
        if not line:
            self._raise_exit_error(b"".join(fault_lines).decode("latin-1"), timeout_seconds)
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            self._raise_error(reply["error"], reply["line"])
        return reply

    def _raise_exit_error(self, stack_trace: str, timeout_seconds: float) -> NoReturn:
        """`stack_trace` is the output of `faulthandler`, which is ASCII and innermost first."""
        path = self._absolute_path.encode("ascii", "backslashreplace").decode()
        stack_trace = re.split(r"(?m)^(?=Timeout|Fatal Python|Windows fatal)", stack_trace)[-1]
        # The main thread is the last one listed.
        main_thread = re.split(r"(?i)thread 0x", stack_trace)[-1]
        match = re.search(rf'File "{re.escape(path)}", line (\d+)', main_thread)
        if stack_trace.startswith("Timeout"):
            message = f"it was still running here after the timeout of {timeout_seconds:g} s"
        else:
            cause = stack_trace.partition("\n")[0] or f"exit code {self._process.wait()}"
            message = f"its process ended ({cause})"
        self._raise_error(message, int(match[1]) if match else None)

    def _raise_error(self, message: str, line: int | None) -> NoReturn:
        self.close()
        self._error_message = self._format_error(message, line)
        raise PolicyError(self._error_message)

    def _format_error(self, message: str, line: int | None) -> str:
        location = f"{self.path}, line {line}" if line else str(self.path)
        # Without control characters, which a terminal would interpret.
        message = "".join(character if character.isprintable() else " " for character in message)
        return f"{location}: {textwrap.shorten(message, _MAX_MESSAGE_LENGTH)}"


class PolicyFile(CodeFile, BasePolicy):
    def __init__(self, path: Path, **options: Any) -> None:
        """`options` are those of `CodeFile`."""
        self.reference = str(path)
        self.name = derive_name(path.with_name(path.stem))
        self.q_values_error = ""  # why the file's `compute_q_values` is no longer called
        super().__init__(path, **options)
        self.source_digest = hashlib.sha256(self._source.encode()).hexdigest()

    def select_actions(self, observations: NDArray[Any]) -> Actions:
        return np.array(self._send_observations(observations, {})["actions"], np.intp)

    def request_q_values(self, observations: NDArray[Any]) -> NDArray[np.float64] | None:
        """Return the result of the file's `compute_q_values`, or None if it has none that works."""
        if not self._has_q_values or self.q_values_error:
            return None
        reply = self._send_observations(observations, {"q_values": True})
        if failure := reply.get("failure"):  # the file can still play
            self.q_values_error = self._format_error(failure["error"], failure["line"])
            return None
        return np.array(reply["q_values"])

    def _send_observations(
        self, observations: NDArray[Any], request: dict[str, Any]
    ) -> dict[str, Any]:
        dtype = np.uint8 if isinstance(self.observation_spec, View) else np.float32
        observations = self.check_observations(observations).astype(dtype, copy=False)
        self._ensure_process()
        request |= {"shape": observations.shape, "dtype": observations.dtype.str}
        return self._send_request(request, CALL_TIMEOUT_SECONDS, observations.tobytes())

    def _load_source(self, request: dict[str, Any]) -> None:
        request |= {"observation_kinds": list(OBSERVATION_SPECS)}
        reply = self._send_request(request, self._load_timeout_seconds)
        self._has_q_values = reply["has_q_values"]
        try:
            self.observation_spec = msgspec.convert(reply["observation"], ObservationSpec)
        except msgspec.ValidationError as error:
            self._raise_error(f"its OBSERVATION is invalid: {error}", None)


def _read_source(path: Path) -> str:
    if not path.is_file():
        raise PolicyError(f"Cannot use {path}: it is not a file.")
    if path.stat().st_size > MAX_SOURCE_BYTES:
        raise PolicyError(f"Cannot use {path}: it is larger than {MAX_SOURCE_BYTES // 2**20} MB.")
    return decode_text(path.read_bytes(), errors="replace")


def _kill_process(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:  # closes the pipes and waits
        process.kill()
