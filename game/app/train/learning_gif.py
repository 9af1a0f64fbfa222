"""Exports the replay of a run's learning as a GIF. It needs no display."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from assets.palette import BACKGROUND
from game.app.render.gif import export_gif
from game.app.render.offscreen import RgbImage, create_canvas, to_rgb_array
from game.app.train import policy_map_view
from game.app.train.snapshot_replay import (
    SECONDS_PER_SNAPSHOT,
    Snapshot,
    SnapshotReplay,
    load_snapshots,
)
from game.app.train.snapshot_timeline import (
    FIELD,
    MAP_PANEL,
    SIDE_PANEL,
    draw_introduction,
    draw_timeline,
)
from game.app.ui.layout import GAP, HEIGHT, WIDTH, inset_rect
from game.app.ui.slider import Slider
from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from saves.agent_store import AgentStore
from saves.preferences import UserPreferences

FRAMES_PER_SECOND = 20
# All snapshots first fly together. Then the replay adds one after the other, and holds at its end.
TOGETHER_SECONDS, FINAL_SECONDS = 5, 2.5


@limit_blas_threads
def export_learning_gif(store: AgentStore, name: str, path: Path, seed: int = 0) -> Job[float]:
    """Write the replay of the agent `name`, on the pipes of `seed`. Yields the progress."""
    snapshots = load_snapshots(store, name)
    if not snapshots:
        raise FlappyLabError(f"{name!r} has no snapshots. Every new training run keeps them.")
    seconds = TOGETHER_SECONDS + (len(snapshots) - 1) * SECONDS_PER_SNAPSHOT + FINAL_SECONDS
    frame_count = round(seconds * FRAMES_PER_SECOND)
    frames = _render_frames(snapshots, seed, frame_count)
    for encoded_count in export_gif(path, frames, FRAMES_PER_SECOND):
        yield encoded_count / frame_count
    return None


def _render_frames(
    snapshots: Sequence[Snapshot], seed: int, frame_count: int
) -> Iterator[RgbImage]:
    canvas = create_canvas((WIDTH, HEIGHT))
    crop = canvas.to_pixel_rect(inset_rect(FIELD.union(SIDE_PANEL), -GAP))
    map_size = policy_map_view.get_image_size(canvas, MAP_PANEL)
    # A still background makes the file several times smaller.
    preferences = UserPreferences(reduced_motion=True, sky="day")
    replay = SnapshotReplay(snapshots, preferences, lambda: seed)
    replay.update(1.3)  # so that the birds have spread out in the first frame
    mapped = None
    for frame_index in range(frame_count):
        if frame_index == TOGETHER_SECONDS * FRAMES_PER_SECOND:
            replay.toggle_replay()
        if mapped is not replay.selected:
            mapped = replay.selected
            rendered = policy_map_view.render_policy_map(mapped.agent, replay.variant, map_size)
        canvas.surface.fill(BACKGROUND)
        replay.playback.draw(canvas, FIELD)
        policy_map_view.draw_policy_map(canvas, MAP_PANEL, rendered)
        panel = draw_introduction(canvas, "An AI learns to fly", has_map=True)
        canvas.draw_panel(panel)
        slider_area = draw_timeline(canvas, inset_rect(panel), replay)
        indices = range(len(snapshots))
        slider = Slider(slider_area, replay.selected_index, indices, replay.select_snapshot)
        slider.draw(canvas, enabled=True)
        yield to_rgb_array(canvas.surface.subsurface(crop))
        replay.update(1 / FRAMES_PER_SECOND)
