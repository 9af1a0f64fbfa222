"""Functions and frozen agents that several test modules share."""

import errno
import os
import signal
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from msgspec.structs import fields, replace

from game.jobs import run_to_completion
from game.lab.agent import Agent
from game.lab.training import offline, session
from game.lab.training.options import TrainingOptions
from game.world.observations import FeatureSpec
from saves.checkpoint import Checkpoint, CheckpointMetrics, read_checkpoint

SAMPLES_DIRECTORY = Path(__file__).parent / "samples"
FORMAT_1_DIRECTORY = SAMPLES_DIRECTORY / "data-directory-1"
FORMAT_2_DIRECTORY = SAMPLES_DIRECTORY / "data-directory-2"
# Unlike the pretrained agents, these never change. Each passes dozens of pipes, and can crash.
NETWORK_PATH = FORMAT_1_DIRECTORY / "agents" / "stopped" / "best.safetensors"
TABLE_PATH = FORMAT_1_DIRECTORY / "agents" / "table" / "best.safetensors"


class ThresholdPolicy:
    """A `Policy` that is no `QFunction`: it flaps near the bottom of the next gap."""

    observation_spec = FeatureSpec()

    def __init__(self, threshold=38):
        self.threshold = threshold

    def select_actions(self, observations):
        return (observations[:, 1] < self.threshold).astype(np.intp)


class FakeClock:
    """The session's clock, which advances only when the given methods are called."""

    def __init__(self, monkeypatch):
        self.seconds = 0.0
        self._monkeypatch = monkeypatch
        monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=lambda: self.seconds))

    def set_duration(self, owner, method_name, seconds):
        def advance(_):
            self.seconds += seconds

        call_after(self._monkeypatch, owner, method_name, advance)


def load_sample_agent(path, **metadata_overrides):
    checkpoint = read_checkpoint(path)
    metadata = replace(checkpoint.metadata, **metadata_overrides)
    return Agent(Checkpoint(metadata, checkpoint.weights), "sample")


def read_stored_checkpoint(store, reference):
    return read_checkpoint(store.resolve_path(reference))


def create_metrics(**overrides):
    defaults = {field.name: 0 for field in fields(CheckpointMetrics) if field.required}
    return CheckpointMetrics(**defaults | overrides)


def create_training_job(store, name, **options):
    """A new run has seed 1, unless `options` has another."""
    defaults = {} if options.get("resume") else {"seed": 1}
    return session.train(store, TrainingOptions(name, **defaults | options))


def train_to_completion(store, name, **options):
    return run_to_completion(create_training_job(store, name, **options))


def train_until_step(store, step_count, name, **options):
    """Stop the run at its first report at or after `step_count`. Returns its final progress."""
    with closing(create_training_job(store, name, **options)) as job:
        next(progress for progress in job if progress.step_count >= step_count)
        return job.close()


def override_config(monkeypatch, **sections):
    """In every new run, replace the given fields of each section of its `TrainingConfig`."""
    resolve_config = offline.resolve_config

    def resolve_and_override(*args):
        config = resolve_config(*args)
        for name, overrides in sections.items():
            section = getattr(config, name)
            # The table's learner lacks the fields of a DQN.
            known = {key: overrides[key] for key in overrides if hasattr(section, key)}
            config = replace(config, **{name: replace(section, **known)})
        return config

    monkeypatch.setattr(offline, "resolve_config", resolve_and_override)


def call_after(monkeypatch, owner, method_name, callback):
    """Call `callback(instance)` after each call of the method."""
    method = getattr(owner, method_name)

    def call_method_and_callback(instance, *args, **kwargs):
        result = method(instance, *args, **kwargs)
        callback(instance)
        return result

    monkeypatch.setattr(owner, method_name, call_method_and_callback)


def interrupt_once_after(monkeypatch, owner, method_name, condition=lambda instance: True):
    """Send this process one SIGINT, after the first call of the method that meets `condition`."""
    is_pending = True

    def interrupt(instance):
        nonlocal is_pending
        if is_pending and condition(instance):
            is_pending = False
            signal.raise_signal(signal.SIGINT)

    call_after(monkeypatch, owner, method_name, interrupt)


def get_return_value(generator):
    try:
        while True:
            next(generator)
    except StopIteration as stop:
        return stop.value


def simulate_full_disk(monkeypatch):
    def raise_no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", raise_no_space)


def read_files(directory):
    """Return the content of every file in `directory`, except the locks."""
    paths = [path for path in directory.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths if not path.name.endswith(".lock")}


def can_survive(simulation, first_actions, tick_count):
    """Try every action sequence that starts with `first_actions`, in the simulation itself."""
    simulation = deepcopy(simulation)
    for tick in range(tick_count):
        if tick < len(first_actions):
            simulation.step([first_actions[tick]])
        else:
            simulation.select_envs(np.arange(len(simulation)).repeat(2))
            simulation.step(np.arange(len(simulation)) % 2)
        simulation.select_envs(~simulation.crashed)
        _, unique_indices = np.unique(simulation.y * 100 + simulation.velocity, return_index=True)
        simulation.select_envs(unique_indices)
    return len(simulation) > 0
