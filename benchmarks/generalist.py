"""One agent on the five built-in courses, and on random courses where perfect play is possible.

It skips a random course whose gravity, flap, fastest fall and pipe speed occur together in the
agent's training. The built-in courses' figures are exact, and the others are simulated.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count, islice

import click

from benchmarks.common import (
    MAX_CRASH_COUNT,
    REPORTED_EPISODE_SEED,
    REPORTED_TRAINING_SEED,
)
from benchmarks.custom_rules import sample_rules
from game.api.arguments import open_store
from game.jobs import run_to_completion
from game.lab.agent import Agent, load_agent
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.metrics import PipesPerCrash, get_exact_pipes_per_crash
from game.lab.evaluation.results import evaluate_policy
from game.lab.rule_sets import BUILT_IN_RULES_DIRECTORY, load_rules
from game.lab.study.report import format_markdown_table
from game.world.rules import CustomRules, GameRules, GameVariant

COURSE_NAMES = "Anvil", "Canyon", "Hummingbird", "Moon", "Sprint"
TARGET_PIPES_PER_CRASH = 1000
EPISODE_COUNT = 100


def is_unseen(agent: Agent, rules: GameRules) -> bool:
    """Whether no member of the agent's mixture can have the physics of `rules`."""
    for member in agent.mixture:
        fixed, choices = member.parse_values()
        if all(
            getattr(rules, key) in choices.get(key, [getattr(GameRules(**fixed), key)])
            for key in ("gravity", "flap_velocity", "max_velocity", "pipe_speed")
        ):
            return False
    return True


def measure_course(agent: Agent, max_score: int, seed: int, course: CustomRules) -> PipesPerCrash:
    if course.name in COURSE_NAMES:  # they have few gaps, so a search is quick
        verification = run_to_completion(verify_policy(agent, GameVariant(course))).result
        return get_exact_pipes_per_crash(verification)
    for result in evaluate_policy(agent, GameVariant(course), EPISODE_COUNT, max_score, seed):
        if result.crash_count >= MAX_CRASH_COUNT and max(result.scores) >= 20:
            # The episodes that still run count as capped here.
            break
    return result.estimate_pipes_per_crash()


def format_row(course: CustomRules, figure: PipesPerCrash) -> list[object]:
    rules = course.rules
    return [
        course.name,
        *(rules.gravity, rules.flap_velocity, rules.max_velocity, rules.pipe_speed),
        rules.pipe_distance,
        min(rules.gap_sizes),
        f"{rules.gap_tops[0]} to {rules.gap_tops[-1]}",
        figure.format_value(),
        figure.format_interval(),
    ]


@click.command(help=__doc__)
@click.argument("reference", metavar="AGENT", default="generalist")
@click.option("--courses", "course_count", default=50, help="How many random courses.")
@click.option("--max-score", default=60, help="Of each of 100 episodes.")
@click.option("--tuning", is_flag=True, help="Use other courses and seeds, and no built-in course.")
@click.option("--workers", "worker_count", type=int)
def main(reference, course_count, max_score, tuning, worker_count):
    agent = load_agent(open_store(), reference)
    built_in = [] if tuning else [load_rules(BUILT_IN_RULES_DIRECTORY, n) for n in COURSE_NAMES]
    assert all(is_unseen(agent, each.rules) for each in built_in)
    seeds = count(101 if tuning else REPORTED_TRAINING_SEED)
    candidates = (CustomRules(str(seed), sample_rules(seed)) for seed in seeds)
    unseen = (each for each in candidates if is_unseen(agent, each.rules))
    courses = [*built_in, *islice(unseen, course_count)]
    seed = 10_000_000 if tuning else REPORTED_EPISODE_SEED
    with ProcessPoolExecutor(worker_count) as pool:
        figures = list(pool.map(partial(measure_course, agent, max_score, seed), courses))
    header = "Course", "Gravity", "Flap", "Fall", "Speed", "Distance", "Gap", "Tops"
    rows = list(map(format_row, courses, figures, strict=True))
    print(format_markdown_table((*header, "Pipes per crash", "95% interval"), rows))
    random_figures = figures[len(built_in) :]
    estimate_count = sum(each.value >= TARGET_PIPES_PER_CRASH for each in random_figures)
    bound_count = sum(each.low >= TARGET_PIPES_PER_CRASH for each in random_figures)
    print(
        f"\nOf {course_count} random courses, {estimate_count} reach {TARGET_PIPES_PER_CRASH:,} "
        f"pipes per crash, and {bound_count} do so with their whole interval."
    )


if __name__ == "__main__":
    main()
