"""A recording as pictures: any tick of it for the Replay screen, and its end as a GIF."""

from array import array
from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path

from assets.sprites import BirdSkin
from game.app.render.gif import export_gif
from game.app.render.offscreen import FieldRenderer, RgbImage
from game.app.render.scene import BirdState, RenderState, Scene
from game.world.pipe_schedule import SLOT_COUNT
from game.world.recording import EpisodeRecording, apply_result, replay_recording
from game.world.rules import PIPE_SPAWN_X, TICKS_PER_SECOND
from saves.preferences import UserPreferences

GIF_SECONDS = 30
_FALL_TICKS = TICKS_PER_SECOND  # how long a GIF goes on after the crash
_TICKS_PER_YIELD = 200
# A row is y, velocity, score, stage index, pipe speed and scroll distance, then each pipe.
_PIPES_COLUMN = 6
_ROW_LENGTH = _PIPES_COLUMN + 3 * SLOT_COUNT


class Timeline:
    """Create one with `simulate_timeline`. `recording` has the simulated result."""

    def __init__(self, recording: EpisodeRecording, rows: array[int]) -> None:
        self.recording = recording
        self.tick_count = len(recording.actions)
        self._rows = rows

    def get_score(self, tick: int) -> int:
        return self._get_row(tick)[2]

    def get_scenery_index(self, tick: int) -> int | None:
        return self._get_row(tick)[3] if self.recording.spec.stages else None

    def get_render_state(self, tick: int, skin: BirdSkin, alpha: float = 1) -> RenderState:
        """`alpha` interpolates from the tick before `tick`."""
        row = self._get_row(tick)
        y, velocity, _, _, pipe_speed, scroll_distance = row[:_PIPES_COLUMN]
        pipes = batched(row[_PIPES_COLUMN:], 3, strict=True)
        return RenderState(
            tick,
            pipe_speed,
            [(x, top, bottom) for x, top, bottom in pipes if x <= PIPE_SPAWN_X],
            [BirdState(skin, y, velocity, self.recording.crashed and tick == self.tick_count)],
            alpha,
            scroll_distance=scroll_distance,
        )

    def export_gif(
        self, path: Path, skin: BirdSkin, seconds: float = GIF_SECONDS
    ) -> Generator[float]:
        """Write the last `seconds`, and yield the progress. Closing this early writes nothing."""
        ticks = range(self.tick_count + 1)[-max(round(seconds * TICKS_PER_SECOND), 1) :]
        for frame_count in export_gif(path, self._render_frames(ticks, skin), TICKS_PER_SECOND):
            yield frame_count / (len(ticks) + _FALL_TICKS)

    def _render_frames(self, ticks: range, skin: BirdSkin) -> Iterator[RgbImage]:
        renderer = FieldRenderer(cropped=True)
        # Drifting scenery or a fade would change every pixel, and multiply the file's size.
        preferences = UserPreferences(reduced_motion=True, sky="day")
        for tick in ticks:
            renderer.scene = Scene(preferences, self.get_scenery_index(tick))
            state = self.get_render_state(tick, skin)
            yield renderer.render(state, self.get_score(tick))
        for _ in range(_FALL_TICKS):
            if self.recording.crashed:
                bird = state.birds[0].advance_fall(self.recording.spec.variant.rules, scrolls=False)
                state = replace(state, birds=[bird])
            yield renderer.render(state, self.recording.score)

    def _get_row(self, tick: int) -> array[int]:
        return self._rows[tick * _ROW_LENGTH : (tick + 1) * _ROW_LENGTH]


def simulate_timeline(recording: EpisodeRecording) -> Generator[float, None, Timeline]:
    """Yield the progress, and return the timeline. The longest recording takes seconds."""
    rows = array("i")
    scroll_distance = 0
    for episode in replay_recording(recording):
        state = episode.simulation
        pipe_speed = state.rules.pipe_speed
        scroll_distance += pipe_speed
        rows.extend((int(state.y), int(state.velocity), episode.score))
        rows.extend((episode.stage_index, pipe_speed, scroll_distance))
        for x, gap in zip(state.pipe_x.tolist(), state.gaps.tolist(), strict=True):
            rows.extend((x, *gap))
        if episode.tick_count % _TICKS_PER_YIELD == 0:
            yield episode.tick_count / len(recording.actions)
    return Timeline(apply_result(recording, episode), rows)


def create_timeline(recording: EpisodeRecording) -> Timeline:
    task = simulate_timeline(recording)
    while True:
        try:
            next(task)
        except StopIteration as stop:
            timeline: Timeline = stop.value
            return timeline
