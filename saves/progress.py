"""The player's Marathon and Daily results, bird and name: `progress.json`.

They are apart from `scores.json`, which an older release would save without them.
"""

from datetime import date, timedelta
from pathlib import Path
from typing import Annotated

import msgspec

from saves.checkpoint import Count
from saves.json_store import JsonStore, VersionedDocument
from saves.names import MAX_NAME_LENGTH
from saves.outputs import WarningHandler


class PlayerProgress(VersionedDocument):
    name: Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)] = ""  # on exported recordings
    bird: str = "player"
    marathon_best: Count = 0
    daily_best: dict[str, Count] = msgspec.field(default_factory=dict)  # by ISO date
    longest_streak: Count = 0

    def add_marathon_score(self, score: int) -> None:
        self.marathon_best = max(score, self.marathon_best)

    def get_daily_best(self, day: date) -> int:
        return self.daily_best.get(day.isoformat(), 0)

    def add_daily_score(self, day: date, score: int) -> None:
        self.daily_best[day.isoformat()] = max(score, self.get_daily_best(day))
        while self.get_daily_best(day + timedelta(1)):  # the clock or the time zone has gone back
            day += timedelta(1)
        self.longest_streak = max(self.get_streak(day), self.longest_streak)

    def get_streak(self, today: date) -> int:
        """Count the consecutive days with a score above 0, which end today or yesterday."""
        last_day = today if self.get_daily_best(today) else today - timedelta(1)
        day_count = 0
        while self.get_daily_best(last_day - timedelta(day_count)):
            day_count += 1
        return day_count


def open_progress(data_directory: Path, on_warning: WarningHandler) -> JsonStore[PlayerProgress]:
    return JsonStore(data_directory / "progress.json", PlayerProgress, on_warning)
