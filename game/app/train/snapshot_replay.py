"""The snapshots of a run in flight, up to a selected one. The window and the GIF both show it."""

from collections.abc import Callable, Sequence

from pygame import Color

from game.app.render.multi_playback import MultiPolicyPlayback, Participant
from game.app.shared.snapshot_text import format_age
from game.lab.demonstrations import get_training_variant
from game.lab.training.snapshots import Snapshot
from game.lab.training.story import BIRD_COUNT, Story
from game.world.rules import BIRD_START_Y
from saves.preferences import UserPreferences

_AGE_COLORS = "#7a5cff", "#d957e0", "#ff5f7e", "#ff9440", "#ffe14d"  # from the oldest
_MAX_IDLE_SECONDS = 8  # trained birds never crash, so an episode ends once nothing happens
MAX_STALE_SECONDS = 5  # for which a deleted snapshot stays, so that episodes restart seldom
# The stride shuffles them, so that the crowd is not a diagonal line.
_STORY_START_HEIGHTS = [BIRD_START_Y - 110 + 20 * (3 * i % BIRD_COUNT) for i in range(BIRD_COUNT)]


def get_age_color(index: int, snapshot_count: int) -> str:
    position = (len(_AGE_COLORS) - 1) * (index + 1) / snapshot_count if index else 0
    stop = min(int(position), len(_AGE_COLORS) - 2)
    return Color(_AGE_COLORS[stop]).lerp(_AGE_COLORS[stop + 1], position - stop).hex[:7]


class SnapshotReplay:
    """While `story` is set, the birds are copies of the snapshot that it selects."""

    def __init__(
        self,
        snapshots: Sequence[Snapshot],
        preferences: UserPreferences,
        get_seed: Callable[[], int],
    ) -> None:
        """`snapshots` must not be empty. `get_seed` gives the pipes of each episode."""
        self.snapshots = snapshots
        self.playback = MultiPolicyPlayback(preferences)
        self.story: Story | None = None
        self.has_user_selection = False
        self.variant = get_training_variant(snapshots[-1].agent.metadata)
        self.preferences = preferences
        self._get_seed = get_seed
        self._selected_step_count: int | None = None  # None follows the newest snapshot
        self._idle_seconds = self._stale_seconds = 0.0
        self._start_episode()

    @property
    def selected_index(self) -> int:
        limit = self.story.snapshot.info.step_count if self.story else self._selected_step_count
        count = sum(limit is None or each.info.step_count <= limit for each in self.snapshots)
        return max(count - 1, 0)

    @property
    def selected(self) -> Snapshot:
        return self.story.snapshot if self.story else self.snapshots[self.selected_index]

    def format_age(self) -> str:
        return format_age(self.selected.agent.metadata, self.preferences.technical_details)

    def is_flying(self, snapshot: Snapshot) -> bool:
        if self.story:
            return snapshot is self.story.snapshot
        index = self._participant_indices.get(snapshot.path)
        return index is not None and not self.playback.birds[index].crashed

    def set_snapshots(self, snapshots: Sequence[Snapshot]) -> None:
        """A new snapshot joins the running episode.

        A bird cannot leave one, so a list that lacks a bird is refused until it may restart.
        """
        is_superset = self._participant_indices.keys() <= {each.path for each in snapshots}
        if self.story:
            self.snapshots = snapshots
        elif is_superset or self._stale_seconds > MAX_STALE_SECONDS:
            self.snapshots, self._stale_seconds = snapshots, 0.0
            if not is_superset:
                self._start_episode()
            self._update_participants()

    def select_snapshot(self, index: int) -> None:
        """It ends the story."""
        must_restart = self.story or index < self.selected_index
        is_newest = index >= len(self.snapshots) - 1
        self._selected_step_count = None if is_newest else self.snapshots[index].info.step_count
        self.story, self.has_user_selection = None, True
        if must_restart:
            self._start_episode()
        else:
            self._update_participants()

    def start_story(self) -> None:
        self.story = Story(self.snapshots)
        self._selected_step_count, self.has_user_selection = None, False
        self._start_story_episode(self.story)

    def end_story(self) -> None:
        if self.story:
            self.story = None
            self._start_episode()

    def update(self, seconds: float, is_live: bool = False) -> None:
        """`is_live` if the run is in progress."""
        playback = self.playback
        if story := self.story:
            playback.update(seconds * story.chapter.speed)
            if story.update(
                seconds, playback.scores, playback.alive_count, self.snapshots, is_live
            ):
                self._start_story_episode(story)
            elif story.is_finished:
                self.end_story()
            return
        self._stale_seconds += seconds
        alive_count = playback.alive_count
        playback.update(seconds)
        self._idle_seconds += seconds
        if playback.alive_count != alive_count:
            self._idle_seconds = 0.0
        if playback.is_episode_over or self._idle_seconds > _MAX_IDLE_SECONDS:
            self._start_episode()

    def _start_story_episode(self, story: Story) -> None:
        color = get_age_color(self.selected_index, len(self.snapshots))
        participants = [Participant(story.snapshot.agent, color) for _ in range(BIRD_COUNT)]
        self.playback.start_episode(
            participants, self._get_seed(), self.variant, _STORY_START_HEIGHTS
        )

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
