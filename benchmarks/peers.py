"""Our pipes per crash on General after some seconds, beside Stable-Baselines3's DQN and PPO.

Needs the `peers` dependency group. Each run is one single-threaded process, timed in CPU seconds.
The figures are exact, because the best checkpoints crash too rarely to count in played games.
"""

import math
import os
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor

import click
import numpy as np
from scipy.stats import ttest_1samp
from threadpoolctl import threadpool_limits

from benchmarks.common import (
    FLAPPY,
    REPORTED_TRAINING_SEED,
    RUN_NAME,
    RunRecord,
    compute_exact_pipes_per_crash,
    record_run,
)
from game.lab.agent import Agent
from game.lab.study.report import format_markdown_table
from game.lab.training.config.presets import FAST
from saves.checkpoint import Checkpoint

OURS = "ours"
# Choosing among a peer's settings is tuning, so it has its own seeds.
TUNING_SEED, TUNING_SECONDS = 101, 30

_DQN = {
    "batch_size": 128,
    "train_freq": 1,
    "learning_starts": 6000,
    "buffer_size": 370_000,
    "gamma": FAST.learner.discount,
    "target_update_interval": 1280,
    "exploration_initial_eps": 0.1,
    "exploration_final_eps": 0.01,
    "exploration_fraction": 0.02,
}
_PPO = {"gamma": FAST.learner.discount, "n_steps": 32, "batch_size": 512, "n_epochs": 4}
SETTINGS = {
    "DQN, 8-step, rate 1e-3": _DQN | {"n_steps": 8, "learning_rate": 1e-3},
    "DQN, 8-step, rate 3e-4": _DQN | {"n_steps": 8, "learning_rate": 3e-4},
    "DQN, 3-step, rate 1e-3": _DQN | {"n_steps": 3, "learning_rate": 1e-3},
    "PPO, rate 3e-3": _PPO | {"learning_rate": 3e-3},
    "PPO, rate 1e-3": _PPO | {"learning_rate": 1e-3},
    "PPO, rate 2e-3, entropy 0.01": _PPO | {"learning_rate": 2e-3, "ent_coef": 0.01},
}


def train_learner(setting: str, seed: int, time_limit: float) -> RunRecord:
    """Call in a worker process."""
    os.environ["TF_NUM_INTEROP_THREADS"] = "1"
    command = [sys.executable, "-m", "benchmarks.sb3_trainer", setting, seed, time_limit]
    if setting == OURS:
        command = [FLAPPY, "train", RUN_NAME, "--seed", seed]
    return record_run(command, lambda record: record.seconds > time_limit, counts_cpu_time=True)


def measure_checkpoint(checkpoint: Checkpoint | None) -> tuple[float, str]:
    threadpool_limits(1)
    figure = compute_exact_pipes_per_crash(Agent(checkpoint)) if checkpoint else 0
    return figure, "never crashes" if figure == math.inf else f"{figure:,.0f}"


def select_settings(pool: ProcessPoolExecutor) -> list[str]:
    """Return the best setting of each peer algorithm."""
    runs = [pool.submit(train_learner, name, TUNING_SEED, TUNING_SECONDS) for name in SETTINGS]
    checkpoints = [run.result().get_best() for run in runs]
    figures = dict(zip(SETTINGS, pool.map(measure_checkpoint, checkpoints), strict=True))
    print(f"Tuning: { ({name: text for name, (_, text) in figures.items()}) }", flush=True)
    families = ([name for name in SETTINGS if name.startswith(peer)] for peer in ("DQN", "PPO"))
    return [max(names, key=figures.get) for names in families]


def format_ratio(ours: list[float], theirs: list[float]) -> str:
    """Return the geometric mean of the ratios, paired by seed, and its 95% interval."""
    if not all(0 < figure < math.inf for figure in ours + theirs):
        return "unbounded"
    logs = np.log(ours) - np.log(theirs)
    low, high = np.exp(ttest_1samp(logs, 0).confidence_interval())
    return f"{np.exp(logs.mean()):,.1f} ({low:,.1f} to {high:,.1f})"


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=10)
@click.option("--seconds", "time_limit", default=30)
@click.option("--setting", "settings", multiple=True, help="Skip the tuning, and run these.")
def main(seed_count: int, settings: tuple[str, ...], time_limit: int) -> None:
    seeds = range(REPORTED_TRAINING_SEED, REPORTED_TRAINING_SEED + seed_count)
    with ProcessPoolExecutor() as pool:
        names = settings or [*select_settings(pool), OURS]
        runs = {
            (name, seed): pool.submit(train_learner, name, seed, time_limit)
            for seed in seeds
            for name in names
        }
        checkpoints = [run.result().get_best(time_limit) for run in runs.values()]
        figures = dict(zip(runs, pool.map(measure_checkpoint, checkpoints), strict=True))
    rows = [
        [
            name,
            f"{statistics.median(figures[name, seed][0] for seed in seeds):,.0f}",
            "; ".join(figures[name, seed][1] for seed in seeds),
        ]
        for name in names
    ]
    print(format_markdown_table(("Learner", "Median", "Each seed"), rows))
    for name in (name for name in names if name != OURS and OURS in names):
        ours, theirs = ([figures[each, seed][0] for seed in seeds] for each in (OURS, name))
        print(f"Ours over {name}: {format_ratio(ours, theirs)}")


if __name__ == "__main__":
    main()
