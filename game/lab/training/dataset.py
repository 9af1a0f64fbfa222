"""Turns recordings into the transitions that offline learning uses: the recorded ones, exactly."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ai.config import DQNConfig
from ai.replay_buffer import EpisodeTransitions, FixedReplayBuffer
from game.errors import FlappyLabError
from game.lab.evaluation.metrics import format_pipes_per_crash
from game.lab.recordings import (
    SUFFIX,
    HistoryEntry,
    RecordingStore,
    find_recording_files,
    read_recordings,
)
from game.lab.training.config import TrainingConfig
from game.world.envs import TrainingSpacing
from game.world.observations import (
    ObservationSpec,
    ScaledFeatureSpec,
    append_rule_rows,
    compute_features,
    compute_scaled_features,
)
from game.world.pipe_schedule import SLOT_COUNT, get_pipe_schedule
from game.world.recording import (
    MAX_EPISODE_COUNT,
    EpisodeRecording,
    apply_result,
    replay_recording,
)
from game.world.rendering import get_frame_renderer
from game.world.rewards import compute_rewards
from game.world.rules import TICKS_PER_SECOND, GameVariant, RuleSet
from game.world.sight import View
from saves.checkpoint import DatasetSummary
from saves.outputs import WarningHandler

DATASET_FILE_NAME = "dataset" + SUFFIX  # the copy beside a run's checkpoints, for resuming
MAX_STEP_COUNT = 2_000_000
STEPS_PER_MINUTE = 60 * TICKS_PER_SECOND
_RENDER_CHUNK_SIZE = 2048
_STATE_DTYPE = np.dtype(
    [
        ("y", np.int16),
        ("velocity", np.int16),
        ("phase", np.int32),
        ("gaps", np.int16, (SLOT_COUNT, 2)),
        ("scored", np.bool_),
        ("clearance", np.int16),
    ]
)


class PlayerHistory(NamedTuple):
    """As the source of a dataset: the player's own games under one set of rules."""

    data_directory: Path
    rules_key: str  # a key of `group_demonstrations`


class Trajectory(NamedTuple):
    recording: EpisodeRecording  # with its simulated result
    states: NDArray[np.void]  # before the first action, and after each


@dataclass(frozen=True)
class Dataset:
    """One or more episodes, all under the same rules."""

    name: str  # never a path, because it is stored in the agent's file
    trajectories: list[Trajectory]

    @property
    def recordings(self) -> list[EpisodeRecording]:
        return [trajectory.recording for trajectory in self.trajectories]

    @property
    def rule_set(self) -> RuleSet:
        return self.trajectories[0].recording.spec.variant.rule_set

    @property
    def spacing(self) -> TrainingSpacing:
        spacings = {recording.spec.variant.spacing for recording in self.recordings}
        return spacings.pop() if len(spacings) == 1 else "mixed"

    def summarize(self) -> DatasetSummary:
        recordings = self.recordings
        digest = hashlib.sha256()
        for recording in recordings:
            digest.update(recording.spec.digest.encode() + recording.actions)
        return DatasetSummary(
            name=self.name,
            digest=digest.hexdigest()[:16],
            episode_count=len(recordings),
            simulated_episode_count=sum(recording.mode == "agent" for recording in recordings),
            step_count=sum(len(recording.actions) for recording in recordings),
            total_score=sum(recording.score for recording in recordings),
            best_score=max(recording.score for recording in recordings),
            crash_count=sum(recording.crashed for recording in recordings),
        )

    def create_replay_buffer(self, config: TrainingConfig) -> FixedReplayBuffer:
        """Render the observations of `config`, and compute its rewards."""
        view, learner = config.observation, config.learner
        assert isinstance(view, View) and isinstance(learner, DQNConfig)
        frame_count = sum(len(trajectory.states) for trajectory in self.trajectories)
        max_frame_count = learner.max_replay_bytes // (view.shape[1] * view.columns)
        if frame_count > max_frame_count:
            raise FlappyLabError(
                f"{self.name} has {frame_count:,} frames, but learner.max_replay_bytes holds "
                f"{max_frame_count:,} of {view.rows} x {view.columns} pixels. Raise it with --set, "
                "or use fewer recordings."
            )
        return FixedReplayBuffer(
            (_render_episode(trajectory, config, view) for trajectory in self.trajectories),
            frame_stack_size=view.frame_stack_size,
            n_step=learner.n_step,
            discount=learner.discount,
        )


def describe_dataset(summary: DatasetSummary) -> str:
    players = {0: "human", summary.episode_count: "simulated"}
    player = players.get(summary.simulated_episode_count, "human and simulated")
    minutes = summary.step_count / STEPS_PER_MINUTE
    pipes_per_crash = format_pipes_per_crash(summary.total_score, summary.crash_count)
    return f"{minutes:,.1f} minutes of {player} play at {pipes_per_crash} pipes per crash"


def group_demonstrations(store: RecordingStore) -> dict[str, list[HistoryEntry]]:
    """Return the player's own games, newest first, by `get_rules_key`."""
    groups: dict[str, list[HistoryEntry]] = {}
    for entry in store.list_demonstrations():
        groups.setdefault(entry.variant_key.partition("/")[0], []).append(entry)
    return groups


def get_rules_key(rule_set: RuleSet) -> str:
    """Return the part of a variant's key that does not depend on the spacing."""
    return GameVariant(rule_set).key.partition("/")[0]


def _read_files(
    paths: Iterable[Path], on_error: WarningHandler | None = None
) -> Iterator[EpisodeRecording]:
    """A damaged file raises FlappyLabError. With `on_error`, it is reported and skipped."""
    for path in paths:
        try:
            yield from read_recordings(path)
        except FlappyLabError as error:
            if on_error is None:
                raise
            on_error(f"{error} It was left out.")


def load_dataset(
    source: Path | PlayerHistory, rule_set: RuleSet | None, on_warning: WarningHandler
) -> Dataset:
    """A path is a file or a directory. If `rule_set` is given, other rules are left out."""
    if isinstance(source, Path):
        recordings = _read_files(find_recording_files(source))
        name = source.resolve().name.encode(errors="replace").decode()  # it may not be UTF-8
        return create_dataset(name, recordings, rule_set, on_warning)
    entries = group_demonstrations(RecordingStore(source.data_directory)).get(source.rules_key, [])
    # A player cannot be asked to find and remove a damaged file.
    recordings = _read_files((entry.path for entry in entries), on_error=on_warning)
    dataset = create_dataset("Your history", recordings, rule_set, on_warning)
    return Dataset(DATASET_FILE_NAME, dataset.trajectories)  # with that copy, its command runs


def create_dataset(
    name: str,
    recordings: Iterable[EpisodeRecording],
    rule_set: RuleSet | None,
    on_warning: WarningHandler,
    max_step_count: int = MAX_STEP_COUNT,
) -> Dataset:
    """Simulate the first `max_step_count` steps of `recordings`. Spacings may be mixed."""
    selected: list[EpisodeRecording] = []
    counts: Counter[str] = Counter()  # of episodes, by the key of their rules
    names: dict[str, str] = {}
    selected_key = get_rules_key(rule_set) if rule_set else None
    step_count = marathon_count = battle_count = 0
    for recording in recordings:
        if recording.spec.stages:
            marathon_count += 1
            continue
        if recording.is_battle:
            battle_count += 1
            continue
        key = get_rules_key(recording.spec.variant.rule_set)
        counts[key] += 1
        names[key] = recording.spec.variant.name
        if selected_key in (None, key):
            if step_count < max_step_count and len(selected) < MAX_EPISODE_COUNT:
                actions = recording.actions[: max_step_count - step_count]
                selected.append(replace(recording, actions=actions))
            step_count += len(recording.actions)

    contents = ", ".join(f"{count:,} on {names[key]}" for key, count in counts.most_common(8))
    if not counts:
        cause = ": Marathon changes its rules during a game" if marathon_count else ""
        cause = cause or (": a Battle replaces pipes during a game" if battle_count else "")
        raise FlappyLabError(f"{name} has no game to learn from{cause}.")
    if rule_set is None and len(counts) > 1:
        raise FlappyLabError(
            f"{name} has games of mixed rules: {contents}. Select one with --difficulty or --rules."
        )
    if rule_set and not selected:
        raise FlappyLabError(f"{name} has no game on {GameVariant(rule_set).name}: {contents}.")
    if (
        skipped_count := marathon_count
        + battle_count
        + counts.total()
        - counts[selected_key or key]
    ):
        on_warning(f"Games in {name} that have other rules are left out: {skipped_count:,}.")
    used_count = sum(len(recording.actions) for recording in selected)
    if used_count < step_count:
        on_warning(
            f"{name} has {step_count:,} steps. Only the first {used_count:,} are used: the limits "
            f"are {max_step_count:,} steps and {MAX_EPISODE_COUNT:,} games."
        )
    return Dataset(name, list(map(_simulate_trajectory, selected)))


def compute_observations(trajectory: Trajectory, spec: ObservationSpec) -> NDArray[Any]:
    """Return what the environment would observe in each of `trajectory.states`."""
    states, rules = trajectory.states, trajectory.recording.spec.variant.rules
    if isinstance(spec, View):
        ticks = np.arange(len(states))[:, None] + np.arange(1 - spec.frame_stack_size, 1)
        return _render_frames(trajectory, spec).take(ticks.clip(min=0), axis=0)
    columns = (states[name] for name in ("y", "velocity", "phase", "gaps"))
    if isinstance(spec, ScaledFeatureSpec):
        return compute_scaled_features(rules, *columns)
    return compute_features(get_pipe_schedule(rules), *columns)


def _simulate_trajectory(recording: EpisodeRecording) -> Trajectory:
    states = np.zeros(len(recording.actions) + 1, _STATE_DTYPE)
    for tick, episode in enumerate(replay_recording(recording)):
        state = episode.simulation
        states[tick] = (
            state.y,
            state.velocity,
            state.phase,
            state.gaps,
            state.scored,
            state.clearance,
        )
    return Trajectory(apply_result(recording, episode), states[: tick + 1])


def _render_episode(
    trajectory: Trajectory, config: TrainingConfig, view: View
) -> EpisodeTransitions:
    states = trajectory.states
    rewards, terminated = compute_rewards(
        config.rewards, states["scored"][1:], states["clearance"][1:]
    )
    actions = np.frombuffer(trajectory.recording.actions, np.uint8)
    return EpisodeTransitions(_render_frames(trajectory, view), actions, rewards, terminated)


def _render_frames(trajectory: Trajectory, view: View) -> NDArray[np.uint8]:
    states, rules = trajectory.states, trajectory.recording.spec.variant.rules
    renderer = get_frame_renderer(view, get_pipe_schedule(rules))
    chunks = np.split(states, range(_RENDER_CHUNK_SIZE, len(states), _RENDER_CHUNK_SIZE))
    frames = [renderer.render_frames(each["y"], each["phase"], each["gaps"]) for each in chunks]
    return append_rule_rows(np.concatenate(frames), view, rules)
