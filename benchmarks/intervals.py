"""How often the 95% interval of pipes per crash holds the exact figure, at several score caps.

Each agent plays one pool of episodes, from which the evaluations are sampled.
"""

import click
import numpy as np

from benchmarks.common import REPORTED_EPISODE_SEED, load_pretrained_agent
from game.api.arguments import convert_variant
from game.jobs import run_to_completion
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.metrics import estimate_pipes_per_crash, get_exact_pipes_per_crash
from game.lab.evaluation.results import evaluate_policy
from game.lab.study.report import format_markdown_table

CASES = (  # an agent, and a difficulty or custom rules
    ("champion", None, "Sprint"),
    ("champion", None, "Canyon"),
    ("q-table-general", None, "Sprint"),
    ("dqn-easy", "hard", None),
)
SCORE_CAPS = 5, 20, 100, 3000


@click.command(help=__doc__)
@click.option("--pool", "pool_size", default=20_000)
@click.option("--games", "episode_count", default=100)
@click.option("--evaluations", "evaluation_count", default=400)
def main(pool_size: int, episode_count: int, evaluation_count: int) -> None:
    rng, rows = np.random.default_rng(0), []
    for name, difficulty, rules in CASES:
        agent = load_pretrained_agent(name)
        variant = convert_variant("general", difficulty, None, rules)
        verification = run_to_completion(verify_policy(agent, variant)).result
        exact = get_exact_pipes_per_crash(verification).value
        job = evaluate_policy(agent, variant, pool_size, max(SCORE_CAPS), REPORTED_EPISODE_SEED)
        pool = np.array(run_to_completion(job).scores)
        samples = rng.choice(pool, (evaluation_count, episode_count))
        row = [f"{name} on {variant.name}", f"{exact:.2f}"]
        row.append(f"{pool.mean():.2f} +- {pool.std() / pool_size**0.5:.2f}")
        for cap in SCORE_CAPS:
            figures = [estimate_pipes_per_crash(s.clip(max=cap), sum(s < cap)) for s in samples]
            coverage = np.mean([each.low <= exact <= each.high for each in figures])
            row.append(f"{coverage:.1%} ({np.median([each.value for each in figures]):.1f})")
        rows.append(row)
    header = "Agent", "Exact", "Mean score", *(f"Cap {cap} (median)" for cap in SCORE_CAPS)
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    main()
