"""The snapshots of a run in the window: their birds, the map, the timeline and its controls."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from pygame import FRect

from assets.palette import BORDER, MUTED
from game.app.core.app import App
from game.app.shared import components
from game.app.shared.legacy import split_columns
from game.app.train import policy_map_view
from game.app.train.learning_gif_dialog import choose_gif_path
from game.app.train.policy_map_view import RenderedMap, Size
from game.app.train.snapshot_replay import Snapshot, SnapshotReplay, load_snapshots
from game.app.train.snapshot_timeline import FIELD, MAP_PANEL, draw_timeline
from game.app.ui.canvas import Canvas
from game.app.ui.widgets import Widgets

POLL_INTERVAL_SECONDS = 0.2
# Reading the snapshots and computing a map each take longer than a frame.
_executor = ThreadPoolExecutor(1)


class SnapshotView:
    """It follows the files, whichever process writes them."""

    def __init__(self, app: App, name: str) -> None:
        """The agent `name` need not exist yet."""
        self._app = app
        self._name = name
        self.replay: SnapshotReplay | None = None  # None while there is no snapshot
        self.has_loaded = False
        self.rendered_map: RenderedMap | None = None
        self._seconds_to_poll = 0.0
        self._pending_load: Future[list[Snapshot]] | None = None
        self._pending_map: Future[RenderedMap] | None = None
        self._map_key: tuple[Path, Size] | None = None  # of the last request

    def update(self, seconds: float) -> None:
        self._poll_snapshots(seconds)
        if self.replay:
            self.replay.update(seconds)

    def draw_field(self, canvas: Canvas, placeholder: str) -> None:
        if self.replay:
            self.replay.playback.draw(canvas, FIELD)
            return
        canvas.draw_panel(FIELD)
        components.draw_bird(canvas, "agent", (FIELD.centerx, 250), 2.4)
        area = FIELD.x + 40, 310, FIELD.w - 80, 90
        canvas.draw_paragraph(placeholder, area, 15, MUTED, centered=True)

    def draw_map(self, canvas: Canvas) -> None:
        self._poll_map(canvas.to_pixel_rect(policy_map_view.get_image_area(MAP_PANEL)).size)
        policy_map_view.draw_policy_map(canvas, MAP_PANEL, self.rendered_map)

    def draw_controls(self, ui: Widgets, panel: FRect, is_default: bool = False) -> None:
        """Draw the timeline in `panel`. With `is_default`, Replay has the initial focus."""
        ui.canvas.draw_panel(panel)
        replay = self.replay
        content = panel.inflate(-32, -28)
        if replay is None:
            ui.canvas.draw_icon("curve", (panel.centerx, 310), 48, BORDER)
            text = "The skill of each bird appears here."
            ui.canvas.draw_paragraph(text, content.move_to(y=350, h=60), 15, MUTED, centered=True)
            return
        replay_rect, export_rect = split_columns(content.move_to(y=content.bottom - 34, h=34), 2)
        can_replay = len(replay.snapshots) > 1
        ui.draw_slider(
            draw_timeline(ui.canvas, content.move_to(h=content.h - 42), replay),
            "Snapshot",
            replay.selected_index,
            range(len(replay.snapshots)),
            replay.select_snapshot,
            enabled=can_replay,
        )
        caption, icon = ("Hold", "pause") if replay.is_replaying else ("Replay", "restart")
        ui.draw_button(
            replay_rect,
            caption,
            replay.toggle_replay,
            "primary" if is_default else "plain",
            icon=icon,
            enabled=can_replay,
            default=is_default,
        )
        export = partial(choose_gif_path, self._app, self._name)
        ui.draw_button(export_rect, "Save GIF", export, icon="folder", enabled=can_replay)

    def _poll_snapshots(self, seconds: float) -> None:
        self._seconds_to_poll -= seconds
        if self._pending_load and self._pending_load.done():
            snapshots, self._pending_load = self._pending_load.result(), None
            self.has_loaded = True
            if snapshots and self.replay:
                self.replay.set_snapshots(snapshots)
            elif snapshots:
                app = self._app
                self.replay = SnapshotReplay(snapshots, app.profile.preferences, app.get_next_seed)
        elif not self._pending_load and self._seconds_to_poll <= 0:
            self._seconds_to_poll = POLL_INTERVAL_SECONDS
            loaded = self.replay.snapshots if self.replay else ()
            self._pending_load = _executor.submit(
                load_snapshots, self._app.store, self._name, loaded
            )

    def _poll_map(self, size: Size) -> None:
        """The previous map stays until the next is ready."""
        if self._pending_map and self._pending_map.done():
            self.rendered_map, self._pending_map = self._pending_map.result(), None
        replay = self.replay
        if replay and not self._pending_map and self._map_key != (replay.selected.path, size):
            self._map_key = replay.selected.path, size
            self._pending_map = _executor.submit(
                policy_map_view.render_policy_map, replay.selected.agent, replay.variant, size
            )
