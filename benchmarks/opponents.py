"""Calibrates the Versus opponents' timing errors, and measures them on other seeds.

It rewrites game/lab/evaluation/opponents.json and the table in docs/results.md.
"""

import math
from itertools import product
from pathlib import Path

import click
import msgspec
import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.common import load_pretrained_agent
from game.jobs import run_to_completion
from game.lab.evaluation.opponents import CALIBRATION_PATH, CHARACTERS, Handicap, read_calibration
from game.lab.evaluation.timing_errors import TimingErrorRollout
from game.lab.study.report import format_markdown_table
from game.world.rules import DIFFICULTIES, SPACINGS, GameVariant
from game.world.simulation import Simulation

CALIBRATION_SEED, MEASUREMENT_SEED = 10_000_000, 3_000_000
INITIAL_MEAN_ERROR = 0.6
# Each round spreads a fraction of the episodes from the estimate / ratio to the estimate * ratio.
ROUNDS = ((12, 0.15), (1.6, 0.3), (1.15, 0.7))

MANUAL_PATH = Path(__file__).parents[1] / "docs" / "results.md"
TABLE_MARKER = "<!-- ladder -->"


def measure_scores(character, variant, mean_errors, max_score, seed):
    """Play one episode for each of `mean_errors`."""
    simulation = Simulation(seed + np.arange(len(mean_errors)), variant.rules, variant.spacing)
    agent, rng = load_pretrained_agent(character.agent_name), np.random.default_rng(seed)
    rollout = TimingErrorRollout(agent, simulation, mean_errors, character.profile, rng)
    run_to_completion(rollout.run_episodes(max_score))
    return rollout.scores


def fit_mean_error(mean_errors, scores, target_median):
    """Fit the probability of exceeding `target_median` as logistic in log error; solve for 0.5."""
    exceeded = (np.sign(scores - target_median) + 1) / 2
    log_errors = np.log(mean_errors)

    def compute_negative_log_likelihood(parameters):
        logits = parameters[1] * (parameters[0] - log_errors)
        return np.sum(np.logaddexp(0, logits) - exceeded * logits)

    bounds = [(log_errors.min(), log_errors.max()), (1, 30)]
    fit = minimize(compute_negative_log_likelihood, [log_errors.mean(), 4], bounds=bounds)
    return math.exp(fit.x[0])


def calibrate_handicap(character, variant, episode_count):
    target_median = character.target_median_score
    mean_error, all_errors, all_scores = INITIAL_MEAN_ERROR, [], []
    for ratio, fraction in ROUNDS:
        errors = np.geomspace(1 / ratio, ratio, math.ceil(fraction * episode_count)) * mean_error
        seed = CALIBRATION_SEED + len(all_errors)
        all_scores.extend(measure_scores(character, variant, errors, target_median + 1, seed))
        all_errors.extend(errors)
        mean_error = fit_mean_error(np.array(all_errors), np.array(all_scores), target_median)
    mean_error = float(f"{mean_error:.3g}")
    errors, max_score = np.full(episode_count, mean_error), 3 * target_median // 2 + 2
    median = np.median(measure_scores(character, variant, errors, max_score, MEASUREMENT_SEED))
    if median >= max_score:
        raise click.ClickException(f"The median on {variant.key} is capped at {max_score}.")
    return Handicap(mean_error, float(median))


def format_table(calibration):
    rows = [
        [key, *(f"{each.median_score:g} ({each.mean_error:g})" for each in handicaps.values())]
        for key, handicaps in calibration.items()
    ]
    return format_markdown_table(["Setting", *CHARACTERS], rows)


@click.command(help=__doc__)
@click.option("--games", "episode_count", type=click.IntRange(20, 100_000), default=300)
@click.option(
    "--difficulty",
    "difficulties",
    type=click.Choice(DIFFICULTIES),
    multiple=True,
    default=DIFFICULTIES,
    help="Recalibrate only this one. Repeatable.",
)
def main(episode_count, difficulties):
    threadpool_limits(1)
    calibration = read_calibration()
    for variant in tqdm([GameVariant(*each) for each in product(difficulties, SPACINGS)]):
        calibration[variant.key] = {
            name: calibrate_handicap(character, variant, episode_count)
            for name, character in CHARACTERS.items()
        }
    CALIBRATION_PATH.write_bytes(msgspec.json.format(msgspec.json.encode(calibration)) + b"\n")
    table = format_table(calibration)
    before, _, after = MANUAL_PATH.read_text("utf-8").split(TABLE_MARKER)
    MANUAL_PATH.write_text(TABLE_MARKER.join([before, f"\n\n{table}\n\n", after]), "utf-8")
    print(table)


if __name__ == "__main__":
    main()
