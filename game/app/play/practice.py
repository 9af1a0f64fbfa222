"""The Practice screen: slower play with the safe corridor, from the start or before a mistake."""

from dataclasses import dataclass
from functools import partial

from pygame import FRect

from assets.palette import GOLD, GREEN, MUTED
from game.app.core.app import App
from game.app.gameplay import hud
from game.app.gameplay.cards import ResultButton
from game.app.gameplay.hud import FIELD, RESULT_CARD, Milestone
from game.app.gameplay.screen import GameplayScreen
from game.app.play.mode_list import draw_mode_list
from game.app.render.corridor_overlay import (
    BIRD_CENTER_X,
    CORRIDOR_LEGEND,
    draw_corridor,
    draw_legend,
)
from game.app.shared import components
from game.app.ui.canvas import Canvas
from game.app.ui.commands import Command
from game.app.ui.widgets import Widgets
from game.lab.analysis.advice import Advice, create_advice
from game.lab.analysis.corridor import CorridorTracker
from game.lab.analysis.crash_analysis import CrashAnalysis, analyze_crash, find_retry_tick
from game.world.episode import Episode
from game.world.recording import EpisodeRecording
from game.world.rules import FIELD_WIDTH

SPEEDS = {0.4: "40%", 0.6: "60%", 0.8: "80%", 1.0: "Full"}
_MESSAGE_PIPE_COUNT = 2  # for how long a successful retry is announced


@dataclass(frozen=True)
class Retry:
    episode: Episode  # that crashed
    start_tick: int
    advice: Advice

    @property
    def target_score(self) -> int:
        return self.episode.score + 1


class PracticeScreen(GameplayScreen):
    title = "Practice"
    mode = "practice"
    speed = 0.6

    def __init__(self, app: App, retry: Retry | None = None) -> None:
        self.retry = retry
        self.shows_corridor = True
        super().__init__(app)

    def start_retry(self, retry: Retry | None) -> None:
        """With None, start new games again."""
        self.retry = retry
        self.reset_game()

    def create_episode(self) -> Episode:
        retry = self.retry
        return retry.episode.copy_at(retry.start_tick) if retry else super().create_episode()

    def reset_game(self) -> None:
        super().reset_game()
        self.has_variant_selectors = not self.retry
        self.restart_caption = "Try again" if self.retry else "Again"
        self._tracker = CorridorTracker(self.simulation, self.tick_count)
        self._analysis: CrashAnalysis | None = None

    def get_milestones(self) -> list[Milestone]:
        return [Milestone(self.retry.target_score, "Past the crash")] if self.retry else []

    def get_recordings(self) -> list[EpisodeRecording]:
        """A retry would repeat the game that it came from."""
        return [] if self.retry else super().get_recordings()

    def get_result_buttons(self) -> list[ResultButton]:
        buttons = super().get_result_buttons()
        analysis = self._analysis
        if not (analysis and analysis.mistake):
            return buttons
        if self.retry and self.retry.start_tick == find_retry_tick(analysis, self.episode.actions):
            return buttons  # "Try again" starts from the same tick
        retry = partial(open_retry, self.app, self.episode, analysis)
        return [ResultButton("Retry from here", "left", retry), *buttons]

    def step(self) -> None:
        super().step()
        if self._tracker.simulation is self.simulation:
            self._tracker.advance(self.tick_count)
        else:  # a Marathon stage has ended
            self._tracker = CorridorTracker(self.simulation, self.tick_count)

    def save_result(self) -> None:
        if self.episode.crashed:
            self._analysis = analyze_crash(self.episode)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command not in ("faster", "slower"):
            return super().handle_command(ui, command)
        speeds = list(SPEEDS)
        index = speeds.index(self.speed) + (1 if command == "faster" else -1)
        self.speed = speeds[min(max(index, 0), len(speeds) - 1)]
        return True

    def draw_over_field(self, ui: Widgets) -> None:
        canvas, tracker = ui.canvas, self._tracker
        if self.shows_corridor and (self.tick_count or self.state != "ready"):
            render_state = self._get_render_state()
            distance = tracker.corridor.distances[self.tick_count - tracker.start_tick]
            left = FIELD.x + FIELD.w * BIRD_CENTER_X / FIELD_WIDTH
            with canvas.clip_to((left, FIELD.y, FIELD.right - left, FIELD.h)):
                distance -= render_state.scroll_offset
                draw_corridor(canvas, self.scene, tracker.corridor, distance)
                self.scene.draw_birds(canvas.surface, render_state)
        if self.state == "running":
            canvas.draw_headline(f"{SPEEDS[self.speed]} speed", (166, 32), 18)
            if self.retry and 0 <= self.score - self.retry.target_score < _MESSAGE_PIPE_COUNT:
                self.draw_message(ui, "You made it!", GREEN)

    def draw_ready(self, ui: Widgets) -> None:
        if not self.tick_count:
            super().draw_ready(ui)
            return
        # Unlike the usual prompt, this leaves the pipes and the corridor in view.
        ui.canvas.draw_headline("Flap when you are ready", (FIELD.centerx, 36), 26, GOLD)
        area = (FIELD.centerx - 80, 486, 160, 52)
        ui.draw_button(area, "Flap", self.request_flap, "primary", icon="up", default=True)

    def draw_left_panel(self, ui: Widgets, area: FRect) -> None:
        if not self.retry:
            draw_mode_list(ui, self.app, area, "practice")
            return
        components.draw_label(ui.canvas, "The coach says", (area.x, area.y + 6))
        advice = create_advice(self._analysis.mistake) if self._analysis else self.retry.advice
        draw_advice(ui.canvas, advice, area.move_to(y=area.y + 22, h=300))
        button_area = (area.x, area.bottom - 38, area.w, 38)
        ui.draw_button(button_area, "Practise a new game", partial(self.start_retry, None))

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        canvas = ui.canvas
        components.draw_label(canvas, "Speed", (area.x, area.y + 6))
        speed_area = (area.x, area.y + 18, area.w, 34)
        ui.draw_radio_group(speed_area, SPEEDS, self.speed, partial(setattr, self, "speed"))
        components.draw_label(canvas, "Guide", (area.x, area.y + 74))
        ui.draw_radio_group(
            (area.x, area.y + 86, area.w, 34),
            {True: "Show", False: "Hide"},
            self.shows_corridor,
            partial(setattr, self, "shows_corridor"),
        )
        draw_legend(canvas, CORRIDOR_LEGEND, area.x, area.y + 142, 42)
        note = "Practice enters no records."
        canvas.draw_text(note, (area.x, area.y + 236), 13, MUTED)

    def draw_result(self, ui: Widgets) -> None:
        canvas, card = ui.canvas, RESULT_CARD
        if self.retry and self.score >= self.retry.target_score:
            hud.draw_result_heading(canvas, "You made it!", GREEN)
        else:
            hud.draw_result_heading(canvas, "Not yet" if self.retry else "Keep at it")
        canvas.draw_text(
            f"{self.score:,}", (card.centerx, card.y + 88), 48, GOLD, "display", "center"
        )
        if self._analysis:
            headline = create_advice(self._analysis.mistake).headline
            area = (card.x + 16, card.y + 126, card.w - 32, 44)
            canvas.draw_paragraph(headline, area, 14, centered=True)


def draw_advice(canvas: Canvas, advice: Advice, area: FRect) -> None:
    height = canvas.measure_paragraph_height(advice.headline, area.w, 20) + 6
    canvas.draw_paragraph(advice.headline, area, 20, GOLD)
    canvas.draw_paragraph(advice.tip, (area.x, area.y + height, area.w, area.h - height), 14)


def open_retry(app: App, episode: Episode, analysis: CrashAnalysis) -> None:
    """Practise `episode` from shortly before the mistake that `analysis` found in it."""
    retry = Retry(
        episode, find_retry_tick(analysis, episode.actions), create_advice(analysis.mistake)
    )
    if isinstance(screen := app.navigator.top, PracticeScreen):
        screen.start_retry(retry)
    else:
        app.navigator.open_screen(PracticeScreen(app, retry))
