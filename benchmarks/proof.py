"""Whole-process time for `flappy train` to end with no crashing state.

It runs one seed on each core at a time. Further arguments go to `flappy train`.
"""

import math
from concurrent.futures import ProcessPoolExecutor

import click

from benchmarks.common import FLAPPY, REPORTED_TRAINING_SEED, RUN_NAME, record_run
from benchmarks.skill import print_seconds


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.option("--seeds", "seed_count", default=30)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.argument("arguments", nargs=-1)
def main(seed_count: int, first_seed: int, arguments: tuple[str, ...]) -> None:
    seeds = range(first_seed, first_seed + seed_count)
    commands = [[FLAPPY, "train", RUN_NAME, "--seed", seed, *arguments] for seed in seeds]
    seconds = []
    with ProcessPoolExecutor() as pool:
        for seed, record in zip(seeds, pool.map(record_run, commands), strict=True):
            metrics = record.get_best().metadata.metrics
            seconds.append(record.seconds if metrics.crashing_state_count == 0 else math.inf)
            print(
                f"seed {seed}: {metrics.crashing_state_count} crashing at {metrics.step_count:,} "
                f"steps, {record.seconds:.0f} s, {record.peak_memory_bytes / 2**20:.0f} MB",
                flush=True,
            )
    print_seconds("To no crashing state", seconds)


if __name__ == "__main__":
    main()
