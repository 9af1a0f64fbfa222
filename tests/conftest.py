import signal
import sys
from importlib.util import find_spec
from typing import NamedTuple

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from game.cli import main
from game.lab.training import session, validation
from game.lab.training.tensorflow_setup import load_tensorflow
from saves.agent_store import AgentStore
from tests.helpers import override_config

HAS_TENSORFLOW = find_spec("tensorflow") is not None
SKIP_REASON = "TensorFlow is not installed"

# As in the application. With its default thread count, BLAS is many times slower.
threadpool_limits(1)

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True)
settings.load_profile("quick")


class SkippingFinder:
    """Skips the test, or the test module, that imports TensorFlow in this process."""

    def find_spec(self, name, path=None, target=None):
        if name == "tensorflow":
            pytest.skip(SKIP_REASON, allow_module_level=True)


def pytest_configure(config):
    config.addinivalue_line("markers", "tensorflow: needs TensorFlow, also in a child process")
    if not HAS_TENSORFLOW:
        sys.meta_path.insert(0, SkippingFinder())


def pytest_runtest_setup(item):
    if item.get_closest_marker("tensorflow") and not HAS_TENSORFLOW:
        pytest.skip(SKIP_REASON)


def pytest_collectstart(collector):
    """These modules import TensorFlow directly, so its threads must be configured first."""
    if HAS_TENSORFLOW and collector.nodeid.startswith("tests/ai/"):
        load_tensorflow(is_single_threaded=True)  # the other cores run other tests


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    """Every test has its own data directory, with a space and a non-ASCII letter in its path."""
    directory = tmp_path / "données de jeu"
    monkeypatch.setenv("FLAPPY_HOME", str(directory))
    return directory


@pytest.fixture
def store(data_directory):
    return AgentStore(data_directory)


@pytest.fixture
def short_training(monkeypatch):
    """Whatever the presets hold, a run learns from step 1,000, and validates often and briefly."""
    override_config(
        monkeypatch,
        learner={"num_envs": 50, "learning_starts": 1000, "replay_capacity": 10_000},
        validation={
            "min_interval": 1000,
            "max_interval": 10**6,
            "tick_count": 200,
            "max_stress_ticks": 200,
        },
    )
    monkeypatch.setattr(validation, "NUM_ENVS", 16)
    monkeypatch.setattr(session, "REPORT_INTERVAL_SECONDS", 0)


@pytest.fixture
def default_interrupt_handler():
    """A shell starts its background jobs with SIGINT ignored, and their children inherit that."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.fixture
def run_flappy(capsys, monkeypatch, default_interrupt_handler):
    """Return a function that runs the `flappy` command in this process."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["flappy", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CommandResult(exit_info.value.code or 0, *capsys.readouterr())

    return run_command
