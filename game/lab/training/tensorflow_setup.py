"""Imports TensorFlow, which only training needs, quietly and configured for the network's size."""

import gc
import importlib.util
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from game.errors import FlappyLabError

_SYSTEMS_WITHOUT_BUILD = {("darwin", "x86_64"): "Intel Macs", ("win32", "arm64"): "Arm Windows"}
# TensorFlow imports these if it can, only for its Keras interface.
_UNUSED_PACKAGES = ("keras", "h5py", "scipy")


def load_tensorflow(is_high_resolution: bool = False, is_single_threaded: bool = False) -> None:
    """Only a process's first call configures TensorFlow. The user's own variables take priority."""
    from unittest.mock import patch  # it imports asyncio, which no other command needs

    half_core_count = max((os.cpu_count() or 1) // 2, 1)
    is_op_split = is_high_resolution and not is_single_threaded
    defaults = {
        "TF_CPP_MIN_LOG_LEVEL": "3",
        "CUDA_VISIBLE_DEVICES": "-1",  # for networks this small, a GPU is slower
        # Two forward passes run in parallel. On small frames an operation is too short to split
        # between cores, and oneDNN is slower.
        "TF_ENABLE_ONEDNN_OPTS": str(int(is_high_resolution)),
        "TF_NUM_INTRAOP_THREADS": str(half_core_count if is_op_split else 1),
        "TF_NUM_INTEROP_THREADS": "1" if is_single_threaded else "2",
    }
    # TensorFlow reads these once, by its first operation. The environment is then restored.
    try:
        with (
            patch.dict(os.environ, defaults | dict(os.environ)),
            _discard_native_stderr(),
            _compile_in_parallel(),
        ):
            tensorflow = _import_without_unused_packages()
            tensorflow.nn.relu(tensorflow.zeros(1))
    except ImportError as error:
        raise FlappyLabError(_describe_import_error(error)) from error


def find_uncompiled_tensorflow() -> Path | None:
    """Return TensorFlow's directory if its next import will write its bytecode."""
    if "tensorflow" in sys.modules or sys.dont_write_bytecode or hasattr(sys, "frozen"):
        return None
    spec = importlib.util.find_spec("tensorflow")
    if not (spec and spec.origin and spec.cached) or Path(spec.cached).exists():
        return None
    directory = Path(spec.origin).parent
    return directory if os.access(directory, os.W_OK) else None


@contextmanager
def _compile_in_parallel() -> Iterator[None]:
    """Share the compilation to bytecode, which is most of a first import, with a second process.

    It goes in alphabetical order, so it mostly compiles modules that the import needs late.
    """
    directory = find_uncompiled_tensorflow()
    if directory is None:
        yield
        return
    paths = [str(directory / name) for name in ("_api", "lite", "python")]
    command = [sys.executable, "-P", "-m", "compileall", "-qq", *paths]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as compiler:
        try:
            yield
        finally:
            compiler.kill()


def _import_without_unused_packages() -> Any:
    """They and garbage collection take half of the import time."""
    blocked_names = [name for name in _UNUSED_PACKAGES if name not in sys.modules]
    sys.modules.update(dict.fromkeys(blocked_names))  # type: ignore[arg-type]
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module("tensorflow")
    finally:
        for name in blocked_names:
            del sys.modules[name]
        if was_collecting:
            gc.enable()


def _describe_import_error(error: BaseException) -> str:
    # TensorFlow wraps the real error in one whose message is a traceback.
    while cause := error.__cause__ or error.__context__:
        error = cause
    message = str(error).strip().rpartition("\n")[2]
    advice = ""
    if isinstance(error, ModuleNotFoundError) and error.name == "tensorflow":
        system = _SYSTEMS_WITHOUT_BUILD.get((sys.platform, platform.machine().lower()))
        advice = (
            f" It has no build for {system}."
            if system
            else f" It is not installed for {sys.executable}: install Flappy Lab again."
        )
    elif sys.platform == "win32":
        advice = " Installing Microsoft's Visual C++ Redistributable usually fixes this."
    return f"Training a network needs TensorFlow, which did not load ({message}).{advice}"


@contextmanager
def _discard_native_stderr() -> Iterator[None]:
    """The oneDNN notice is written to file descriptor 2, before the log level takes effect."""
    saved_descriptor = os.dup(2)
    with open(os.devnull, "wb") as null_device:  # noqa: PTH123
        os.dup2(null_device.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved_descriptor, 2)
        os.close(saved_descriptor)
