"""The Classic mode, and what the single-player modes share: medals, bests and ghosts."""

from contextlib import suppress
from datetime import date

from pygame import FRect

from assets.palette import BORDER, GOLD, GREEN, MUTED, TEXT
from game.app.core.app import App
from game.app.gameplay import hud
from game.app.gameplay.ghosts import MAX_GHOST_COUNT, Ghost, get_recorded_name
from game.app.gameplay.hud import RESULT_CARD, Milestone, Standing
from game.app.gameplay.screen import GameplayScreen
from game.app.play.best_scores import BestScoresDialog
from game.app.play.mode_list import draw_mode_list
from game.app.shared import components, legacy
from game.app.shared.achievements import MEDAL_THRESHOLDS, get_medal
from game.app.shared.legacy import split_columns
from game.app.ui.widgets import Widgets
from game.errors import FlappyLabError
from game.lab.recordings import HistoryEntry, read_longest_recording
from game.world.recording import Mode

_TOP_GAME_COUNT = 6


class PlayScreen(GameplayScreen):
    title = "Play"
    screen_name = "play"
    mode: Mode = "classic"

    def __init__(self, app: App) -> None:
        self.entries = app.recordings.list_entries()
        super().__init__(app)

    @property
    def best_score(self) -> int:
        return self.app.profile.scores.best.get(self.episode.spec.variant.key, 0)

    def save_best_score(self) -> None:
        key = self.episode.spec.variant.key
        self.app.profile.update_scores(lambda scores: scores.add_score(key, self.score))

    def reset_game(self) -> None:
        super().reset_game()
        self._previous_best = self.best_score
        group = self.mode, self.episode.spec.variant.key, False
        games = (e for e in self.entries if (e.mode, e.variant_key, e.is_received) == group)
        self._top_games = [
            Standing(_format_day(entry), "player", entry.score, False, BORDER)
            for entry in sorted(games, key=lambda entry: -entry.score)[:_TOP_GAME_COUNT]
            if entry.score
        ]

    def create_ghosts(self) -> list[Ghost]:
        digest = self.episode.spec.digest
        self.attempts = [entry for entry in reversed(self.entries) if entry.spec_digest == digest]
        numbered = sorted(enumerate(self.attempts, 1), key=lambda pair: -pair[1].score)
        ghosts: list[Ghost] = []
        for number, entry in numbered[:MAX_GHOST_COUNT]:
            with suppress(FlappyLabError):  # History reports a damaged file
                recording = read_longest_recording(entry.path)
                name = get_recorded_name(recording, True) if entry.is_received else f"Try {number}"
                ghosts.append(Ghost(recording, name, has_tag=not ghosts))
        return ghosts

    def get_standings(self) -> list[Standing]:
        return super().get_standings() + ([] if self.attempts else self._top_games)

    def get_milestones(self) -> list[Milestone]:
        medals = [Milestone(score, name, name) for name, score in MEDAL_THRESHOLDS.items()]
        if not self._previous_best:
            return medals
        return [*medals, Milestone(self._previous_best + 1, "A new best", color=GREEN)]

    def save_result(self) -> None:
        if self.score > self.best_score:
            self.save_best_score()

    def end_game(self) -> None:
        super().end_game()
        self.entries[:0] = self.saved_entries

    def on_resume(self) -> None:
        self.entries = self.app.recordings.list_entries()
        super().on_resume()

    def draw_left_panel(self, ui: Widgets, area: FRect) -> None:
        draw_mode_list(ui, self.app, area, self.screen_name)

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        self.draw_best_score(ui, area, "Your best")
        open_bests = self.app.make_opener(BestScoresDialog)
        ui.draw_button((area.right - 84, area.y - 4, 84, 26), "All bests", open_bests, "row")
        for index, (name, threshold) in enumerate(MEDAL_THRESHOLDS.items()):
            row, column = divmod(index, 4)
            cell = split_columns((area.x, area.y + 88 + 84 * row, area.w, 54), 4)[column]
            is_earned = self.best_score >= threshold
            components.draw_medal(ui.canvas, name if is_earned else None, cell.center, 54)
            position, color = (cell.centerx, cell.bottom + 11), TEXT if is_earned else MUTED
            ui.canvas.draw_text(str(threshold), position, 14, color, "display", "center")

    def draw_best_score(self, ui: Widgets, area: FRect, label: str) -> None:
        components.draw_label(ui.canvas, label, (area.x, area.y + 6))
        position = area.x, area.y + 44
        ui.canvas.draw_text(f"{self.best_score:,}", position, 48, GOLD, "display", width=area.w)

    def draw_result(self, ui: Widgets) -> None:
        canvas, (left, top) = ui.canvas, RESULT_CARD.topleft
        if self.score > self._previous_best:
            hud.draw_result_heading(canvas, "New best!", GOLD)
        else:
            hud.draw_result_heading(canvas, "Game over")
        medal = get_medal(self.score)
        components.draw_medal(canvas, medal, (left + 76, top + 106), 76)
        canvas.draw_text(medal or "Medal at 10", (left + 76, top + 157), 12, MUTED, anchor="center")
        legacy.draw_statistic(canvas, "Score", f"{self.score:,}", (left + 160, top + 74), 120)
        best = f"{self.best_score:,}"
        legacy.draw_statistic(canvas, "Best", best, (left + 160, top + 126), 120, GOLD)


def _format_day(entry: HistoryEntry) -> str:
    time = entry.local_time
    return f"Today {time:%H:%M}" if time.date() == date.today() else f"{time.day} {time:%b}"
