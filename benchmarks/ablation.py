"""Trains the fast preset on General with one part removed at a time, and prints a table.

Nothing here is timed, so it uses every core.
"""

import math
import statistics
from concurrent.futures import ProcessPoolExecutor

import click
from msgspec.structs import replace

from benchmarks.common import REPORTED_TRAINING_SEED, RUN_NAME, create_temporary_store
from benchmarks.skill import THESIS_MEANS
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.study.report import format_markdown_table
from game.lab.training.config import TrainingConfig
from game.lab.training.config.presets import FAST
from game.lab.training.config.resolve import apply_overrides
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.session import TrainingSession
from game.world.gap_sampling import GapSamplingConfig
from game.world.rules import GameVariant


def change_section(section: str, **fields: object) -> TrainingConfig:
    return replace(FAST, **{section: replace(getattr(FAST, section), **fields)})


ABLATIONS = {
    "Nothing": FAST,
    "Following the bird": change_section("observation", follows_bird=False, top=0, bottom=404),
    "The frame difference": change_section("network", frame_difference_scale=0),
    "Cross-entropy (squared error instead)": change_section("network", value_range=None),
    "The dueling head": change_section("network", dueling=False),
    "Advantage learning": change_section("learner", action_gap_scale=0),
    "n-step returns": change_section("learner", n_step=1),
    "The target network": change_section("learner", tau=1),
    "The moving average": change_section("learner", ema_rate=1),
    "Learning rate annealing": change_section("learner", final_learning_rate_fraction=1),
    "Weight decay": change_section("learner", weight_decay=0),
    "Exploration": change_section("learner", epsilon_schedule="greedy"),
    "The collision margin": change_section("rewards", collision_margin=0),
    "The proximity penalty": change_section("rewards", proximity_penalty=0),
    "Oversampling hard gaps": replace(FAST, gap_sampling=GapSamplingConfig()),
}


def run_ablation(config: TrainingConfig) -> tuple[float, int]:
    """Return the steps to the thesis's mean in validation, and the crashing states on Hard."""
    with create_temporary_store() as store:
        checkpoint = create_initial_checkpoint(RUN_NAME, config)
        directory = store.get_new_directory(RUN_NAME)
        progress = run_to_completion(
            TrainingSession(directory, checkpoint, is_single_threaded=True).run()
        )
        search = run_to_completion(verify_policy(load_agent(store, RUN_NAME), GameVariant("hard")))
    skilled_steps = (
        point.step_count
        for point in progress.curve
        if compute_pipes_per_crash(point.total_score, point.crash_count) > THESIS_MEANS["general"]
    )
    return next(skilled_steps, math.inf), search.result.crashing_state_count


def format_spread(values: tuple[float, ...]) -> str:
    summary = statistics.median(values), min(values), max(values)
    median, low, high = ("never" if value == math.inf else f"{value:,.0f}" for value in summary)
    return f"{median} ({low} to {high})"


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=4)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.option("--steps", default=400_000)
def main(seed_count: int, first_seed: int, steps: int) -> None:
    seeds = range(first_seed, first_seed + seed_count)
    with ProcessPoolExecutor() as pool:
        futures = {
            title: [
                pool.submit(run_ablation, apply_overrides(config, {"seed": seed, "steps": steps}))
                for seed in seeds
            ]
            for title, config in ABLATIONS.items()
        }
        rows = []
        for title, runs in futures.items():
            skilled_steps, crashing_counts = zip(*(run.result() for run in runs), strict=True)
            thousands = tuple(value / 1000 for value in skilled_steps)
            rows.append([title, format_spread(thousands), format_spread(crashing_counts)])
            click.echo(rows[-1], err=True)
    header = "Removed", "Thousands of steps to 1,023", "Crashing states on Hard"
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
