"""The History screen: every recorded game, and a chart of the player's progress."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from pygame import FRect

from assets.palette import GOLD, MUTED, TEXT
from game.app.core.app import App, Screen
from game.app.render.timeline import get_skin
from game.app.replays.progress_chart import create_progress_chart
from game.app.replays.summary import get_player_name
from game.app.routes import Route
from game.app.shared import components, recording_actions
from game.app.shared.dialogs import ConfirmDialog, Picker
from game.app.shared.formatting import format_clock, format_duration
from game.app.ui.chart import Chart
from game.app.ui.commands import Command
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    CONTENT,
    LARGE_BUTTON_HEIGHT,
    LINE_HEIGHT,
    PADDING,
    Column,
    FontSize,
    Row,
    align_rect,
)
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Action, Widgets
from game.errors import FlappyLabError
from game.lab.race_text import describe_outcome, format_scores
from game.lab.recordings import HistoryEntry
from game.world.recording import BATTLE_MODES, TWO_PLAYER_MODES, EpisodeRecording
from game.world.rules import TICKS_PER_SECOND

_ALL, _RECEIVED = "all", "received"
_FILTERS = {  # any other key is a mode
    _ALL: "All games",
    **{
        mode: recording_actions.MODE_NAMES[mode]
        for mode in ("classic", "marathon", "daily", "battle", "versus", "duel")
    },
    _RECEIVED: "From friends",
}
_ORDERS = {False: "Newest", True: "Best"}
_LEFT, _RIGHT = Row(CONTENT, PADDING).split(1, 1)


class _Progress(NamedTuple):
    chart: Chart
    statistics: dict[str, str]


class HistoryScreen(Screen):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._filter = _ALL
        self._is_best_first = False
        self.selected: HistoryEntry | None = None
        column = Column(_LEFT)
        self._filter_area = column.take(BUTTON_HEIGHT)
        self._rows = ScrollList(column.rest, 8)
        self._read_recording = lru_cache(maxsize=32)(_read_recording)
        self.on_resume()

    def on_resume(self) -> None:
        self._all_entries = self.app.recordings.list_entries()
        self._apply_filter()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self._rows.handle_command(ui, command)

    def draw(self, ui: Widgets) -> None:
        header = components.draw_header(ui, self.app, "History")
        choose_file = partial(recording_actions.choose_file_to_race, self.app)
        ui.draw_button(header.take_last(220), "Race a friend’s game…", choose_file, icon="folder")
        filter_area, order_area = Row(self._filter_area).split(1, 1)
        with ui.name_widgets("Filter"):
            ui.draw_button(filter_area, _FILTERS[self._filter], self._open_filters, icon="down")
        ui.draw_radio_group(order_area, _ORDERS, self._is_best_first, self._set_order)
        if not self.selected:
            self._draw_empty(ui)
            return
        for position, (index, row) in enumerate(self._rows.draw(ui, len(self.entries))):
            self._draw_row(ui, row, self.entries[index], is_top=not position)
        column = Column(_RIGHT)
        race_area, more_area = Row(column.take_last(BUTTON_HEIGHT)).split(1, 1)
        replay_area = column.take_last(LARGE_BUTTON_HEIGHT)
        self._draw_progress(ui, column.rest, self.selected)
        replay = partial(self._open_game, recording_actions.open_replay, self.selected)
        ui.draw_button(replay_area, "Replay", replay, "primary", icon="play")
        race = partial(self._open_game, recording_actions.open_race, self.selected)
        ui.draw_button(
            race_area,
            "Race the ghost",
            race,
            icon="flag",
            enabled=self.selected.mode not in BATTLE_MODES,
        )
        ui.draw_button(more_area, "More…", partial(self._open_more, self.selected))

    def _open_filters(self) -> None:
        items = [
            Action(name, partial(self._set_filter, key), selected=key == self._filter)
            for key, name in _FILTERS.items()
        ]
        self.app.open_screen(Picker, "Show", items)

    def _set_filter(self, key: str) -> None:
        self._filter, self.selected = key, None
        self._apply_filter()

    def _set_order(self, is_best_first: bool) -> None:
        self._is_best_first, self.selected = is_best_first, None
        self._apply_filter()

    def _apply_filter(self) -> None:
        self.entries = [
            entry
            for entry in self._all_entries
            if self._filter in (_ALL, _RECEIVED if entry.is_received else entry.mode)
            or (
                entry.mode == "duelbattle"
                and self._filter in ("battle", "duel")
                and not entry.is_received
            )
        ]
        if self._is_best_first:
            self.entries.sort(key=lambda entry: -entry.score)
        self._progress_by_group: dict[tuple[str, str], _Progress | None] = {}
        if self.selected not in self.entries:
            self.selected = next(iter(self.entries), None)
            self._rows.scroll_to(0)

    def _activate_row(self, entry: HistoryEntry) -> None:
        if entry == self.selected:
            self._open_game(recording_actions.open_replay, entry)
        self.selected = entry

    def _open_game(
        self, open_screen: Callable[[App, EpisodeRecording, bool], None], entry: HistoryEntry
    ) -> None:
        open_screen(self.app, entry.read_recording(), entry.is_received)

    def _open_more(self, entry: HistoryEntry) -> None:
        app, recording = self.app, self._read_recording(entry)
        variant = recording.spec.variant if recording and not recording.spec.stages else None
        detail = "Its replay and its ghost are gone for good. Your best scores stay."
        delete = partial(self._delete_game, entry)
        confirm = app.make_opener(ConfirmDialog, "Delete this game?", detail, "Delete", delete)
        items = [
            *recording_actions.list_exports(app, entry.read_recording, entry.is_received),
            Action(
                "Train an AI on your games", app.make_opener(Route.TRAIN_OFFLINE, variant), "curve"
            ),
            Action("Delete…", confirm, "cross"),
        ]
        app.open_screen(Picker, "This game", items)

    def _delete_game(self, entry: HistoryEntry) -> None:
        entry.delete_files()
        with suppress(ValueError, IndexError):  # select a neighbor, to keep the scroll position
            index = self.entries.index(entry)
            del self.entries[index]
            self.selected = self.entries[min(index, len(self.entries) - 1)]
        self.on_resume()

    def _draw_empty(self, ui: Widgets) -> None:
        column = Column(align_rect(CONTENT, CONTENT.w, 230))
        components.draw_bird(ui.canvas, "player", column.take(80), 2.4)
        title_area = column.take(32)
        ui.canvas.draw_text(
            "No games here yet", title_area, FontSize.HEADING, face="display", anchor="center"
        )
        hint = "Every game that you play appears here, to watch again, race or send to a friend."
        if self._filter == _RECEIVED:
            hint = "Drop a friend’s .flappy file on this window to race their game."
        ui.canvas.draw_text(hint, column.take(LINE_HEIGHT), color=MUTED, anchor="center")
        if not self._all_entries:
            play = Action("Play", self.app.make_opener(Route.PLAY), "play", style="primary")
            ui.draw_action(align_rect(column.rest, 180, LARGE_BUTTON_HEIGHT), play)

    def _draw_row(self, ui: Widgets, area: FRect, entry: HistoryEntry, is_top: bool) -> None:
        canvas, recording, time = ui.canvas, self._read_recording(entry), entry.local_time
        title, scores = "A damaged file", f"{entry.score:,}"
        details = [f"{time.day} {time:%b %Y, %H:%M}"]
        if recording:
            game, scores = recording_actions.format_game(recording), format_scores(recording)
            title = describe_outcome(recording) or game
            if entry.is_received and entry.mode not in TWO_PLAYER_MODES:
                title = f"{get_player_name(recording, is_received=True)}: {title}"
        if recording and recording.opponent:
            details.append(game)
        else:
            details.append(f"lasted {format_clock(entry.tick_count / TICKS_PER_SECOND)}")
        is_selected = entry == self.selected
        ui.draw_button(
            area,
            title,
            partial(self._activate_row, entry),
            "row",
            show_caption=False,
            selected=is_selected,
            default=is_selected or is_top,  # the selected row may be scrolled out of view
        )
        row = Row(area.inflate(-24, -8), gap=12)
        components.draw_bird(canvas, get_skin(recording) if recording else "player", row.take(36))
        row.take_last(
            canvas.draw_text(scores, row.rest, FontSize.HEADING, GOLD, "display", "midright")
        )
        title_area, detail_area = Column(row.rest, gap=0).split(6, 5)
        canvas.draw_text(title, title_area, face="bold")
        color = TEXT if is_selected else MUTED
        canvas.draw_text(" · ".join(details), detail_area, FontSize.SMALL, color)

    def _compute_progress(self, selected: HistoryEntry) -> _Progress | None:
        """Return the player's progress in the mode and on the rules of `selected`."""
        games = [
            entry
            for entry in reversed(self._all_entries)
            if (entry.mode, entry.variant_key) == (selected.mode, selected.variant_key)
            and entry.is_own
        ]
        if not games:
            return None
        recording = self._read_recording(selected)
        name = recording_actions.format_game(recording) if recording else "these games"
        scores = [entry.score for entry in games]
        seconds = sum(entry.tick_count for entry in games) / TICKS_PER_SECOND
        statistics = {
            "Games": f"{len(games):,}",
            "Best": f"{max(scores):,}",
            "Pipes in all": f"{sum(scores):,}",
            "Time flown": format_duration(seconds),
        }
        return _Progress(create_progress_chart(f"Your progress in {name}", scores), statistics)

    def _draw_progress(self, ui: Widgets, area: FRect, selected: HistoryEntry) -> None:
        canvas, group = ui.canvas, (selected.mode, selected.variant_key)
        canvas.draw_panel(area)
        if group not in self._progress_by_group:
            self._progress_by_group[group] = self._compute_progress(selected)
        progress = self._progress_by_group[group]
        if progress is None:
            hint = "Select a game of your own to see your progress."
            canvas.draw_text(hint, area, FontSize.SMALL, MUTED, anchor="center")
            return
        column = Column(area, padding=PADDING)
        cells = Row(column.take_last(components.STATISTIC_HEIGHT)).split(4, 4, 5, 6)
        progress.chart.draw(canvas, column.rest)
        for cell, (name, value) in zip(cells, progress.statistics.items(), strict=True):
            components.draw_statistic(canvas, name, value, cell)


def _read_recording(entry: HistoryEntry) -> EpisodeRecording | None:
    with suppress(FlappyLabError):  # opening the game gives the cause
        return entry.read_recording()
    return None
