"""The Rival's levels, and the two ways to part with it: keep it as an agent, or start over."""

from collections.abc import Sequence
from functools import partial

from assets.palette import BORDER, GOLD, INSET, MUTED, TEXT
from game.app.core.app import App
from game.app.shared.components import draw_bird
from game.app.shared.dialogs import ConfirmDialog, Dialog, NameDialog
from game.app.ui.layout import LINE_HEIGHT, PADDING, Column, FontSize, Row
from game.app.ui.widgets import Action, Callback, Widgets
from game.app.versus.opponent_card import format_level_score
from game.app.versus.rival_session import RivalSession
from game.lab.rival.levels import find_highest_level_beaten
from saves.rivals import RivalLevel

_ROW_HEIGHT = 34


class RivalDialog(Dialog):
    cancel_caption = "Close"

    def __init__(self, app: App, session: RivalSession, on_replace: Callback) -> None:
        self.size = (560, 200 + _ROW_HEIGHT * max(len(session.rival.levels), 3))
        super().__init__(app, "The Rival’s levels")
        self._session = session
        self._on_replace = on_replace

    def get_actions(self) -> Sequence[Action]:
        start_over = partial(confirm_new_rival, self.app, self._session, self._on_replace)
        actions = [Action("New rival…", partial(self.close_and_call, start_over))]
        keep = Action("Keep it…", partial(self.close_and_call, self._ask_for_name))
        return (
            [*actions, keep]
            if self._session.can_race and self._session.rival.level.level
            else actions
        )

    def draw_body(self, ui: Widgets) -> None:
        canvas, rival, column = ui.canvas, self._session.rival, Column(self.body, gap=3)
        beaten = find_highest_level_beaten(self.app.profile.scores, rival.variant)
        record = f"Highest level you beat: {beaten or 'none yet'}"
        canvas.draw_text(record, column.take(LINE_HEIGHT), color=GOLD if beaten else MUTED)
        levels = [level for level in rival.levels if level.level]
        current = levels[-1].level if levels else 0
        rows: dict[int, RivalLevel | None] = {level.level: level for level in levels}
        if rival.levels and rival.can_improve:
            rows[current + 1] = None
        for (number, level), area in zip(
            rows.items(), column.split_evenly(max(len(rows), 3)), strict=False
        ):
            row = Row(area.inflate(-PADDING, 0))
            color = TEXT if level else MUTED
            canvas.draw_panel(area, BORDER if number == current else INSET, 8)
            draw_bird(canvas, "rival", row.take(36), 0.62, None if level else BORDER)
            canvas.draw_text(f"Level {number}", row.take(80), FontSize.BODY, color, "display")
            if number == beaten:
                canvas.draw_icon("flag", row.take(16), 15, GOLD)
            text = f"{format_level_score(level)} pipes a game" if level else "?"
            canvas.draw_text(text, row.rest, FontSize.SMALL, color, anchor="midright")

    def _ask_for_name(self) -> None:
        app, rival = self.app, self._session.rival

        def keep_agent(name: str) -> None:
            name = rival.keep_as_agent(app.store, name)
            app.notifications.show_message(f"{name} is now in Your AIs.")

        name = app.store.find_unused_name(f"rival-level-{rival.level.level}")
        app.open_screen(NameDialog, "Keep this level as your own AI", name, "Keep", keep_agent)


def confirm_new_rival(app: App, session: RivalSession, on_replace: Callback) -> None:
    def start_over() -> None:
        session.start_over()
        on_replace()

    detail = "This rival forgets all that it has learned, and starts again. Your record stays."
    app.open_screen(ConfirmDialog, "Start over?", detail, "Start over", start_over)
