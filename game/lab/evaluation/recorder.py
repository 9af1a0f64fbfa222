"""Records a policy's episodes, optionally with simulated errors: `flappy record`."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ai.policy import EpsilonGreedyPolicy
from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.agent import BasePolicy, GamePolicy
from game.lab.evaluation.results import (
    DEFAULT_EPISODE_COUNT,
    DEFAULT_MAX_SCORE,
    EvaluationResult,
)
from game.lab.evaluation.rollout import Rollout
from game.lab.evaluation.timing_errors import MAX_ERROR_TICKS, TimingErrorRollout, TimingProfile
from game.lab.recordings import SUFFIX, write_recordings
from game.world.episode import EpisodeSpec
from game.world.recording import MAX_EPISODE_COUNT, MAX_TICKS, EpisodeRecording
from game.world.rules import ACTION_COUNT, GameVariant
from game.world.seeds import MAX_USER_SEED
from game.world.simulation import Simulation
from saves.names import encode_name

MAX_TOTAL_TICKS = 50_000_000  # which fit in one file, even with MAX_EPISODE_COUNT episodes
_MAX_NUM_ENVS = 512
_REPORT_INTERVAL_TICKS = 100


@dataclass(frozen=True)
class RecordingResult(EvaluationResult):
    step_count: int = 0
    path: Path | None = None  # of the file, once it is written


def resolve_output_path(output: Path, name: str) -> Path:
    """Return the unused file for `output`, which is a directory unless it has a suffix."""
    is_directory = output.is_dir() or not (output.suffix or output.exists())
    if not is_directory and output.exists():
        raise FlappyLabError(f"{output} exists already. Give a new file, or a directory.")
    directory = output if is_directory else output.parent
    # It must fail now, not after the episodes have been played.
    directory.mkdir(parents=True, exist_ok=True)
    if not is_directory:
        return output
    stem = encode_name(name).replace(":", "-")  # as in NAME:latest
    paths = (directory / f"{stem}-{number}{SUFFIX}" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


@limit_blas_threads
def record_policy(
    policy: BasePolicy,
    variant: GameVariant,
    output: Path,
    episode_count: int = DEFAULT_EPISODE_COUNT,
    max_score: int = DEFAULT_MAX_SCORE,
    seed: int = 0,
    epsilon: float = 0.0,
    timing_error: float = 0.0,
) -> Job[RecordingResult]:
    """Play the episodes of `evaluate_policy`, and write them to one file at or in `output`.

    `epsilon` is the probability of a random action. `timing_error` is the mean number of ticks
    by which a flap is early or late. The last value has the `path`.
    """
    for flag, value, low, high in (
        ("--games", episode_count, 1, MAX_EPISODE_COUNT),
        ("--max-score", max_score, 1, 10**9),
        ("--seed", seed, 0, MAX_USER_SEED),
        ("--epsilon", epsilon, 0, 1),
        ("--timing-error", timing_error, 0, MAX_ERROR_TICKS),
    ):
        if not low <= value <= high:
            raise FlappyLabError(f"For a recording, {flag} is from {low} to {high:,}, not {value}.")
    resolve_output_path(output, policy.name)
    errors = {"epsilon": epsilon, "timing error": timing_error}
    player = ", ".join([policy.name[:100], *(f"{k} {v:g}" for k, v in errors.items() if v)])
    rng = np.random.default_rng(seed)
    scores = np.zeros(episode_count, np.int64)
    crashed = np.zeros(episode_count, np.bool_)
    tick_counts = np.zeros(episode_count, np.int64)
    recordings = []

    def get_result() -> RecordingResult:
        progress = np.where(crashed, 1, np.maximum(scores / max_score, tick_counts / MAX_TICKS))
        counts = tuple(scores.tolist()), int(crashed.sum()), max_score
        return RecordingResult(*counts, progress.mean().item(), int(tick_counts.sum()))

    for start in range(0, episode_count, _MAX_NUM_ENVS):
        batch = slice(start, start + _MAX_NUM_ENVS)
        indices = np.arange(episode_count)[batch]
        simulation = Simulation(seed + indices, variant.rules, variant.spacing)
        rollout = _create_rollout(policy, simulation, epsilon, timing_error, rng)
        rollout.scores, rollout.crashed = scores[batch], crashed[batch]
        actions = np.zeros((MAX_TICKS + 1, len(indices)), np.uint8)  # only used pages take memory
        actions[0] = rollout.actions
        for _ in rollout.run_episodes(max_score, MAX_TICKS):
            actions[rollout.tick_count, rollout.env_indices] = rollout.actions
            tick_counts[start + rollout.env_indices] = rollout.tick_count
            if rollout.tick_count % _REPORT_INTERVAL_TICKS == 0:
                if tick_counts.sum() > MAX_TOTAL_TICKS:
                    raise FlappyLabError(
                        f"A file holds {MAX_TOTAL_TICKS:,} steps. Lower --games or --max-score."
                    )
                yield get_result()
        for column, index in enumerate(indices.tolist()):
            spec = EpisodeSpec(variant, seed + index)
            episode_actions = actions[: tick_counts[index], column].tobytes()
            result = int(scores[index]), bool(crashed[index])
            recordings.append(EpisodeRecording(spec, episode_actions, *result, player=player))

    path = resolve_output_path(output, policy.name)  # another process may have taken the first
    write_recordings(path, recordings)
    yield replace(get_result(), path=path)
    return None


def _create_rollout(
    policy: GamePolicy,
    simulation: Simulation,
    epsilon: float,
    timing_error: float,
    rng: np.random.Generator,
) -> Rollout:
    if epsilon:
        policy = EpsilonGreedyPolicy(policy, epsilon, ACTION_COUNT, rng)
    if timing_error:
        return TimingErrorRollout(policy, simulation, timing_error, TimingProfile(), rng)
    return Rollout(policy, simulation)
