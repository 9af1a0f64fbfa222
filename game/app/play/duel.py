"""The Two players mode: two people on the same pipes, with one keyboard or two gamepads."""

from dataclasses import dataclass, replace

from pygame import FRect

from assets.palette import GOLD, GREEN, MUTED
from game.app.core.app import App
from game.app.gameplay.overlay import MESSAGE_AREA, ScoreRow, draw_card
from game.app.gameplay.result_card import Result
from game.app.gameplay.state_machine import GameplayScreen
from game.app.gameplay.two_player_input import PLAYER_NAMES, TwoPlayerInput
from game.app.play.mode_picker import get_mode_action
from game.app.render.scene import BirdState
from game.app.routes import Route
from game.app.shared.components import draw_bird
from game.app.ui.commands import Command
from game.app.ui.key_bindings import FLAP_ACTIONS, get_key_name
from game.app.ui.layout import Column, FontSize, Row
from game.app.ui.widgets import Action, Widgets
from game.world.episode import Episode
from game.world.outcomes import EpisodeResult, decide_outcome
from game.world.recording import EpisodeRecording, add_opponent, record_episode
from game.world.rules import BIRD_HEIGHT, BIRD_WIDTH

COUNTDOWN_SECONDS = 3
_START_OFFSET = 90  # pixels by which player 2 is drawn ahead, until the first pipe is near
_RULES = "The last bird in the air wins. A gamepad flaps with A, and a click for its side."


@dataclass
class Player:
    episode: Episode
    bird: BirdState
    flap_pending: bool = False  # before the start, this means ready

    @property
    def result(self) -> EpisodeResult:
        return EpisodeResult(self.episode.score, self.episode.tick_count, self.episode.crashed)


class DuelScreen(GameplayScreen):
    """`episode` and `bird` are those of a player who is still flying, while there is one."""

    title = "Two players"
    mode = "duel"

    def __init__(self, app: App) -> None:
        self.win_counts = [0, 0]
        self._input = TwoPlayerInput(app.profile.preferences)
        super().__init__(app)

    @property
    def winner_index(self) -> int | None:
        outcome = decide_outcome(self.mode, *(player.result for player in self.players))
        return None if outcome == "draw" else int(outcome == "loss")

    def get_setup_actions(self) -> list[Action]:
        return [get_mode_action(self.app, Route.DUEL)]

    def get_result(self) -> Result:
        index = self.winner_index
        return Result(
            "A draw" if index is None else f"{PLAYER_NAMES[index]} wins!",
            self.get_score_rows(),
            self.get_restart_action("Rematch"),
            [self.get_replay_action()],
            GOLD if index is None else GREEN,
            "Rounds won: {} – {}".format(*self.win_counts),
        )

    def get_birds(self) -> list[BirdState]:
        first, second = (player.bird for player in self.players)
        if self.state == "ready":
            first, second = (
                replace(bird, y=self.bird.y, velocity=self.bird.velocity)
                for bird in (first, second)
            )
        tick_count, speed = self.players[1].episode.tick_count, self.simulation.rules.pipe_speed
        previous_offset, offset = (
            max(_START_OFFSET - max(tick, 0) * speed * 2 // 3, 0)
            for tick in (tick_count - 1, tick_count)
        )
        second = replace(second, x=second.x + offset)
        if not second.crashed:
            second = replace(second, scroll_speed=previous_offset - offset)
        if abs(first.y - second.y) < BIRD_HEIGHT and abs(first.x - second.x) < BIRD_WIDTH:
            second = replace(second, opacity=0.6)
        return [first, second]

    def get_score_rows(self) -> list[ScoreRow]:
        return [
            ScoreRow(each.bird.name, each.bird.skin, each.episode.score, not each.bird.crashed)
            for each in self.players
        ]

    def create_recording(self) -> EpisodeRecording:
        first, second = (
            record_episode(player.episode, self.mode, player.bird.name, player.bird.skin)
            for player in self.players
        )
        return add_opponent(first, second)

    def reset_game(self) -> None:
        super().reset_game()
        self.players = [
            Player(Episode(self.episode.spec), BirdState(skin, name=name))
            for skin, name in zip((self.bird.skin, "second_player"), PLAYER_NAMES, strict=True)
        ]

    def resume_game(self) -> None:
        self.start_countdown(COUNTDOWN_SECONDS)  # one player must not cut it short for the other

    def open_coach(self) -> None:
        """A duel has two crashes, and the coach explains one."""

    def step(self) -> None:
        score = self.score
        for player in self.players:
            if player.bird.crashed:
                player.bird = player.bird.advance_fall(self.simulation.rules, scrolls=True)
                continue
            player.episode.step(player.flap_pending)
            player.flap_pending = False
            player.bird = player.bird.copy_motion(player.episode.simulation)
            if player.bird.crashed:
                self.scene.start_crash_effect(self.get_birds()[self.players.index(player)], False)
                self.app.play_sound("crash")
        leader = self.players[self.winner_index or 0]
        self.episode, self.bird = leader.episode, leader.bird
        if self.score > score:
            self.app.play_sound("point")

    def step_after_crash(self) -> None:
        for player in self.players:
            player.bird = player.bird.advance_fall(self.simulation.rules, scrolls=False)

    def save_result(self) -> None:
        if self.winner_index is not None:
            self.win_counts[self.winner_index] += 1

    def handle_flap(self, ui: Widgets, command: Command) -> None:
        are_ready = [player.flap_pending for player in self.players]
        player = self.players[self._input.find_player_index(ui, command, are_ready)]
        if not player.bird.crashed:
            player.flap_pending = True
            self.app.play_sound("flap")
        if self.state == "ready" and all(player.flap_pending for player in self.players):
            self._start_game()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command == "interrupt":
            self._input.release_gamepad(ui)
        if command == "pause" and self.state == "ready":
            self._start_game()
            return True
        return super().handle_command(ui, command)

    def draw_field(self, ui: Widgets) -> None:
        super().draw_field(ui)
        if self.state == "running" and self.winner_index is not None:
            self.draw_message(ui, f"{PLAYER_NAMES[self.winner_index]} wins! Fly on", GREEN)

    def draw_ready(self, ui: Widgets) -> None:
        ui.canvas.draw_headline("Get ready", MESSAGE_AREA, FontSize.HERO, GOLD)
        self.draw_prompt(ui, Action("Start", self._start_game, "play"), "or each of you flaps once")

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        if self.state != "ready":
            return
        canvas, keys = ui.canvas, self.app.profile.preferences.keys
        column = draw_card(canvas, area, 172)
        for player, action in zip(self.players, FLAP_ACTIONS, strict=True):
            row = Row(column.take(48), gap=12)
            draw_bird(canvas, player.bird.skin, row.take(44), 1.2)
            name_area, status_area = Column(row.rest, gap=0).split_evenly(2)
            canvas.draw_text(player.bird.name, name_area, FontSize.LARGE, face="display")
            if player.flap_pending:
                canvas.draw_text("Ready!", status_area, color=GREEN, face="bold")
            else:
                canvas.draw_text(f"Press {get_key_name(keys, action)}", status_area, color=GOLD)
        canvas.draw_paragraph(_RULES, column.rest, FontSize.SMALL, MUTED)

    def _start_game(self) -> None:
        for player in self.players:
            player.flap_pending = True  # as in every mode, the first tick is a flap
        self.start_countdown(COUNTDOWN_SECONDS)
