"""The data behind the pass marks and the similarity thresholds, and the time to mark a class."""

import io
import itertools
import json
import resource
import runpy
import subprocess
import time
import zipfile
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks.common import FLAPPY, create_temporary_store
from game import api
from game.jobs import run_to_completion
from game.lab.evaluation.results import get_episode_seeds, play_episodes
from game.lab.evaluation.rollout import Rollout
from game.lab.evaluation.tournament.similarity import Signature, load_pretrained_signatures
from game.lab.exercises.play_checks import MAX_SCORE
from game.lab.exercises.questions import CHALLENGE_CHECK, POLICY_CHECK
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import Checkpoint, encode_checkpoint, read_checkpoint

SOLUTIONS_DIRECTORY = Path(__file__).parents[1] / "tests" / "lab" / "exercises" / "solutions"
FIRST_SEED = 3_000_000


@click.group(help=__doc__)
def main() -> None:
    pass


def create_rule(threshold: int, velocity_weight: int = 0):
    return api.create_policy(
        lambda batch: batch[:, 1] - velocity_weight * batch[:, 2] < threshold,
        batched=True,
        name=f"height{' - velocity' * velocity_weight} < {threshold}",
    )


@main.command()
@click.option("--seeds", "seed_count", default=30)
def marks(seed_count: int) -> None:
    """The range of each policy's mean score over the values of `flappy grade --seed`."""
    solution = runpy.run_path(str(SOLUTIONS_DIRECTORY / "q6_challenge.py"))
    planner = api.create_policy(
        solution["select_actions"], solution["OBSERVATION"], batched=True, name="value iteration"
    )
    for check, policies in (
        (POLICY_CHECK, [*map(create_rule, (20, 30, 38)), create_rule(30, 1)]),
        (CHALLENGE_CHECK, [*map(create_rule, (40, 35)), planner]),
    ):
        seeds = [
            seed
            for index in range(seed_count)
            for seed in get_episode_seeds(FIRST_SEED + index, check.episode_count)
        ]
        for policy in policies:
            job = play_episodes(partial(Rollout, policy), check.variant, seeds, MAX_SCORE)
            means = np.reshape(run_to_completion(job).scores, (seed_count, -1)).mean(axis=1)
            points = np.searchsorted(check.pass_marks, means, "right")
            print(
                f"{check.course}, {policy.name}: {means.min():.1f} to {means.max():.1f}; "
                f"seeds with 0 to 3 points: {np.bincount(points, minlength=4).tolist()}"
            )


@main.command()
@click.argument("references", metavar="AGENT...", nargs=-1)
def similarity(references: tuple[str, ...]) -> None:
    """The closest pairs among the pretrained agents and AGENTs."""
    signatures = load_pretrained_signatures() | {
        reference: Signature(api.load_agent(reference)) for reference in references
    }
    pairs = {
        f"{first}, {second}": signatures[first].compare(signatures[second])
        for first, second in itertools.combinations(signatures, 2)
    }
    print(f"{sum(each.is_match for each in pairs.values())} of {len(pairs)} pairs match")
    for key in (lambda each: each.kappa, lambda each: each.weight_similarity or 0):
        for name, pair in sorted(pairs.items(), key=lambda item: -key(item[1]))[:10]:
            print(f"{pair.is_match!s:5} kappa {pair.kappa:.3f}, {pair.weight_similarity}: {name}")
        print()


@main.command("class")
@click.option("--students", "student_count", default=30)
def time_class(student_count: int) -> None:
    """Each student hands in the reference solutions, and a pretrained agent with noise added."""
    paths = itertools.cycle(sorted(PRETRAINED_DIRECTORY.glob("*dqn-*.safetensors")))
    rng = np.random.default_rng(0)
    with create_temporary_store() as store:
        class_path = store.data_directory / "class.zip"
        with zipfile.ZipFile(class_path, "w") as archive:
            for index in range(student_count):
                agent = read_checkpoint(next(paths))
                weights = {
                    name: array * rng.normal(1, 0.3, array.shape).astype(np.float32)
                    for name, array in agent.weights.items()
                }
                data = io.BytesIO()
                with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as work:
                    checkpoint = Checkpoint(agent.metadata, weights)
                    work.writestr("best.safetensors", encode_checkpoint(checkpoint))
                    for path in SOLUTIONS_DIRECTORY.glob("*.py"):
                        work.write(path, path.name)
                name = f"Student {index}_{1000 + index}_assignsubmission_file/work.zip"
                archive.writestr(name, data.getvalue())
        for command, *options in (["grade"], ["tournament", "--budget", "0"]):
            start_time, start_cpu = time.monotonic(), get_child_cpu_seconds()
            arguments = [FLAPPY, command, class_path, "--json", *options]
            rows = json.loads(subprocess.check_output(arguments))
            assert len(rows) == student_count and not any(row["error"] for row in rows)
            assert command != "grade" or all(row["points"] == row["max_points"] for row in rows)
            seconds, cpu = time.monotonic() - start_time, get_child_cpu_seconds() - start_cpu
            print(f"{command}: {len(rows)} students in {seconds:.0f} s, {cpu:.0f} s of CPU time")


def get_child_cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    main()
