"""`record`, which `flappy record` calls."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from game.api.arguments import PathArgument, RulesArgument, convert_path, convert_variant
from game.api.policies import AgentArgument, convert_policy
from game.api.reports import Evaluation
from game.lab.evaluation.measurement import measure_episodes
from game.lab.evaluation.recorder import check_error_options, record_policy
from game.lab.evaluation.results import DEFAULT_EPISODE_COUNT, DEFAULT_MAX_SCORE
from game.lab.training.dataset import STEPS_PER_MINUTE
from game.progress import create_progress_bar, update_progress_bar
from game.world.rules import Difficulty, Spacing


@dataclass(frozen=True, kw_only=True)
class Recording(Evaluation):
    steps: int
    path: Path  # of the file that holds all of the games

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"steps": self.steps, "path": str(self.path)}

    def __str__(self) -> str:
        minutes = self.steps / STEPS_PER_MINUTE
        return (
            f"{super().__str__()}\n"
            f"{minutes:,.1f} minutes of simulated play ({self.steps:,} steps) are in {self.path}"
        )


def record(
    policy: AgentArgument,
    output: PathArgument,
    *,
    difficulty: Difficulty | None = None,
    spacing: Spacing | None = None,
    rules: RulesArgument | None = None,
    games: int = DEFAULT_EPISODE_COUNT,
    max_score: int = DEFAULT_MAX_SCORE,
    seed: int = 0,
    epsilon: float = 0.0,
    timing_error: float = 0.0,
    progress: bool = True,
) -> Recording:
    """Play the games of `evaluate`, and write them to `output`: a new file, or a directory.

    `epsilon` is the probability of a random action. `timing_error` is the mean number of ticks
    by which a flap is early or late.
    """
    check_error_options(epsilon, timing_error)
    policy = convert_policy(policy)
    variant = convert_variant(policy.rule_set, difficulty, spacing, rules)
    path = convert_path("output", output)
    job = record_policy(policy, variant, path, games, max_score, seed, epsilon, timing_error)
    with create_progress_bar(policy.name, is_visible=progress) as bar:
        for state in measure_episodes(job, None if epsilon or timing_error else policy, variant):
            update_progress_bar(bar, state.progress)
    result, figure = state.result, state.pipes_per_crash
    assert result.path and figure
    return Recording.from_result(
        policy.name, variant, seed, result, figure, steps=result.step_count, path=result.path
    )
