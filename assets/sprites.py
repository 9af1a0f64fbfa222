"""Bird, pipe and medal sprites. Lengths are in field pixels, which `zoom` scales."""

from functools import lru_cache

import pygame
from pygame import Color, Surface

from assets import icons
from assets.palette import DARK
from assets.skins import SKINS, BirdColors, SkinSpec
from assets.skins import BirdSkin as BirdSkin
from assets.svg import apply_transform, make_circle, make_path, make_rect, make_stroke, render_svg

# Face and rim colors, from the lowest medal to the highest.
MEDAL_COLORS = {
    "Bronze": ("#e0975c", "#9c5a2b"),
    "Silver": ("#dde4ee", "#8b97ad"),
    "Gold": ("#ffd54d", "#c98a12"),
    "Platinum": ("#c9fbf5", "#4fb2bd"),
}
GEM_MEDAL_COLORS = {
    "Emerald": ("#6fe8a0", "#1f9660"),
    "Sapphire": ("#7fb4ff", "#2f56c9"),
    "Ruby": ("#ff8593", "#bd2447"),
    "Diamond": ("#fbf7ff", "#a07fe8"),
}
PIPE_LENGTH = 404
ATTACK_COLOR = "#e23a55"
_PIPE_OUTLINE = "#173a45"

# Including its stroke, this ellipse matches the 34 x 24 collision mask.
_BODY_PATH = "M-16.3 0A16.3 11.3 0 1 1 16.3 0A16.3 11.3 0 1 1 -16.3 0Z"
_STAR_PATH = "M0 -9L2.7 -3.2L9 -2.6L4.3 1.7L5.6 8L0 4.8L-5.6 8L-4.3 1.7L-9 -2.6L-2.7 -3.2Z"
_GEM_PATH = "M-5 -6.5H5L9 -1.5L0 9L-9 -1.5Z"
_FACET_PATH = "M-9 -1.5H9M-2 -6.5L-3.5 -1.5L0 9L3.5 -1.5L2 -6.5"
_BURST_PATH = "M-12.7 -12.7H12.7V12.7H-12.7Z"


def get_bird_colors(skin: BirdSkin, color: str | None = None) -> BirdColors:
    """Return the colors of `skin`, or those derived from the body color `color`."""
    if color is None:
        return SKINS[skin].colors
    belly, wing = Color(color).lerp("white", 0.75), Color(color).lerp("black", 0.25)
    return color, belly.hex[:7], wing.hex[:7]


@lru_cache(maxsize=512)
def render_bird(
    skin: BirdSkin,
    zoom: float,
    tilt: int,
    wing_angle: int,
    crashed: bool = False,
    color: str | None = None,
) -> Surface:
    """Render a bird centered on its body. `tilt` and `wing_angle` are clockwise degrees."""
    spec = SKINS[skin]
    body, belly, wing_color = get_bird_colors(skin, color)
    wing_shape = make_stroke("M1 0Q-3 -5 -11.5 -3Q-12 4 -5 4.6Q0 4.4 1 0Z", DARK, 1.2, wing_color)
    shapes = (
        make_stroke("M-14 -3L-19.5 -5.5L-18.5 -1L-19.5 2.5L-14 3Z", DARK, 1.2, wing_color)
        + make_path(_BODY_PATH, body)
        + make_path("M-13 6.5Q0 0.5 15.6 3A16.3 11.3 0 0 1 -13 6.5Z", belly)
        + make_stroke("M-10 -6Q-7 -8.4 -3 -8.8", belly, 1.5)
        + spec.markings
        + make_stroke(_BODY_PATH, DARK, 1.4)
        + _make_eye(spec, crashed)
        + make_stroke("M12 0.4Q16 -0.6 19 2.4Q16 5.4 12 4.6Q11 2.4 12 0.4Z", DARK, 1.2, "#ff7a45")
        + spec.accessories
        + apply_transform(wing_shape, f"translate(-2.5 1) rotate({wing_angle})")
    )
    return render_svg(
        apply_transform(shapes, f"rotate({tilt})"), (-22, -22, 44, 44), (44 * zoom, 44 * zoom)
    )


def render_tinted_bird(
    skin: BirdSkin,
    zoom: float,
    tilt: int,
    wing_angle: int,
    crashed: bool,
    color: str | None,
    opacity: float,
) -> Surface:
    """Approximate `render_bird` from layers that all colors share, for drawing many birds.

    Rasterizing takes about 0.6 ms, too long to repeat for each color and tilt. A sprite is linear
    in `color`, so it equals the black bird plus `color` times (the white bird - the black bird).
    """
    pose = skin, zoom, tilt, wing_angle, crashed
    image = _rotate_bird(*pose, color and "#000000").copy()
    if color:
        tint = _render_tint_mask(*pose).copy()
        tint.fill(color, special_flags=pygame.BLEND_RGB_MULT)
        image.blit(tint, special_flags=pygame.BLEND_RGB_ADD)
    if opacity < 1:
        image.fill((255, 255, 255, round(255 * opacity)), special_flags=pygame.BLEND_RGBA_MULT)
    return image


@lru_cache(maxsize=512)
def _rotate_bird(
    skin: BirdSkin, zoom: float, tilt: int, wing_angle: int, crashed: bool, color: str | None
) -> Surface:
    upright = render_bird(skin, zoom, 0, wing_angle, crashed, color)
    if not tilt:
        return upright
    rotated = pygame.transform.rotozoom(upright, -tilt, 1)
    return rotated.subsurface(upright.get_rect(center=rotated.get_rect().center)).copy()


@lru_cache(maxsize=256)
def _render_tint_mask(
    skin: BirdSkin, zoom: float, tilt: int, wing_angle: int, crashed: bool
) -> Surface:
    pose = skin, zoom, tilt, wing_angle, crashed
    mask = _rotate_bird(*pose, "#ffffff").copy()
    mask.blit(_rotate_bird(*pose, "#000000"), special_flags=pygame.BLEND_RGB_SUB)
    return mask


def _make_eye(spec: SkinSpec, crashed: bool) -> str:
    cross = "M5.5 -5.5L9.5 -1.5M9.5 -5.5L5.5 -1.5"
    if spec.has_visor:
        light = make_rect(6, -5, 6, 3, "#8dffe0", 1.5)
        visor = make_rect(1, -7.2, 14, 7.4, DARK, 3.7)
        return visor + (make_stroke(cross, "#ff7d6e", 1.3) if crashed else light)
    pupil = make_circle(8.6, -3.4, 2.3, DARK) + make_circle(9.3, -4.3, 0.8, "#fff")
    eye = make_circle(7.5, -3.5, 4.9, DARK) + make_circle(7.5, -3.5, 4, "#fff")
    return eye + (make_stroke(cross, DARK, 1.3) if crashed else pupil)


@lru_cache(maxsize=16)
def render_pipe(zoom: float, is_upper: bool, is_thrown: bool = False) -> Surface:
    """Render a pipe that fills all 52 columns of its collision rectangle."""
    image = render_svg(
        _make_pipe(is_thrown), (0, 0, 52, PIPE_LENGTH), (52 * zoom, PIPE_LENGTH * zoom)
    )
    return pygame.transform.flip(image, False, is_upper)


@lru_cache(maxsize=4)
def render_thrown_pipe(zoom: float) -> Surface:
    """Render the end of a thrown pipe, as a projectile or an icon."""
    shapes = _make_pipe(is_thrown=True) + make_rect(0, 58, 52, 2, _PIPE_OUTLINE)
    return render_svg(shapes, (0, 0, 52, 60), (42 * zoom, 48 * zoom))


@lru_cache(maxsize=64)
def render_close_zone(zoom: float, height: int, is_upper: bool, is_lit: bool) -> Surface:
    """Render the glow beside a lip, which a bird touches in a close pass."""
    image = Surface((round(52 * zoom), round(height * zoom)), pygame.SRCALPHA)
    color = Color("#ffffff" if is_lit else "#ffd21f")
    for row in range(image.height):  # a gradient, so that it does not look solid
        color.a = 60 + 130 * row // image.height
        image.fill(color, (0, image.height - 1 - row if is_upper else row, image.width, 1))
    if height >= 16:
        bolt = icons.render_icon("bolt", round((22 if height >= 22 else 16) * zoom), "#fffbe0")
        image.blit(bolt, bolt.get_rect(center=image.get_rect().center))
    return image


@lru_cache(maxsize=4)
def render_shield(zoom: float) -> Surface:
    shapes = make_circle(0, 0, 25, "#ffffff", 0.3)
    shapes += make_stroke(
        "M-25 0A25 25 0 1 1 25 0A25 25 0 1 1 -25 0ZM6 -19Q15 -16 19 -7", "#ffffff", 2
    )
    return render_svg(shapes, (-27, -27, 54, 54), (54 * zoom, 54 * zoom))


def _make_pipe(is_thrown: bool) -> str:
    """A thrown pipe has hazard stripes, so that its color is not all that marks it."""
    body, light, shine, shadow = (
        (ATTACK_COLOR, "#ff7d8a", "#ffc9cf", "#a01f45")
        if is_thrown
        else ("#2aa596", "#5fd3b8", "#b4f5dd", "#1f8380")
    )
    body_stripes = ((1.5, 49, body), (6, 11, light), (9, 3, shine), (38, 12.5, shadow))
    collar_stripes = ((1.5, 49, "#ec9455"), (6, 11, "#ffc48c"), (38, 12.5, "#c56b3c"))
    outline = _PIPE_OUTLINE
    shapes = make_rect(0, 0, 52, PIPE_LENGTH, outline, 2)
    shapes += "".join(make_rect(x, 20, width, PIPE_LENGTH, fill) for x, width, fill in body_stripes)
    shapes += "".join(make_path(f"M1 {y}h50v2h-50Z", outline, 0.25) for y in range(84, 400, 64))
    shapes += make_path("M1 20h50v5h-50Z", outline, 0.3)
    if is_thrown:
        shapes += make_rect(1.5, 1.5, 49, 17, "#fff3e0")
        return shapes + "".join(make_path(f"M{x} 18.5l9 -17h8l-9 17Z", DARK) for x in (2, 18, 34))
    shapes += "".join(make_rect(x, 1.5, width, 17, fill) for x, width, fill in collar_stripes)
    return shapes + "".join(make_circle(x, 10, 1.6, "#8f4526") for x in (8, 20, 32, 44))


@lru_cache(maxsize=32)
def render_medal(name: str | None, size: int) -> Surface:
    """Render the medal `name`, or an empty slot if `name` is None."""
    face, rim = (MEDAL_COLORS | GEM_MEDAL_COLORS)[name] if name else ("#283454", "#34426a")
    ribbon = ("#ff7d6e", "#62c4ff") if name else (rim, rim)
    if name in GEM_MEDAL_COLORS:
        burst = make_path(_BURST_PATH, rim)
        border = "".join(apply_transform(burst, f"rotate({angle})") for angle in (0, 30, 60))
        emblem = make_stroke(_GEM_PATH, rim, 1.5, rim) + make_stroke(_FACET_PATH, face, 0.9)
    else:
        border = make_circle(0, 0, 17.5, rim)
        emblem = make_stroke(_STAR_PATH, rim, 1.5, rim)
    shapes = (
        make_path("M-14 -24h10l8 16h-10Z", ribbon[0])
        + make_path("M14 -24h-10l-8 16h10Z", ribbon[1])
        + apply_transform(border + make_circle(0, 0, 14.5, face) + emblem, "translate(0 6)")
    )
    return render_svg(shapes, (-24, -24, 48, 48), (size, size))
