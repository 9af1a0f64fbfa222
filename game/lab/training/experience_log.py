"""Records every action of a training run, exploration included, as a dataset for `--offline`."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from game.errors import FlappyLabError
from game.lab.evaluation.recorder import resolve_output_path
from game.lab.recordings import write_recordings
from game.lab.training.config import TrainingConfig
from game.lab.training.dataset import MAX_STEP_COUNT
from game.world.envs import Array, FlappyVectorEnv, Info, assign_spacings
from game.world.episode import EpisodeSpec
from game.world.recording import (
    MAX_EPISODE_COUNT,
    MAX_FIXED_PIPES,
    EpisodeRecording,
    recompute_result,
)
from game.world.rules import GameVariant
from saves.outputs import WarningHandler

MAX_EPISODE_TICKS = 80_000  # under any rules, fewer than MAX_FIXED_PIPES appear in this time


class ExperienceLog:
    """The episodes of one session. It stores their pipes, which training does not sample evenly.

    An episode that the collision margin ended is recorded up to there, without a crash.
    """

    def __init__(self, output: Path, name: str, config: TrainingConfig, step_count: int) -> None:
        """`step_count` is the run's at the start. Raises FlappyLabError if it cannot be logged."""
        if config.preset == "offline":
            raise FlappyLabError("An offline run has no experience of its own for --record.")
        if config.mixture:
            raise FlappyLabError("--record needs one course, not several --rules or a range.")
        if config.crash_search:
            raise FlappyLabError(
                f"The {config.preset} preset starts episodes in the middle of a game, which a "
                "recording cannot hold. Use --preset fast with --record."
            )
        if config.learner.total_timesteps - step_count > MAX_STEP_COUNT:
            raise FlappyLabError(
                f"--record logs at most {MAX_STEP_COUNT:,} steps. "
                f"Use --steps {step_count + MAX_STEP_COUNT} or fewer."
            )
        resolve_output_path(output, name)
        self._output = output
        self._name = name
        self._variants = [
            GameVariant(
                config.rule_set, spacing if spacing in config.rules.spacings else "standard"
            )
            for spacing in assign_spacings(config.spacing, config.learner.num_envs)
        ]
        self._recordings: list[EpisodeRecording] = []
        # Of each environment's current episode.
        self._actions = [bytearray() for _ in self._variants]
        self._gaps: list[list[list[int]]] = [[] for _ in self._variants]
        self._is_resetting = np.zeros(len(self._variants), np.bool_)

    def start(self, env: FlappyVectorEnv) -> None:
        """Call after `env.reset`."""
        self._simulation = env.simulation
        self._gaps = env.simulation.gaps.tolist()
        self._despawn_counts = env.simulation.despawn_count.copy()

    def add_step(self, actions: ArrayLike, ended: Array) -> None:
        """Call after each `env.step`. The step after an episode's end only resets it."""
        simulation = self._simulation
        for episode_actions, action in zip(self._actions, np.ravel(actions).tolist(), strict=True):
            episode_actions.append(action)
        for index in np.flatnonzero(simulation.despawn_count > self._despawn_counts).tolist():
            self._gaps[index].append(simulation.gaps[index, -1].tolist())
        for index in np.flatnonzero(self._is_resetting).tolist():
            self._actions[index].clear()
            self._gaps[index] = simulation.gaps[index].tolist()
        for index in np.flatnonzero(ended).tolist():
            self._end_episode(index)
        self._despawn_counts = simulation.despawn_count.copy()
        self._is_resetting = ended

    def save(self, on_warning: WarningHandler) -> Path | None:
        """Write the episodes so far, unfinished ones included. Returns None if there is none."""
        for index in np.flatnonzero(~self._is_resetting).tolist():
            self._end_episode(index)
        if not self._recordings:
            return None
        if len(self._recordings) > MAX_EPISODE_COUNT:
            on_warning(f"The log holds only the first {MAX_EPISODE_COUNT:,} episodes.")
        path = resolve_output_path(self._output, self._name)
        write_recordings(path, self._recordings[:MAX_EPISODE_COUNT])
        return path

    def _end_episode(self, index: int) -> None:
        simulation = self._simulation
        if not self._actions[index]:
            return
        pipes = tuple((top, bottom - top) for top, bottom in self._gaps[index][:MAX_FIXED_PIPES])
        spec = EpisodeSpec(self._variants[index], int(simulation.seeds[index]), pipes)
        result = int(simulation.score[index]), bool(simulation.crashed[index])
        player = f"{self._name}, in training"
        actions = bytes(self._actions[index][:MAX_EPISODE_TICKS])
        recording = EpisodeRecording(spec, actions, *result, player=player)
        is_cut = len(actions) == MAX_EPISODE_TICKS
        self._recordings.append(recompute_result(recording) if is_cut else recording)


class LoggingVectorEnv(FlappyVectorEnv):
    def __init__(self, log: ExperienceLog, num_envs: int, **options: Any) -> None:
        super().__init__(num_envs, **options)
        self._log = log

    def reset(self, **options: Any) -> tuple[Array, Info]:
        result = super().reset(**options)
        self._log.start(self)
        return result

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, Info]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        self._log.add_step(actions, terminated | truncated)
        return observations, rewards, terminated, truncated, info
