"""The snapshots of a run in flight, up to a selected one. The window and the GIF both show it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pygame import Color

from game.app.render.multi_playback import MultiPolicyPlayback, Participant
from game.app.shared.formatting import format_experience
from game.errors import USER_ERRORS
from game.lab.agent import Agent, create_agent
from game.lab.demonstrations import get_training_variant
from saves.agent_store import AgentStore
from saves.checkpoint import read_checkpoint
from saves.preferences import UserPreferences
from saves.snapshots import MAX_SNAPSHOT_COUNT, SnapshotInfo, SnapshotStore, get_snapshot_info

SECONDS_PER_SNAPSHOT = 0.5  # in a replay
_AGE_COLORS = "#7a5cff", "#d957e0", "#ff5f7e", "#ff9440", "#ffe14d"  # from the oldest
_MAX_IDLE_SECONDS = 8  # trained birds never crash, so an episode ends once nothing happens
MAX_STALE_SECONDS = 5  # for which a deleted snapshot stays, so that episodes restart seldom


class Snapshot(NamedTuple):
    path: Path
    info: SnapshotInfo
    agent: Agent


def load_snapshots(store: AgentStore, name: str, loaded: Sequence[Snapshot] = ()) -> list[Snapshot]:
    """Return the snapshots of the agent `name`, oldest first, reusing those in `loaded`.

    A file that is damaged, or that the run has just deleted, is omitted.
    """
    paths = []
    with suppress(*USER_ERRORS):  # a run that is starting has no directory yet
        paths = SnapshotStore(store.get_user_directory(name)).list_paths()
    known = {snapshot.path: snapshot for snapshot in loaded}
    snapshots = []
    for path in paths[-MAX_SNAPSHOT_COUNT:]:
        with suppress(*USER_ERRORS):
            snapshots.append(known.get(path) or _read_snapshot(path))
    return snapshots


def _read_snapshot(path: Path) -> Snapshot:
    checkpoint = read_checkpoint(path)
    info = get_snapshot_info(checkpoint.metadata, path)
    return Snapshot(path, info, create_agent(checkpoint, path))


def get_age_color(index: int, snapshot_count: int) -> str:
    position = (len(_AGE_COLORS) - 1) * (index + 1) / snapshot_count if index else 0
    stop = min(int(position), len(_AGE_COLORS) - 2)
    return Color(_AGE_COLORS[stop]).lerp(_AGE_COLORS[stop + 1], position - stop).hex[:7]


class SnapshotReplay:
    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        preferences: UserPreferences,
        get_seed: Callable[[], int],
    ) -> None:
        """`snapshots` must not be empty. `get_seed` gives the pipes of each episode."""
        self.snapshots = snapshots
        self.playback = MultiPolicyPlayback(preferences)
        self.is_replaying = False
        self.variant = get_training_variant(snapshots[-1].agent.metadata)
        self.preferences = preferences
        self._get_seed = get_seed
        self._selected_step_count: int | None = None  # None follows the newest snapshot
        self._seconds_since_selection = self._idle_seconds = self._stale_seconds = 0.0
        self._start_episode()

    @property
    def selected_index(self) -> int:
        limit = self._selected_step_count
        count = sum(limit is None or each.info.step_count <= limit for each in self.snapshots)
        return max(count - 1, 0)

    @property
    def selected(self) -> Snapshot:
        return self.snapshots[self.selected_index]

    def format_age(self) -> str:
        """Of the selected snapshot. An offline run's steps are no time in play."""
        step_count, metadata = self.selected.info.step_count, self.selected.agent.metadata
        is_technical = self.preferences.technical_details
        if metadata.dataset and not is_technical:
            return f"{min(step_count / max(metadata.total_timesteps, 1), 1):.0%} trained"
        return format_experience(step_count, is_technical)

    def is_flying(self, snapshot: Snapshot) -> bool:
        index = self._participant_indices.get(snapshot.path)
        return index is not None and not self.playback.birds[index].crashed

    def set_snapshots(self, snapshots: Sequence[Snapshot]) -> None:
        """A new snapshot joins the running episode.

        A bird cannot leave one, so a list that lacks a bird is refused until it may restart.
        """
        is_superset = self._participant_indices.keys() <= {each.path for each in snapshots}
        if is_superset or self._stale_seconds > MAX_STALE_SECONDS:
            self.snapshots, self._stale_seconds = snapshots, 0.0
            if not is_superset:
                self._start_episode()
            self._update_participants()

    def select_snapshot(self, index: int) -> None:
        self.is_replaying = False
        self._select_index(index)

    def toggle_replay(self) -> None:
        """Advance the selection by itself: from the oldest snapshot, if the newest is selected."""
        self.is_replaying = not self.is_replaying
        if self.is_replaying and self._selected_step_count is None:
            self._select_index(0)

    def update(self, seconds: float) -> None:
        self._seconds_since_selection += seconds
        self._stale_seconds += seconds
        if self.is_replaying and self._seconds_since_selection >= SECONDS_PER_SNAPSHOT:
            self._select_index(self.selected_index + 1)
            self.is_replaying = self._selected_step_count is not None
        alive_count = self.playback.alive_count
        self.playback.update(seconds)
        self._idle_seconds += seconds
        if self.playback.alive_count != alive_count:
            self._idle_seconds = 0.0
        is_over = self.playback.is_episode_over and not self.is_replaying
        if is_over or self._idle_seconds > _MAX_IDLE_SECONDS:
            self._start_episode()

    def _select_index(self, index: int) -> None:
        is_earlier = index < self.selected_index
        is_newest = index >= len(self.snapshots) - 1
        self._selected_step_count = None if is_newest else self.snapshots[index].info.step_count
        self._seconds_since_selection = 0.0
        if is_earlier:
            self._start_episode()
        else:
            self._update_participants()

    def _start_episode(self) -> None:
        shown = self.snapshots[: self.selected_index + 1]
        participants = [Participant(snapshot.agent, "") for snapshot in shown]
        self.playback.start_episode(participants, self._get_seed(), self.variant)
        self._participant_indices = {snapshot.path: index for index, snapshot in enumerate(shown)}
        self._idle_seconds = 0.0
        self._update_participants()

    def _update_participants(self) -> None:
        participants, selected = self.playback.participants, self.selected
        for participant in participants:
            participant.name = ""
        for index, snapshot in enumerate(self.snapshots[: self.selected_index + 1]):
            if snapshot.path not in self._participant_indices:
                self._participant_indices[snapshot.path] = len(participants)
                self.playback.add_participant(Participant(snapshot.agent, ""))
                self._idle_seconds = 0.0
            participant = participants[self._participant_indices[snapshot.path]]
            participant.color = get_age_color(index, len(self.snapshots))
            participant.order = snapshot.info.step_count
            if snapshot is selected:
                # The newest one's age lags the progress that a player sees beside it.
                is_newest = snapshot is self.snapshots[-1]
                participant.name = "Latest" if is_newest else self.format_age()
