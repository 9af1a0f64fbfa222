"""A race against a recording, on its pipes. The pipes are known, so it enters no records."""

from functools import partial

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED, RED
from game.app.core.app import App
from game.app.gameplay import hud
from game.app.gameplay.cards import ResultButton
from game.app.gameplay.ghosts import Ghost, GhostFlock, get_recorded_name
from game.app.gameplay.hud import Milestone
from game.app.gameplay.screen import GameplayScreen
from game.app.replays.summary import draw_summary
from game.app.shared import components, recording_actions
from game.app.ui.widgets import Widgets
from game.world.episode import EpisodeSpec
from game.world.recording import EpisodeRecording, record_episode

_EXPLANATION = (
    "You fly the very same pipes as this ghost. Pass one more than it did, and you win. "
    "A ghost race is kept in History, but sets no records."
)
_MAX_LISTED_TRIES = 9


class GhostRaceScreen(GameplayScreen):
    title, restart_caption = "Ghost race", "Race again"
    mode = "ghost"
    has_variant_selectors = False

    def __init__(self, app: App, recording: EpisodeRecording, is_received: bool = False) -> None:
        """`recording` must have a simulated result."""
        self.recording = recording
        self._is_received = is_received
        self._ghost = Ghost(recording, get_recorded_name(recording, is_received), has_tag=True)
        self._scores: list[int] = []  # of the tries since this screen opened
        super().__init__(app)

    def create_spec(self) -> EpisodeSpec:
        return self.recording.spec

    def create_ghosts(self) -> list[Ghost]:
        return [self._ghost]

    def get_milestones(self) -> list[Milestone]:
        return [Milestone(self.recording.score + 1, "Beat the ghost", color=GREEN)]

    def get_result_buttons(self) -> list[ResultButton]:
        return [
            *super().get_result_buttons(),
            ResultButton("Send to a friend…", "send", self._export),
        ]

    def save_result(self) -> None:
        self._scores.append(self.score)

    def draw_over_field(self, ui: Widgets) -> None:
        if self.state == "running" and 0 < self.score - self.recording.score <= 2:
            self.draw_message(ui, "You win! Fly on", GREEN)

    def draw_left_panel(self, ui: Widgets, area: FRect) -> None:
        draw_summary(ui.canvas, area, self.recording, self._is_received)
        (bird,) = GhostFlock([self._ghost]).get_birds()
        components.draw_bird(ui.canvas, bird.skin, (area.centerx, area.y + 232), 2.6, bird.color)
        ui.canvas.draw_paragraph(_EXPLANATION, (area.x, area.y + 290, area.w, 100), 14, MUTED)
        watch = partial(recording_actions.open_replay, self.app, self.recording, self._is_received)
        ui.draw_button((area.x, area.bottom - 42, area.w, 42), "Watch the ghost", watch, icon="eye")

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        canvas = ui.canvas
        target = self.recording.score + 1
        components.draw_label(canvas, "Pipes to win", (area.x, area.y + 6))
        canvas.draw_text(f"{target:,}", (area.x, area.y + 44), 48, GREEN, "display", width=area.w)
        components.draw_label(canvas, "Your tries", (area.x, area.y + 100))
        if not self._scores:
            canvas.draw_text("Flap to start the first.", (area.x, area.y + 130), 14, MUTED)
        tries = list(enumerate(self._scores, 1))[-_MAX_LISTED_TRIES:]
        for index, (number, score) in enumerate(tries):
            y = area.y + 130 + 36 * index
            canvas.draw_text(f"Try {number}", (area.x, y), 14, MUTED)
            color = GREEN if score >= target else GOLD
            canvas.draw_progress_bar((area.x + 58, y - 4, 136, 8), score / target, color, INSET)
            canvas.draw_text(f"{score:,}", (area.right, y), 17, color, "display", "midright", 52)

    def draw_result(self, ui: Widgets) -> None:
        if self.score > self.recording.score:
            hud.draw_result_heading(ui.canvas, "You win!", GREEN)
        elif self.score == self.recording.score:
            hud.draw_result_heading(ui.canvas, "A draw", GOLD)
        else:
            hud.draw_result_heading(ui.canvas, "The ghost wins", RED)
        player, ghost = self.get_standings()
        hud.draw_result_scores(ui.canvas, player, ghost._replace(score=self.recording.score))

    def _export(self) -> None:
        recording_actions.export_recording(self.app, record_episode(self.episode, self.mode))
