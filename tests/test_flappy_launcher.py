import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from game.lab.agent import load_agent
from tests.cli.helpers import parse_suggested_command

FLAPPY_PATH = Path(sys.executable).with_name("flappy")
# Sends SIGINT to its own process when the module named by the first argument starts to load.
INTERRUPTED_IMPORT_SCRIPT = """
import signal, sys
import flappy_launcher

module_name = sys.argv.pop(1)

class InterruptingFinder:
    def find_spec(self, name, *args):
        if name == module_name:
            signal.raise_signal(signal.SIGINT)

sys.meta_path.insert(0, InterruptingFinder())
flappy_launcher.main()
"""


@pytest.mark.usefixtures("default_interrupt_handler")
@pytest.mark.parametrize(
    "module_name", ["gymnasium", "msgspec", "tensorflow", "tensorflow.python.eager.context"]
)
def test_ctrl_c_during_an_import_exits_quietly_and_creates_no_agent(store, module_name):
    arguments = [module_name, "train", "bird", "--steps", "1", "--seed", "1"]
    command = [sys.executable, "-c", INTERRUPTED_IMPORT_SCRIPT, *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (130, "", "")
    assert not list(store.agents_directory.glob("*"))


def test_exit_with_an_open_progress_bar_leaks_no_semaphore():
    script = "import os, game.progress as p; bar = p.create_progress_bar('GIF'); os._exit(130)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.returncode == 130
    assert "leaked" not in process.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process there")
def test_ctrl_c_saves_and_prints_a_resume_command_that_works(store, run_flappy):
    command = [FLAPPY_PATH, "train", "my bird", "--algorithm", "q-table", "--seed", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as trainer:
        while trainer.stderr.read(1) != "%":
            assert trainer.poll() is None
        trainer.send_signal(signal.SIGINT)
        stderr = trainer.stderr.read()
    assert trainer.returncode == 130
    step_count = load_agent(store, "my bird").metadata.curve[-1].step_count
    result = run_flappy(*parse_suggested_command(stderr), "--steps", step_count + 1)
    assert result.exit_code == 0
    assert load_agent(store, "my bird:latest").metadata.step_count > step_count > 0


def test_evaluating_needs_no_display_no_tensorflow_and_no_particular_directory(tmp_path):
    environment = os.environ | {"DISPLAY": "", "PYTHONPROFILEIMPORTTIME": "1"}
    arguments = ["evaluate", "ddqn-general", "--games", "2", "--max-score", "3", "--json"]
    process = subprocess.run(
        [FLAPPY_PATH, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert json.loads(process.stdout)["scores"] == [3, 3]
    assert "numpy" in process.stderr
    assert "tensorflow\n" not in process.stderr
    assert "pygame" not in process.stderr
