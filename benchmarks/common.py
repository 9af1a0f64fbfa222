"""What the benchmarks share."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import psutil

from game.jobs import run_to_completion
from game.lab.agent import Agent, get_rule_set
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.metrics import (
    compute_pipes_per_crash,
    format_pipes_per_crash,
    get_exact_pipes_per_crash,
)
from game.lab.evaluation.results import evaluate_policy
from game.world.rules import GameVariant
from saves.agent_store import PRETRAINED_DIRECTORY, AgentStore
from saves.checkpoint import SUFFIX, Checkpoint, read_checkpoint
from saves.names import BEST_FILE_NAME

FLAPPY = str(Path(sys.executable).with_name("flappy"))
# Nothing was tuned on these seeds. Training and validation cannot draw the episode seeds.
REPORTED_TRAINING_SEED, REPORTED_EPISODE_SEED = 1001, 3_000_000
RUN_NAME = "benchmark"
MAX_CRASH_COUNT = 30


@dataclass
class RunRecord:
    # Each new best checkpoint, with the seconds from the start of the process to its write.
    checkpoints: list[tuple[float, Checkpoint]] = field(default_factory=list)
    seconds: float = 0.0
    peak_memory_bytes: int = 0

    def get_best(self, seconds: float = math.inf) -> Checkpoint | None:
        written = (checkpoint for at, checkpoint in reversed(self.checkpoints) if at <= seconds)
        return next(written, None)


@contextmanager
def create_temporary_store() -> Iterator[AgentStore]:
    """Child processes use it too."""
    with tempfile.TemporaryDirectory() as path, patch.dict(os.environ, FLAPPY_HOME=path):
        yield AgentStore(Path(path))


def record_run(
    command: Sequence[object],
    should_stop: Callable[[RunRecord], bool] = lambda record: False,
    counts_cpu_time: bool = False,
) -> RunRecord:
    """Run a `command` that trains the agent RUN_NAME, in a temporary data directory."""
    record = RunRecord()
    with create_temporary_store() as store:
        best_path = store.agents_directory / RUN_NAME / BEST_FILE_NAME
        start_time, last_write_time = time.perf_counter(), 0
        quiet = subprocess.DEVNULL
        with psutil.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as process:
            is_running = True
            while is_running and not should_stop(record):
                time.sleep(0.05)
                with suppress(psutil.NoSuchProcess):
                    record.peak_memory_bytes = max(
                        record.peak_memory_bytes, process.memory_info().rss
                    )
                    cpu_seconds = sum(process.cpu_times()[:2])
                is_running = process.poll() is None
                wall_seconds = time.perf_counter() - start_time
                record.seconds = cpu_seconds if counts_cpu_time else wall_seconds
                if best_path.exists() and best_path.stat().st_mtime_ns != last_write_time:
                    last_write_time = best_path.stat().st_mtime_ns
                    _add_if_new(record, read_checkpoint(best_path))
            if is_running:
                process.kill()
            elif process.returncode:
                raise RuntimeError(f"{command} exited with {process.returncode}")
    return record


def load_pretrained_agent(name: str) -> Agent:
    return Agent(read_checkpoint(PRETRAINED_DIRECTORY / f"{name}{SUFFIX}"), name)


def compute_exact_pipes_per_crash(agent: Agent) -> float:
    """On the standard spacing of its own rules. It is inf if some episodes never end."""
    verification = run_to_completion(verify_policy(agent, GameVariant(agent.rule_set))).result
    return get_exact_pipes_per_crash(verification).value


def measure_pipes_per_crash(
    checkpoint: Checkpoint | None, seed: int = REPORTED_EPISODE_SEED
) -> tuple[float, str]:
    """Return the pipes per crash on its own difficulty, as a number and as text.

    It plays 100 episodes capped at 3,000, or until MAX_CRASH_COUNT, unless it cannot crash.
    """
    if checkpoint is None:
        return 0, "no checkpoint"
    if checkpoint.metadata.metrics.crashing_state_count == 0:
        return math.inf, "no crashing state"
    variant = GameVariant(get_rule_set(checkpoint.metadata))
    for result in evaluate_policy(Agent(checkpoint), variant, seed=seed):
        if result.crash_count >= MAX_CRASH_COUNT:
            break
    totals = result.total_score, result.crash_count
    return compute_pipes_per_crash(*totals), format_pipes_per_crash(*totals)


def _add_if_new(record: RunRecord, checkpoint: Checkpoint) -> None:
    previous = record.get_best()
    if previous is None or previous.metadata.step_count != checkpoint.metadata.step_count:
        record.checkpoints.append((record.seconds, checkpoint))
