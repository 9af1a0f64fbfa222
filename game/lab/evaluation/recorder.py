"""Records a policy's episodes, optionally with simulated errors: `flappy record`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ai.policy import EpsilonGreedyPolicy
from game.errors import FlappyLabError
from game.jobs import Job
from game.lab.agent import BasePolicy, GamePolicy
from game.lab.evaluation.results import (
    DEFAULT_EPISODE_COUNT,
    DEFAULT_MAX_SCORE,
    EvaluationResult,
    check_episode_options,
    check_number,
    get_episode_seeds,
    play_episodes,
)
from game.lab.evaluation.rollout import Rollout
from game.lab.evaluation.timing_errors import MAX_ERROR_TICKS, TimingErrorRollout, TimingProfile
from game.lab.recordings import SUFFIX, write_recordings
from game.world.episode import EpisodeSpec
from game.world.recording import MAX_EPISODE_COUNT, MAX_TICKS, EpisodeRecording
from game.world.rules import ACTION_COUNT, GameVariant
from game.world.simulation import Simulation
from saves.names import encode_name
from saves.outputs import find_unused_path

MAX_TOTAL_TICKS = 50_000_000  # which fit in one file, even with MAX_EPISODE_COUNT episodes


@dataclass(frozen=True)
class RecordingResult(EvaluationResult):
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
    return find_unused_path(directory / f"{stem}{SUFFIX}", is_always_numbered=True)


def check_error_options(epsilon: float, timing_error: float) -> None:
    check_number("epsilon", epsilon, 0, 1, is_integer=False)
    check_number("timing_error", timing_error, 0, MAX_ERROR_TICKS, is_integer=False)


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
    check_episode_options(episode_count, max_score, seed, MAX_EPISODE_COUNT)
    check_error_options(epsilon, timing_error)
    resolve_output_path(output, policy.name)
    errors = {"epsilon": epsilon, "timing error": timing_error}
    player = ", ".join([policy.name[:100], *(f"{k} {v:g}" for k, v in errors.items() if v)])
    seeds = get_episode_seeds(seed, episode_count)
    recorder = _Recorder(policy, epsilon, timing_error, np.random.default_rng(seed))
    for result in play_episodes(
        recorder.create_rollout, variant, seeds, int(max_score), MAX_TICKS, recorder.log_actions
    ):
        if result.step_count > MAX_TOTAL_TICKS:
            raise FlappyLabError(
                f"A file holds {MAX_TOTAL_TICKS:,} steps. Lower --games or --max-score."
            )
        yield RecordingResult(**vars(result))
    recorder.collect_batch()
    recordings = [
        EpisodeRecording(EpisodeSpec(variant, episode_seed), *episode, player=player)
        for episode_seed, episode in zip(seeds, recorder.episodes, strict=True)
    ]
    path = resolve_output_path(output, policy.name)  # another process may have taken the first
    write_recordings(path, recordings)
    yield RecordingResult(**vars(result), path=path)
    return None


class _Recorder:
    """Creates the rollout of each batch, and collects its actions."""

    _actions: NDArray[np.uint8]  # (tick, episode)

    def __init__(
        self, policy: GamePolicy, epsilon: float, timing_error: float, rng: np.random.Generator
    ) -> None:
        self.episodes: list[tuple[bytes, int, bool]] = []  # the actions, the score, and `crashed`
        self._policy = (
            EpsilonGreedyPolicy(policy, epsilon, ACTION_COUNT, rng) if epsilon else policy
        )
        self._timing_error = timing_error
        self._rng = rng
        self._rollout: Rollout | None = None

    def create_rollout(self, simulation: Simulation) -> Rollout:
        self.collect_batch()
        self._rollout = (
            TimingErrorRollout(
                self._policy, simulation, self._timing_error, TimingProfile(), self._rng
            )
            if self._timing_error
            else Rollout(self._policy, simulation)
        )
        # Only the pages that are used take memory.
        self._actions = np.zeros((MAX_TICKS + 1, len(simulation)), np.uint8)
        self._tick_counts = np.zeros(len(simulation), np.int64)
        self.log_actions(self._rollout)
        return self._rollout

    def log_actions(self, rollout: Rollout) -> None:
        self._actions[rollout.tick_count, rollout.env_indices] = rollout.actions
        self._tick_counts[rollout.env_indices] = rollout.tick_count

    def collect_batch(self) -> None:
        if rollout := self._rollout:
            actions = (self._actions[:n, i].tobytes() for i, n in enumerate(self._tick_counts))
            results = rollout.scores.tolist(), rollout.crashed.tolist()
            self.episodes += zip(actions, *results, strict=True)
