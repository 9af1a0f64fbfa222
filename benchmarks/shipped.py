"""Trains the pretrained agents, and measures them for the library and for docs/results.md.

python -m benchmarks.shipped train|evaluate|verify [NAME...]
python -m benchmarks.shipped tables
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import filelock
import msgspec
import numpy as np

from benchmarks.common import (
    FLAPPY,
    REPORTED_EPISODE_SEED,
    create_temporary_store,
    load_pretrained_agent,
)
from game.jobs import run_to_completion
from game.lab.agent import Agent
from game.lab.analysis.reachability import verify_policy
from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.evaluation.results import evaluate_policy
from game.lab.rule_sets import CHALLENGES
from game.lab.study.report import format_markdown_table
from game.lab.study.thesis_results import get_thesis_mean
from game.world.observations import FeatureSpec
from game.world.rules import DIFFICULTIES, SPACINGS, GameVariant, Spacing
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import SUFFIX
from saves.files import write_atomically
from saves.results import PRETRAINED_RESULTS_PATH, EvaluationSummary, Result, Results

# Seed 1 of Double DQN on General is the champion.
COMMANDS = {
    f"{algorithm}-{difficulty}": f"train --algorithm {algorithm} --difficulty {difficulty} "
    "--preset careful --seed 2"
    for difficulty, algorithm in product(DIFFICULTIES, ("dqn", "ddqn"))
} | {
    "q-table-hard": "train --algorithm q-table --difficulty hard --seed 1 --steps 80000000",
    "q-table-general": "train --algorithm q-table --difficulty general --seed 1 --steps 80000000",
    "champion": "champion --seed 1",
    "generalist": "train --rules Random --seed 1 --steps 30000000 --learning-rate 0.0025 "
    "--set hidden_sizes=192,128,64 --set num_envs=512 --set batch_size=512 "
    "--set risk_weight_offset=0.1",
    **{name.lower(): f"train --rules {name} --seed 1021" for name in CHALLENGES},
}
MIN_CRASH_COUNT, MIN_TOTAL_SCORE = 30, 300_000  # a figure rests on one or the other
FLAP_PERIOD = 19


class PeriodicPolicy:
    """Ignores its observations. It flaps on tick 0, and every FLAP_PERIOD ticks from `offset`."""

    observation_spec = FeatureSpec()

    def __init__(self, offset: int) -> None:
        self._offset = offset
        self._tick = -1

    def select_actions(self, observations: np.ndarray) -> np.ndarray:
        self._tick += 1
        is_due = self._tick >= self._offset and (self._tick - self._offset) % FLAP_PERIOD == 0
        return np.full(len(observations), self._tick == 0 or is_due)


def read_pretrained_results() -> Results:
    return msgspec.json.decode(PRETRAINED_RESULTS_PATH.read_bytes(), type=Results)


def get_spacings(agent: Agent) -> tuple[Spacing, ...]:
    return SPACINGS[:1] if agent.metadata.algorithm == "q-table" else SPACINGS


def train_agent(name: str) -> None:
    with create_temporary_store() as store:
        subprocess.run([FLAPPY, *COMMANDS[name].split(), f"new-{name}"], check=True)
        data = store.resolve_path(f"new-{name}").read_bytes()
    write_atomically(PRETRAINED_DIRECTORY / f"{name}{SUFFIX}", data)


def evaluate_agent(name: str) -> None:
    agent = load_pretrained_agent(name)
    for spacing in get_spacings(agent):
        variant = GameVariant(agent.rule_set, spacing)
        result = run_to_completion(evaluate_policy(agent, variant, seed=REPORTED_EPISODE_SEED))
        while result.crash_count < MIN_CRASH_COUNT and result.total_score < MIN_TOTAL_SCORE:
            seed = REPORTED_EPISODE_SEED + len(result.scores)
            more = run_to_completion(evaluate_policy(agent, variant, 30, seed=seed))
            crash_count = result.crash_count + more.crash_count
            result = replace(result, scores=result.scores + more.scores, crash_count=crash_count)
        record_result(agent, variant, result.summarize())
        record_result(agent, variant, result.estimate_pipes_per_crash().to_estimate())


def verify_agent(name: str) -> None:
    agent = load_pretrained_agent(name)
    if agent.mixture:  # it has no course of its own: see benchmarks/generalist.py
        return
    difficulties = DIFFICULTIES if name == "champion" else [agent.rule_set]
    for variant in map(GameVariant._make, product(difficulties, get_spacings(agent))):
        start_time = time.perf_counter()
        result = run_to_completion(verify_policy(agent, variant)).result
        print(f"{time.perf_counter() - start_time:.1f} s:", end=" ")
        record_result(agent, variant, result)


def record_result(agent: Agent, variant: GameVariant, result: Result) -> None:
    """Also removes the results of weights that no longer ship."""
    print(agent.name, variant.key, result, flush=True)
    fingerprints = {load_pretrained_agent(name).fingerprint for name in COMMANDS}
    with filelock.FileLock(Path(tempfile.gettempdir()) / "flappy-shipped-results.lock"):
        results = read_pretrained_results()
        results.agents = {key: each for key, each in results.agents.items() if key in fingerprints}
        results.add_result(agent.fingerprint, variant.key, result)
        text = json.dumps(msgspec.to_builtins(results), indent=1, sort_keys=True)
        write_atomically(PRETRAINED_RESULTS_PATH, f"{text}\n".encode())


def evaluate_periodic_policy(variant: GameVariant) -> EvaluationSummary:
    """The offset, which sets the height that the bird holds, is chosen on other seeds."""

    def get_tuning_score(offset: int) -> int:
        job = evaluate_policy(PeriodicPolicy(offset), variant, max_score=100)
        return run_to_completion(job).total_score

    policy = PeriodicPolicy(max(range(1, 31), key=get_tuning_score))
    return run_to_completion(
        evaluate_policy(policy, variant, seed=REPORTED_EPISODE_SEED)
    ).summarize()


def format_summary(summary: EvaluationSummary | None) -> str:
    if summary is None:
        return ""
    figure = format_pipes_per_crash(summary.total_score, summary.crash_count)
    return f"{figure} ({summary.crash_count})"


def print_table() -> None:
    rows = []
    for difficulty in DIFFICULTIES:
        variants = [GameVariant(difficulty, spacing) for spacing in SPACINGS]
        for agent in map(load_pretrained_agent, COMMANDS):
            if agent.metadata.difficulty != difficulty or agent.mixture:
                continue
            results = read_pretrained_results().get_agent(agent.fingerprint)
            searches = [results.verifications.get(variant.key) for variant in variants]
            thesis_means = []
            if agent.name.startswith(("dqn", "ddqn")):
                thesis_means = [
                    get_thesis_mean(agent.metadata.algorithm, *each) for each in variants
                ]
            rows.append(
                [
                    f"`{agent.name}`",
                    f"{agent.metadata.step_count:,}",
                    *(format_summary(results.evaluations.get(each.key)) for each in variants),
                    " / ".join(f"{each.crashing_state_count:,}" for each in searches if each),
                    " / ".join(f"{mean:,.0f}" for mean in thesis_means),
                ]
            )
        blind = [format_summary(evaluate_periodic_policy(variant)) for variant in variants]
        rows.append([f"blind, {difficulty}", "", *blind, "", ""])
    header = "Agent", "Steps", "Standard", "Wide", "Crashing states", "Thesis's mean"
    print(format_markdown_table(header, rows))


if __name__ == "__main__":
    action, *names = sys.argv[1:]
    if action == "tables":
        print_table()
    else:
        for each in names or COMMANDS:
            {"train": train_agent, "evaluate": evaluate_agent, "verify": verify_agent}[action](each)
