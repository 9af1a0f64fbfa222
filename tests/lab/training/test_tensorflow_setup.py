import os
import subprocess
import sys

import pytest

from game.errors import FlappyLabError
from game.lab.training.tensorflow_setup import find_uncompiled_tensorflow, load_tensorflow

# TensorFlow wraps the failure of its native library like this.
BROKEN_PACKAGE = """
import traceback
try:
    raise ImportError("DLL load failed while importing _pywrap_tensorflow_internal")
except ImportError:
    raise ImportError(traceback.format_exc() + "Failed to load the native TensorFlow runtime.")
"""
# Its import ends only once another process has compiled one of its modules.
WAITING_PACKAGE = """
import pathlib, time
deadline = time.monotonic() + 60
while not list(pathlib.Path(__file__).parent.glob("python/__pycache__/late.*.pyc")):
    assert time.monotonic() < deadline
    time.sleep(0.02)
raise ImportError("compiled")
"""


def test_only_the_first_import_has_a_second_process_that_compiles(tmp_path, monkeypatch):
    package = tmp_path / "tensorflow"
    (package / "python").mkdir(parents=True)
    (package / "python" / "late.py").touch()
    (package / "__init__.py").write_text(WAITING_PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorflow", raising=False)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    assert find_uncompiled_tensorflow() == package
    with pytest.raises(FlappyLabError, match="compiled"):
        load_tensorflow()
    assert find_uncompiled_tensorflow() is None


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_a_failed_load_reports_its_cause_in_one_line(tmp_path, monkeypatch, platform):
    (tmp_path / "tensorflow.py").write_text(BROKEN_PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorflow", raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(FlappyLabError, match="DLL load failed") as error:
        load_tensorflow()
    message = str(error.value)
    assert "\n" not in message
    assert "Traceback" not in message
    assert "Intel" not in message
    assert ("Visual C++" in message) == (platform == "win32")


@pytest.mark.parametrize(
    ("system", "machine", "expected"),
    [
        ("darwin", "x86_64", "no build for Intel Macs"),
        ("win32", "ARM64", "no build for Arm Windows"),
        ("darwin", "arm64", "not installed"),
        ("win32", "AMD64", "not installed"),
        ("linux", "x86_64", "not installed"),
    ],
)
def test_a_missing_package_gives_the_cause_on_this_machine(monkeypatch, system, machine, expected):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr("platform.machine", lambda: machine)
    with pytest.raises(FlappyLabError, match=f"needs TensorFlow.*{expected}"):
        load_tensorflow()


@pytest.mark.tensorflow
def test_a_load_with_onednn_prints_nothing_and_restores_the_process_state():
    script = (
        "import gc, os, sys\n"
        "from game.lab.training.tensorflow_setup import load_tensorflow\n"
        "environment = dict(os.environ)\n"
        "load_tensorflow(is_high_resolution=True)\n"
        "assert os.environ == environment\n"
        "assert gc.isenabled()\n"
        "assert None not in sys.modules.values()\n"
        "print('restored', file=sys.stderr)"
    )
    environment = {key: value for key, value in os.environ.items() if not key.startswith("TF_")}
    process = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert (process.stdout, process.stderr) == ("", "restored\n")
