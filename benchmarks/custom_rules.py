"""A default `flappy train --rules` on random rules under which perfect play is possible.

Each seed determines the rules and the training run. It runs one seed on each core at a time.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import click
import numpy as np

from benchmarks.common import (
    FLAPPY,
    MAX_CRASH_COUNT,
    REPORTED_EPISODE_SEED,
    REPORTED_TRAINING_SEED,
    RUN_NAME,
    record_run,
)
from game.lab.agent import Agent
from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.evaluation.results import evaluate_policy
from game.lab.rule_sets import find_rules, save_rules
from game.lab.study.report import format_markdown_table
from game.world.rule_validation import parse_rules
from game.world.rules import GameRules, GameVariant

MAX_SCORE = 200  # of each of 100 episodes


def sample_rules(seed: int) -> GameRules:
    rng = np.random.default_rng(seed)
    while True:
        size, top = rng.integers(70, 160), rng.integers(20, 140)
        values = {
            "gravity": rng.integers(1, 4),
            "flap_velocity": rng.integers(-16, -4),
            "max_velocity": rng.integers(5, 21),
            "pipe_speed": rng.integers(2, 10),
            "pipe_distance": 10 * rng.integers(12, 30),
            "gap_sizes": size + 30 * np.arange(rng.integers(1, 4)),
            "gap_tops": top + rng.integers(10, 41) * np.arange(6),
        }
        with suppress(ValueError):
            if is_perfect_play_possible(rules := parse_rules(values)):
                return rules


def measure_agent(agent: Agent, seed: int = REPORTED_EPISODE_SEED) -> str:
    for result in evaluate_policy(agent, GameVariant(agent.rule_set), 100, MAX_SCORE, seed):
        if result.crash_count >= MAX_CRASH_COUNT and result.total_score:
            break
    return format_pipes_per_crash(result.total_score, result.crash_count)


def train_seed(seed: int) -> list[object]:
    rules = sample_rules(seed)
    with tempfile.TemporaryDirectory() as directory:
        save_rules(Path(directory), "random", rules)
        path = find_rules(Path(directory), "random")
        record = record_run([FLAPPY, "train", RUN_NAME, "--rules", path, "--seed", seed])
    return [
        rules.gravity,
        rules.flap_velocity,
        rules.max_velocity,
        rules.pipe_speed,
        rules.pipe_distance,
        ", ".join(map(str, rules.gap_sizes)),
        f"{rules.gap_tops[0]} to {rules.gap_tops[-1]}",
        measure_agent(Agent(record.get_best())),
    ]


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=10)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
def main(seed_count: int, first_seed: int) -> None:
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(train_seed, range(first_seed, first_seed + seed_count)))
    header = "Gravity", "Flap", "Fall", "Speed", "Distance", "Sizes", "Tops", "Pipes per crash"
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
