"""The Daily mode: the same pipes for everyone on a date, with earlier attempts as ghosts."""

from datetime import date, timedelta

from pygame import FRect

from assets.palette import BORDER, ENTRY_BORDER, GOLD, INSET, MUTED
from game.app.gameplay.overlay import draw_card
from game.app.play.classic import PlayScreen
from game.app.routes import Route
from game.app.shared.components import STATISTIC_HEIGHT, draw_statistic
from game.app.shared.formatting import format_count
from game.app.ui.layout import Column, FontSize, Row
from game.app.ui.widgets import Widgets
from game.world.episode import EpisodeSpec
from game.world.modes import create_daily_spec

_EXPLANATION = (
    "Everyone gets the same pipes today. Your earlier tries fly along as ghosts. "
    "One pipe a day keeps your streak."
)


class DailyScreen(PlayScreen):
    title, route = "Daily", Route.DAILY
    mode = "daily"
    has_course_button = False

    @property
    def best_score(self) -> int:
        return self.app.profile.progress.get_daily_best(self.day)

    def save_best_score(self, score: int) -> None:
        day = self.day
        self.app.profile.update_progress(lambda progress: progress.add_daily_score(day, score))

    def describe_best_score(self) -> str:
        return f"Your best on {self.day.day} {self.day:%B} is {self.best_score:,}."

    def create_spec(self) -> EpisodeSpec:
        self.day = date.today()  # a game that runs past midnight counts for the day of its pipes
        return create_daily_spec(self.day)

    def update(self, seconds: float) -> None:
        if self.state == "ready" and self.day != date.today():
            self.reset_game()
        super().update(seconds)

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        if self.state != "ready":
            return
        canvas, progress = ui.canvas, self.app.profile.progress
        column = draw_card(canvas, area, 212)
        streaks = {"Streak": progress.get_streak(self.day), "Longest": progress.longest_streak}
        cells = Row(column.take(STATISTIC_HEIGHT)).split_evenly(2)
        for cell, (name, count) in zip(cells, streaks.items(), strict=True):
            draw_statistic(canvas, name, format_count(count, "day"), cell)
        for offset, cell in enumerate(Row(column.take(72), gap=2).split_evenly(7), -6):
            day = self.day + timedelta(offset)
            best = progress.get_daily_best(day)
            canvas.draw_panel(cell, INSET if offset else BORDER, 8)
            name_area, icon_area, score_area = Column(cell, gap=0).split_evenly(3)
            canvas.draw_text(f"{day:%a}"[:2], name_area, FontSize.LABEL, MUTED, anchor="center")
            canvas.draw_icon("flame", icon_area, 20, GOLD if best else ENTRY_BORDER)
            canvas.draw_text(str(best or "–"), score_area, FontSize.LABEL, anchor="center")
        canvas.draw_paragraph(_EXPLANATION, column.rest, FontSize.SMALL, MUTED)
