"""The snapshots of a run in the window: their birds, the map, the timeline and its controls."""

from pathlib import Path

from pygame import FRect

from game.app.core.app import Screen
from game.app.core.tasks import ProcessTask, Task, ThreadTask
from game.app.routes import Route
from game.app.shared.dialogs import TaskDialog
from game.app.shared.file_dialog import FileDialog, find_export_path
from game.app.train import policy_map_view, snapshot_timeline
from game.app.train.learning_gif import export_learning_gif
from game.app.train.policy_map_view import RenderedMap, Size
from game.app.train.snapshot_replay import SnapshotReplay
from game.app.train.snapshot_timeline import FIELD, MAP_PANEL, draw_placeholder, draw_timeline
from game.app.ui.canvas import Canvas
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    GAP,
    PADDING,
    SMALL_BUTTON_HEIGHT,
    Column,
    align_rect,
    inset_rect,
)
from game.app.ui.widgets import Action, Widgets
from game.jobs import BackgroundJob
from game.lab.demonstrations import get_training_variant
from game.lab.training.snapshots import Snapshot, load_snapshots
from saves.checkpoint import read_metadata
from saves.names import encode_name

RELOAD_INTERVAL_SECONDS = 0.2
_MAX_DEFERRED_LOAD_COUNT = 25


class SnapshotView:
    """It follows the files, whichever process writes them."""

    def __init__(self, screen: Screen, name: str, starts_story: bool = True) -> None:
        """The agent `name` need not exist yet."""
        self._screen, self._app = screen, screen.app
        self.name = name
        self.replay: SnapshotReplay | None = None  # None while there is no snapshot
        self.has_loaded = False
        self._starts_story, self._is_live = starts_story, False
        self.rendered_map: RenderedMap | None = None
        self._snapshots: list[Snapshot] = []
        self._seconds_to_reload = 0.0
        self._deferred_load_count = 0
        self._load_task: Task[list[Snapshot]] | None = None
        self._map_task: Task[RenderedMap] | None = None
        self._map_key: tuple[Path, Size] | None = None  # of the last request

    def update(self, seconds: float, is_live: bool = False) -> None:
        """`is_live` if the run is in progress."""
        self._is_live = is_live
        self._seconds_to_reload -= seconds
        if self._seconds_to_reload <= 0 and not (self._load_task and self._load_task.is_running):
            self._seconds_to_reload = RELOAD_INTERVAL_SECONDS
            self._load_task = ThreadTask(
                load_snapshots, self._app.store, self.name, self._snapshots
            )
            self._app.tasks.submit(self._load_task, self._screen, self._set_snapshots)
        if self.replay:
            self.replay.update(seconds, is_live)

    @property
    def has_story(self) -> bool:
        return bool(self.replay and self.replay.story)

    def end_story(self) -> None:
        self._starts_story = False
        if self.replay:
            self.replay.end_story()

    def open_race(self) -> None:
        """Against the snapshot that the player has selected. Without one, Versus picks the age."""
        app, replay = self._app, self.replay
        agent = replay.selected.agent if replay and replay.has_user_selection else self.name
        variant = get_training_variant(read_metadata(app.store.resolve_path(self.name)))
        app.open_screen(Route.VERSUS, agent, variant)

    def draw_field(self, ui: Widgets, placeholder: str) -> None:
        if self.replay:
            snapshot_timeline.draw_field(ui.canvas, self.replay)
        else:
            draw_placeholder(ui.canvas, FIELD, "mountain", placeholder)
        if self.has_story:
            area = align_rect(inset_rect(FIELD, GAP), 84, SMALL_BUTTON_HEIGHT, "bottomleft")
            ui.draw_button(area, "Skip", self.end_story, icon="step")

    def draw_map(self, canvas: Canvas) -> None:
        """The previous map stays until the next is ready."""
        replay, size = self.replay, policy_map_view.get_image_size(canvas, MAP_PANEL)
        is_idle = not (self._map_task and self._map_task.is_running)
        if replay and is_idle and self._map_key != (replay.selected.path, size):
            self._map_key = replay.selected.path, size
            arguments = replay.selected.agent, replay.variant, size
            self._map_task = ThreadTask(policy_map_view.render_policy_map, *arguments)
            self._app.tasks.submit(self._map_task, self._screen, self._set_map)
        if self.rendered_map:
            policy_map_view.draw_policy_map(canvas, MAP_PANEL, self.rendered_map)
        else:
            text = "A map of where it would flap, and how safe it feels, appears here."
            draw_placeholder(canvas, MAP_PANEL, "eye", text)

    def draw_timeline(self, ui: Widgets, panel: FRect) -> None:
        if not (replay := self.replay):
            draw_placeholder(ui.canvas, panel, "curve", "How far each bird gets appears here.")
            return
        ui.canvas.draw_panel(panel)
        column, indices = Column(panel, padding=PADDING), range(len(replay.snapshots))
        button_row, can_replay = column.take_last(BUTTON_HEIGHT), len(indices) > 1
        area, index = draw_timeline(ui.canvas, column.rest, replay), replay.selected_index
        ui.draw_slider(area, "Snapshot", index, indices, replay.select_snapshot, enabled=can_replay)
        choose_path = self._app.make_opener(
            FileDialog, "Save a GIF", self._export_gif, is_export=True, suffix=".gif"
        )
        actions = (
            Action("From the start", replay.start_story, "restart", enabled=can_replay),
            Action("Save GIF", choose_path, "film", enabled=can_replay),
        )
        ui.draw_action_row(button_row, actions)

    def _set_snapshots(self, snapshots: list[Snapshot]) -> None:
        self._snapshots, self.has_loaded = snapshots, True
        if snapshots and self.replay:
            self.replay.set_snapshots(snapshots)
        elif snapshots:
            # A run saves its first validated snapshot before the untrained one, which is to open
            # the story.
            is_early = self._starts_story and self._is_live and snapshots[0].info.step_count
            if is_early and self._deferred_load_count < _MAX_DEFERRED_LOAD_COUNT:
                self._deferred_load_count += 1
                return
            app = self._app
            self.replay = SnapshotReplay(snapshots, app.profile.preferences, app.get_next_seed)
            if self._starts_story:
                self.replay.start_story()

    def _set_map(self, rendered_map: RenderedMap) -> None:
        self.rendered_map = rendered_map

    def _export_gif(self, target: Path) -> None:
        app = self._app
        path = find_export_path(target, f"{encode_name(self.name)}-learning", ".gif")
        job = BackgroundJob[float]()
        job.start(export_learning_gif, app.store, self.name, path, app.get_next_seed())
        app.open_screen(
            TaskDialog,
            "Making the GIF",
            ProcessTask(job),
            lambda _: app.notifications.show_message(f"Saved {path}"),
        )
