"""The exact pipes per crash of plain `flappy train` on each challenge, and its CPU time."""

import statistics

import click

from benchmarks.common import (
    FLAPPY,
    REPORTED_TRAINING_SEED,
    RUN_NAME,
    compute_exact_pipes_per_crash,
    record_run,
)
from game.lab.agent import Agent
from game.lab.rule_sets import CHALLENGES


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=5)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.argument("names", nargs=-1, type=click.Choice(list(CHALLENGES)))
def main(seed_count: int, first_seed: int, names: tuple[str, ...]) -> None:
    for name in names or CHALLENGES:
        rates = []
        for seed in range(first_seed, first_seed + seed_count):
            command = FLAPPY, "train", RUN_NAME, "--rules", name, "--seed", seed
            record = record_run(command, counts_cpu_time=True)
            rates.append(compute_exact_pipes_per_crash(Agent(record.get_best())))
            print(f"{name}, seed {seed}: {rates[-1]:,.0f} in {record.seconds:.0f} s", flush=True)
        print(f"{name}: median {statistics.median(rates):,.0f}", flush=True)


if __name__ == "__main__":
    main()
