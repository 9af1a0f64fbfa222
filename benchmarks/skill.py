"""The headline: whole-process time from `flappy train` to the thesis's mean."""

import math
import statistics
from concurrent.futures import ProcessPoolExecutor

import click

from benchmarks.common import (
    FLAPPY,
    REPORTED_EPISODE_SEED,
    REPORTED_TRAINING_SEED,
    RUN_NAME,
    RunRecord,
    record_run,
)
from game.lab.agent import Agent
from game.lab.evaluation.results import evaluate_policy
from game.world.rules import Difficulty, GameVariant

THESIS_MEANS: dict[Difficulty, int] = {"general": 1023, "hard": 450}
TIMEOUT_SECONDS = 15  # a run that has not reached the mean by then counts as infinitely slow


def has_timed_out(record: RunRecord) -> bool:
    return record.seconds > TIMEOUT_SECONDS


def find_seconds_to_mean(record: RunRecord) -> float:
    """Return when the first checkpoint was written whose mean score exceeds the thesis's."""
    for seconds, checkpoint in record.checkpoints:
        variant = GameVariant(checkpoint.metadata.difficulty)
        results = evaluate_policy(Agent(checkpoint), variant, seed=REPORTED_EPISODE_SEED)
        # The mean only grows as the episodes continue, so the evaluation can end early.
        if any(result.mean_score > THESIS_MEANS[variant.name] for result in results):
            return seconds
    return math.inf


def print_seconds(title: str, seconds: list[float]) -> None:
    each = ", ".join(f"{value:.1f}" for value in seconds)
    print(
        f"{title}: median {statistics.median(seconds):.1f} s, worst {max(seconds):.1f} s ({each})"
    )


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=10)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.option("--difficulty", "difficulties", multiple=True, default=list(THESIS_MEANS))
@click.option("--baseline", help="Another release's `flappy` executable, to time on General.")
def main(
    seed_count: int, first_seed: int, difficulties: list[Difficulty], baseline: str | None
) -> None:
    records: dict[str, list[RunRecord]] = {}
    for seed in range(first_seed, first_seed + seed_count):
        arguments = "train", RUN_NAME, "--seed", seed
        for difficulty in difficulties:
            record = record_run([FLAPPY, *arguments, "--difficulty", difficulty], has_timed_out)
            records.setdefault(difficulty, []).append(record)
        if baseline:
            record = record_run([baseline, *arguments], has_timed_out)
            records.setdefault("baseline", []).append(record)
    print("Trained. What follows is not timed.", flush=True)
    with ProcessPoolExecutor() as pool:
        for title, runs in records.items():
            print_seconds(
                f"{title}, to the thesis's mean", list(pool.map(find_seconds_to_mean, runs))
            )


if __name__ == "__main__":
    main()
