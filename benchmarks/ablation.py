"""Trains on General with one part removed at a time, and prints a table.

The reference is the fast preset with every part that the other presets add to it.
Each run is measured twice: by its steps to the thesis's mean, and by the exact pipes per crash of
its last weights on Hard's pipes, which are General's narrowest. The table gives geometric means,
and the ratio to the reference on the same seeds with its 95% interval.
"""

import json
import math
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy import stats

from benchmarks.common import RUN_NAME
from benchmarks.skill import THESIS_MEANS
from game.jobs import run_to_completion
from game.lab.agent import Agent
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.metrics import get_exact_pipes_per_crash
from game.lab.evaluation.rollout import Rollout
from game.lab.study.report import format_markdown_table
from game.lab.training.algorithms import create_algorithm
from game.lab.training.config.parse import parse_settings
from game.lab.training.config.resolve import apply_overrides, resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.world.rules import GameRules, GameVariant
from game.world.simulation import Simulation
from saves.checkpoint import Checkpoint

TUNING_TRAINING_SEED, TUNING_EPISODE_SEED = 101, 10_000_000
PROBE_INTERVAL = 6400  # in steps
PROBE_EPISODE_COUNT, PROBE_TICK_COUNT, PROBE_PIPE_COUNT = 128, 800, 2400
MAX_PIPES_PER_CRASH = 1e9  # also stands for an agent that never crashes

EXTRA_PARTS = (
    "dueling=true epsilon=0.3 per_env_epsilon_ratio=14 advantage=0.8 max_action_gap=1 "
    "init_variance_scale=0.83 weight_decay=0.1 ema_rate=0.025 proximity_penalty=0.015 "
    "proximity_range=24"
)
# Each part, and the `--set` values that remove it.
ABLATIONS = {
    "Nothing": "",
    "Following the bird": "follows_bird=false top=0 bottom=404",
    "The frame difference": "frame_difference_scale=0",
    "Cross-entropy (squared error instead)": "loss=squared_error",
    "The dueling head": "dueling=false",
    "Advantage learning": "advantage=0",
    "n-step returns": "n_step=1",
    "The target network": "target_network=false",
    "The moving average": "ema_rate=1",
    "Learning rate annealing": "final_learning_rate_fraction=1",
    "Weight decay": "weight_decay=0",
    "Exploration": "exploration=greedy",
    "The spread of epsilon": "per_env_epsilon_ratio=1 epsilon=0.1",
    "The collision margin": "collision_margin=0",
    "The proximity penalty": "proximity_penalty=0",
    "Oversampling hard gaps": "gap_sampling.narrow_gap_weight=1 "
    "gap_sampling.extreme_gap_weight=1 gap_sampling.extreme_gap_offset=0",
    "All that the fast preset lacks": "dueling=false epsilon=0.1 per_env_epsilon_ratio=1 "
    "advantage=0 init_variance_scale=1 weight_decay=0 ema_rate=1 proximity_penalty=0",
}


class RunResult(NamedTuple):
    removed: str
    seed: int
    steps: int
    steps_to_mean: int | None  # None if no probe passed
    pipes_per_crash: float


def exceeds_thesis_mean(agent: Agent) -> bool:
    max_crash_count = PROBE_PIPE_COUNT // THESIS_MEANS["general"]
    seeds = TUNING_EPISODE_SEED + np.arange(PROBE_EPISODE_COUNT)
    rollout = Rollout(agent, Simulation(seeds, GameRules()))
    ticks = rollout.run_episodes(max_ticks=PROBE_TICK_COUNT)
    return all(np.count_nonzero(rollout.crashed) <= max_crash_count for _ in ticks)


def measure_run(removed: str, seed: int, steps: int) -> RunResult:
    """It runs the algorithm alone, since validation would take a third of the time."""
    reference = resolve_config(parse_settings(EXTRA_PARTS.split(), seed=seed, steps=steps))
    config = apply_overrides(reference, parse_settings(ABLATIONS[removed].split()))
    initial = create_initial_checkpoint(RUN_NAME, config)
    algorithm = create_algorithm(config, initial, is_single_threaded=True)

    def get_agent() -> Agent:
        return Agent(Checkpoint(initial.metadata, algorithm.learner.get_weights()))

    steps_to_mean = None
    while algorithm.actor.step_count < steps:
        algorithm.step()
        is_due = steps_to_mean is None and algorithm.actor.step_count % PROBE_INTERVAL == 0
        if is_due and exceeds_thesis_mean(get_agent()):
            steps_to_mean = algorithm.actor.step_count
    verification = run_to_completion(verify_policy(get_agent(), GameVariant("hard"))).result
    pipes_per_crash = min(get_exact_pipes_per_crash(verification).value, MAX_PIPES_PER_CRASH)
    return RunResult(removed, seed, steps, steps_to_mean, pipes_per_crash)


def format_comparison(values: list[float], reference_values: list[float]) -> list[str]:
    """Return the geometric mean of `values`, and their paired ratio to `reference_values`."""
    logs = np.log(np.maximum(values, 0.1))
    differences = logs - np.log(np.maximum(reference_values, 0.1))
    mean_text = f"{math.exp(logs.mean()):,.0f}"
    if len(values) < 2 or not differences.any():
        return [mean_text, ""]
    low, high = np.exp(stats.ttest_1samp(differences, 0).confidence_interval())
    texts = (
        f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
        for ratio in (math.exp(differences.mean()), low, high)
    )
    return [mean_text, "{} ({} to {})".format(*texts)]


def format_row(runs: list[RunResult], reference_runs: list[RunResult]) -> list[object]:
    """A run that never reached the mean counts as reaching it at the next probe."""
    both = runs, reference_runs
    steps = ([run.steps_to_mean or run.steps + PROBE_INTERVAL for run in each] for each in both)
    rates = ([run.pipes_per_crash for run in each] for each in both)
    miss_count = sum(run.steps_to_mean is None for run in runs)
    return [runs[0].removed, miss_count, *format_comparison(*steps), *format_comparison(*rates)]


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=10)
@click.option("--first-seed", default=TUNING_TRAINING_SEED)
@click.option("--steps", default=128_000)
@click.option(
    "--output",
    "output_path",
    type=click.Path(path_type=Path),
    help="Append each run to this file as a line of JSON, and skip those that it holds.",
)
def main(seed_count: int, first_seed: int, steps: int, output_path: Path | None) -> None:
    lines = output_path.read_text().splitlines() if output_path and output_path.exists() else []
    results = {run[:3]: run for run in (RunResult(**json.loads(line)) for line in lines)}
    seeds = range(first_seed, first_seed + seed_count)
    for key in ((removed, seed, steps) for seed in seeds for removed in ABLATIONS):
        if key not in results:
            results[key] = measure_run(*key)
            click.echo(results[key], err=True)
            if output_path:
                with output_path.open("a") as file:
                    print(json.dumps(results[key]._asdict()), file=file)
    runs = [[results[removed, seed, steps] for seed in seeds] for removed in ABLATIONS]
    header = "Removed", "Never", "Steps to 1,023", "Ratio", "Pipes per crash on Hard", "Ratio"
    print(format_markdown_table(header, [format_row(each, runs[0]) for each in runs]))


if __name__ == "__main__":
    main()
