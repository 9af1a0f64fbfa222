"""Trains each offline method on simulated play of several amounts and qualities, on General.

It prints pipes per crash, and then times the whole default command. It takes under 10 CPU minutes.
"""

import statistics
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks.common import (
    FLAPPY,
    REPORTED_EPISODE_SEED,
    REPORTED_TRAINING_SEED,
    RUN_NAME,
    create_temporary_store,
    record_run,
)
from game.jobs import run_to_completion
from game.lab.agent import Agent, load_agent
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.evaluation.recorder import record_policy
from game.lab.evaluation.results import evaluate_policy
from game.lab.recordings import read_recordings, write_recordings
from game.lab.study.report import format_markdown_table
from game.lab.training.dataset import STEPS_PER_MINUTE, create_dataset
from game.lab.training.options import TrainingOptions
from game.lab.training.session import train
from game.world.rules import GameVariant
from saves.agent_store import AgentStore
from saves.checkpoint import DatasetSummary

VARIANT = GameVariant("general")
DEMONSTRATOR = "ddqn-general"
# The options of `flappy record`, with enough games for 20 minutes.
PLAYERS = {
    "timing-error 1.5": {"timing_error": 1.5, "episode_count": 250},
    "timing-error 0.45": {"timing_error": 0.45, "episode_count": 60},
    "epsilon 0.008": {"epsilon": 0.008, "episode_count": 70},
}
TARGET_PLAYERS, TARGET_MINUTES = list(PLAYERS)[1:], 20
METHODS = {"cloning": "Cloning", "dqn": "DQN", "ddqn": "Double DQN", "cql": "CQL"}
EPISODE_COUNT, MAX_SCORE = 100, 300


def write_dataset(store: AgentStore, player: str, minutes: int, seed: int) -> DatasetSummary:
    """Write exactly `minutes` of play to `get_dataset_path`. Each seed has its own games."""
    episode_seed = REPORTED_EPISODE_SEED + 1000 * seed  # evaluation takes the first 100
    agent = load_agent(store, DEMONSTRATOR)
    job = record_policy(agent, VARIANT, store.data_directory, seed=episode_seed, **PLAYERS[player])
    recordings = read_recordings(run_to_completion(job).path)
    dataset = create_dataset("", recordings, None, lambda _: None, minutes * STEPS_PER_MINUTE)
    write_recordings(get_dataset_path(store), dataset.recordings)
    summary = dataset.summarize()
    assert summary.step_count == minutes * STEPS_PER_MINUTE, f"{player} has too few games"
    return summary


def get_dataset_path(store: AgentStore) -> Path:
    return store.data_directory / "dataset.flappy"


def measure_pipes_per_crash(agent: Agent) -> float:
    """Without a crash, this is EPISODE_COUNT * MAX_SCORE, a lower bound."""
    job = evaluate_policy(agent, VARIANT, EPISODE_COUNT, MAX_SCORE, REPORTED_EPISODE_SEED)
    result = run_to_completion(job)
    return compute_pipes_per_crash(result.total_score, result.crash_count)


def compare_methods(player: str, minutes: int, seed: int) -> list[float]:
    """Return the pipes per crash of the dataset, and of each method's agent."""
    with create_temporary_store() as store:
        summary = write_dataset(store, player, minutes, seed)
        figures = [compute_pipes_per_crash(summary.total_score, summary.crash_count)]
        for method in METHODS:
            path = get_dataset_path(store)
            options = TrainingOptions(method, offline=path, algorithm=method, seed=seed)
            run_to_completion(train(store, options, is_single_threaded=True))
            figures.append(measure_pipes_per_crash(load_agent(store, method)))
    return figures


def time_default_command(player: str, seeds: range) -> Iterator[tuple[float, float, float]]:
    """Yield the pipes per crash of each dataset and of its agent, and the process's seconds."""
    for seed in seeds:
        with create_temporary_store() as store:
            summary = write_dataset(store, player, TARGET_MINUTES, seed)
            command = FLAPPY, "train", RUN_NAME, "--offline", get_dataset_path(store)
            record = record_run([*command, "--seed", seed])
        figure = measure_pipes_per_crash(Agent(record.get_best()))
        click.echo(f"{player}, seed {seed}: {figure:,.0f} in {record.seconds:.1f} s", err=True)
        yield (
            compute_pipes_per_crash(summary.total_score, summary.crash_count),
            figure,
            record.seconds,
        )


def format_values(values: tuple[float, ...]) -> str:
    median, low, high = (
        f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
        for value in (statistics.median(values), min(values), max(values))
    )
    return f"{median} ({low} to {high})" if len(values) > 1 else median


@click.command(help=__doc__)
@click.option(
    "--player", "players", type=click.Choice(PLAYERS), multiple=True, default=list(PLAYERS)
)
@click.option("--minutes", "amounts", type=click.IntRange(1, 20), multiple=True, default=(2, 20))
@click.option("--seeds", "seed_count", default=1, help="For each cell of the table. 0 skips it.")
@click.option("--timed-seeds", "timed_count", default=5, help="For the default command.")
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.option("--workers", type=int, help="For the table. By default, one for each core.")
def main(
    players: tuple[str, ...],
    amounts: tuple[int, ...],
    seed_count: int,
    timed_count: int,
    first_seed: int,
    workers: int | None,
) -> None:
    if seed_count:
        seeds = range(first_seed, first_seed + seed_count)
        with ProcessPoolExecutor(workers) as pool:
            futures = {
                (player, minutes): [
                    pool.submit(compare_methods, player, minutes, seed) for seed in seeds
                ]
                for player in players
                for minutes in amounts
            }
            rows = []
            for (player, minutes), runs in futures.items():
                columns = zip(*(run.result() for run in runs), strict=True)
                rows.append([f"`--{player}`", str(minutes), *map(format_values, columns)])
                click.echo(rows[-1], err=True)
        print(format_markdown_table(("Player", "Minutes", "The play", *METHODS.values()), rows))
    if timed_count:
        seeds = range(first_seed, first_seed + timed_count)
        rows = []
        for player in filter(TARGET_PLAYERS.__contains__, players):
            columns = zip(*time_default_command(player, seeds), strict=True)
            rows.append([f"`--{player}`", *map(format_values, columns)])
        print(format_markdown_table(("Player", "The play", "The agent", "Seconds"), rows))


if __name__ == "__main__":
    main()
