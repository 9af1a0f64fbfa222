"""Pipes per crash on General, and CPU time, of the textbook preset and of a network on features."""

import statistics

import click

from benchmarks.common import (
    FLAPPY,
    REPORTED_TRAINING_SEED,
    RUN_NAME,
    measure_pipes_per_crash,
    record_run,
)

RECIPES = {
    "textbook": ("--preset", "textbook"),
    "features": ("--steps", "256000", "--set", "observation.kind=features"),
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(RECIPES)))
@click.option("--seeds", "seed_count", default=5)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
def main(names: tuple[str, ...], seed_count: int, first_seed: int) -> None:
    for name in names or RECIPES:
        rates, seconds = [], []
        for seed in range(first_seed, first_seed + seed_count):
            command = FLAPPY, "train", RUN_NAME, "--seed", seed, *RECIPES[name]
            record = record_run(command, counts_cpu_time=True)
            rate, text = measure_pipes_per_crash(record.get_best())
            print(f"{name}, seed {seed}: {text} in {record.seconds:.0f} CPU s", flush=True)
            rates.append(rate)
            seconds.append(record.seconds)
        print(
            f"{name}: median {statistics.median(rates):,.0f} pipes per crash "
            f"in {statistics.median(seconds):.0f} CPU s"
        )


if __name__ == "__main__":
    main()
