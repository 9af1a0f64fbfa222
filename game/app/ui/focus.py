"""Keyboard focus navigation, which pygame-gui does not provide."""

from collections.abc import Sequence

from pygame import Rect, Vector2

from game.app.ui.commands import Command

_TAB_OFFSETS = {"next": 1, "previous": -1}
_DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
NAVIGATION_COMMANDS = {*_TAB_OFFSETS, *_DIRECTIONS}
_CROSS_AXIS_WEIGHT = 3


def find_next_index(rects: Sequence[Rect], current_index: int, command: Command) -> int:
    """Tab cycles through `rects` in order; an arrow selects the nearest in its direction."""
    if command in _TAB_OFFSETS:
        return (current_index + _TAB_OFFSETS[command]) % len(rects)
    source = rects[current_index]
    direction = Vector2(_DIRECTIONS[command])

    def compute_distance(index: int) -> tuple[float, float]:
        target = rects[index]
        gap_x = max(target.left - source.right, source.left - target.right, 0)
        gap_y = max(target.top - source.bottom, source.top - target.bottom, 0)
        main_gap, cross_gap = (gap_x, gap_y) if direction.x else (gap_y, gap_x)
        return main_gap + _CROSS_AXIS_WEIGHT * cross_gap, Vector2(target.center).distance_to(
            source.center
        )

    def is_in_direction(target: Rect) -> bool:
        gaps = {
            "up": source.top - target.bottom,
            "down": target.top - source.bottom,
            "left": source.left - target.right,
            "right": target.left - source.right,
        }
        return gaps[command] >= 0

    candidates = (index for index, rect in enumerate(rects) if is_in_direction(rect))
    return min(candidates, key=compute_distance, default=current_index)
