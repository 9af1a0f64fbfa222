"""Keyboard focus navigation, which pygame-gui does not provide."""

import math
from collections.abc import Sequence

from pygame import Rect

from game.app.ui.commands import Command

_TAB_OFFSETS = {"next": 1, "previous": -1}
NAVIGATION_COMMANDS = {*_TAB_OFFSETS, "up", "down", "left", "right"}
_CROSS_AXIS_WEIGHT = 3


def find_next_index(rects: Sequence[Rect], current_index: int, command: Command) -> int:
    """Tab cycles through `rects` in order; an arrow selects the nearest in its direction."""
    if command in _TAB_OFFSETS:
        return (current_index + _TAB_OFFSETS[command]) % len(rects)
    source = rects[current_index]
    distances = {}
    for index, target in enumerate(rects):
        gaps_y = {"up": source.top - target.bottom, "down": target.top - source.bottom}
        gaps_x = {"left": source.left - target.right, "right": target.left - source.right}
        main_gaps, cross_gaps = (gaps_x, gaps_y) if command in gaps_x else (gaps_y, gaps_x)
        if main_gaps[command] >= 0:
            gap = main_gaps[command] + _CROSS_AXIS_WEIGHT * max(*cross_gaps.values(), 0)
            distances[index] = gap, math.dist(source.center, target.center)
    return min(distances, key=distances.__getitem__, default=current_index)
