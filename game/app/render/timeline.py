"""A recording as pictures: any tick of it for the Replay screen, and its end as a GIF."""

from array import array
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import msgspec

from assets.palette import GOLD, TEXT
from assets.skins import SKINS, BirdSkin
from game.app.render.battle_timeline import BattleTimeline, simulate_battle
from game.app.render.offscreen import FieldRenderer, RgbImage, to_rgb_array
from game.app.render.scene import GHOST_COLOR, BirdState, RenderState, Scene, get_opponent_lag_ticks
from game.app.ui.layout import Column
from game.lab.gif import export_gif
from game.lab.race_text import describe_outcome, format_scores
from game.world.pipe_schedule import SLOT_COUNT
from game.world.recording import EpisodeRecording, apply_result, replay_recording
from game.world.rules import BIRD_X, PIPE_SPAWN_X, TICKS_PER_SECOND
from game.world.simulation import DisturbanceAges
from saves.preferences import UserPreferences

GIF_SECONDS = 30
_FALL_TICKS = TICKS_PER_SECOND  # how long a GIF goes on after the crash
_RESULT_TICKS = 2 * TICKS_PER_SECOND  # the same after a race, whose result must be read
_FADE_TICKS = 8  # of an opponent whose actions end before it crashes
_TICKS_PER_YIELD = 200
_AGE_COUNT = len(DisturbanceAges._fields)
_ROW_LENGTH = 6 + _AGE_COUNT + 4 * SLOT_COUNT  # `_Row`, with four numbers for each pipe


class _Row(NamedTuple):
    y: int
    velocity: int
    score: int
    stage_index: int
    pipe_speed: int
    scroll_distance: int
    ages: DisturbanceAges
    pipes: Sequence[int]


class _Lane(NamedTuple):
    """The states of one bird. `recording` has its simulated result."""

    recording: EpisodeRecording
    rows: array[int]

    def get_row(self, tick: int) -> _Row:
        """A `tick` outside the recording gives the first or the last row."""
        start = min(max(tick, 0), len(self.recording.actions)) * _ROW_LENGTH
        y, velocity, score, stage, speed, distance, *rest = self.rows[start : start + _ROW_LENGTH]
        ages, pipes = DisturbanceAges(*rest[:_AGE_COUNT]), rest[_AGE_COUNT:]
        return _Row(y, velocity, score, stage, speed, distance, ages, pipes)

    def get_distance(self, tick: int) -> int:
        row = self.get_row(tick)
        return row.scroll_distance + min(tick, 0) * row.pipe_speed


class Timeline:
    """Create one with `simulate_timeline`. `recording` has the simulated results."""

    def __init__(self, player: _Lane, opponent: _Lane | None) -> None:
        self.recording = recording = msgspec.structs.replace(
            player.recording, opponent=opponent and opponent.recording
        )
        self._camera = opponent if opponent and recording.main_lane is not recording else player
        self.tick_count = len(self._camera.recording.actions)
        # The lane, the look and the lag in ticks of each bird. The last is in front.
        look = BirdState(
            get_skin(recording), name=recording.player if recording.mode == "duel" else ""
        )
        self._birds = [(player, look, 0)]
        if opponent:
            look = BirdState(
                get_skin(opponent.recording, "second_player"), name=opponent.recording.player
            )
            if recording.mode == "ghost":
                look = replace(look, color=GHOST_COLOR, opacity=0.6)
            is_versus = recording.mode == "versus"
            lag_ticks = get_opponent_lag_ticks(recording.spec.variant.rules) if is_versus else 0
            self._birds.insert(0, (opponent, look, lag_ticks))

    def get_score(self, tick: int) -> int:
        return self._camera.get_row(tick).score

    def get_scenery_index(self, tick: int) -> int | None:
        return self._camera.get_row(tick).stage_index if self.recording.spec.stages else None

    def get_render_state(self, tick: int, alpha: float = 1) -> RenderState:
        """After `tick_count` the pipes stand still, and the birds fall or fly on."""
        row = self._camera.get_row(tick)
        pipes = batched(row.pipes, 4, strict=True)
        return RenderState(
            tick,
            row.pipe_speed,
            [pipe if pipe[3] else pipe[:3] for pipe in pipes if pipe[0] <= PIPE_SPAWN_X],
            [self._get_bird(*bird, tick) for bird in self._birds],
            alpha,
            scroll_distance=row.scroll_distance,
        )

    def export_gif(self, path: Path, seconds: float = GIF_SECONDS) -> Generator[float]:
        """Write the last `seconds`, and yield the progress. Closing this early writes nothing."""
        end = self.tick_count + 1
        start = max(end - max(round(seconds * TICKS_PER_SECOND), 1), 0)
        ticks = range(start, end + (_RESULT_TICKS if self.recording.opponent else _FALL_TICKS))
        for frame_count in export_gif(path, self._render_frames(ticks), TICKS_PER_SECOND):
            yield frame_count / len(ticks)

    def _get_bird(self, lane: _Lane, look: BirdState, lag_ticks: int, tick: int) -> BirdState:
        row, recording = lane.get_row(tick - lag_ticks), lane.recording
        ticks_past_end = tick - lag_ticks - len(recording.actions)
        x, previous_x = (
            BIRD_X + lane.get_distance(each - lag_ticks) - self._camera.get_distance(each)
            for each in (tick, tick - 1)
        )
        crashed = recording.crashed and ticks_past_end >= 0
        bird = replace(
            look, y=row.y, velocity=row.velocity, crashed=crashed, disturbance_ages=row.ages
        )
        if crashed:
            for _ in range(ticks_past_end):
                if bird.has_landed:
                    break
                bird = bird.advance_fall(recording.spec.variant.rules, scrolls=False)
        elif ticks_past_end > 0 and lane is not self._camera:
            opacity = look.opacity * max(1 - ticks_past_end / _FADE_TICKS, 0)
            bird = replace(bird, velocity=0, opacity=opacity, name="")
            x += ticks_past_end * row.pipe_speed
            previous_x += (ticks_past_end - 1) * row.pipe_speed
        return replace(bird, x=x, scroll_speed=previous_x - x)

    def _render_frames(self, ticks: range) -> Iterator[RgbImage]:
        renderer = FieldRenderer(cropped=True)
        canvas, field = renderer.canvas, renderer.field
        # Drifting scenery or a fade would change every pixel, and multiply the file's size.
        preferences = UserPreferences(reduced_motion=True, sky="day")
        for tick in ticks:
            renderer.scene = Scene(preferences, self.get_scenery_index(tick))
            shows_result = self.recording.opponent and tick > self.tick_count
            renderer.draw(
                self.get_render_state(tick), None if shows_result else self.get_score(tick)
            )
            if shows_result:
                _, scores_area, outcome_area, _ = Column(field, gap=0).split(1, 2, 2, 15)
                lines = (
                    (format_scores(self.recording), scores_area, TEXT),
                    (describe_outcome(self.recording), outcome_area, GOLD),
                )
                for text, area, color in lines:
                    width = canvas.measure_text_width(text, area.h, "display")
                    canvas.draw_headline(
                        text, area, area.h * min(0.85 * area.w / width, 0.8), color
                    )
            yield to_rgb_array(canvas.surface)


type AnyTimeline = Timeline | BattleTimeline


def get_skin(recording: EpisodeRecording, default: BirdSkin = "player") -> BirdSkin:
    """Format 1 names no skin, and a file from another release can name an unknown one."""
    if recording.skin in SKINS:
        return recording.skin
    return "agent" if recording.mode == "agent" else default


def simulate_timeline(recording: EpisodeRecording) -> Generator[float, None, AnyTimeline]:
    """Yield the progress, and return the timeline. The longest recording takes seconds."""
    opponent = recording.opponent
    if opponent and recording.is_battle:
        skins = get_skin(recording), get_skin(opponent, "second_player")
        return (yield from simulate_battle(recording, skins))
    total_ticks = len(recording.actions) + (len(opponent.actions) if opponent else 0)
    player_lane = yield from _simulate_lane(recording, 0, total_ticks)
    if opponent is None:
        return Timeline(player_lane, None)
    opponent_lane = yield from _simulate_lane(opponent, len(recording.actions), total_ticks)
    return Timeline(player_lane, opponent_lane)


def _simulate_lane(
    recording: EpisodeRecording, completed_ticks: int, total_ticks: int
) -> Generator[float, None, _Lane]:
    rows = array("i")
    scroll_distance = 0
    for episode in replay_recording(recording):
        state = episode.simulation
        pipe_speed = state.rules.pipe_speed
        scroll_distance += pipe_speed
        rows.extend((int(state.y), int(state.velocity), episode.score))
        rows.extend((episode.stage_index, pipe_speed, scroll_distance))
        rows.extend(state.get_disturbance_ages(()))
        slides = state.get_slide_velocities(()).tolist()
        for x, gap, slide in zip(state.pipe_x.tolist(), state.gaps.tolist(), slides, strict=True):
            rows.extend((x, *gap, slide))
        if episode.tick_count % _TICKS_PER_YIELD == 0:
            yield (completed_ticks + episode.tick_count) / total_ticks
    return _Lane(apply_result(recording, episode), rows)
