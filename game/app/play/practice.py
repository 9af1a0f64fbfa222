"""The Practice screen: slower play with the safe corridor, from the start or before a mistake."""

from dataclasses import dataclass
from functools import partial

from pygame import FRect

from assets.palette import GREEN, TEXT
from game.app.core.app import App
from game.app.gameplay.overlay import FIELD, Milestone, draw_card
from game.app.gameplay.result_card import Result
from game.app.gameplay.state_machine import GameplayScreen
from game.app.play import advice_panel
from game.app.play.mode_picker import get_mode_action
from game.app.render.corridor_overlay import BIRD_CENTER_X, CORRIDOR_LEGEND, draw_corridor
from game.app.routes import Route
from game.app.shared.dialogs import Picker
from game.app.ui.commands import Command
from game.app.ui.layout import PADDING, FontSize, Row
from game.app.ui.widgets import Action, Widgets
from game.lab.analysis.advice import Advice, explain_crash
from game.lab.analysis.corridor import CorridorTracker
from game.lab.analysis.crash_analysis import CrashAnalysis, analyze_crash, find_retry_tick
from game.world.episode import Episode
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
        self.has_course_button = not self.retry
        self._tracker = CorridorTracker(self.simulation, self.tick_count)
        self._analysis: CrashAnalysis | None = None

    def get_milestones(self) -> list[Milestone]:
        return [Milestone(self.retry.target_score, "Past the crash")] if self.retry else []

    def get_setup_actions(self) -> list[Action]:
        new_game = Action("Practise a new game", partial(self.start_retry, None))
        toggle_guide = partial(setattr, self, "shows_corridor", not self.shows_corridor)
        return [
            new_game if self.retry else get_mode_action(self.app, Route.PRACTICE),
            Action(f"Speed: {SPEEDS[self.speed]}", self._open_speed_picker, "down"),
            Action(
                "Hide the guide" if self.shows_corridor else "Show the guide", toggle_guide, "eye"
            ),
        ]

    def get_result(self) -> Result:
        retry, analysis, actions = self.retry, self._analysis, self.get_review_actions()
        heading, color = "Not yet" if retry else "Keep at it", TEXT
        if retry and self.score >= retry.target_score:
            heading, color = "You made it!", GREEN
        if analysis and analysis.mistake:
            retry_tick = find_retry_tick(analysis, self.episode.actions)
            if not retry or retry.start_tick != retry_tick:  # else "Try again" does the same
                start = partial(open_retry, self.app, self.episode, analysis)
                actions.insert(0, Action("Retry from here", start, "left"))
        restart = self.get_restart_action("Try again" if retry else "Again")
        return Result(heading, self.get_score_rows(), restart, actions, color)

    def save_recording(self) -> None:
        if not self.retry:  # it would repeat the game that it came from
            super().save_recording()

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
        self.app.notifications.show_message(f"{SPEEDS[self.speed]} speed")
        return True

    def draw_field(self, ui: Widgets) -> None:
        super().draw_field(ui)
        canvas, tracker = ui.canvas, self._tracker
        if self.shows_corridor and (self.tick_count or self.state != "ready"):
            render_state = self.get_render_state()
            distance = tracker.corridor.distances[self.tick_count - tracker.start_tick]
            _, ahead_area = Row(FIELD, gap=0).split(BIRD_CENTER_X, FIELD_WIDTH - BIRD_CENTER_X)
            with canvas.clip_to(ahead_area):
                distance -= render_state.scroll_offset
                draw_corridor(canvas, self.scene, tracker.corridor, distance)
                self.scene.draw_birds(canvas.surface, render_state)
        is_past_crash = (
            self.retry and 0 <= self.score - self.retry.target_score < _MESSAGE_PIPE_COUNT
        )
        if self.state == "running" and is_past_crash:
            self.draw_message(ui, "You made it!", GREEN)

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        canvas = ui.canvas
        advice = self.retry and self.retry.advice
        if self._analysis:
            advice = explain_crash(self._analysis)
        if advice:
            height = advice_panel.measure_advice_height(canvas, advice, area.w - 2 * PADDING)
            advice_panel.draw_advice(canvas, advice, draw_card(canvas, area, height + 2).rest)
        elif self.shows_corridor:
            column = draw_card(canvas, area, advice_panel.LEGEND_ROW_HEIGHT * len(CORRIDOR_LEGEND))
            advice_panel.draw_legend(canvas, CORRIDOR_LEGEND, column.rest, FontSize.LABEL)

    def _open_speed_picker(self) -> None:
        items = [
            Action(name, partial(setattr, self, "speed", speed), selected=speed == self.speed)
            for speed, name in SPEEDS.items()
        ]
        self.app.open_screen(Picker, "Speed (practice sets no records)", items)


def open_retry(app: App, episode: Episode, analysis: CrashAnalysis) -> None:
    """Practise `episode` from shortly before the mistake that `analysis` found in it."""
    retry = Retry(episode, find_retry_tick(analysis, episode.actions), explain_crash(analysis))
    if isinstance(screen := app.navigator.top, PracticeScreen):
        screen.start_retry(retry)
    else:
        app.open_screen(PracticeScreen, retry)
