"""The Coach screen: a slow-motion replay of a crash, with the fatal action and advice on it."""

import math
from collections.abc import Generator

import numpy as np
import pygame
from pygame import Vector2

from assets.palette import DARK, GOLD, INSET, RED, TEXT
from assets.sprites import BirdSkin
from game.app.core.app import App, Screen
from game.app.core.tasks import FrameTask
from game.app.play.advice_panel import LEGEND_ROW_HEIGHT, draw_advice, draw_legend
from game.app.play.practice import open_retry
from game.app.render.corridor_overlay import BIRD_CENTER_X, CORRIDOR_LEGEND, draw_corridor
from game.app.render.scene import BirdState, RenderState, Scene
from game.app.shared.components import draw_header, draw_label
from game.app.shared.transport import SeekableTransport
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    CONTENT,
    GAP,
    PADDING,
    Column,
    FontSize,
    Row,
)
from game.app.ui.widgets import Action, Widgets
from game.lab.analysis.advice import collect_recent_mistakes, describe_habit, explain_crash
from game.lab.analysis.crash_analysis import analyze_crash
from game.lab.recordings import RecordingStore
from game.world import rules
from game.world.episode import Episode
from game.world.rules import IntArray

_MAIN_COLUMN, _SIDE_COLUMN = (Column(area, 12) for area in Row(CONTENT, 12).split(5, 3))
_TRANSPORT_AREA, _FIELD = _MAIN_COLUMN.take_last(BUTTON_HEIGHT), _MAIN_COLUMN.rest
_ACTION_AREA, _SIDE_PANEL = _SIDE_COLUMN.take_last(BUTTON_HEIGHT), _SIDE_COLUMN.rest
_SPEEDS = (1 / 3, 1)
_LEAD_TICKS = 24  # the replay starts this many ticks before the fatal action
_RECOVERY_TICKS = 55
_RING_RADIUS = 28
_LABEL_Y = _FIELD.bottom - 24  # on the ground, where no trajectory can be
_LEGEND = (
    *CORRIDOR_LEGEND,
    ("circle", GOLD, "Your flight", "Big marks are flaps."),
    ("cross", RED, "Lost", "By then it was too late."),
    ("diamond", TEXT, "A way out", "One flight that gets through."),
)


class CoachScreen(Screen):
    def __init__(self, app: App, episode: Episode, skin: BirdSkin = "player") -> None:
        """`episode` must have crashed."""
        super().__init__(app)
        self._episode = episode
        self._skin = skin
        self.analysis = analysis = analyze_crash(episode)
        self._scene = Scene(app.profile.preferences, episode.scenery_index)
        self._last_index = len(analysis.y) - 1
        self._fatal_index = analysis.last_viable_index if analysis.mistake else self._last_index
        if analysis.disturbance:  # the first tick that shows it
            self._fatal_index = analysis.last_viable_index + 1
        self._first_index = max(self._fatal_index - _LEAD_TICKS, 0)
        self.transport = SeekableTransport(
            self._last_index - self._first_index, _SPEEDS, _SPEEDS[0]
        )
        self.habit = ""  # until the task has ended
        task = FrameTask(_find_habit(app.recordings))
        app.tasks.submit(task, self, lambda habit: setattr(self, "habit", habit))

    @property
    def playhead(self) -> float:
        """A fractional index into the analysis."""
        return self._first_index + self.transport.playhead

    @property
    def is_animating(self) -> bool:
        return not self.transport.is_paused

    def update(self, seconds: float) -> None:
        """Playback pauses at the fatal action, as well as at the crash."""
        previous_playhead = self.playhead
        self.transport.update(seconds)
        if previous_playhead < self._fatal_index <= self.playhead:
            self.transport.pause_at(self._fatal_index - self._first_index)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command == "coach":
            self.app.navigator.close_screen()
        return command == "coach" or self.transport.handle_command(command)

    def draw(self, ui: Widgets) -> None:
        draw_header(ui, self.app, "Coach")
        self._draw_replay(ui.canvas)
        self._draw_side_panel(ui.canvas)
        self.transport.draw(ui, _TRANSPORT_AREA, is_default=False)
        action = Action("Back to the game", self.app.navigator.close_screen, style="primary")
        if self.analysis.mistake:
            action = Action("Retry from here", self._start_retry, "restart", style="primary")
        ui.draw_action(_ACTION_AREA, action)

    def _start_retry(self) -> None:
        self.app.navigator.close_screen()
        open_retry(self.app, self._episode, self.analysis)

    def _get_distance(self) -> float:
        distances = self.analysis.distances
        return float(np.interp(self.playhead, np.arange(len(distances)), distances))

    def _draw_replay(self, canvas: Canvas) -> None:
        analysis = self.analysis
        index = math.ceil(self.playhead)
        y, velocity = int(analysis.y[index]), int(analysis.velocity[index])
        distance = int(analysis.distances[index])
        has_crashed, ages = self.playhead == self._last_index, analysis.disturbance_ages[index]
        render_state = RenderState(
            index,
            distance - int(analysis.distances[max(index - 1, 0)]),
            analysis.get_pipes(index),
            [BirdState(self._skin, y, velocity, has_crashed, disturbance_ages=ages)],
            1 - (index - self.playhead),
            scroll_distance=distance,
        )
        self._scene.draw(canvas, _FIELD, render_state)
        with canvas.clip_to(_FIELD):
            if analysis.mistake:
                distance_now = self._get_distance()
                draw_corridor(canvas, self._scene, analysis.corridor, distance_now, dims=True)
            self._draw_trajectories(canvas)
            self._scene.draw_birds(canvas.surface, render_state)
            if (analysis.mistake or analysis.disturbance) and self.playhead >= self._fatal_index:
                self._draw_fatal_marker(canvas)
        canvas.mask_corners(_FIELD)

    def _draw_fatal_marker(self, canvas: Canvas) -> None:
        (center,) = self._get_points(
            canvas, self._fatal_index, self.analysis.y[[self._fatal_index]]
        )
        width = canvas.to_pixel_length(3)
        radius = canvas.to_pixel_length(_RING_RADIUS)
        pygame.draw.aacircle(canvas.surface, RED, canvas.to_pixel_point(center), radius, width)
        x = max(center.x, _FIELD.x + 56)
        ends = (center.x, min(center.y + _RING_RADIUS, _LABEL_Y - 12)), (x, _LABEL_Y - 12)
        start, end = map(canvas.to_pixel_point, ends)
        pygame.draw.line(canvas.surface, RED, start, end, canvas.to_pixel_length(2))
        canvas.draw_headline("Lost here", (x, _LABEL_Y), 20)

    def _draw_trajectories(self, canvas: Canvas) -> None:
        analysis = self.analysis
        if analysis.mistake and self.playhead >= self._fatal_index:
            heights = analysis.recovery_trajectory[:_RECOVERY_TICKS]
            for point in self._get_points(canvas, self._fatal_index, heights):
                _draw_marker(canvas, "diamond", point, 6, TEXT)
        actions = analysis.actions[: math.floor(self.playhead) + 1]
        for index, point in enumerate(self._get_points(canvas, 0, analysis.y[: len(actions)])):
            if index < self._fatal_index:
                _draw_marker(canvas, "circle", point, 13 if actions[index] else 6, GOLD)
            else:
                _draw_marker(canvas, "cross", point, 18 if actions[index] else 9, RED)

    def _get_points(self, canvas: Canvas, start_index: int, heights: IntArray) -> list[Vector2]:
        """Return the layout point of the bird's center at each of `heights`, one a tick."""
        x = BIRD_CENTER_X + self.analysis.distances[start_index:] - self._get_distance()
        centers = zip(x.tolist(), (heights + rules.BIRD_HEIGHT / 2).tolist(), strict=False)
        return [canvas.to_layout_point(self._scene.to_pixel_point(*center)) for center in centers]

    def _draw_side_panel(self, canvas: Canvas) -> None:
        canvas.draw_panel(_SIDE_PANEL)
        column = Column(_SIDE_PANEL, padding=PADDING)
        draw_legend(canvas, _LEGEND, column.take_last(LEGEND_ROW_HEIGHT * len(_LEGEND)))
        habit_area = column.take_last(88)
        canvas.draw_panel(habit_area, INSET)
        habit_column = Column(habit_area, 2, GAP)
        draw_label(canvas, "Your recent crashes", habit_column.take(14))
        canvas.draw_paragraph(self.habit or "Looking…", habit_column.rest, FontSize.SMALL)
        draw_advice(canvas, explain_crash(self.analysis), column.rest)


def _find_habit(recordings: RecordingStore) -> Generator[None, None, str]:
    mistakes = []
    for mistakes in collect_recent_mistakes(recordings):  # noqa: B007, as the last one counts
        yield
    return describe_habit(mistakes)


def _draw_marker(canvas: Canvas, shape: str, position: Vector2, size: float, color: str) -> None:
    canvas.draw_icon(shape, position, size + 3, DARK)
    canvas.draw_icon(shape, position, size, color)
