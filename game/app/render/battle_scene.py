"""Draws a battle's two lanes. Every effect is a function of the frame, so a replay can seek."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pygame
from pygame import FRect, Vector2

from assets import scenery, sprites
from assets.palette import DARK, GOLD, RED, TEXT
from game.app.render import battle_hud
from game.app.render.battle_frame import BattleFrame, LaneFrame
from game.app.render.rule_marks import draw_slide_arrow
from game.app.render.scene import FIELD_ASPECT_RATIO, RenderState, Scene
from game.app.ui.canvas import Canvas
from game.app.ui.layout import FontSize, Row
from game.lab.battle.rounds import LaneEvent, get_close_distance
from game.world.rules import (
    BIRD_HEIGHT,
    BIRD_WIDTH,
    BIRD_X,
    FIELD_WIDTH,
    GROUND_Y,
    PIPE_WIDTH,
    GameRules,
)
from saves.preferences import UserPreferences

_SECOND_SCENERY_INDEX = 3  # the sunset, so that the lanes are told apart at a glance
_DIVIDER_WIDTH = 6
_ARROW_DISTANCE = 42  # from a sliding gap's edge
_WARNING_X = FIELD_WIDTH + 38  # the centre of a warning, in field pixels
_THROW_TICKS, _POPUP_TICKS, _SHAKE_TICKS = 14, 28, 9
_ATTACK_ICONS = {"drop": "arrow_down", "climb": "arrow_up", "squeeze": "squeeze"}


class _LaneView:
    """Draws one lane. Its methods take field pixels."""

    def __init__(self, scene: Scene, rules: GameRules, is_motion_reduced: bool) -> None:
        self._scene = scene
        self._rules = rules
        self._is_motion_reduced = is_motion_reduced

    def to_layout_point(self, x: float, y: float) -> Vector2:
        return self._canvas.to_layout_point(self._scene.to_pixel_point(x, y))

    def draw(
        self,
        canvas: Canvas,
        area: FRect,
        background_area: FRect,
        lane: LaneFrame,
        state: RenderState,
        time: float,
    ) -> None:
        """`time` is the frame's tick, with a fraction."""
        field = Row(area).take(area.h * FIELD_ASPECT_RATIO)
        self._canvas, self._zoom = canvas, canvas.to_pixel_rect(field).h / scenery.HEIGHT
        for is_upper in (True, False):  # rasterized now, and not in the frame of the first throw
            sprites.render_pipe(self._zoom, is_upper, True)
        events = [event for event in lane.events if time - event.tick < _POPUP_TICKS]
        for event in events:
            if event.kind == "hit" and not self._is_motion_reduced:
                age = time - event.tick
                field.x += 8 * max(1 - age / _SHAKE_TICKS, 0) * math.sin(2.3 * age)
        self._scene.draw(canvas, field, replace(state, birds=()), background_area)
        sky = background_area.copy()
        sky.h = self.to_layout_point(0, GROUND_Y).y - sky.y
        with canvas.clip_to(sky):
            self._draw_pipe_marks(lane, state)
            if state.scrolling:
                self._draw_warning(lane, time)
        with canvas.clip_to(background_area):
            for event in events:
                self._draw_popup(event, max(time - event.tick, 0) / _POPUP_TICKS)
                if event.kind == "hit" and any(
                    each.pipe_index == event.pipe_index for each in lane.attacks
                ):
                    position = self.to_layout_point(FIELD_WIDTH * 2 / 3, 100)
                    canvas.draw_headline("Direct hit!", position, FontSize.TITLE, GOLD)
            self._scene.draw_birds(canvas.surface, state)  # last, so that no text hides it
            center = self._scene.to_pixel_point(*lane.bird.get_center(state.interpolation_alpha))
            if lane.is_shielded:
                canvas.draw_image(sprites.render_shield(self._zoom), canvas.to_layout_point(center))

    def _draw_pipe_marks(self, lane: LaneFrame, state: RenderState) -> None:
        """Draw thrown pipes over the scene's, and the zones in which a pass is close."""
        thrown_indices = {attack.pipe_index for attack in lane.attacks}
        for index, (x, top, bottom, *slide) in enumerate(lane.pipes, lane.first_pipe_index):
            left = x + state.scroll_offset
            visible_width = min(left + PIPE_WIDTH, FIELD_WIDTH - left)
            opacity = pygame.math.clamp(2 * visible_width / PIPE_WIDTH, 0, 1)
            distance = min(get_close_distance(self._rules, bottom - top), (bottom - top) // 2)
            is_lit = lane.is_close and index == lane.pipe_index
            lag = slide[0] * state.scroll_offset / state.pipe_speed if slide else 0
            for is_upper, y in ((True, top - lag), (False, bottom - lag)):
                outer, inner = ("bottomleft", "topleft") if is_upper else ("topleft", "bottomleft")
                if index in thrown_indices:
                    self._blit(
                        sprites.render_pipe(self._zoom, is_upper, True), outer, left, y, opacity
                    )
                if index in thrown_indices and slide:  # the scene's arrow is covered
                    center = self._scene.to_pixel_point(
                        left + PIPE_WIDTH / 2, y + _ARROW_DISTANCE * (-1 if is_upper else 1)
                    )
                    draw_slide_arrow(self._canvas.surface, center, self._zoom, slide[0], opacity)
                if index >= lane.pipe_index and not lane.is_shielded:
                    zone = sprites.render_close_zone(self._zoom, distance, is_upper, is_lit)
                    self._blit(zone, inner, left, y, opacity)

    def _draw_warning(self, lane: LaneFrame, time: float) -> None:
        """Show the gap of the next thrown pipe at the edge, until that pipe is in the field."""
        visible_count = sum(pipe[0] < FIELD_WIDTH - PIPE_WIDTH / 2 for pipe in lane.pipes)
        coming = [
            each
            for each in lane.attacks
            if each.pipe_index >= lane.first_pipe_index + visible_count
        ]
        if not coming:
            return
        canvas, attack = self._canvas, coming[0]
        pulse = 0 if self._is_motion_reduced else math.sin(time / 2)
        top, bottom = attack.gap_top, sum(attack.gap)
        for start, end in ((-10, top), (bottom, GROUND_Y + 10)):
            corner = self.to_layout_point(_WARNING_X - 5, start)
            bar = FRect(corner, self.to_layout_point(_WARNING_X + 5, end) - corner)
            canvas.draw_panel(bar.inflate(5, 5), TEXT)
            canvas.draw_panel(bar, sprites.ATTACK_COLOR)
        middle = (top + bottom) / 2
        icon_center = self.to_layout_point(_WARNING_X, middle - 10)
        canvas.draw_icon("circle", icon_center, 62 + 3 * round(pulse), TEXT)
        canvas.draw_icon("circle", icon_center, 54, sprites.ATTACK_COLOR)
        canvas.draw_icon(_ATTACK_ICONS[attack.kind], icon_center, 28, TEXT)
        position = self.to_layout_point(_WARNING_X, middle + 20)
        canvas.draw_headline(f"{attack.kind.title()}!", position, FontSize.LARGE)

    def _draw_popup(self, event: LaneEvent, progress: float) -> None:
        canvas, color = self._canvas, RED if event.kind == "hit" else GOLD
        center = Vector2(BIRD_X + BIRD_WIDTH / 2, event.y + BIRD_HEIGHT / 2)
        if self._is_motion_reduced:
            progress = 0.5
        else:
            for index in range(10):
                offset = Vector2(26 + 12 * (index % 3), 0).rotate(index * 137) * progress**0.5
                position = self._scene.to_pixel_point(*(center + offset))
                pygame.draw.aacircle(
                    canvas.surface, color, position, 4 * self._zoom * (1 - progress)
                )
        position = self.to_layout_point(center.x - 22, max(center.y - 24 - 24 * progress, 60))
        if event.kind == "hit":
            canvas.draw_icon("heart", position + Vector2(26, 0), 40, RED)
            canvas.draw_headline("−1", position - (8, 0), FontSize.TITLE)
        else:
            canvas.draw_icon("bolt", position + Vector2(40, 0), 28, GOLD)
            canvas.draw_headline("Close!", position - (6, 0), FontSize.HEADING, GOLD)

    def _blit(self, image: pygame.Surface, anchor: str, x: float, y: float, opacity: float) -> None:
        image.set_alpha(round(255 * max(opacity, 0)))
        position = self._scene.to_pixel_point(x, y)
        self._canvas.surface.blit(image, image.get_rect(**{anchor: position}))
        image.set_alpha(255)  # the image is shared


class BattleScene:
    def __init__(
        self,
        preferences: UserPreferences,
        rules: GameRules,
        names: Sequence[str],
        has_ai: bool,
        is_scenery_static: bool = False,
    ) -> None:
        """With `has_ai`, the second bird reacts to what happens."""
        scenery_preferences = UserPreferences(
            sky=preferences.sky, reduced_motion=preferences.reduced_motion or is_scenery_static
        )
        self._rules, self._names, self._has_ai = rules, names, has_ai
        self._is_motion_reduced = preferences.reduced_motion
        self._views = [
            _LaneView(Scene(scenery_preferences, index), rules, preferences.reduced_motion)
            for index in (None, _SECOND_SCENERY_INDEX)
        ]

    def draw(self, canvas: Canvas, area: FRect, frame: BattleFrame, alpha: float = 1) -> None:
        """`alpha` interpolates from the tick before. The scenery extends to the window's sides."""
        time = frame.tick - 1 + alpha
        areas = Row(area, _DIVIDER_WIDTH).split_evenly(2)
        window = canvas.window_rect.move_to(y=area.y, h=area.h)
        canvas.draw_panel(window.move_to(w=2 * _DIVIDER_WIDTH, centerx=area.centerx), DARK, 0)
        backgrounds = Row(window, _DIVIDER_WIDTH).split_evenly(2)
        for index, lane in enumerate(frame.lanes):
            bird = replace(lane.bird, opacity=0.6) if lane.is_shielded else lane.bird
            speed = self._rules.pipe_speed
            distance = speed * (frame.end_tick if frame.is_over else frame.tick)
            state = RenderState(
                frame.tick, speed, lane.pipes, [bird], alpha, not frame.is_over, distance
            )
            self._views[index].draw(canvas, areas[index], backgrounds[index], lane, state, time)
            battle_hud.draw_status(canvas, areas[index], self._names[index], lane)
        if not self._is_motion_reduced and not frame.is_over:
            self._draw_throws(canvas, frame, time)
        if self._has_ai:
            battle_hud.draw_reaction(canvas, areas[1], frame, self._is_motion_reduced)

    def draw_progress(self, canvas: Canvas, area: FRect, frame: BattleFrame) -> None:
        """Draw the rounds won, and any announcement."""
        battle_hud.draw_round_score(canvas, area, frame)
        battle_hud.draw_announcement(canvas, area, frame, self._names)

    def _draw_throws(self, canvas: Canvas, frame: BattleFrame, time: float) -> None:
        """A thrown pipe tumbles from its thrower to its warning."""
        for index, lane in enumerate(frame.lanes):
            for attack in lane.attacks:
                progress = (time - attack.tick) / _THROW_TICKS
                if not 0 <= progress < 1:
                    continue
                thrower = frame.lanes[1 - index].bird.get_center(1)
                start = self._views[1 - index].to_layout_point(*thrower)
                end = self._views[index].to_layout_point(
                    _WARNING_X, attack.gap_top + attack.gap_size / 2
                )
                for lag in (0.24, 0.16, 0.08, 0):
                    fraction = max(progress - lag, 0)
                    position = start.lerp(end, fraction) - (0, 90 * math.sin(math.pi * fraction))
                    if lag:
                        canvas.draw_icon("circle", position, 26 - 70 * lag, GOLD)
                image = sprites.render_thrown_pipe(canvas.scale)
                canvas.draw_image(pygame.transform.rotozoom(image, -540 * progress, 1), position)
