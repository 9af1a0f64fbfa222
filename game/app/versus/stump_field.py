"""Shows a `TrapEpisode` from the side: its pipes, the bird's trajectory and the next pipe."""

from collections.abc import Mapping

import pygame
from pygame import FRect, Vector2

from assets import scenery, sprites
from assets.palette import DARK, GOLD, RED, TEXT
from game.app.core.app import App
from game.app.render.scene import BirdState, RenderState, Scene
from game.app.render.timestep import FixedTimestep
from game.app.ui.canvas import Canvas
from game.app.ui.layout import HEIGHT, SCREEN, Column, FontSize
from game.lab.stump.traps import TrapEpisode
from game.world.rules import BIRD_HEIGHT, BIRD_WIDTH, BIRD_X, FIELD_WIDTH, GROUND_Y, PIPE_WIDTH

SKIN = "rival"
SPEED = 1.5  # simulated seconds per second
NEAR_MISS_CLEARANCE, CLOSE_CLEARANCE = 2, 6  # in field pixels
_ZOOM = HEIGHT / scenery.HEIGHT  # that of a game, whose scenery is already rasterized
_VIEW_WIDTH = SCREEN.w / _ZOOM
_MAX_BIRD_X = _VIEW_WIDTH - FIELD_WIDTH  # beyond it, the camera follows
_CAMERA_RATE = 8  # per second
_CURSOR_ALPHA = 150
_LABEL_OFFSET = 36


class TrapField:
    """A *world x* is that of tick 0, so pipes keep theirs and the bird moves."""

    def __init__(self, app: App, episode: TrapEpisode) -> None:
        self.episode = episode
        self.max_cleared_count: int | None = None  # the episode stops after this many pipes
        self._app = app
        self._scene = Scene(app.profile.preferences)
        self._timestep = FixedTimestep()
        self._camera_x = 0.0
        self._scene_offset = 0  # of the last draw

    @property
    def is_flying(self) -> bool:
        return (
            self.episode.can_step and self.episode.states[-1].pipe_index != self.max_cleared_count
        )

    def update(self, seconds: float) -> None:
        episode = self.episode
        self._scene.update(seconds)
        for _ in range(self._timestep.advance(seconds * SPEED)):
            if self.is_flying:
                episode.step()
                if episode.crashed:
                    self._scene.start_crash_effect(self._get_bird())
                    self._app.play_sound("crash")
        if not episode.crashed:  # the crash effect has a fixed position
            bird_x = BIRD_X + (episode.tick - 1 + self._alpha) * episode.rules.pipe_speed
            target_x = max(bird_x - _MAX_BIRD_X, 0)
            self._camera_x += (target_x - self._camera_x) * min(_CAMERA_RATE * seconds, 1)

    def draw(self, canvas: Canvas) -> None:
        episode, area = self.episode, _get_field_area(canvas)
        first_tick = int(self._camera_x - _VIEW_WIDTH / 2) // episode.rules.pipe_speed
        first_tick = min(max(first_tick, 0), episode.tick)
        indices = range(episode.states[first_tick].pipe_index, len(episode.tops))
        # The scene aligns its own field with the right edge of `area`.
        self._scene_offset = round(FIELD_WIDTH - area.right / _ZOOM - self._camera_x)
        size = episode.rules.gap_sizes[0]
        pipes = [
            (episode.get_pipe_x(i) + self._scene_offset, episode.tops[i], episode.tops[i] + size)
            for i in indices
        ]
        state = RenderState(episode.tick, 0, pipes, [], self._alpha, False, round(self._camera_x))
        self._scene.draw(canvas, area, state)
        with canvas.clip_to(area):
            self._draw_trajectory(canvas, first_tick)
            self.draw_bird(canvas)
            for index in indices:
                self._draw_pipe_label(canvas, index, first_tick)

    def draw_bird(self, canvas: Canvas) -> None:
        state = RenderState(self.episode.tick, 0, [], [self._get_bird()], self._alpha)
        self._scene.draw_birds(canvas.surface, state)

    def draw_cursor(self, canvas: Canvas, top: int, tried_clearances: Mapping[int, int]) -> None:
        """Draw the next pipe at `top`, and a mark for each height with what it gave earlier."""
        episode = self.episode
        x, size = episode.get_pipe_x(len(episode.tops)), episode.rules.gap_sizes[0]
        zoom = canvas.to_pixel_rect(SCREEN).h / scenery.HEIGHT
        with canvas.clip_to(Column(_get_field_area(canvas)).take(GROUND_Y * _ZOOM)):
            for anchor, y in (("bottomleft", top), ("topleft", top + size)):
                image = sprites.render_pipe(zoom, anchor == "bottomleft")
                image.set_alpha(_CURSOR_ALPHA)
                canvas.draw_image(image, self._to_layout_point(canvas, x, y), anchor)
                image.set_alpha(255)  # the image is shared
        for index, each in enumerate(episode.rules.gap_tops):
            point = self._to_layout_point(canvas, x + PIPE_WIDTH / 2, each + size / 2)
            diameter, color = (14, GOLD) if each == top else (5, TEXT)
            canvas.draw_icon("circle", point, diameter + 4, DARK)
            canvas.draw_icon("circle", point, diameter, color)
            if (clearance := tried_clearances.get(each)) is not None:
                point.x += 20 * (-1) ** index  # on one side, the labels would overlap
                text = str(clearance) if clearance >= 0 else "Hit"
                canvas.draw_headline(text, point, FontSize.BODY, get_clearance_color(clearance))

    def find_nearest_top(self, y: float) -> int:
        """Return the gap whose centre is nearest to the layout coordinate `y`."""
        rules = self.episode.rules
        return min(rules.gap_tops, key=lambda top: abs(top + rules.gap_sizes[0] / 2 - y / _ZOOM))

    @property
    def _alpha(self) -> float:
        return self._timestep.interpolation_alpha if self.is_flying else 1

    def _get_bird(self) -> BirdState:
        """A crashed bird stays where it hit, which is what the player wants to know."""
        episode, state = self.episode, self.episode.states[-1]
        speed = episode.rules.pipe_speed
        x = BIRD_X + episode.tick * speed + self._scene_offset
        return BirdState(SKIN, state.y, state.velocity, episode.crashed, x, -speed)

    def _to_layout_point(self, canvas: Canvas, world_x: float, y: float) -> Vector2:
        return canvas.to_layout_point(self._scene.to_pixel_point(world_x + self._scene_offset, y))

    def _draw_trajectory(self, canvas: Canvas, first_tick: int) -> None:
        episode, start_x = self.episode, BIRD_X + BIRD_WIDTH / 2 + self._scene_offset
        last_tick = episode.tick - self.is_flying  # the bird is drawn between the last two ticks
        for tick in range(first_tick + first_tick % 2, last_tick + 1, 2):
            x, y = start_x + tick * episode.rules.pipe_speed, episode.states[tick].y
            center = self._scene.to_pixel_point(x, y + BIRD_HEIGHT / 2)
            pygame.draw.aacircle(canvas.surface, TEXT, center, 2 * canvas.scale)

    def _draw_pipe_label(self, canvas: Canvas, index: int, first_tick: int) -> None:
        """Draw the pipe's number, and the least clearance of the bird while it was the nearest."""
        episode, rules = self.episode, self.episode.rules
        x, bottom = episode.get_pipe_x(index), episode.tops[index] + rules.gap_sizes[0]
        position = self._to_layout_point(canvas, x + PIPE_WIDTH / 2, bottom + _LABEL_OFFSET)
        canvas.draw_headline(str(index + 1), position, FontSize.TITLE)
        states = episode.states[first_tick:]
        clearances = [state.clearance for state in states if state.pipe_index == index]
        if clearances and BIRD_X + BIRD_WIDTH + episode.tick * rules.pipe_speed > x:
            clearance = min(clearances)
            text = f"{clearance} px" if clearance >= 0 else "Hit!"
            position.y += _LABEL_OFFSET
            canvas.draw_headline(text, position, FontSize.LARGE, get_clearance_color(clearance))


def _get_field_area(canvas: Canvas) -> FRect:
    return FRect(canvas.window_rect.x, SCREEN.y, canvas.window_rect.w, SCREEN.h)


def get_clearance_color(clearance: int) -> str:
    if clearance <= NEAR_MISS_CLEARANCE:
        return RED
    return GOLD if clearance <= CLOSE_CLEARANCE else TEXT
