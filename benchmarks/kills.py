"""Kills the trainer, or the window while it trains, at random times, and checks what remains."""

import os
import random
import subprocess
import sys
import time
from contextlib import suppress

import click
import psutil

from benchmarks.common import FLAPPY, RUN_NAME, create_temporary_store
from game.lab.agent import load_agent
from saves.agent_store import LATEST_SUFFIX, AgentStore
from saves.names import LATEST_FILE_NAME

MAX_SECONDS_LOST = 15
# The real window, with the run that its Train screen would start.
_WINDOW_SCRIPT = f"""
from game.app.main import create_window
from game.lab.training.options import TrainingOptions
window = create_window()
window.app.training.start_run(TrainingOptions("{RUN_NAME}", resume=True))
window.run()
"""


def kill_once(
    store: AgentStore, in_window: bool, during_save: bool, rng: random.Random
) -> tuple[float, bool]:
    """Return the age of the last save, and whether the kill interrupted a save."""
    directory = store.get_user_directory(RUN_NAME)
    latest_path = directory / LATEST_FILE_NAME
    initial_write_time = latest_path.stat().st_mtime_ns
    command = (
        [sys.executable, "-c", _WINDOW_SCRIPT]
        if in_window
        else [FLAPPY, "train", RUN_NAME, "--resume"]
    )
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while latest_path.stat().st_mtime_ns == initial_write_time:
            assert process.poll() is None, "what the last kill left has blocked this run"
            time.sleep(0.02)
        children = process.children()
        time.sleep(rng.uniform(0, 1 if during_save else 7))
        stale_paths = list(directory.glob(".*.partial"))
        while during_save and list(directory.glob(".*.partial")) == stale_paths:
            time.sleep(0.0002)
        process.kill()
        kill_time = time.time()
    _, survivors = psutil.wait_procs(children, timeout=20)
    for survivor in survivors:
        with suppress(psutil.NoSuchProcess):
            assert survivor.status() == psutil.STATUS_ZOMBIE, f"{survivor} is orphaned"
    return max(kill_time - latest_path.stat().st_mtime, 0), any(directory.glob(".*.partial"))


@click.command(help=__doc__)
@click.option("--kills", "kill_count", default=50)
def main(kill_count: int) -> None:
    os.environ["SDL_VIDEODRIVER"] = os.environ["SDL_AUDIODRIVER"] = "dummy"
    rng = random.Random(0)
    previous_step_count = interrupted_save_count = max_seconds_lost = 0
    with create_temporary_store() as store:
        command = [FLAPPY, "train", RUN_NAME, "--steps", "100000000", "--minutes", "0.2"]
        subprocess.run(command, check=True, capture_output=True)
        for index in range(kill_count):
            seconds_lost, was_saving = kill_once(store, index % 3 == 0, index % 2 == 1, rng)
            max_seconds_lost = max(max_seconds_lost, seconds_lost)
            interrupted_save_count += was_saving
            step_count = load_agent(store, RUN_NAME + LATEST_SUFFIX).metadata.step_count
            assert load_agent(store, RUN_NAME).metadata.metrics
            assert step_count >= previous_step_count
            assert seconds_lost <= MAX_SECONDS_LOST
            previous_step_count = step_count
    print(
        f"{kill_count} kills, {interrupted_save_count} during a save: all opened, "
        f"at most {max_seconds_lost:.1f} s lost."
    )


if __name__ == "__main__":
    main()
