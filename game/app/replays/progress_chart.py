"""The chart of a player's scores over a series of games."""

from collections.abc import Sequence

import numpy as np

from game.app.ui.chart import Chart, Series

_MAX_POINT_COUNT = 120
_MIN_WINDOW_LENGTH = 10
_MIN_AXIS_SCORE = 10  # a shorter axis would have fractions of a pipe


def create_progress_chart(title: str, scores: Sequence[int]) -> Chart:
    """`scores` are oldest first. A long series is averaged over more games, to stay readable."""
    game_numbers = np.unique(np.linspace(1, len(scores), _MAX_POINT_COUNT).round()).astype(int)
    window_length = max(len(scores) // 20, _MIN_WINDOW_LENGTH)
    totals = np.cumsum([0, *scores])
    starts = np.maximum(game_numbers - window_length, 0)
    means = (totals[game_numbers] - totals[starts]) / (game_numbers - starts)
    bests = np.maximum.accumulate(scores)[game_numbers - 1]
    series = [
        Series(f"Average of the last {window_length:,}", game_numbers, means),
        Series("Best so far", game_numbers, bests),
    ]
    return Chart(title, "games played", series, y_range=(0, max(*scores, _MIN_AXIS_SCORE)))
