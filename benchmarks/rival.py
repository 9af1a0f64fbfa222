"""The Rival's levels, as a player who wins every race meets them: scores and waiting times."""

import statistics
import time
from itertools import product

import click
from threadpoolctl import threadpool_limits

from benchmarks.common import REPORTED_EPISODE_SEED, REPORTED_TRAINING_SEED, create_temporary_store
from game.jobs import run_to_completion
from game.lab.evaluation.results import evaluate_policy
from game.lab.rival.levels import Rival, get_pipes_per_crash
from game.lab.rival.training import RivalTrainer
from game.lab.rule_sets import load_rules
from game.world.rules import DIFFICULTIES, GameVariant


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=3)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.option("--rules", "names", multiple=True, default=[*DIFFICULTIES, "Moon", "Anvil", "Canyon"])
@click.option("--evaluate/--no-evaluate", default=True, help="Measure each level on unseen pipes.")
def main(seed_count: int, first_seed: int, names: list[str], evaluate: bool) -> None:
    threadpool_limits(1)
    waits, level_counts, gains = [], [], []
    for name, seed in product(names, range(first_seed, first_seed + seed_count)):
        with create_temporary_store() as store:
            rule_set = name if name in DIFFICULTIES else load_rules(store.data_directory, name)
            rival = Rival(store.data_directory, GameVariant(rule_set))
            rival.start_over(seed)
            trainer = RivalTrainer(rival)
            cells, previous_pipes = [], get_pipes_per_crash(rival.level)
            while rival.can_improve:
                rival.request_training()
                start_seconds = time.process_time()
                run_to_completion(trainer.train_next_level())
                waits.append(time.process_time() - start_seconds)
                pipes_per_crash = get_pipes_per_crash(rival.level)
                if evaluate and not rival.state.has_stalled:
                    job = evaluate_policy(
                        rival.load_agent(), rival.variant, 200, 150, REPORTED_EPISODE_SEED
                    )
                    pipes_per_crash = run_to_completion(job).pipes_per_crash
                    gains.append(pipes_per_crash > previous_pipes)
                    previous_pipes = pipes_per_crash
                text = "no gain" if rival.state.has_stalled else f"{pipes_per_crash:,.1f}"
                cells.append(f"L{rival.level.level} {text} ({waits[-1]:.1f} s)")
            level_counts.append(len(rival.levels))
            print(f"{name}, seed {seed}: {', '.join(cells)}", flush=True)
    print(
        f"Levels: median {statistics.median(level_counts)}, least {min(level_counts)}. "
        f"CPU seconds for a level: median {statistics.median(waits):.1f}, "
        f"90% under {statistics.quantiles(waits, n=10)[-1]:.1f}, worst {max(waits):.1f}."
    )
    if evaluate:
        print(f"Better than the previous level on unseen pipes: {sum(gains)} of {len(gains)}.")


if __name__ == "__main__":
    main()
