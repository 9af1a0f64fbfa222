"""The Daily mode: the same pipes for everyone on a date, with earlier attempts as ghosts."""

from datetime import date, timedelta

from pygame import FRect

from assets.palette import BORDER, GOLD, INSET, MUTED, TEXT
from game.app.play.classic import PlayScreen
from game.app.shared import components, formatting, legacy
from game.app.shared.legacy import split_columns
from game.app.ui.widgets import Widgets
from game.world.episode import EpisodeSpec
from game.world.modes import create_daily_spec

_EXPLANATION = (
    "Everyone gets the same pipes today, with gaps of every size. Try as often as you like: "
    "your earlier tries fly along as ghosts. One pipe a day keeps your streak."
)


class DailyScreen(PlayScreen):
    title, screen_name = "Daily", "daily"
    mode = "daily"
    has_variant_selectors = False

    @property
    def best_score(self) -> int:
        return self.app.profile.progress.get_daily_best(self.day)

    def save_best_score(self) -> None:
        self.app.profile.update_progress(
            lambda progress: progress.add_daily_score(self.day, self.score)
        )

    def create_spec(self) -> EpisodeSpec:
        self.day = date.today()  # a game that runs past midnight counts for the day of its pipes
        return create_daily_spec(self.day)

    def update(self, seconds: float) -> None:
        if self.state == "ready" and self.day != date.today():
            self.reset_game()
        super().update(seconds)

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        canvas, progress = ui.canvas, self.app.profile.progress
        self.draw_best_score(ui, area, f"Your best on {self.day.day} {self.day:%B}")
        streaks = {"Streak": progress.get_streak(self.day), "Longest": progress.longest_streak}
        for cell, (name, count) in zip(split_columns(area, 2), streaks.items(), strict=True):
            days = formatting.format_count(count, "day", "days")
            legacy.draw_statistic(canvas, name, days, (cell.x, area.y + 100), cell.w)
        components.draw_label(canvas, "The last seven days", (area.x, area.y + 172))
        for index, cell in enumerate(split_columns((area.x, area.y + 188, area.w, 84), 7, 4)):
            day = self.day - timedelta(6 - index)
            best = progress.get_daily_best(day)
            canvas.draw_panel(cell, BORDER if day == self.day else INSET, 8)
            canvas.draw_text(
                f"{day:%a}"[:2], (cell.centerx, cell.y + 14), 11, MUTED, anchor="center"
            )
            canvas.draw_icon("flame", cell.center, 20, GOLD if best else "#4a5c92")
            position = cell.centerx, cell.bottom - 15
            canvas.draw_text(str(best or "–"), position, 12, TEXT, "bold", "center", cell.w)
        canvas.draw_paragraph(_EXPLANATION, (area.x, area.y + 296, area.w, 140), 14, MUTED)
