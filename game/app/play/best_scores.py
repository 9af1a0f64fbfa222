"""The dialog that shows all of the player's best scores and medals."""

from assets.palette import GOLD, INSET, MUTED, TEXT
from game.app.core.app import App
from game.app.shared.achievements import load_stump_progress
from game.app.shared.components import draw_medal
from game.app.shared.dialogs import Dialog
from game.app.shared.formatting import format_course
from game.app.ui.commands import Command
from game.app.ui.layout import PADDING, Column, FontSize, Row
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Widgets
from game.lab.achievements import MEDAL_THRESHOLDS, find_scored_variants, get_versus_medals

_MAX_ROW_COUNT, _ROW_HEIGHT = 6, 40


class BestScoresDialog(Dialog):
    cancel_caption = "Close"

    def __init__(self, app: App) -> None:
        scores, progress = app.profile.scores, app.profile.progress
        variants = find_scored_variants(scores, app.store.data_directory, app.recordings)
        rows = [
            (format_course(variants[key]) if key in variants else "A deleted course", score)
            for key, score in scores.best.items()
        ]
        rows.append(("Marathon", progress.marathon_best))
        rows.append(("Daily", max(progress.daily_best.values(), default=0)))
        self.rows = sorted((row for row in rows if row[1]), key=lambda row: -row[1])
        row_count = min(len(self.rows) or 1, _MAX_ROW_COUNT)
        self.size = (560, 322 + _ROW_HEIGHT * row_count)
        super().__init__(app, "Your best scores")
        column = Column(self.body, PADDING)
        self._medals_area = column.take(70)
        self._versus_area = column.take(46)
        self._versus_medals = get_versus_medals(scores, load_stump_progress(app))
        self._list_area = column.rest
        self._list = ScrollList(self._list_area, row_count)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self._list.handle_command(ui, command)

    def draw_body(self, ui: Widgets) -> None:
        canvas, best_score = ui.canvas, self.rows[0][1] if self.rows else 0
        cells = Row(self._medals_area).split_evenly(len(MEDAL_THRESHOLDS))
        for cell, (medal, threshold) in zip(cells, MEDAL_THRESHOLDS.items(), strict=True):
            column, is_earned = Column(cell, gap=0), best_score >= threshold
            draw_medal(canvas, medal if is_earned else None, column.take(50), 50)
            color = TEXT if is_earned else MUTED
            canvas.draw_text(str(threshold), column.rest, FontSize.BODY, color, "display", "center")
        cells = Row(self._versus_area).split_evenly(len(self._versus_medals))
        for cell, (name, best_medal) in zip(cells, self._versus_medals.items(), strict=True):
            row = Row(cell)
            draw_medal(canvas, best_medal, row.take(46), 46)
            name_area, medal_area = Column(row.rest, gap=0).split_evenly(2)
            canvas.draw_text(name, name_area, face="display")
            canvas.draw_text(best_medal or "No medal yet", medal_area, FontSize.SMALL, MUTED)
        if not self.rows:
            text = "Pass a pipe, and your score is here."
            canvas.draw_text(text, self._list_area, color=MUTED, anchor="center")
        for index, area in self._list.draw(ui, len(self.rows)):
            name, score = self.rows[index]
            canvas.draw_panel(area, INSET, 8)
            row = Row(area.inflate(-PADDING, 0))
            score_area = row.take_last(110)
            canvas.draw_text(f"{score:,}", score_area, FontSize.LARGE, GOLD, "display", "midright")
            canvas.draw_text(name, row.rest)
