"""Each test uses a part of the product that a bundle, or another system, can break."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from game.cli import flappy
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import read_metadata

SAMPLES_DIRECTORY = Path(__file__).parent.parent / "tests" / "samples"
SHORT_EVALUATION = ["--games", 2, "--max-score", 3]
# The product itself does not import the first three.
POLICY_SOURCE = """
import fractions, sqlite3, xml.etree.ElementTree
import numpy.fft
from neighbour import MARGIN

OBSERVATION = "features"
print("policy output")

def select_action(observation):
    return observation[1] - observation[2] < MARGIN
"""


@pytest.fixture
def policy_path():
    Path("neighbour.py").write_text("MARGIN = 30")
    Path("ma règle.py").write_text(POLICY_SOURCE)
    return "ma règle.py"


def test_every_command_and_pretrained_agent_is_there(run_flappy):
    assert "version" in run_flappy("--version").stdout
    assert set(flappy.commands) <= set(run_flappy("--help").stdout.split())
    expected_names = {path.stem for path in PRETRAINED_DIRECTORY.glob("*.safetensors")}
    assert expected_names <= set(run_flappy("agents").stdout.split())
    assert "nobody" in run_flappy("evaluate", "nobody", expected_exit_code=1).stderr


def test_verify_and_write_a_gif(run_flappy):
    process = run_flappy("verify", "q-table-hard", "--json")
    assert "pipes_per_crash" in json.loads(process.stdout)
    run_flappy("record", "ddqn-general", *SHORT_EVALUATION, "--output", "games.flappy")
    run_flappy("replay", "games.flappy", "--gif", "game.gif", "--seconds", 1)
    assert Path("game.gif").read_bytes().startswith(b"GIF")


def test_evaluate_a_policy_file(run_flappy, policy_path):
    process = run_flappy(
        "evaluate", policy_path, "--difficulty", "easy", *SHORT_EVALUATION, "--json"
    )
    assert json.loads(process.stdout)["scores"] == [3, 3]
    assert "policy output" in process.stderr


def test_write_and_grade_exercises(run_flappy):
    run_flappy("exercises", "devoirs")
    questions = json.loads(run_flappy("grade", "devoirs", "--json").stdout)
    assert len(questions) == len(list(Path("devoirs").glob("*.py"))) > 0
    assert all(question["points"] < question["max_points"] for question in questions)


def test_train_and_plot(run_flappy, data_directory):
    process = run_flappy("train", "Zoë", "--steps", 8000, "--seed", 101)
    assert "WARNING" not in process.stderr
    assert read_metadata(data_directory / "agents/Zoë/latest.safetensors").step_count >= 8000
    run_flappy("plot", "Zoë", "--output", "plots")
    assert list(Path("plots").glob("*.png"))


def test_study_in_worker_processes(run_flappy):
    grid = ["--algorithm", "q-table", "--difficulty", "easy", "--exploration", "linear"]
    run_flappy("study", *grid, "--seeds", 2, "--steps", 2000, *SHORT_EVALUATION, "--output", "out")
    assert list(Path("out").rglob("*.png"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_ctrl_c_in_a_terminal_saves_the_run(command, data_directory):
    import termios

    controller, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 120))  # at the initial size, 0, no progress bar shows
    arguments = ["train", "my bird", "--algorithm", "q-table", "--steps", "100000000"]
    process = subprocess.Popen([*command, *arguments], preexec_fn=lambda: os.login_tty(terminal))
    os.close(terminal)
    output = b""
    while b"%" not in output:  # the progress bar
        output += os.read(controller, 4096)
    os.write(controller, b"\x03")
    with suppress(OSError):  # Linux's way to report that the terminal has closed
        while b"--resume" not in output and (chunk := os.read(controller, 4096)):
            output += chunk
    assert process.wait(60) == 130, output
    assert b"--resume" in output
    assert (data_directory / "agents/my bird/latest.safetensors").exists()
    os.close(controller)


def test_window_play_by_keyboard_and_quit(open_window, data_directory):
    window = open_window()
    window.press_keys("Return", "space", "space")
    window.wait_until(lambda: list(data_directory.glob("recordings/played/*.flappy")))

    def return_to_menu_and_quit():
        """Esc is discarded just after a crash, so this is retried."""
        with suppress(subprocess.CalledProcessError):  # the window has closed
            window.press_keys("Escape", *["Tab"] * 7, "Return")
        with suppress(subprocess.TimeoutExpired):
            return window.process.wait(10) == 0

    window.wait_until(return_to_menu_and_quit)


@pytest.mark.skipif(not shutil.which("wish"), reason="needs Tk and TkDND")
def test_window_receives_a_dropped_file(open_window, data_directory):
    window = open_window()
    window.drop_file((SAMPLES_DIRECTORY / "recording-2.flappy").copy(Path("jeu de Zoé.flappy")))
    window.wait_until(lambda: list(data_directory.glob("recordings/received/*.flappy")))


def test_window_trains_from_the_menu(open_window, data_directory):
    def has_learned():
        paths = data_directory.glob("agents/*/best.safetensors")
        return any(read_metadata(path).step_count > 8000 for path in paths)

    window = open_window()
    window.press_keys("4", "Return")
    window.wait_until(has_learned)


def test_window_trains_the_rival(open_window, data_directory):
    def has_first_level():
        paths = data_directory.glob("rivals/*/rival.json")
        return any("1" in json.loads(path.read_bytes())["levels"] for path in paths)

    window = open_window("versus", "rival", "--difficulty", "easy")
    window.press_keys("Return")
    window.wait_until(has_first_level)


def test_window_runs_a_policy_file(open_window, policy_path):
    with Path(policy_path).open("a") as file:  # it prints, also where there is no console
        file.write("\nselect_action = lambda _: print(flush=True) or open('called', 'w').write('')")
    window = open_window("watch", policy_path)
    window.wait_until(Path("called").exists)
