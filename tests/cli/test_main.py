import shlex
import subprocess
import sys

import pytest

from ai.replay_buffer import ReplayBuffer
from game.cli import flappy
from tests.helpers import SAMPLES_DIRECTORY

# What the documentation of release 0.1.0 shows.
DOCUMENTED_OPTIONS = {
    "play": "--difficulty --spacing --seed",
    "watch": "--difficulty --spacing --seed --pipes",
    "versus": "--difficulty --spacing --seed",
    "train": "--algorithm --difficulty --preset --network --exploration --spacing --steps "
    "--minutes --seed --discount --learning-rate --epsilon --n-step --advantage --from --resume",
    "agents": "--json",
    "evaluate": "--difficulty --spacing --games --max-score --seed --json",
    "verify": "--difficulty --spacing --json",
    "study": "--algorithm --exploration --difficulty --seeds --steps --games --max-score "
    "--workers --output",
    "champion": "--seed",
}


def assert_one_error_line(result, reason):
    assert result.exit_code != 0
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1
    assert reason in result.stderr


@pytest.mark.parametrize("command", DOCUMENTED_OPTIONS)
def test_every_documented_option_exists(command):
    flags = {flag for parameter in flappy.commands[command].params for flag in parameter.opts}
    assert flags >= set(DOCUMENTED_OPTIONS[command].split())


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("evaluate nobody", "no agent or file"),
        (f"evaluate {shlex.quote(str(SAMPLES_DIRECTORY / 'scores-1.json'))}", "not an agent file"),
        ("evaluate champion:latest", "no latest checkpoint"),
        ("evaluate champion --games 0", "--games"),
        ("train bird --difficulty nightmare", "nightmare"),
        ("train bird --learning-rate -1", "--learning-rate"),
        ("train bird --minutes nan", "--minutes"),
        ("train ../bird", "A name cannot"),
        ("train champion --resume", "shipped"),
        ("champion champion", "exists already"),
        ("watch --pipes 100", "TOP:SIZE"),
        ("study --algorithm q-table --seeds 1000", "at most"),
        ("fly", "No such command"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_line(run_flappy, command, reason):
    assert_one_error_line(run_flappy(*shlex.split(command)), reason)


def test_running_out_of_memory_gets_one_line(run_flappy, monkeypatch):
    monkeypatch.setattr(ReplayBuffer, "__init__", lambda *args, **kwargs: bytearray(2**60))
    assert_one_error_line(run_flappy("train", "bird", "--seed", 1), "Out of memory")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGHUP")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_request_to_terminate_lets_a_command_save(name, tmp_path):
    script = f"""
import signal, sys
from game.cli.terminal import defer_interrupt
signal.signal(signal.{name}, signal.SIG_DFL)
with defer_interrupt() as interrupted:
    signal.raise_signal(signal.{name})
    signal.raise_signal(signal.{name})
    print("saving", file=sys.stderr, flush=True)
    print(interrupted.is_set())
"""
    command = [sys.executable, "-c", script]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=subprocess.PIPE) as process,
    ):
        if name == "SIGHUP":
            process.stderr.close()  # as the terminal has
        assert process.wait() == 0
    assert (tmp_path / "log").read_text() == "True\n"
