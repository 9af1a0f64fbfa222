import json
import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest

from game.lab.agent import import_agent
from game.lab.policies import policy_file
from game.lab.policies.loading import load_policy
from game.lab.policies.policy_file import PolicyError, PolicyFile
from game.world.sight import View
from tests.helpers import TABLE_PATH

HEADER = 'OBSERVATION = "features"\n'
RULE = HEADER + "def select_action(observation):\n    return observation[1] < 38  # Zoë\n"
OBSERVATIONS = np.array([[0, 10, 0], [0, 90, 0]], np.float32)


@pytest.fixture
def write_policy(tmp_path):
    def write(source, name="règle 小.py", encoding="utf-8", newline="\n"):
        path = tmp_path / name
        path.write_text(source, encoding, newline=newline)
        return path

    return write


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def select_action(o):\n    return f()\ndef f():\n    1 / 0", "line 5: ZeroDivisionError"),
        ("def select_action(o:\n", "line 2: SyntaxError"),
        ("import missing_module", "line 2: ModuleNotFoundError"),
        ("import sys\ndef select_action(o):\n    sys.exit(0)", "line 4: SystemExit: 0"),
        ("def select_action(o):\n    input()", "line 3: EOFError"),
        ("def select_action():\n    return 0", "line 2: TypeError"),
        (
            "def select_action(o):\n    if o[1] < 38:\n        return 2\n    return 0",
            "line 4: .* 2,",
        ),
        ("def select_action(o):\n    if o[1] < 38:\n        return 1", "line 3: .*returned None"),
        ("def select_actions(o):\n    return o[:, :1] > 0", r"line 3: .* shape \(2,\)"),
        ("def act(o):\n    return 0", "py: it must define select_action"),
        ("OBSERVATION = 'lidar'\nselect_action = int", "line 1: .*OBSERVATION .* not 'lidar'"),
        ("import os\nos._exit(3)", r"py: its process ended \(exit code 3\)"),
        ("raise ValueError('a\\n\\x1b[2Jb')", r"line 2: ValueError: a \[2Jb$"),
    ],
)
def test_a_failure_names_the_file_and_the_line(write_policy, source, expected):
    path = write_policy(HEADER + source)
    with pytest.raises(PolicyError, match=expected) as error:
        PolicyFile(path).select_actions(OBSERVATIONS)
    assert str(error.value).startswith(str(path))


@pytest.mark.parametrize(
    ("timeout_name", "source"),
    [
        ("LOAD_TIMEOUT_SECONDS", "import time\ntime.sleep(600)"),
        ("CALL_TIMEOUT_SECONDS", "def select_action(o):\n    while True: pass"),
        ("CALL_TIMEOUT_SECONDS", "def select_action(o):\n    sum(range(10**15))  # holds the GIL"),
    ],
)
def test_a_hang_times_out_at_its_line(write_policy, monkeypatch, timeout_name, source):
    monkeypatch.setattr(policy_file, timeout_name, 0.5)
    with pytest.raises(PolicyError, match=r"line 3: .* timeout of 0\.5 s"):
        PolicyFile(write_policy(HEADER + source)).select_actions(OBSERVATIONS)


def test_a_failure_is_permanent_and_ends_the_process(write_policy):
    policy = PolicyFile(write_policy(HEADER + "def select_action(o):\n    return o[1] // 10"))
    for observations in (OBSERVATIONS, OBSERVATIONS[:1]):
        with pytest.raises(PolicyError, match="line 3"):
            policy.select_actions(observations)
    assert not psutil.pid_exists(policy._process.pid)


def test_an_interrupted_call_leaves_no_stale_reply(write_policy, default_interrupt_handler):
    source = "import time\ndef select_action(o):\n    time.sleep(int(o[0]))\n    return o[0] > 0"
    policy = PolicyFile(write_policy(HEADER + source))
    if sys.platform == "win32":  # no pthread_kill: the handler runs when the read returns
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    else:
        arguments = threading.main_thread().ident, signal.SIGINT
        threading.Timer(0.3, signal.pthread_kill, arguments).start()
    with pytest.raises(KeyboardInterrupt):
        policy.select_action([4, 0, 0])
    assert policy.select_action([0, 0, 0]) == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_runs(write_policy, encoding):
    policy = PolicyFile(write_policy(RULE, "Rule.PY", encoding, "\r\n"))
    assert policy.select_actions(OBSERVATIONS).tolist() == [1, 0]


def test_a_file_imports_its_neighbours_and_skips_its_main_block(write_policy, tmp_path):
    write_policy("ACTION = 1", "constants.py")
    source = (
        "import random, constants\n"
        "from game.world.sight import View\n"
        "OBSERVATION = View(rows=8, columns=4)\n"
        "random.seed(1)\n"
        "select_actions = lambda frames: frames[:, 3, 7, 3] == constants.ACTION\n"
        "assert __name__ != '__main__'"
    )
    policy = PolicyFile(write_policy(source, "random.py"))
    assert policy.observation_spec == View(rows=8, columns=4)
    assert policy.select_action(np.ones((4, 8, 4), np.uint8)) == 1
    assert not (tmp_path / "__pycache__").exists()


def test_printed_output_goes_to_standard_error(write_policy, capfd, monkeypatch):
    from game.cli import flappy

    path = write_policy("import os\nprint('{from print')\nos.write(1, b'from C')\n" + RULE)
    arguments = ["evaluate", str(path), "--games", "2", "--max-score", "1", "--json"]
    flappy(arguments, standalone_mode=False)
    stdout, stderr = capfd.readouterr()
    assert len(json.loads(stdout)["scores"]) == 2
    assert "from print" in stderr
    assert "from C" in stderr


def test_an_agent_whose_name_ends_in_py_is_not_a_file(store, write_policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_policy("raise SystemExit", "old.py")
    import_agent(store, TABLE_PATH, "old.py")
    assert load_policy(store, "old.py").fingerprint


def test_observations_arrive_as_float32_in_batches_of_any_size(write_policy):
    policy = PolicyFile(write_policy(HEADER + "select_action = lambda o: o.dtype == 'float32'"))
    assert policy.select_actions(OBSERVATIONS.astype(object)).tolist() == [1, 1]
    assert policy.select_actions(OBSERVATIONS[:0]).tolist() == []


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process there")
def test_ctrl_c_ends_the_command_and_a_hung_policy_quietly(write_policy, default_interrupt_handler):
    path = write_policy(HEADER + "def select_action(o):\n    print('!')\n    while True: pass")
    command = [sys.executable, "-c", "from flappy_launcher import main; main()", "evaluate", path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.stderr.read(1) != "!":
            assert process.poll() is None
        children = psutil.Process(process.pid).children()
        (worker,) = [child for child in children if child.cmdline()[-1].endswith("worker.py")]
        process.send_signal(signal.SIGINT)
        assert (process.wait(), worker.is_running()) == (130, False)
        assert "Warning" not in process.stderr.read()


def test_a_report_of_a_handled_exception_neither_hangs_nor_hides_a_timeout(
    write_policy, monkeypatch
):
    """The policy writes what `faulthandler` writes on Windows for `ctypes.string_at(0)`."""
    source = (
        "import sys\n"
        "def select_action(o):\n"
        "    replies = sys._getframe(1).f_locals['self']._replies\n"
        "    replies.write(b'Windows fatal exception: access violation\\n\\nThread 0x1\\n')\n"
        "    replies.flush()\n"
        "    while o[0]: pass\n"
        "    return 1"
    )
    monkeypatch.setattr(policy_file, "CALL_TIMEOUT_SECONDS", 0.5)
    policy = PolicyFile(write_policy(HEADER + source))
    assert policy.select_actions(OBSERVATIONS).tolist() == [1, 1]
    with pytest.raises(PolicyError, match=r"line 7: .* timeout of 0\.5 s"):
        policy.select_action([1, 0, 0])
