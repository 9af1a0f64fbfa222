"""Whole games of Stump it by a simulated player: the levels, and the CPU time of each lesson.

The player is assumed to think until the background training of a late level has ended.
"""

import statistics
import time
from itertools import product

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import REPORTED_TRAINING_SEED, create_temporary_store
from game.jobs import run_to_completion
from game.lab.rule_sets import load_rules
from game.lab.stump.levels import StumpGame
from game.lab.stump.training import StumpTrainer
from game.world.rules import DIFFICULTIES, GameVariant

MAX_PLACEMENT_COUNT = 60  # for one level; then the simulated player takes the answer
EXTREME_GAP_WEIGHT = 4


def play_level(game: StumpGame, rng: np.random.Generator) -> int | None:
    """Place random pipes, mostly the highest and lowest, and start again two pipes over par.

    Returns the count of placements, or None if it took the answer.
    """
    episode, tops = game.create_episode(), game.variant.rules.gap_tops
    choices = [*tops, *[tops[0], tops[-1]] * (EXTREME_GAP_WEIGHT - 1)]
    for placement_count in range(1, MAX_PLACEMENT_COUNT + 1):
        kept_tops = episode.tops if len(episode.tops) < len(game.level.answer) + 2 else []
        episode.set_tops([*kept_tops, int(rng.choice(choices))])
        episode.run()
        if episode.crashed:
            if len(episode.tops) < len(game.level.answer):
                raise RuntimeError(f"{episode.tops} is shorter than {game.level.answer}")
            game.add_trap(tuple(episode.tops))
            return placement_count
    game.add_trap(game.reveal_answer(len(game.level.answer)))
    return None


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=5)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.option("--rules", "names", multiple=True, default=["hard"])
def main(seed_count: int, first_seed: int, names: list[str]) -> None:
    threadpool_limits(1)
    lesson_seconds, level_counts, unaided_counts = [], [], []
    for name, seed in product(names, range(first_seed, first_seed + seed_count)):
        with create_temporary_store() as store:
            rule_set = name if name in DIFFICULTIES else load_rules(store.data_directory, name)
            game = StumpGame(store.data_directory, GameVariant(rule_set))
            game.start_over(seed)
            trainer, rng, unaided_count = StumpTrainer(game), np.random.default_rng(seed), 0
            print(f"{name}, seed {seed}")
            while not game.is_perfect:
                number, par = game.level_number, len(game.level.answer)
                placement_count = play_level(game, rng)
                unaided_count += placement_count is not None
                start_seconds = time.process_time()
                while trainer.train_in_background():
                    pass
                background_seconds = time.process_time() - start_seconds
                game.request_training()
                start_seconds = time.process_time()
                run_to_completion(trainer.train_next_level())
                lesson_seconds.append(time.process_time() - start_seconds)
                outcome = f"found in {placement_count} placements" if placement_count else "answer"
                print(
                    f"  level {number}: par {par}, {outcome}; "
                    f"background {background_seconds:.1f} s, "
                    f"lesson {lesson_seconds[-1]:.1f} s, to step {trainer.step_count:,}",
                    flush=True,
                )
            level_counts.append(game.level_number - 1)
            unaided_counts.append(unaided_count)
    print(
        f"Levels before the proof: {sorted(level_counts)}. "
        f"Solved without the answer: {sorted(unaided_counts)}. CPU seconds for a lesson: "
        f"median {statistics.median(lesson_seconds):.1f}, worst {max(lesson_seconds):.1f}."
    )


if __name__ == "__main__":
    main()
