from datetime import date, timedelta
from itertools import permutations
from pathlib import Path

import pytest

from saves.progress import PlayerProgress, open_progress

DAY = date(2028, 3, 1)


def test_streak_needs_a_pipe_a_day_and_survives_until_tomorrow():
    progress = PlayerProgress()
    for days_ago, score in ((5, 9), (4, 0), (3, 1), (2, 7), (1, 2), (1, 0)):
        progress.add_daily_score(DAY - timedelta(days_ago), score)
    streaks = [progress.get_streak(DAY + timedelta(offset)) for offset in (-1, 0, 1)]
    assert streaks == [3, 3, 0]
    progress.add_daily_score(DAY + timedelta(1), 4)
    assert (progress.get_streak(DAY + timedelta(1)), progress.longest_streak) == (1, 3)


def test_version_1_sample_opens_whole(tmp_path):
    (Path(__file__).parents[1] / "samples" / "progress-1.json").copy(tmp_path / "progress.json")
    assert open_progress(tmp_path, pytest.fail).read() == PlayerProgress(
        name="Zoë",
        bird="robin",
        marathon_best=57,
        daily_best={"2027-01-07": 12, "2027-01-08": 3},
        longest_streak=2,
    )


@pytest.mark.parametrize("days", list(permutations((10, 11, 12))))
def test_longest_streak_does_not_depend_on_the_order_of_play(days):
    progress = PlayerProgress()
    for day in days:
        progress.add_daily_score(date(2027, 1, day), 1)
    assert progress.longest_streak == 3
