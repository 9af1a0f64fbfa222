"""The birds' looks, as colors and SVG accessories.

The origin is the center of the body, which is 34 x 24. Shapes stay within 22 of the origin.
"""

from dataclasses import dataclass

from assets.palette import BLUE, DARK, GOLD, PINK
from assets.svg import make_circle, make_path, make_rect, make_stroke

type BirdSkin = str  # a key of SKINS
type BirdColors = tuple[str, str, str]  # body, belly, wing


@dataclass(frozen=True)
class SkinSpec:
    """Skins differ by accessory as well as by color, for color-blind players."""

    colors: BirdColors
    accessories: str
    has_visor: bool = False
    markings: str = ""  # drawn under the eye


def _make_shape(path_data: str, fill: str) -> str:
    return make_stroke(path_data, DARK, 1.2, fill)


def _make_disc(x: float, y: float, radius: float, fill: str) -> str:
    return make_circle(x, y, radius + 1, DARK) + make_circle(x, y, radius, fill)


def _make_headband(color: str) -> str:
    tails = _make_shape("M-13 -6L-18 -11.5L-14 -12.5ZM-13 -6L-20 -7L-19 -3Z", color)
    return tails + _make_shape("M-14.4 -5.2Q-2 -9.6 11 -8.4L6 -11Q-4 -12 -11.6 -8.2Z", color)


def _make_scarf(color: str) -> str:
    return _make_shape("M0 5Q7 8.4 13.5 6.2L9.5 9.6Q4 11.4 1 9.6L-4 15L-7 11.6Z", color)


_RED, _WHITE = "#ee4b4b", "#fffdf5"
_TUFT = make_stroke("M0 -11Q-1 -14.5 -4.5 -14M3 -11Q3.5 -14 1.5 -15", DARK, 1.3)
_ANTENNA = make_stroke("M0 -11L-2 -15.5", DARK, 1.3) + _make_disc(-2, -16, 1.3, "#8dffe0")
_CHEEK = make_circle(6, 4, 2.4, "#ff8a5c", 0.55)
_BOW = _make_shape("M-2 -12L-8 -17L-9 -9ZM-2 -12L3 -18L5 -11Z", _RED) + _make_disc(-2, -12, 1, _RED)
_EGGSHELL = _make_shape(
    "M-11 -7Q-11 -19 -1 -19Q8 -19 9 -9.5L5.5 -11.5L2.5 -8L-1 -11L-4 -7L-7.5 -10Z", _WHITE
) + make_circle(-3, -15, 1.2, "#e3d3b0")
_CAP = _make_shape("M-9 -9Q-8 -17.5 0 -17.5Q7 -17.5 8 -11.5L16 -10.5Q15 -8.4 8 -9Z", "#3fb56b")
_BIB = make_path("M6 4Q11 3 14 5.6Q10 10 5 10.4Q3.6 7 6 4Z", "#5a3a28")
_BROW = make_stroke("M3 -8.6L12.4 -5.6", DARK, 2)
_GOGGLES = (
    make_stroke("M-12 -7.4Q-4 -11.6 4 -11.4", "#7a4a2a", 3)
    + _make_disc(-0.5, -12.6, 2.4, "#bff0ff")
    + _make_disc(5.5, -12.6, 2.4, "#bff0ff")
)
_CROWN = _make_shape("M-7 -10L-9.5 -18.5L-4 -14.6L0 -20.4L4 -14.6L9.5 -18.5L7 -10Z", GOLD)
_SPROUT = _make_shape(
    "M0 -11Q-8 -11 -8 -17Q-1 -18 0 -11ZM0 -11Q1 -19 8 -18Q8 -12 0 -11Z", "#6fd45f"
)
_CREST = _make_shape(
    "M5 -10.6Q6 -18 -1 -19.6L0 -15.6Q-4 -18.6 -9 -17L-5 -14Q-10 -14.6 -13 -11.4L-6 -10.4Z", GOLD
)
_BEANIE = (
    _make_disc(-2, -18, 2, _WHITE)
    + _make_shape("M-10 -9Q-9 -16.6 -1.5 -16.6Q6 -16.6 7.5 -10Z", _RED)
    + make_stroke("M-10 -9.2Q-1 -11.4 7.5 -10.2", _WHITE, 2.4)
)
_TRICORNE = _make_shape(
    "M-14 -10Q-9 -12 -7 -16Q-1 -21.5 5 -16.6Q8 -13 13 -12.6Q0 -7 -14 -10Z", "#2d3148"
) + make_stroke("M-3.4 -16.4L1.4 -12.4M1.4 -16.4L-3.4 -12.4", _WHITE, 1.3)
_MASK = make_rect(-1, -8, 15, 9, "#f6d7b0", 4.5)
_POINTED_HAT = (
    _make_shape("M-8 -10.6L-6 -20.4Q1 -19 6 -11.4Z", "#3b3f9e")
    + _make_shape("M-13 -8.6Q-1 -14.4 11.4 -10.6Q0 -7.6 -13 -8.6Z", "#4e55c7")
    + make_circle(-2.4, -15.4, 1.4, GOLD)
)
_HELMET = (
    make_circle(6, -3, 12.6, "#bff0ff", 0.3)
    + make_stroke("M-6.6 -3A12.6 12.6 0 1 1 18.6 -3A12.6 12.6 0 1 1 -6.6 -3Z", DARK, 1.2)
    + make_stroke("M6 -13Q12 -13 15 -8", _WHITE, 1.4)
)
_FLAME = _make_shape(
    "M6 -10.4Q8 -16 1 -21Q1.6 -16.6 -2 -15.6Q-4 -18.6 -8.6 -18.6Q-6 -15 -8 -13.4"
    "Q-11 -14.6 -14 -13Q-10 -11.6 -9 -9.4Z",
    _RED,
) + make_path("M4 -11Q4.6 -14.6 2.4 -16.4Q1 -13 -3.6 -14.4Q-3.4 -12 -5 -10.8Z", GOLD)
_HORNED_HELMET = (
    _make_shape(
        "M-9 -11Q-16 -12 -14 -19Q-12 -15 -6 -15ZM6 -11.6Q13 -13 10 -19.6Q9 -16 3 -15.6Z", _WHITE
    )
    + _make_shape("M-10.5 -8.6Q-9 -17.4 -1.5 -17.4Q6 -17.4 7.5 -9.6Z", "#aab4c8")
    + make_stroke("M-10 -9.2Q-1 -11.4 7.5 -10", "#c98a12", 2.2)
)
_DEERSTALKER = _make_shape(
    "M-15 -7L-9.5 -11Q-8 -18 -1 -18Q6 -18 7.5 -12L15 -9.4Q0 -11 -15 -7Z", "#a9743f"
) + make_stroke("M-4 -17V-11M2 -17V-11M-8 -14H6", "#6b4423", 0.9)
_MONOCLE = make_stroke("M2 -3.6A6 6 0 1 1 14 -3.6A6 6 0 1 1 2 -3.6ZM5 2L1 9", GOLD, 1.5)
_MORTARBOARD = (
    _make_shape("M-7 -9.4V-14H5V-10.4Z", "#2d3148")
    + _make_shape("M-14 -14.6L-1 -19.6L12 -15.6L-1 -11.6Z", "#3d4366")
    + make_stroke("M-1 -15.6L-11 -13V-7", GOLD, 1.4)
)

# In the order in which a player unlocks them. The first is available from the start.
PLAYER_SKINS: dict[BirdSkin, SkinSpec] = {
    "player": SkinSpec((GOLD, "#fff1bd", "#f58f29"), _TUFT, markings=_CHEEK),
    "robin": SkinSpec(("#f0694f", "#ffe2c4", "#a8452f"), _SPROUT),
    "parrot": SkinSpec(("#4fd06b", "#f2ffb8", "#2b8fe0"), _CREST, markings=_CHEEK),
    "penguin": SkinSpec(("#46527a", _WHITE, "#2d3555"), _BEANIE),
    "pirate": SkinSpec(("#e2444f", "#ffd9c9", "#f5b82e"), _TRICORNE),
    "viking": SkinSpec(("#e88a4a", "#ffe6c7", "#9c4a22"), _HORNED_HELMET),
    "detective": SkinSpec(("#d9c9a3", _WHITE, "#8a7550"), _DEERSTALKER + _MONOCLE),
    "graduate": SkinSpec(("#6fd8f0", "#e6fbff", "#2f8fb5"), _MORTARBOARD, markings=_CHEEK),
    "ninja": SkinSpec(("#3a3d52", "#585c78", "#262838"), _make_headband(_RED), markings=_MASK),
    "wizard": SkinSpec(("#8f9bff", "#eef0ff", "#5a5fd6"), _POINTED_HAT, markings=_CHEEK),
    "astronaut": SkinSpec(("#eef2f8", "#c9d3e6", "#ff8a3d"), _HELMET),
    "phoenix": SkinSpec(("#ff8a26", "#ffe680", "#e2333f"), _FLAME),
}
SKINS: dict[BirdSkin, SkinSpec] = PLAYER_SKINS | {
    "second_player": SkinSpec(("#5fe0d0", "#e2fffa", "#22a5a8"), _BOW, markings=_CHEEK),
    "agent": SkinSpec((BLUE, "#dff4ff", "#3a7fe0"), _ANTENNA, has_visor=True),
    "second_agent": SkinSpec((PINK, "#ffe3f0", "#c957b4"), _ANTENNA, has_visor=True),
    "rival": SkinSpec(
        ("#ff6fae", "#ffe3f0", "#c23f96"), _ANTENNA + _make_headband(_WHITE), has_visor=True
    ),
    "chick": SkinSpec(("#c6f29b", "#f6ffe3", "#8fd06a"), _EGGSHELL, markings=_CHEEK),
    "sparrow": SkinSpec(("#cf9a68", "#f7e8d0", "#8a5a36"), _CAP, markings=_BIB),
    "falcon": SkinSpec(("#7f8fb3", "#f0f4fa", "#434f73"), _GOGGLES + _BROW + _make_scarf(_RED)),
    "champion": SkinSpec(("#b98cff", "#f1e6ff", "#7a4bd6"), _CROWN, has_visor=True),
}
