"""The game's dimensions and rules, and the bird's motion. Integer pixels; y grows downward."""

import hashlib
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from game.world.elementwise import maximum, minimum, where

type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]

Difficulty = Literal["easy", "moderate", "hard", "general"]
Spacing = Literal["standard", "wide"]
DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)
SPACINGS: tuple[Spacing, ...] = get_args(Spacing)

TICKS_PER_SECOND = 30
FIELD_WIDTH, FIELD_HEIGHT = 288, 512
GROUND_Y = 404

BIRD_WIDTH, BIRD_HEIGHT = 34, 24
BIRD_X, BIRD_START_Y = 57, 244  # the top left corner of its bounding box
MAX_BIRD_Y = GROUND_Y - BIRD_HEIGHT - 1

PIPE_WIDTH, PIPE_SPAWN_X = 52, 298
MAX_PIPE_SPEED = 12
INITIAL_PIPE_X: dict[Spacing, tuple[int, ...]] = {"standard": (288, 432), "wide": (288,)}

NOOP, FLAP = 0, 1
ACTION_COUNT = 2

GUST_VELOCITY = 2  # what a gust adds to the bird's velocity, or subtracts from it
UP, DOWN = -1, 1  # the direction in which a gap starts to slide


def _declare_encoded_default(value: Any) -> Any:
    """`omit_defaults` keeps a field whose default comes from a factory."""
    return msgspec.field(default_factory=lambda: value)


class Disturbance(NamedTuple):
    """One thing that chance can do on a tick."""

    probability: float = 1.0
    gust: int = 0
    is_sticky: bool = False  # the previous tick's action replaces the selected one


class GameRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The physics and the gaps. The defaults are the thesis's, on General.

    Stored keys are hashes of the encoding. It therefore always has the first seven fields, and
    has a later one only if that is not 0.
    """

    gravity: Annotated[int, Meta(description="Gravity adds this to the velocity each tick.")] = (
        _declare_encoded_default(1)
    )
    flap_velocity: Annotated[int, Meta(description="A flap sets the velocity to this.")] = (
        _declare_encoded_default(-9)
    )
    max_velocity: Annotated[int, Meta(description="The bird falls no faster than this.")] = (
        _declare_encoded_default(10)
    )
    pipe_speed: Annotated[int, Meta(description="The pipes move left at this speed.")] = (
        _declare_encoded_default(4)
    )
    pipe_distance: Annotated[
        int | None, Meta(description="Pipes start this far apart. With none, the spacing decides.")
    ] = _declare_encoded_default(None)
    gap_sizes: Annotated[
        tuple[int, ...], Meta(description="Each gap's height is drawn from these.")
    ] = _declare_encoded_default((100, 130, 160, 190, 220, 230))
    gap_tops: Annotated[
        tuple[int, ...], Meta(description="Each gap's upper edge is drawn from these.")
    ] = _declare_encoded_default(tuple(range(100, 171, 10)))
    gap_amplitude: Annotated[
        int, Meta(description="Each gap slides this far up and down, one pixel a tick.")
    ] = 0
    gust_probability: Annotated[
        float, Meta(description="The chance that a gust changes the velocity by 2, up or down.")
    ] = 0
    sticky_probability: Annotated[
        float, Meta(description="The chance that the last action repeats in place of the new one.")
    ] = 0

    def __post_init__(self) -> None:
        """Give equal values one encoding. `omit_defaults` compares by identity, so 0.0 is not 0."""
        for name in ("gust_probability", "sticky_probability"):
            msgspec.structs.force_setattr(self, name, float(getattr(self, name)) or 0)

    @property
    def has_chance(self) -> bool:
        """Whether the bird's motion depends on more than its actions."""
        return bool(self.gust_probability or self.sticky_probability)

    @property
    def disturbances(self) -> list[Disturbance]:
        """All that are possible on a tick. Their probabilities add up to 1."""
        gust, sticky = self.gust_probability, self.sticky_probability
        gusts = {0: 1 - gust, -GUST_VELOCITY: gust / 2, GUST_VELOCITY: gust / 2}
        return [
            Disturbance(gust_share * sticky_share, velocity, is_sticky)
            for is_sticky, sticky_share in ((False, 1 - sticky), (True, sticky))
            for velocity, gust_share in gusts.items()
            if gust_share and sticky_share
        ]

    @property
    def velocity_range(self) -> tuple[int, int]:
        """The bird's minimum and maximum velocity."""
        margin = GUST_VELOCITY if self.gust_probability else 0
        return self.flap_velocity - margin, self.max_velocity + margin

    @property
    def flap_height(self) -> int:
        """How far one flap lifts the bird."""
        return -sum(range(self.flap_velocity, 0, self.gravity))

    @property
    def gaps(self) -> IntArray:
        """Every (top, bottom) that a gap can have. All are equally likely."""
        return np.array([(top, top + size) for size in self.gap_sizes for top in self.gap_tops])

    @property
    def directed_gaps(self) -> IntArray:
        """`gaps`, or if they slide, every (top, bottom, direction). All are equally likely."""
        if not self.gap_amplitude:
            return self.gaps
        return np.array([(*gap, direction) for direction in (UP, DOWN) for gap in self.gaps])

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    @property
    def spacings(self) -> tuple[Spacing, ...]:
        """The spacings that give different games."""
        return SPACINGS if self.pipe_distance is None else ("standard",)


DIFFICULTY_RULES: dict[Difficulty, GameRules] = {
    "easy": GameRules(gap_sizes=(230,)),
    "moderate": GameRules(gap_sizes=(160,)),
    "hard": GameRules(gap_sizes=(100,)),
    "general": GameRules(),
}
# The `GameRules.digest` of each file in `saves/rules`, which a user can edit, and of Marathon.
BUILT_IN_DIGESTS = {
    "anvil": "30a251789676ab51",
    "canyon": "893f6806e87baca4",
    "elevator": "0031b36544fbf09d",
    "hummingbird": "a44685621feff18e",
    "ice": "e8cc03db66ba06a3",
    "marathon": "096a89bd806f7242",
    "moon": "82400ae7ef8bc351",
    "needle": "44066a5c88b022ef",
    "sprint": "6204cac5ae076f06",
    "storm": "77ea93bbf9ea7027",
}
_EARLIER_MARATHON_DIGEST = "d2ce876636e1ee98"  # in stored recordings


class CustomRules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A user's rules. `name` is only for display: the values identify them."""

    name: str
    rules: GameRules

    def __post_init__(self) -> None:
        """Other values must not pass for the rules that come with the game under that name."""
        key = self.name.strip().casefold()
        if key in DIFFICULTY_RULES:
            is_edited = self.rules != DIFFICULTY_RULES[key]
        else:
            is_edited = key in BUILT_IN_DIGESTS and self.rules.digest != BUILT_IN_DIGESTS[key]
        if key == "marathon" and self.rules.digest == _EARLIER_MARATHON_DIGEST:
            return
        if is_edited:
            msgspec.structs.force_setattr(self, "name", f"{self.name} (edited)")


type RuleSet = Difficulty | CustomRules


class GameVariant(NamedTuple):
    """A rule set and a spacing: what a score or a result belongs to."""

    rule_set: RuleSet
    spacing: Spacing = "standard"

    @property
    def rules(self) -> GameRules:
        rule_set = self.rule_set
        return rule_set.rules if isinstance(rule_set, CustomRules) else DIFFICULTY_RULES[rule_set]

    @property
    def name(self) -> str:
        """The difficulty in lower case, or the name of the custom rules."""
        return self.rule_set.name if isinstance(self.rule_set, CustomRules) else self.rule_set

    @property
    def key(self) -> str:
        """The key in `scores.json` and `results.json`. Equal games have equal keys."""
        rules = self.rules
        spacing = self.spacing if self.spacing in rules.spacings else "standard"
        for difficulty, difficulty_rules in DIFFICULTY_RULES.items():
            if rules == difficulty_rules:
                return f"{difficulty}/{spacing}"
        return f"custom:{rules.digest}/{spacing}"


def _create_ellipse_mask(width: int, height: int) -> BoolArray:
    rows, columns = np.mgrid[:height, :width] + 0.5
    mask: BoolArray = (2 * columns / width - 1) ** 2 + (2 * rows / height - 1) ** 2 <= 1
    return mask


COLLISION_MASK = _create_ellipse_mask(BIRD_WIDTH, BIRD_HEIGHT)


def step_bird(
    rules: GameRules, y: IntArray, velocity: IntArray, actions: ArrayLike, gusts: Any = None
) -> tuple[IntArray, IntArray]:
    """Return `y` and `velocity` one tick after `actions`, with `gusts` added to the velocity."""
    falling_velocity = minimum(velocity + rules.gravity, rules.max_velocity)
    velocity = where(actions, rules.flap_velocity, falling_velocity)
    if gusts is not None:
        velocity = maximum(velocity + gusts, rules.velocity_range[0])
    return y + velocity, velocity
