"""Renders scenery, pipes and birds from a read-only simulation state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pygame
from pygame import FRect, Surface, Vector2
from pygame.typing import RectLike

from assets import scenery, sprites
from assets.scenery_palettes import DAY, NIGHT, STAGE_PALETTES, SceneryPalette
from assets.sprites import BirdSkin
from game.app.render.name_tags import NameTag, NameTagRenderer
from game.app.render.rule_marks import draw_disturbances, draw_slide_arrow
from game.app.ui.canvas import Canvas
from game.world import rules
from game.world.rules import NOOP, GameRules
from game.world.simulation import DisturbanceAges, Simulation
from saves.preferences import UserPreferences

FIELD_ASPECT_RATIO = rules.FIELD_WIDTH / scenery.HEIGHT  # most of the ground is cropped
PIPES_PER_DAY = 10
GHOST_COLOR = "#dfe8ff"
OPPONENT_DISTANCE = 46  # behind the player in Versus, in field pixels; a sprite is 44 wide
_SKY_PALETTES = {"changing": (DAY, NIGHT), "day": (DAY,), "night": (NIGHT,)}
_SKY_FADE_SECONDS = 1.5
_PREFETCH_DELAY_SECONDS = 2  # after a fade has ended, and after the last resize
_SHAKE_SECONDS = 0.35
_FLASH_SECONDS = 0.18
_PARTICLE_SECONDS = 0.9
_WING_ANGLES = (-38, -20, 8, 30, 38, 24, 4, -18)  # degrees, indexed by tick

_UNDISTURBED = DisturbanceAges()
_MAX_CAPTIONED_BIRD_COUNT = 2
_ARROW_DISTANCE = 42  # from a sliding gap's edge

type Pipe = tuple[int, ...]  # x, gap top, gap bottom, and if the gap slides its velocity


@dataclass(frozen=True)
class BirdState:
    """The state of one bird after a tick."""

    skin: BirdSkin
    y: int = rules.BIRD_START_Y
    velocity: int = 0
    crashed: bool = False
    x: int = rules.BIRD_X
    scroll_speed: int = 0  # leftward displacement on the last tick
    color: str | None = None  # "#rrggbb"; replaces the skin's colors
    opacity: float = 1
    name: str = ""  # shown in a tag until the bird crashes
    disturbance_ages: DisturbanceAges = _UNDISTURBED

    @staticmethod
    def from_simulation(simulation: Simulation, skin: BirdSkin) -> BirdState:
        return BirdState(skin).copy_motion(simulation)

    def copy_motion(self, simulation: Simulation, env_index: int = 0) -> BirdState:
        """Return a bird with this look, in the state of the environment at `env_index`."""
        return replace(
            self,
            y=int(simulation.y[env_index]),
            velocity=int(simulation.velocity[env_index]),
            crashed=bool(simulation.clearance[env_index] < 0),
            disturbance_ages=simulation.get_disturbance_ages(env_index),
        )

    @property
    def has_landed(self) -> bool:
        return self.y > rules.MAX_BIRD_Y and self.velocity == 0

    def advance_fall(self, game_rules: GameRules, scrolls: bool) -> BirdState:
        """Return a crashed bird's next state. If `scrolls`, it moves with the pipes."""
        y, velocity = rules.step_bird(game_rules, np.array(self.y), np.array(self.velocity), NOOP)
        next_y = min(int(y), max(rules.MAX_BIRD_Y + 1, self.y))
        scroll_speed = game_rules.pipe_speed if scrolls else 0
        return replace(
            self,
            y=next_y,
            velocity=min(int(velocity), next_y - self.y),
            x=self.x - scroll_speed,
            scroll_speed=scroll_speed,
            disturbance_ages=self.disturbance_ages.advance(),
        )

    def advance_alive(self, game_rules: GameRules) -> BirdState:
        """Return the next state of a live bird while scrolling has stopped."""
        speed = game_rules.pipe_speed
        ages = self.disturbance_ages.advance()
        return replace(
            self, velocity=0, x=self.x + speed, scroll_speed=-speed, disturbance_ages=ages
        )

    def get_center(self, interpolation_alpha: float) -> Vector2:
        to_previous = Vector2(self.scroll_speed, -self.velocity)
        corner = Vector2(self.x, self.y) + (1 - interpolation_alpha) * to_previous
        return corner + Vector2(rules.BIRD_WIDTH, rules.BIRD_HEIGHT) / 2


def get_opponent_lag_ticks(game_rules: GameRules) -> int:
    """Return how much later a Versus opponent is shown, so that neither bird hides the other."""
    return math.ceil(OPPONENT_DISTANCE / game_rules.pipe_speed)


def get_visible_pipes(simulation: Simulation, env_index: Any = 0) -> list[Pipe]:
    """`env_index` is () for a scalar simulation."""
    pipe_x, gaps = simulation.pipe_x[env_index].tolist(), simulation.gaps[env_index].tolist()
    slides = simulation.get_slide_velocities(env_index).tolist()
    return [
        (x, *gap, slide) if slide else (x, *gap)
        for x, gap, slide in zip(pipe_x, gaps, slides, strict=True)
        if x <= rules.PIPE_SPAWN_X
    ]


@dataclass(frozen=True)
class RenderState:
    """The input needed to render one frame."""

    tick: int
    pipe_speed: int
    pipes: Sequence[Pipe]
    birds: Sequence[BirdState]
    interpolation_alpha: float = 1
    scrolling: bool = True
    scroll_distance: int | None = None  # of the scenery; needed if `pipe_speed` has changed

    @property
    def scroll_offset(self) -> float:
        """The horizontal distance from the interpolated to the simulated pipe positions."""
        return self.pipe_speed * (1 - self.interpolation_alpha) if self.scrolling else 0


class Scene:
    """Renderer with the state that spans ticks: scenery fade and crash effect."""

    def __init__(self, preferences: UserPreferences, stage_index: int | None = None) -> None:
        self._preferences = preferences
        self._palette, self._next_palette = self._select_palettes(0, stage_index)
        self._previous_palette = self._palette
        self._fade_progress = 1.0
        self._seconds_to_prefetch = math.inf
        self._crashed_bird: BirdState | None = None
        self._seconds_since_crash = math.inf
        self._shakes = False
        self._origin = Vector2()
        self._zoom = 1.0
        self._canvas: Canvas  # of the last draw
        self._name_tags = NameTagRenderer()

    def update(self, seconds: float, score: int = 0, stage_index: int | None = None) -> None:
        """The scenery is that of `stage_index`, or else follows `score` and the sky setting."""
        palette, self._next_palette = self._select_palettes(score, stage_index)
        if palette != self._palette:
            is_reversal = palette == self._previous_palette
            self._fade_progress = 1 - self._fade_progress if is_reversal else 0
            self._previous_palette, self._palette = self._palette, palette
            self._seconds_to_prefetch = _PREFETCH_DELAY_SECONDS
        self._fade_progress = min(self._fade_progress + seconds / _SKY_FADE_SECONDS, 1)
        self._seconds_since_crash += seconds
        self._seconds_to_prefetch -= seconds

    def start_crash_effect(self, bird: BirdState, shakes: bool = True) -> None:
        if not self._preferences.reduced_motion:
            self._crashed_bird = bird
            self._seconds_since_crash = 0
            self._shakes = shakes

    def draw(
        self,
        canvas: Canvas,
        field: RectLike,
        render_state: RenderState,
        background_area: RectLike | None = None,
    ) -> None:
        """Draw right-aligned in `field`.

        The scenery and the birds extend over `background_area`, where pipes fade in and out.
        """
        rect = canvas.to_pixel_rect(field)
        self._canvas, surface = canvas, canvas.surface
        if self._zoom != rect.h / scenery.HEIGHT:
            self._zoom = rect.h / scenery.HEIGHT
            self._seconds_to_prefetch = _PREFETCH_DELAY_SECONDS
        if self._seconds_to_prefetch < 0:  # rasterizing takes several frames
            self._seconds_to_prefetch = math.inf
            prefetch = partial(scenery.render_layers, self._next_palette, self._zoom)
            canvas.prefetch_requests.append(prefetch)
        shake_offset = self._get_shake_offset()
        self._origin = Vector2(rect.right + (shake_offset - rules.FIELD_WIDTH) * self._zoom, rect.y)
        distance = render_state.scroll_distance or render_state.tick * render_state.pipe_speed
        scroll_distance = distance - render_state.scroll_offset
        with canvas.clip_to(FRect(background_area or field)):
            self._draw_scenery(surface, scroll_distance, slice(-1))
            self._draw_pipes(surface, render_state, fades=background_area is not None)
            self._draw_scenery(surface, scroll_distance, slice(-1, None))
            self.draw_birds(surface, render_state)
            self._draw_crash_effect(surface)
            self._name_tags.draw(surface, self._get_name_tags(render_state), self._zoom)

    def draw_birds(self, surface: Surface, render_state: RenderState) -> None:
        """Draw the birds in order, so that the last is in front."""
        for bird in render_state.birds:
            landed = bird.crashed and bird.y > rules.MAX_BIRD_Y
            # A small tilt keeps the sprite close to the collision mask, which does not rotate.
            velocity = bird.velocity - 1 + render_state.interpolation_alpha
            max_tilt = 60 if bird.crashed else 28
            tilt = 60 if landed else np.interp(velocity, (-9, 0, 10), (-20, -3, max_tilt))
            gliding = bird.crashed or bird.velocity > 4
            wing_angle = 20 if gliding else _WING_ANGLES[render_state.tick % len(_WING_ANGLES)]
            pose = bird.skin, self._zoom, round(tilt / 4) * 4, wing_angle, bird.crashed
            if bird.color or bird.opacity < 1:
                image = sprites.render_tinted_bird(*pose, bird.color, bird.opacity)
            else:
                image = sprites.render_bird(*pose)
            center = self.to_pixel_point(*bird.get_center(render_state.interpolation_alpha))
            surface.blit(image, image.get_rect(center=center))
            if bird.disturbance_ages != _UNDISTURBED and bird.opacity == 1 and not landed:
                opaque_count = sum(each.opacity == 1 for each in render_state.birds)
                has_caption = opaque_count <= _MAX_CAPTIONED_BIRD_COUNT
                draw_disturbances(
                    self._canvas, center, self._zoom, bird.disturbance_ages, has_caption
                )

    def to_pixel_point(self, x: float, y: float) -> Vector2:
        """Convert field coordinates to window pixels, using the last draw's transform."""
        return round(self._origin + Vector2(x, y) * self._zoom)

    def _get_name_tags(self, render_state: RenderState) -> list[NameTag]:
        return [
            NameTag(
                bird.name,
                sprites.get_bird_colors(bird.skin, bird.color)[0],
                self.to_pixel_point(*bird.get_center(render_state.interpolation_alpha)),
            )
            for bird in render_state.birds
            if bird.name and not bird.crashed
        ]

    def _get_shake_offset(self) -> float:
        age = self._seconds_since_crash
        if not self._shakes or age >= _SHAKE_SECONDS:
            return 0
        return 7 * (1 - age / _SHAKE_SECONDS) * math.sin(70 * age)

    def _draw_pipes(self, surface: Surface, render_state: RenderState, fades: bool) -> None:
        """If `fades`, a pipe is drawn whole, and is translucent until half is in the field."""
        images = [sprites.render_pipe(self._zoom, is_upper) for is_upper in (True, False)]
        for x, top, bottom, *slide in render_state.pipes:
            left = x + render_state.scroll_offset
            visible_width = min(left + rules.PIPE_WIDTH, rules.FIELD_WIDTH - left)
            opacity = pygame.math.clamp(2 * visible_width / rules.PIPE_WIDTH, 0, 1) if fades else 1
            lag = slide[0] * render_state.scroll_offset / render_state.pipe_speed if slide else 0
            positions = {"bottomleft": top - lag, "topleft": bottom - lag}
            for image, (anchor, y) in zip(images, positions.items(), strict=True):
                image.set_alpha(round(255 * opacity))
                surface.blit(image, image.get_rect(**{anchor: self.to_pixel_point(left, y)}))
                image.set_alpha(255)  # the image is shared
            for y in (top - _ARROW_DISTANCE, bottom + _ARROW_DISTANCE) if slide else ():
                center = self.to_pixel_point(left + rules.PIPE_WIDTH / 2, y - lag)
                draw_slide_arrow(surface, center, self._zoom, slide[0], opacity)

    def _draw_scenery(self, surface: Surface, scroll_distance: float, layer_slice: slice) -> None:
        def draw_palette(palette: SceneryPalette) -> None:
            layers = scenery.render_layers(palette, self._zoom)[layer_slice]
            self._draw_layers(surface, layers, scroll_distance)

        if self._fade_progress == 1:
            draw_palette(self._palette)
            return
        top = scenery.render_layers(self._palette, self._zoom)[layer_slice][0].top
        clip = surface.get_clip()
        clip = clip.clip(clip.move_to(top=self.to_pixel_point(0, top).y))
        draw_palette(self._previous_palette)
        previous_image = surface.subsurface(clip).copy()
        draw_palette(self._palette)
        previous_image.set_alpha(round(255 * (1 - self._fade_progress)))
        surface.blit(previous_image, clip)

    def _select_palettes(
        self, score: int, stage_index: int | None
    ) -> tuple[SceneryPalette, SceneryPalette]:
        """Return the palette to show, and the one that follows it."""
        palettes = _SKY_PALETTES[self._preferences.sky] if stage_index is None else STAGE_PALETTES
        index = score // PIPES_PER_DAY if stage_index is None else stage_index
        return palettes[index % len(palettes)], palettes[(index + 1) % len(palettes)]

    def _draw_layers(
        self, surface: Surface, layers: list[scenery.Layer], scroll_distance: float
    ) -> None:
        clip = surface.get_clip()
        for layer in layers:
            is_static = self._preferences.reduced_motion and layer.parallax_factor < 1
            offset = 0 if is_static else -scroll_distance * layer.parallax_factor
            x, y = self.to_pixel_point(offset, layer.top)
            width = layer.image.width
            for left in range(clip.left - (clip.left - int(x)) % width, clip.right, width):
                surface.blit(layer.image, (left, y))

    def _draw_crash_effect(self, surface: Surface) -> None:
        age = self._seconds_since_crash
        if not self._crashed_bird or age > _PARTICLE_SECONDS:
            return
        colors = sprites.get_bird_colors(self._crashed_bird.skin, self._crashed_bird.color)
        for index in range(12):
            velocity = Vector2(40 + 22 * (index % 3), 0).rotate(index * 137)
            offset = velocity * (1 - math.exp(-6 * age)) + (0, 50 * age**2)
            position = self.to_pixel_point(*(self._crashed_bird.get_center(1) + offset))
            radius = 4 * self._zoom * (1 - age / _PARTICLE_SECONDS)
            pygame.draw.aacircle(surface, colors[index % 3], position, radius)
        if age < _FLASH_SECONDS and self._shakes:
            brightness = round(50 * (1 - age / _FLASH_SECONDS))
            surface.fill((brightness,) * 3, special_flags=pygame.BLEND_RGB_ADD)


def draw_score(canvas: Canvas, field: RectLike, score: int) -> None:
    field = FRect(field)
    canvas.draw_headline(str(score), (field.centerx, field.y + field.h / 10), field.w / 7)
