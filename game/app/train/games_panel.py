"""The part of the Train form that selects the player's games, and says whether they suffice."""

from functools import partial

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, RED, TEXT
from game.app.core.app import App
from game.app.routes import Route
from game.app.shared import formatting
from game.app.shared.components import STATISTIC_HEIGHT, draw_statistic
from game.app.shared.dialogs import Picker
from game.app.ui.layout import LARGE_BUTTON_HEIGHT, LINE_HEIGHT, MARGIN, Column, FontSize, Row
from game.app.ui.widgets import Action, ButtonStyle, Widgets
from game.lab.demonstrations import (
    MIN_MINUTES,
    RECOMMENDED_MINUTES,
    Demonstrations,
    Sufficiency,
    find_demonstrations,
    list_demonstrations,
)
from game.world.rules import RuleSet

_ADVICE: dict[Sufficiency, tuple[str, str, str]] = {
    "none": ("No games yet", "Your games are recorded as you play. Play some first.", TEXT),
    "too_little": (
        "Too little play",
        f"Under {MIN_MINUTES} minutes it may fly no better than you. You can still try.",
        RED,
    ),
    "some": ("Enough to try", "More play will still help it.", GOLD),
    "enough": ("Plenty of play", "That is enough for it to learn well.", GREEN),
}
_INTRODUCTION = "It learns from your crashes too, so it can end up better than you."
_TECHNICAL_NOTE = " This is conservative Q-learning, with the offline preset."


class GamesPanel:
    def __init__(self, app: App) -> None:
        self._app = app
        self._groups: list[Demonstrations] = []
        self.select_rule_set(None)

    def select_rule_set(self, rule_set: RuleSet | None) -> None:
        """While `rule_set` has no games, the most played rules are selected."""
        self._rule_set = rule_set
        self.selected = find_demonstrations(self._groups, rule_set)

    def reload_games(self) -> None:
        self._groups = list_demonstrations(self._app.recordings)
        self.select_rule_set(self._rule_set)

    def draw_course_button(self, ui: Widgets, area: FRect) -> None:
        name = formatting.format_rule_set(self.selected.rule_set) if self._groups else "None played"
        with ui.name_widgets("Course"):
            ui.draw_button(area, name, self._open_picker, icon="down", enabled=bool(self._groups))

    def draw(self, ui: Widgets, panel: FRect) -> None:
        canvas, games = ui.canvas, self.selected
        heading, advice, color = _ADVICE[games.sufficiency]
        column = Column(panel, gap=MARGIN, padding=MARGIN)
        is_technical = self._app.profile.preferences.technical_details
        text = Column(column.take(96))
        canvas.draw_text("Your games", text.take(40), FontSize.TITLE, GOLD, "display")
        introduction = _INTRODUCTION + (_TECHNICAL_NOTE if is_technical else "")
        canvas.draw_paragraph(introduction, text.rest, FontSize.BODY, MUTED)

        time_area, count_area = Row(column.take(STATISTIC_HEIGHT)).split_evenly(2)
        draw_statistic(canvas, "You have played", _format_play_time(games), time_area)
        draw_statistic(canvas, "Games", f"{len(games.entries):,}", count_area)
        meter = Column(column.take(44), gap=2)
        fraction = games.minutes / RECOMMENDED_MINUTES
        canvas.draw_progress_bar(meter.take(12), fraction, color if fraction else INSET, INSET)
        goal = f"Best with {RECOMMENDED_MINUTES} minutes or more"
        canvas.draw_text(goal, meter.take(LINE_HEIGHT), FontSize.SMALL, MUTED, anchor="midright")

        style: ButtonStyle = "plain" if games.entries else "primary"
        play = Action("Play more" if games.entries else "Play", self._play, "play", style=style)
        ui.draw_action(column.take_last(LARGE_BUTTON_HEIGHT), play)
        text = Column(column.rest, gap=4)
        canvas.draw_text(heading, text.take(30), FontSize.HEADING, color, "display")
        canvas.draw_paragraph(advice, text.rest, FontSize.BODY, MUTED)

    def _open_picker(self) -> None:
        items = [
            Action(
                formatting.format_rule_set(group.rule_set),
                partial(self.select_rule_set, group.rule_set),
                detail=_format_play_time(group),
                selected=group is self.selected,
            )
            for group in self._groups
        ]
        self._app.open_screen(Picker, "Which games?", items)

    def _play(self) -> None:
        if self.selected.entries:  # only games under these rules add to them
            self._app.profile.select_variant(self.selected.rule_set)
        self._app.open_screen(Route.PLAY)


def _format_play_time(games: Demonstrations) -> str:
    """Rounded down, so that it never shows a threshold that has not been reached."""
    seconds = games.minutes * 60
    return formatting.format_duration(seconds if seconds < 120 else seconds - seconds % 60)
