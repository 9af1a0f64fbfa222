"""Trains the fast preset on General with one change at a time, and prints a table.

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

# Each change, and the `--set` values that make it.
ABLATIONS = {
    "None": "",
    "A fixed camera": "follows_bird=false top=0 bottom=404",
    "No frame difference": "frame_difference_scale=0",
    "Squared error": "loss=squared_error",
    "One-step returns": "n_step=1",
    "No target network": "target_network=false",
    "A constant learning rate": "final_learning_rate_fraction=1",
    "No exploration": "exploration=greedy",
    "No collision margin": "collision_margin=0",
    "Uniform gaps": "gap_sampling.narrow_gap_weight=1 "
    "gap_sampling.extreme_gap_weight=1 gap_sampling.extreme_gap_offset=0",
    "The extra parts of `careful`": "dueling=true epsilon=0.3 per_env_epsilon_ratio=14 "
    "advantage=0.8 max_action_gap=1 init_variance_scale=0.83 weight_decay=0.1 ema_rate=0.025 "
    "proximity_penalty=0.015 proximity_range=24",
}


class RunResult(NamedTuple):
    change: str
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


def measure_run(change: str, seed: int, steps: int) -> RunResult:
    """It runs the algorithm alone, since validation would take a third of the time."""
    reference = resolve_config(parse_settings((), seed=seed, steps=steps))
    config = apply_overrides(reference, parse_settings(ABLATIONS[change].split()))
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
    return RunResult(change, seed, steps, steps_to_mean, pipes_per_crash)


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
    return [runs[0].change, miss_count, *format_comparison(*steps), *format_comparison(*rates)]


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
    for key in ((change, seed, steps) for seed in seeds for change in ABLATIONS):
        if key not in results:
            results[key] = measure_run(*key)
            click.echo(results[key], err=True)
            if output_path:
                with output_path.open("a") as file:
                    print(json.dumps(results[key]._asdict()), file=file)
    runs = [[results[change, seed, steps] for seed in seeds] for change in ABLATIONS]
    header = "Change", "Never", "Steps to 1,023", "Ratio", "Pipes per crash on Hard", "Ratio"
    print(format_markdown_table(header, [format_row(each, runs[0]) for each in runs]))


if __name__ == "__main__":
    main()
