"""The History screen: every recorded game, and a chart of the player's progress."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from pygame import FRect

from assets.palette import GOLD, MUTED, TEXT
from game.app.core.app import App, Screen
from game.app.gameplay.ghosts import get_recorded_name
from game.app.replays.progress_chart import create_progress_chart
from game.app.routes import Route
from game.app.shared import components, legacy, recording_actions
from game.app.shared.achievements import get_medal
from game.app.shared.dialogs import ConfirmDialog
from game.app.shared.legacy import split_columns
from game.app.ui.chart import Chart
from game.app.ui.commands import Command
from game.app.ui.scroll_list import ScrollList
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from game.lab.recordings import HistoryEntry, read_longest_recording
from game.world.recording import EpisodeRecording
from game.world.rules import TICKS_PER_SECOND

type RecordingAction = Callable[[App, EpisodeRecording, bool], None]

_FILTERS = {name: name for name in ("All", "Classic", "Marathon", "Daily", "Versus", "Friends")}
_ORDERS = {False: "Newest", True: "Best"}
_LIST = FRect(20, 110, 440, 476)
_CHART = FRect(476, 110, 464, 312)
_ACTIONS = FRect(476, 434, 464, 152)


class HistoryScreen(Screen):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._filter = "All"
        self._is_best_first = False
        self.selected: HistoryEntry | None = None
        self._rows = ScrollList(_LIST, 8)
        self._read_recording = lru_cache(maxsize=32)(_read_recording)
        self.on_resume()

    def on_resume(self) -> None:
        self._all_entries = self.app.recordings.list_entries()
        self._apply_filter()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self._rows.handle_command(ui, command)

    def draw(self, ui: Widgets) -> None:
        components.draw_header(ui, self.app, "History")
        choose_file = partial(recording_actions.choose_file_to_race, self.app)
        ui.draw_button((240, 14, 220, 36), "Race a friend’s game…", choose_file, icon="folder")
        ui.draw_radio_group((20, 64, 640, 34), _FILTERS, self._filter, self._set_filter)
        ui.draw_radio_group((740, 64, 200, 34), _ORDERS, self._is_best_first, self._set_order)
        if not self.selected:
            self._draw_empty(ui)
            return
        for position, (index, row) in enumerate(self._rows.draw(ui, len(self.entries))):
            self._draw_row(ui, row, self.entries[index], is_top=not position)
        self._draw_progress(ui)
        self._draw_actions(ui, self.selected)

    def _set_filter(self, name: str) -> None:
        self._filter, self.selected = name, None
        self._apply_filter()

    def _set_order(self, is_best_first: bool) -> None:
        self._is_best_first, self.selected = is_best_first, None
        self._apply_filter()

    def _apply_filter(self) -> None:
        self.entries = [
            entry
            for entry in self._all_entries
            if self._filter in ("All", "Friends" if entry.is_received else entry.mode.title())
        ]
        if self._is_best_first:
            self.entries.sort(key=lambda entry: -entry.score)
        self._charts: dict[tuple[str, str], tuple[Chart, list[HistoryEntry]] | None] = {}
        if self.selected not in self.entries:
            self.selected = next(iter(self.entries), None)
            self._rows.scroll_to(0)

    def _activate_row(self, entry: HistoryEntry) -> None:
        if entry == self.selected:
            self._run_action(recording_actions.open_replay)
        self.selected = entry

    def _run_action(self, action: RecordingAction) -> None:
        if self.selected:
            action(self.app, read_longest_recording(self.selected.path), self.selected.is_received)

    def _confirm_delete(self, entry: HistoryEntry) -> None:
        def delete_file() -> None:
            entry.path.unlink(missing_ok=True)
            with suppress(ValueError, IndexError):  # select a neighbor, to keep the scroll position
                index = self.entries.index(entry)
                del self.entries[index]
                self.selected = self.entries[min(index, len(self.entries) - 1)]
            self.on_resume()

        detail = "Its replay and its ghost are gone for good. Your best scores stay."
        self.app.navigator.open_screen(
            ConfirmDialog(self.app, "Delete this game?", detail, "Delete", delete_file, "danger")
        )

    def _draw_empty(self, ui: Widgets) -> None:
        area = _LIST.union(_ACTIONS)
        ui.canvas.draw_panel(area)
        components.draw_bird(ui.canvas, "player", (area.centerx, 270), 2.4)
        ui.canvas.draw_text("No games here yet", (area.centerx, 350), 24, TEXT, "display", "center")
        hint = "Every game that you play appears here, to watch again, race or send to a friend."
        if self._filter == "Friends":
            hint = "Drop a friend’s .flappy file on this window to race their game."
        ui.canvas.draw_text(hint, (area.centerx, 386), 15, MUTED, anchor="center")

    def _draw_row(self, ui: Widgets, row: FRect, entry: HistoryEntry, is_top: bool) -> None:
        canvas, recording, time = ui.canvas, self._read_recording(entry.path), entry.local_time
        title = recording_actions.format_game(recording) if recording else "A damaged file"
        if recording and (entry.is_received or recording.player):
            title = f"{get_recorded_name(recording, True)}: {title}"
        is_selected = entry == self.selected
        activate = partial(self._activate_row, entry)
        ui.draw_button(
            row,
            title,
            activate,
            "row",
            show_caption=False,
            selected=is_selected,
            default=is_selected or is_top,  # the selected row may be scrolled out of view
        )
        components.draw_medal(canvas, get_medal(entry.score), (row.x + 28, row.centery), 36)
        score_width = canvas.draw_text(
            f"{entry.score:,}", (row.right - 16, row.centery), 24, GOLD, "display", "midright", 120
        )
        width = row.w - 84 - score_width
        canvas.draw_text(title, (row.x + 56, row.y + 17), face="bold", width=width)
        duration = recording_actions.format_duration(entry.tick_count)
        detail = f"{time.day} {time:%b %Y, %H:%M}, lasted {duration}"
        canvas.draw_text(detail, (row.x + 56, row.y + 36), 12, TEXT if is_selected else MUTED)

    def _get_progress(self, selected: HistoryEntry) -> tuple[Chart, list[HistoryEntry]] | None:
        """Return the chart and the games of `selected`'s mode and rules that were played here."""
        group = selected.mode, selected.variant_key
        if group not in self._charts:
            games = [
                entry
                for entry in reversed(self._all_entries)
                if (entry.mode, entry.variant_key) == group and not entry.is_received
            ]
            recording = self._read_recording(selected.path)
            name = recording_actions.format_game(recording) if recording else "these games"
            scores = [entry.score for entry in games]
            title = f"Your progress in {name}"
            self._charts[group] = (create_progress_chart(title, scores), games) if games else None
        return self._charts[group]

    def _draw_progress(self, ui: Widgets) -> None:
        canvas, area = ui.canvas, _CHART.inflate(-32, -24)
        canvas.draw_panel(_CHART)
        progress = self.selected and self._get_progress(self.selected)
        if not progress:
            hint = "Your own progress shows here, for the game that you select."
            canvas.draw_text(hint, area.center, 14, MUTED, anchor="center")
            return
        chart, games = progress
        chart.draw(canvas, area.move_to(h=area.h - 54))
        minute_count = sum(entry.tick_count for entry in games) // (60 * TICKS_PER_SECOND)
        statistics = {
            "Games": len(games),
            "Best": max(entry.score for entry in games),
            "Pipes in all": sum(entry.score for entry in games),
            "Minutes flown": minute_count,
        }
        for cell, (name, value) in zip(split_columns(area, 4), statistics.items(), strict=True):
            legacy.draw_statistic(canvas, name, f"{value:,}", (cell.x, area.bottom - 38), cell.w)

    def _draw_actions(self, ui: Widgets, selected: HistoryEntry) -> None:
        def bind(action: RecordingAction) -> Callable[[], None]:
            return partial(self._run_action, action)

        replay, race = split_columns(_ACTIONS.move_to(h=54), 2)
        ui.draw_button(
            replay, "Replay", bind(recording_actions.open_replay), "primary", icon="play"
        )
        ui.draw_button(race, "Race the ghost", bind(recording_actions.open_race), icon="flag")
        row = FRect(_ACTIONS.x, _ACTIONS.y + 62, _ACTIONS.w, 41)
        send, gif = split_columns(row, 2)
        ui.draw_button(
            send, "Send to a friend…", bind(recording_actions.export_recording), icon="send"
        )
        ui.draw_button(gif, "Save a GIF…", bind(recording_actions.export_animation), icon="film")
        teach, delete = split_columns(row.move(0, 49), 2)
        ui.draw_button(teach, "Teach an AI", self.app.make_opener(Route.TEACH), icon="curve")
        ui.draw_button(delete, "Delete…", partial(self._confirm_delete, selected), icon="cross")


def _read_recording(path: Path) -> EpisodeRecording | None:
    with suppress(FlappyLabError):  # opening the game gives the cause
        return read_longest_recording(path)
    return None
