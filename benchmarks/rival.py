"""The Rival's levels, as a player who wins every race meets them: win rates and waiting times.

Each level races the previous one on unseen pipes, by the rule of Versus. A draw is not a win.
"""

import statistics
import time
from collections.abc import Sequence
from itertools import product

import click
import numpy as np
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from benchmarks.common import REPORTED_EPISODE_SEED, REPORTED_TRAINING_SEED, create_temporary_store
from game.jobs import run_to_completion
from game.lab.evaluation.results import EvaluationResult, evaluate_policy
from game.lab.rival.levels import Rival
from game.lab.rival.training import MIN_MEDIAN_SCORE, MIN_WIN_RATE, RivalTrainer
from game.lab.rule_sets import load_rules
from game.world.outcomes import EpisodeResult, decide_outcome
from game.world.rules import DIFFICULTIES, GameVariant


def list_wins(later: EvaluationResult, earlier: EvaluationResult) -> list[bool]:
    """Omits the races that are undecided because both birds reached the cap."""
    pairs = (
        [EpisodeResult(score, 0, score < later.max_score) for score in scores]
        for scores in zip(later.scores, earlier.scores, strict=True)
    )
    outcomes = (decide_outcome("versus", player, opponent) for player, opponent in pairs)
    return [outcome == "win" for outcome in outcomes if outcome]


def format_rate(successes: Sequence[bool]) -> str:
    if not successes:
        return "undecided"
    low, high = binomtest(sum(successes), len(successes)).proportion_ci()
    return f"{np.mean(successes):.0%} of {len(successes):,} ({low:.0%} to {high:.0%})"


@click.command(help=__doc__)
@click.option("--seeds", "seed_count", default=3)
@click.option("--first-seed", default=REPORTED_TRAINING_SEED)
@click.option("--game-seed", default=REPORTED_EPISODE_SEED)
@click.option("--rules", "names", multiple=True, default=[*DIFFICULTIES, "Moon", "Anvil", "Canyon"])
@click.option("--games", "episode_count", default=200)
@click.option("--max-score", default=100)
def main(
    seed_count: int,
    first_seed: int,
    game_seed: int,
    names: list[str],
    episode_count: int,
    max_score: int,
) -> None:
    threadpool_limits(1)
    waits, first_level_rates, win_rates = [], [], []
    for name, seed in product(names, range(first_seed, first_seed + seed_count)):
        print(f"{name}, seed {seed}")
        with create_temporary_store() as store:
            rule_set = name if name in DIFFICULTIES else load_rules(store.data_directory, name)
            rival = Rival(store.data_directory, GameVariant(rule_set))
            rival.start_over(seed)
            trainer, previous = RivalTrainer(rival), None
            while rival.can_improve:
                rival.request_training()
                start_seconds = time.process_time()
                run_to_completion(trainer.train_next_level())
                waits.append(time.process_time() - start_seconds)
                if rival.state.has_stalled:
                    print(f"  no gain ({waits[-1]:.1f} s)", flush=True)
                    continue
                arguments = rival.variant, episode_count, max_score, game_seed + seed
                result = run_to_completion(evaluate_policy(rival.load_agent(), *arguments))
                if previous:
                    label, successes = "beats the previous level", list_wins(result, previous)
                    win_rates.append(np.mean(successes or 0))
                else:
                    label = f"passes {MIN_MEDIAN_SCORE} pipes"
                    successes = [score >= MIN_MEDIAN_SCORE for score in result.scores]
                    first_level_rates.append(np.mean(successes))
                print(
                    f"  level {rival.level.level} ({waits[-1]:.1f} s): "
                    f"{result.estimate_pipes_per_crash().format_value()} pipes per crash, "
                    f"{label} in {format_rate(successes)}",
                    flush=True,
                )
                previous = result
    print(
        f"Level 1 passes {MIN_MEDIAN_SCORE} pipes: median {np.median(first_level_rates):.0%} of "
        f"games, least {min(first_level_rates):.0%}.\n"
        f"Win rate of a later level: median {np.median(win_rates):.0%}, "
        f"least {min(win_rates):.0%}; "
        f"{sum(rate >= MIN_WIN_RATE for rate in win_rates)} of {len(win_rates)} reach 2 in 3.\n"
        f"CPU seconds for a level: median {statistics.median(waits):.1f}, worst {max(waits):.1f}."
    )


if __name__ == "__main__":
    main()
