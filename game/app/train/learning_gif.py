"""Exports the replay of a run's learning as a GIF. It needs no display."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from assets.palette import BACKGROUND
from game.app.render.offscreen import RgbImage, create_canvas, to_rgb_array
from game.app.train import policy_map_view
from game.app.train.snapshot_replay import SnapshotReplay
from game.app.train.snapshot_timeline import (
    FIELD,
    MAP_PANEL,
    SIDE_PANEL,
    draw_field,
    draw_introduction,
    draw_timeline,
)
from game.app.ui.layout import GAP, HEIGHT, WIDTH, inset_rect
from game.app.ui.slider import Slider
from game.errors import FlappyLabError
from game.jobs import Job, limit_blas_threads
from game.lab.gif import export_gif
from game.lab.training.snapshots import load_snapshots
from game.lab.training.story import CHAPTERS
from saves.agent_store import AgentStore
from saves.preferences import UserPreferences

FRAMES_PER_SECOND = 20
FINAL_SECONDS = 4  # after the story, in which all snapshots fly together


@limit_blas_threads
def export_learning_gif(store: AgentStore, name: str, path: Path, seed: int = 0) -> Job[float]:
    """Write the story of the agent `name`, on pipes from `seed` on. Yields the progress."""
    snapshots = load_snapshots(store, name)
    if not snapshots:
        raise FlappyLabError(f"{name!r} has no snapshots. Every new training run keeps them.")
    # A still background makes the file several times smaller.
    preferences = UserPreferences(reduced_motion=True, sky="day")
    replay = SnapshotReplay(snapshots, preferences, count(seed).__next__)
    replay.start_story()
    for _ in export_gif(path, _render_frames(replay), FRAMES_PER_SECOND):
        yield (replay.story.chapter_index if replay.story else len(CHAPTERS)) / (len(CHAPTERS) + 1)
    yield 1
    return None


def _render_frames(replay: SnapshotReplay) -> Iterator[RgbImage]:
    canvas = create_canvas((WIDTH, HEIGHT))
    crop = canvas.to_pixel_rect(inset_rect(FIELD.union(SIDE_PANEL), -GAP))
    map_size = policy_map_view.get_image_size(canvas, MAP_PANEL)
    mapped, final_frame_count = None, 0
    while final_frame_count < FINAL_SECONDS * FRAMES_PER_SECOND:
        final_frame_count += not replay.story
        if mapped is not replay.selected:
            mapped = replay.selected
            rendered = policy_map_view.render_policy_map(mapped.agent, replay.variant, map_size)
        canvas.surface.fill(BACKGROUND)
        draw_field(canvas, replay)
        policy_map_view.draw_policy_map(canvas, MAP_PANEL, rendered)
        panel = draw_introduction(canvas, replay, has_map=True)
        canvas.draw_panel(panel)
        slider_area = draw_timeline(canvas, inset_rect(panel), replay)
        indices = range(len(replay.snapshots))
        slider = Slider(slider_area, replay.selected_index, indices, replay.select_snapshot)
        slider.draw(canvas, enabled=True)
        yield to_rgb_array(canvas.surface.subsurface(crop))
        replay.update(1 / FRAMES_PER_SECOND)
