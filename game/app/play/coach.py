"""The Coach screen: a slow-motion replay of a crash, with the fatal action and advice on it."""

import math
import time
from functools import partial

import numpy as np
import pygame
from pygame import FRect, Vector2

from assets.palette import DARK, GOLD, INSET, RED, TEXT
from assets.sprites import BirdSkin
from game.app.core.app import App, Screen
from game.app.play.practice import draw_advice, open_retry
from game.app.render.corridor_overlay import (
    BIRD_CENTER_X,
    CORRIDOR_LEGEND,
    draw_corridor,
    draw_legend,
)
from game.app.render.scene import BirdState, RenderState, Scene
from game.app.shared import components, legacy
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.widgets import Widgets
from game.lab.analysis.advice import collect_recent_mistakes, create_advice, describe_habit
from game.lab.analysis.crash_analysis import Mistake, analyze_crash
from game.world import rules
from game.world.episode import Episode
from game.world.rules import IntArray

_FIELD = FRect(20, 62, 620, 472)
_SIDE_PANEL = FRect(652, 62, 288, 472)
_PLAYBACK_TICKS_PER_SECOND = rules.TICKS_PER_SECOND / 3
_LEAD_TICKS = 24  # the replay starts this many ticks before the fatal action
_RECOVERY_TICKS = 55
_HABIT_SECONDS_PER_FRAME = 0.003
_RING_RADIUS = 28
LABEL_Y = _FIELD.bottom - 24  # on the ground, where no trajectory can be
_LEGEND = (
    *CORRIDOR_LEGEND,
    ("circle", GOLD, "Your flight", "Big dots are flaps. Red is lost."),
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
        self._first_index = max(self._fatal_index - _LEAD_TICKS, 0)
        self.playhead: float = self._first_index  # fractional index into the analysis
        self.paused = False
        self._habit_job = collect_recent_mistakes(app.recordings)
        self._recent_mistakes: list[Mistake] = []
        self.habit = ""  # until the job has ended

    @property
    def is_animating(self) -> bool:
        return not (self.paused and self.habit)

    def update(self, seconds: float) -> None:
        """Advance the playhead, pausing at the fatal action and at the crash."""
        if not self.habit:
            self._advance_habit_job()
        if not self.paused:
            is_before_mistake = self.playhead < self._fatal_index
            stop_index = self._fatal_index if is_before_mistake else self._last_index
            self.playhead = min(self.playhead + seconds * _PLAYBACK_TICKS_PER_SECOND, stop_index)
            self.paused = self.playhead == stop_index

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        match command:
            case "pause":
                self._toggle_pause()
            case "step" | "step_back":
                self._step_playhead(1 if command == "step" else -1)
            case "coach":
                self.app.navigator.close_screen()
            case _:
                return False
        return True

    def draw(self, ui: Widgets) -> None:
        components.draw_header(ui, self.app, "Coach")
        self._draw_replay(ui.canvas)
        self._draw_side_panel(ui.canvas)
        legacy.draw_pause_button(ui, self.paused, self._toggle_pause)
        for caption, icon, x, tick_offset in (
            ("Tick back", "left", 78, -1),
            ("Tick on", "right", 128, 1),
        ):
            step = partial(self._step_playhead, tick_offset)
            ui.draw_button((x, 548, 44, 38), caption, step, icon=icon, show_caption=False)
        indices = range(self._first_index, self._last_index + 1)
        ui.draw_slider((186, 555, 280, 24), "Time", self.playhead, indices, self._move_playhead)
        ui.draw_button((480, 548, 160, 38), "Back to the game", self.app.navigator.close_screen)
        if self.analysis.mistake:
            area = (_SIDE_PANEL.x, 548, _SIDE_PANEL.w, 38)
            ui.draw_button(
                area, "Retry from here", self._start_retry, "primary", icon="restart", default=True
            )

    def _advance_habit_job(self) -> None:
        deadline = time.perf_counter() + _HABIT_SECONDS_PER_FRAME
        for mistakes in self._habit_job:
            self._recent_mistakes = mistakes
            if time.perf_counter() > deadline:
                return
        self.habit = describe_habit(self._recent_mistakes)

    def _start_retry(self) -> None:
        self.app.navigator.close_screen()
        open_retry(self.app, self._episode, self.analysis)

    def _toggle_pause(self) -> None:
        self.paused = not self.paused
        if self.playhead == self._last_index:
            self.playhead = self._first_index

    def _step_playhead(self, tick_offset: int) -> None:
        self._move_playhead(round(self.playhead) + tick_offset)

    def _move_playhead(self, index: int) -> None:
        self.paused = True
        self.playhead = min(max(index, self._first_index), self._last_index)

    def _get_distance(self) -> float:
        distances = self.analysis.distances
        return float(np.interp(self.playhead, np.arange(len(distances)), distances))

    def _draw_replay(self, canvas: Canvas) -> None:
        analysis = self.analysis
        index = math.ceil(self.playhead)
        y, velocity = int(analysis.y[index]), int(analysis.velocity[index])
        distance = int(analysis.distances[index])
        render_state = RenderState(
            index,
            distance - int(analysis.distances[max(index - 1, 0)]),
            (analysis.pipes - (distance, 0, 0)).tolist(),
            [BirdState(self._skin, y, velocity, self.playhead == self._last_index)],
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
            if analysis.mistake and self.playhead >= self._fatal_index:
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
        ends = (center.x, min(center.y + _RING_RADIUS, LABEL_Y - 12)), (x, LABEL_Y - 12)
        start, end = map(canvas.to_pixel_point, ends)
        pygame.draw.line(canvas.surface, RED, start, end, canvas.to_pixel_length(2))
        canvas.draw_headline("Lost here", (x, LABEL_Y), 20)

    def _draw_trajectories(self, canvas: Canvas) -> None:
        analysis = self.analysis
        if analysis.mistake and self.playhead >= self._fatal_index:
            heights = analysis.recovery_trajectory[:_RECOVERY_TICKS]
            for point in self._get_points(canvas, self._fatal_index, heights):
                _draw_marker(canvas, "diamond", point, 6, TEXT)
        actions = analysis.actions[: math.floor(self.playhead) + 1]
        for index, point in enumerate(self._get_points(canvas, 0, analysis.y[: len(actions)])):
            color = RED if index >= self._fatal_index else GOLD
            _draw_marker(canvas, "circle", point, 13 if actions[index] else 6, color)

    def _get_points(self, canvas: Canvas, start_index: int, heights: IntArray) -> list[Vector2]:
        """Return the layout point of the bird's center at each of `heights`, one a tick."""
        x = BIRD_CENTER_X + self.analysis.distances[start_index:] - self._get_distance()
        centers = zip(x.tolist(), (heights + rules.BIRD_HEIGHT / 2).tolist(), strict=False)
        return [canvas.to_layout_point(self._scene.to_pixel_point(*center)) for center in centers]

    def _draw_side_panel(self, canvas: Canvas) -> None:
        left, width = _SIDE_PANEL.x + 18, _SIDE_PANEL.w - 36
        canvas.draw_panel(_SIDE_PANEL)
        components.draw_label(canvas, "What went wrong", (left, 84))
        draw_advice(canvas, create_advice(self.analysis.mistake), FRect(left, 96, width, 176))
        canvas.draw_panel((left - 8, 274, width + 16, 92), INSET)
        components.draw_label(canvas, "Your recent crashes", (left + 2, 290))
        canvas.draw_paragraph(self.habit or "Looking…", (left + 2, 301, width - 4, 60), 13)
        draw_legend(canvas, _LEGEND, left, 385, 37)


def open_coach(app: App, episode: Episode, skin: BirdSkin = "player") -> None:
    app.navigator.open_screen(CoachScreen(app, episode, skin))


def _draw_marker(canvas: Canvas, shape: str, position: Vector2, size: float, color: str) -> None:
    canvas.draw_icon(shape, position, size + 3, DARK)
    canvas.draw_icon(shape, position, size, color)
