"""The Two players mode: two people on the same pipes, with one keyboard or two gamepads."""

from dataclasses import dataclass, replace

from pygame import FRect

from assets.palette import GOLD, GREEN, INSET, MUTED
from game.app.core.app import App
from game.app.gameplay import hud
from game.app.gameplay.cards import ResultButton
from game.app.gameplay.hud import FIELD, Standing
from game.app.gameplay.screen import FLAP_KEY_COMMANDS, GameplayScreen
from game.app.play.mode_list import draw_mode_list
from game.app.render.scene import BirdState
from game.app.shared import components
from game.app.shared.legacy import split_columns
from game.app.ui.commands import Command
from game.app.ui.widgets import Widgets
from game.world.episode import Episode
from game.world.recording import EpisodeRecording, record_episode
from game.world.rules import BIRD_HEIGHT

_NAMES = ("Player 1", "Player 2")
_KEY_NAMES = ("Press Space", "Press Up")
_START_SECONDS = 1.8


@dataclass
class Player:
    episode: Episode
    bird: BirdState
    wants_flap: bool = False  # before the start, this means ready


class DuelScreen(GameplayScreen):
    """`episode` and `bird` are those of a player who is still flying, while there is one."""

    title, restart_caption = "Two players", "Rematch"
    mode = "duel"

    def __init__(self, app: App) -> None:
        self.win_counts = [0, 0]
        self._gamepad_ids: list[int | None] = [None, None]
        super().__init__(app)

    @property
    def winner_index(self) -> int | None:
        """The player who stayed in the air longer, if either did."""
        first, second = ((p.episode.tick_count, not p.episode.crashed) for p in self.players)
        return None if first == second else int(second > first)

    def reset_game(self) -> None:
        super().reset_game()
        self.players = [
            Player(Episode(self.episode.spec), BirdState(skin, name=name))
            for skin, name in zip((self.bird.skin, "second_player"), _NAMES, strict=True)
        ]

    def resume_game(self) -> None:
        self.start_countdown()  # one player must not cut it short for the other

    def get_birds(self) -> list[BirdState]:
        first, second = (player.bird for player in self.players)
        if self.state == "ready":
            return [
                replace(self.bird, skin=bird.skin, name=bird.name, x=bird.x + offset)
                for bird, offset in ((first, 0), (second, 140))
            ]
        is_overlapping = abs(first.y - second.y) < BIRD_HEIGHT and first.x == second.x
        return [first, replace(second, opacity=0.6 if is_overlapping else 1)]

    def get_standings(self) -> list[Standing]:
        return [
            Standing(
                player.bird.name, player.bird.skin, player.episode.score, not player.bird.crashed
            )
            for player in self.players
        ]

    def get_recordings(self) -> list[EpisodeRecording]:
        flown = (player for player in self.players if player.episode.tick_count)
        return [record_episode(player.episode, self.mode, player.bird.name) for player in flown]

    def get_result_buttons(self) -> list[ResultButton]:
        return [ResultButton("Watch the replay", "play", self.open_replay)]

    def step(self) -> None:
        score = self.score
        for player in self.players:
            if player.bird.crashed:
                player.bird = player.bird.advance_fall(self.simulation.rules, scrolls=True)
                continue
            player.episode.step(player.wants_flap)
            player.wants_flap = False
            player.bird = player.bird.copy_motion(player.episode.simulation)
            if player.bird.crashed:
                self.scene.start_crash_effect(player.bird, shakes=False)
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

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command == "interrupt":  # an unplugged gamepad comes back with another id
            removed_id = getattr(ui.current_event, "instance_id", None)
            self._gamepad_ids = [None if each == removed_id else each for each in self._gamepad_ids]
        is_flap = command == "click" or (command in FLAP_KEY_COMMANDS and ui.is_default_focused)
        if is_flap and self.state in ("ready", "running"):
            player = self.players[self._find_player_index(ui, command)]
            if not player.bird.crashed:
                player.wants_flap = True
                self.app.play_sound("flap")
            if self.state == "ready" and all(player.wants_flap for player in self.players):
                self._start_game()
            return True
        if command == "pause" and self.state == "ready":
            self._start_game()
            return True
        return command == "coach" or super().handle_command(ui, command)

    def draw_over_field(self, ui: Widgets) -> None:
        if self.state == "running" and self.winner_index is not None:
            self.draw_message(ui, f"{_NAMES[self.winner_index]} wins! Fly on", GREEN)

    def draw_ready(self, ui: Widgets) -> None:
        ui.canvas.draw_headline("Get ready", (FIELD.centerx, 150), 46, GOLD)
        ui.canvas.draw_headline("Each of you flaps once to start", (FIELD.centerx, 196), 18)
        ui.canvas.draw_headline("On a gamepad, press A", (FIELD.centerx, 222), 15)
        cells = split_columns((FIELD.x + 8, 380, FIELD.w - 16, 64), 2)
        for index, (cell, player) in enumerate(zip(cells, self.players, strict=True)):
            ui.canvas.draw_panel(cell)
            components.draw_bird(ui.canvas, player.bird.skin, (cell.x + 28, cell.centery))
            ui.canvas.draw_text(_NAMES[index], (cell.x + 56, cell.y + 21), 17, face="display")
            text, color = ("Ready!", GREEN) if player.wants_flap else (_KEY_NAMES[index], MUTED)
            ui.canvas.draw_text(text, (cell.x + 56, cell.y + 44), 14, color, "bold")
        area = FIELD.centerx - 70, 462, 140, 44
        ui.draw_button(area, "Start", self._start_game, "primary", icon="play", default=True)

    def draw_left_panel(self, ui: Widgets, area: FRect) -> None:
        draw_mode_list(ui, self.app, area, "duel")

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        canvas = ui.canvas
        components.draw_label(canvas, "Rounds won", (area.x, area.y + 6))
        cells = split_columns((area.x, area.y + 20, area.w, 150), 2)
        for cell, player, count in zip(cells, self.players, self.win_counts, strict=True):
            canvas.draw_panel(cell, INSET)
            components.draw_bird(canvas, player.bird.skin, (cell.centerx, cell.y + 38), 1.4)
            canvas.draw_text(
                player.bird.name, (cell.centerx, cell.y + 76), 13, MUTED, anchor="center"
            )
            canvas.draw_text(
                str(count), (cell.centerx, cell.y + 114), 44, GOLD, "display", "center"
            )
        rule = "The last bird in the air wins the round. A click flaps for its half of the window."
        canvas.draw_paragraph(rule, (area.x, area.y + 184, area.w, 70), 13, MUTED)

    def draw_result(self, ui: Widgets) -> None:
        if self.winner_index is None:
            hud.draw_result_heading(ui.canvas, "A draw", GOLD)
        else:
            hud.draw_result_heading(ui.canvas, f"{_NAMES[self.winner_index]} wins!", GREEN)
        first, second = self.get_standings()
        hud.draw_result_scores(ui.canvas, first, second)

    def _start_game(self) -> None:
        for player in self.players:
            player.wants_flap = True  # as in every mode, the first tick is a flap
        self.start_countdown(_START_SECONDS)

    def _find_player_index(self, ui: Widgets, command: Command) -> int:
        if command == "click":
            return int(ui.canvas.to_layout_point(ui.current_event.pos).x > FIELD.centerx)
        gamepad_id = getattr(ui.current_event, "instance_id", None)
        if gamepad_id is None:
            return int(command != "space")
        if gamepad_id not in self._gamepad_ids:
            # A new gamepad goes to a player who has none, and who has not pressed a key.
            index = min(
                (0, 1),
                key=lambda i: (self._gamepad_ids[i] is not None, self.players[i].wants_flap),
            )
            self._gamepad_ids[index] = gamepad_id
        return self._gamepad_ids.index(gamepad_id)
