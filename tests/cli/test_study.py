import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from game.lab.study.storage import StudyDirectory
from tests.helpers import interrupt_once_after, read_files

ARGUMENTS = (
    *("study", "--algorithm", "q-table", "--exploration", "linear", "--difficulty", "easy"),
    *("--steps", 1000, "--games", 2, "--max-score", 3, "--workers", 1),
)


def test_a_users_report_is_not_replaced(run_flappy, tmp_path):
    (tmp_path / "report.md").write_text("the user's")
    result = run_flappy(*ARGUMENTS, "--output", tmp_path)
    assert result.exit_code == 1
    assert len(result.stderr.splitlines()) == 1
    assert "report.md" in result.stderr
    assert read_files(tmp_path) == {tmp_path / "report.md": b"the user's"}


def test_ctrl_c_keeps_the_finished_trials(run_flappy, tmp_path, monkeypatch):
    interrupt_once_after(monkeypatch, StudyDirectory, "write_trial")
    result = run_flappy(*ARGUMENTS, "--seeds", 200, "--output", tmp_path)
    assert result.exit_code == 130
    assert "same command" in result.stderr
    assert list(tmp_path.glob("runs/*.json"))
    assert not (tmp_path / "report.md").exists()


def test_an_unwritable_data_directory_is_named(run_flappy, data_directory):
    data_directory.write_text("a file, so that even root cannot write below it")
    result = run_flappy(*ARGUMENTS)
    assert result.exit_code == 1
    assert str(data_directory) in result.stderr.splitlines()[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process group to signal")
@pytest.mark.usefixtures("default_interrupt_handler")
def test_ctrl_c_while_the_workers_import_is_quiet():
    command = [Path(sys.executable).with_name("flappy"), "study", "--workers", "1"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        # The first child is multiprocessing's resource tracker.
        while len(children := process.children()) < 2 or children[-1].memory_info().rss < 2e7:
            assert process.poll() is None
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGINT)
        stderr = process.stderr.read()
    assert process.returncode == 130
    assert "Traceback" not in stderr
