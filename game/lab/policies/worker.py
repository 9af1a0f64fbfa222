"""The process that runs one policy file. It is started by path, and imports nothing of the game.

A request is a JSON line, followed by an array's bytes if it has a `shape`, or by pickled arguments
if it has a `function`. A reply is a JSON line.
On a timeout or a fatal error, `faulthandler` writes a stack trace in place of the reply, and exits.
It does so on every system, and even while native code holds the GIL.
"""

import faulthandler
import json
import os
import pickle
import reprlib
import signal
import sys
import time
import traceback
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

MODULE_NAME = "flappy_policy"  # not "__main__", so that a file's own main block does not run
_REARM_INTERVAL_SECONDS = 0.1  # arming the timeout starts a thread, which is slower than a policy


class PolicyInterfaceError(ValueError):
    """A policy lacks a required name, or returned an invalid value. `name` is the one at fault."""

    def __init__(self, message: str, name: str) -> None:
        super().__init__(message)
        self.name = name


def convert_action(value: Any) -> int:
    """Accepts a Python or NumPy number or boolean that equals 0 or 1."""
    is_scalar = isinstance(value, int | float) or getattr(value, "ndim", None) == 0
    if is_scalar and value in (0, 1):
        return int(value)
    message = f"select_action returned {reprlib.repr(value)}, not 0 (wait) or 1 (flap)"
    raise PolicyInterfaceError(message, "select_action")


def convert_actions(values: Any, observation_count: int) -> NDArray[np.intp]:
    """Accepts a sequence of `observation_count` numbers or booleans that each equal 0 or 1."""
    try:
        actions = np.asarray(values)
    except ValueError:  # a ragged sequence
        actions = np.array(None)
    if actions.shape == (observation_count,) and ((actions == 0) | (actions == 1)).all():
        return actions.astype(np.intp)
    raise PolicyInterfaceError(
        f"select_actions returned {reprlib.repr(values)}, not an array of shape "
        f"({observation_count},) with a 0 (wait) or 1 (flap) for each observation",
        "select_actions",
    )


def convert_q_values(values: Any, observation_count: int) -> NDArray[np.float64]:
    """Accepts whatever NumPy converts to finite numbers of shape (`observation_count`, 2)."""
    with suppress(TypeError, ValueError):
        # `tolist` also converts a PyTorch tensor that requires a gradient.
        q_values = np.array(values.tolist() if hasattr(values, "tolist") else values, float)
        if q_values.shape == (observation_count, 2) and (abs(q_values) < 1e30).all():
            return q_values
    raise PolicyInterfaceError(
        f"compute_q_values returned {reprlib.repr(values)}, not finite values of shape "
        f"({observation_count}, 2), for waiting and flapping on each observation",
        "compute_q_values",
    )


def _encode_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else reprlib.repr(value)


class PolicyServer:
    def __init__(self, requests: BufferedReader, replies: BinaryIO) -> None:
        self._requests = requests
        self._replies = replies
        self._module = ModuleType(MODULE_NAME)
        self._instance: object = None  # of the class that was last called
        self._path = self._source = ""
        self._timeout_seconds = self._armed_time = 0.0
        self._last_return: tuple[CodeType, int] | None = None  # with its instruction offset

    def serve_requests(self) -> None:
        """Return when the parent closes the pipe or exits."""
        for line in self._requests:
            request = json.loads(line)
            self._timeout_seconds = request["timeout_seconds"]
            try:
                if "function" in request:
                    reply = self._call_function(request["function"])
                elif "shape" in request:
                    reply = self._select_actions(request)
                else:
                    reply = self._load(request)
            except BaseException as error:  # includes SystemExit
                reply = self._describe_error(error)
            faulthandler.cancel_dump_traceback_later()
            self._replies.write(b"\n" + json.dumps(reply).encode() + b"\n")
            self._replies.flush()

    def _arm_timeout(self) -> None:
        self._armed_time = time.monotonic()
        faulthandler.dump_traceback_later(self._timeout_seconds, exit=True, file=self._replies)

    def _load(self, request: dict[str, Any]) -> dict[str, Any]:
        self._path, self._source = request["path"], request["source"]
        self._module.__file__ = self._path
        sys.modules[MODULE_NAME] = self._module
        sys.argv = [self._path]
        # Last, so that a file called `random.py` or `game.py` hides no installed module.
        sys.path.append(str(Path(self._path).parent))
        self._arm_timeout()
        exec(compile(self._source, self._path, "exec"), vars(self._module))
        if "observation_kinds" not in request:  # it is not a policy
            return {}

        self._is_batched = hasattr(self._module, "select_actions")
        name = "select_actions" if self._is_batched else "select_action"
        function = getattr(self._module, name, None)
        if not callable(function):
            message = "it must define select_action(observation) or select_actions(observations)"
            raise PolicyInterfaceError(message, name)
        self._function = function
        code = getattr(function, "__code__", None)
        if code and code.co_filename == self._path:
            self._monitor_returns(code)
        return {
            "observation": self._get_observation(request["observation_kinds"]),
            "has_q_values": hasattr(self._module, "compute_q_values"),
        }

    def _get_observation(self, kinds: list[str]) -> Any:
        observation = getattr(self._module, "OBSERVATION", None)
        if isinstance(observation, str) and observation in kinds:
            return {"kind": observation}
        if type(observation).__module__.startswith("game.world."):
            import msgspec

            return msgspec.to_builtins(observation)
        given = "" if observation is None else f", not {reprlib.repr(observation)}"
        message = f"it must set OBSERVATION to {', '.join(map(repr, kinds))} or a View{given}"
        raise PolicyInterfaceError(message, "OBSERVATION")

    def _monitor_returns(self, code: CodeType) -> None:
        """Record which `return` ran last, to report the line of an invalid value."""

        def record_return(code: CodeType, offset: int, value: object) -> None:
            self._last_return = code, offset

        tool_id, event = 4, sys.monitoring.events.PY_RETURN  # Python reserves 0, 1, 2 and 5
        sys.monitoring.use_tool_id(tool_id, MODULE_NAME)
        sys.monitoring.register_callback(tool_id, event, record_return)
        sys.monitoring.set_local_events(tool_id, code, event)

    def _select_actions(self, request: dict[str, Any]) -> dict[str, Any]:
        observations = np.empty(request["shape"], request["dtype"])
        self._requests.readinto(observations.data)
        self._arm_timeout()
        if "q_values" in request:
            return self._compute_q_values(observations)
        if self._is_batched:
            actions = convert_actions(self._function(observations), len(observations))
            return {"actions": actions.tolist()}
        action_list = []
        for observation in observations:
            action_list.append(convert_action(self._function(observation)))
            if time.monotonic() - self._armed_time > _REARM_INTERVAL_SECONDS:
                self._arm_timeout()
        return {"actions": action_list}

    def _call_function(self, name: str) -> dict[str, Any]:
        arguments = pickle.load(self._requests)
        self._arm_timeout()
        owner_name, _, name = name.rpartition(".")
        function = getattr(self._instance if owner_name else self._module, name, None)
        if not callable(function):
            raise PolicyInterfaceError(f"it must define {name}", name)
        result = function(*arguments)
        if isinstance(function, type):
            self._instance, result = result, None
        # Converted here, so that a value that JSON cannot hold is reported as the file's error.
        text = json.dumps({"result": result, "arguments": arguments}, default=_encode_value)
        return dict(json.loads(text))

    def _compute_q_values(self, observations: NDArray[Any]) -> dict[str, Any]:
        try:
            values = self._module.compute_q_values(observations)
            return {"q_values": convert_q_values(values, len(observations)).tolist()}
        except Exception as error:
            self._last_return = None  # it belongs to the function that selects actions
            return {"failure": self._describe_error(error)}

    def _describe_error(self, error: BaseException) -> dict[str, Any]:
        if isinstance(error, PolicyInterfaceError):
            return {"error": str(error), "line": self._find_line(error.name)}
        if isinstance(error, SyntaxError) and error.filename == self._path:
            return {"error": f"{type(error).__name__}: {error.msg}", "line": error.lineno}
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self._path]
        message = "".join(traceback.format_exception_only(error))
        return {"error": message, "line": lines[-1] if lines else self._find_line("select_action")}

    def _find_line(self, name: str) -> int | None:
        """Return the line of the last `return`, or else the first line that defines `name`."""
        if self._last_return:
            code, offset = self._last_return
            return next(line for start, end, line in code.co_lines() if start <= offset < end)
        lines = enumerate(self._source.split("\n"), 1)
        return next(
            (index for index, line in lines if line.startswith((name, f"def {name}"))), None
        )


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The policy reads no input, and whatever it or its native libraries print goes to stderr.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable(replies)
    try:
        PolicyServer(requests, replies).serve_requests()
    finally:
        os._exit(0)  # threads that the policy started must not keep the process alive


if __name__ == "__main__":
    main()
