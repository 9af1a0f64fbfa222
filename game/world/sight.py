"""`View`: the specification of a pixel observation."""

from numbers import Integral
from typing import Annotated

import msgspec
from msgspec import Meta

from game.world.rules import FIELD_HEIGHT, FIELD_WIDTH

MAX_FRAME_SIDE = 128
MAX_FRAME_STACK_SIZE = 4
MAX_FOLLOW_DISTANCE = 224  # above and below the bird's centre; it keeps the pixel sums exact


class View(msgspec.Struct, frozen=True, tag_field="kind", tag="pixels", forbid_unknown_fields=True):
    """A crop of the field, and the `rows` and `columns` that it is resized to.

    With `follows_bird`, `top` and `bottom` are relative to the bird's centre, the bird is not
    drawn, and whatever lies above the ceiling has the ground's grey.
    """

    left: Annotated[int, Meta(description="The crop's left edge, in pixels.")] = 0
    top: Annotated[int, Meta(description="The crop's top edge, in pixels.")] = 0
    right: Annotated[int, Meta(description="The crop's right edge, in pixels.")] = FIELD_WIDTH
    bottom: Annotated[int, Meta(description="The crop's bottom edge, in pixels.")] = FIELD_HEIGHT
    rows: Annotated[int, Meta(description="A frame's height after resizing.")] = 80
    columns: Annotated[int, Meta(description="A frame's width after resizing.")] = 80
    frame_stack_size: Annotated[int, Meta(description="How many frames the agent sees.")] = 4
    follows_bird: Annotated[bool, Meta(description="Whether the crop moves with the bird.")] = False

    def __post_init__(self) -> None:
        for name, value in msgspec.structs.asdict(self).items():
            if not isinstance(value, Integral):
                raise ValueError(f"{name} of a view must be an integer, not {value!r:.80}")
        min_y, max_y = 0, FIELD_HEIGHT
        if self.follows_bird:
            min_y, max_y = -MAX_FOLLOW_DISTANCE, MAX_FOLLOW_DISTANCE
        fits_width = 0 <= self.left < self.left + self.columns <= self.right <= FIELD_WIDTH
        fits_height = min_y <= self.top < self.top + self.rows <= self.bottom <= max_y
        if not (fits_width and fits_height) or max(self.rows, self.columns) > MAX_FRAME_SIDE:
            raise ValueError(
                f"a view must crop within x 0..{FIELD_WIDTH} and y {min_y}..{max_y}, and resize "
                f"to at most the crop's size and {MAX_FRAME_SIDE} rows and columns, not {self}"
            )
        if not 2 <= self.frame_stack_size <= MAX_FRAME_STACK_SIZE:
            raise ValueError(f"frame_stack_size must be 2 to {MAX_FRAME_STACK_SIZE} in {self}")
        remainders = (self.bottom - self.top) % self.rows, (self.right - self.left) % self.columns
        if self.follows_bird and any(remainders):
            raise ValueError(f"with follows_bird, rows and columns must divide the crop in {self}")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.frame_stack_size, self.rows, self.columns


# The input of the fast and textbook presets.
SMALL_VIEW = View(
    left=48,
    right=192,
    top=-160,
    bottom=160,
    rows=16,
    columns=6,
    frame_stack_size=2,
    follows_bird=True,
)
