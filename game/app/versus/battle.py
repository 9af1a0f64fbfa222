"""The Battle screen: two lanes, in which close passes throw pipes at the other bird."""

from dataclasses import replace

from pygame import FRect

from assets.palette import GOLD, GREEN
from game.app.core.app import App
from game.app.core.tasks import FrameTask
from game.app.gameplay.overlay import LEFT_COLUMN, MESSAGE_AREA, RIGHT_COLUMN, ScoreRow
from game.app.gameplay.result_card import Result
from game.app.gameplay.two_player_input import PLAYER_NAMES, TwoPlayerInput
from game.app.render.battle_frame import ROUND_END_TICKS, BattleFrame, capture_frame
from game.app.render.battle_scene import BattleScene
from game.app.ui.commands import Command
from game.app.ui.key_bindings import FLAP_ACTIONS, get_key_name
from game.app.ui.layout import MARGIN, SCREEN, Column, FontSize, Row
from game.app.ui.widgets import Action, Widgets
from game.app.versus.battle_card import draw_battle_card
from game.app.versus.lobby import VersusScreen
from game.app.versus.opponent_choice import OpponentChoice
from game.lab.battle.aim import Aim, estimate_aim
from game.lab.battle.match import Battle
from game.lab.battle.pressure import create_round_spec
from game.world.episode import EpisodeSpec
from game.world.recording import EpisodeRecording
from game.world.rules import GameVariant

COUNTDOWN_SECONDS = 2.1
_LANE_CARD_AREA = LEFT_COLUMN.move_to(right=SCREEN.centerx - MARGIN)  # clear of the first bird
_HINT_AREAS = [Column(half).split_evenly(12)[9] for half in Row(SCREEN).split_evenly(2)]


class BattleScreen(VersusScreen):
    """`episode` holds the first round's spec only: `battle` steps the lanes."""

    match_mode = "battle"
    frame: BattleFrame  # what is shown

    def __init__(self, app: App, choice: OpponentChoice, variant: GameVariant | None) -> None:
        self.has_friend = False  # a second person, who replaces the AI
        self._input = TwoPlayerInput(app.profile.preferences)
        self._aim = Aim()
        self._has_thrown = False  # since the screen opened; until then, hints explain how
        super().__init__(app, choice, variant)
        self._start_estimating_aim()

    @property
    def tick_count(self) -> int:
        return self.battle.tick_count

    def create_spec(self) -> EpisodeSpec:
        return create_round_spec(self.variant, self.app.get_next_seed())

    def select_opponent(self) -> None:
        self._select_friend(False)

    def reset_game(self) -> None:
        super().reset_game()
        opponent = None if self.has_friend else self.opponent
        self.names = ("You", opponent.name) if opponent else PLAYER_NAMES
        self.skins = self.bird.skin, opponent.skin if opponent else "second_player"
        self.battle = Battle(self.episode.spec, opponent, self.rng)
        self._battle_scene = BattleScene(
            self.app.profile.preferences, self.variant.rules, self.names, not self.has_friend
        )
        self._is_friend_flap_pending = False
        self._capture_frame()

    def get_opponent_actions(self) -> list[Action]:
        if self.has_friend:
            return [Action("Against a friend", self.open_opponent_picker, "down")]
        return super().get_opponent_actions()

    def open_opponent_picker(self) -> None:
        detail = "One keyboard or two gamepads"
        friend = Action("A friend", self._select_friend, "people", detail, selected=self.has_friend)
        self.choice.open_picker([friend])

    def get_score_rows(self) -> list[ScoreRow]:
        return []

    def get_review_actions(self) -> list[Action]:
        return [self.get_replay_action()]

    def get_forfeit_warning(self) -> str:
        return "" if self.has_friend else f"Leaving now gives the battle to {self.opponent.name}."

    def get_result(self) -> Result:
        outcomes = self.battle.round_outcomes
        counts = outcomes.count("win"), outcomes.count("loss")
        scores = list(map(ScoreRow, self.names, self.skins, counts, strict=True))
        if not self.has_friend:
            return self.create_result(scores)
        winner = {"win": self.names[0], "loss": self.names[1]}.get(self.battle.outcome or "")
        heading, color = (f"{winner} wins!", GREEN) if winner else ("A draw", GOLD)
        return Result(
            heading, scores, self.get_restart_action("Rematch"), self.get_review_actions(), color
        )

    def create_recording(self) -> EpisodeRecording:
        return self.battle.record_rounds(
            self.names if self.has_friend else ("", self.names[1]), self.skins
        )

    def save_result(self) -> None:
        if self.has_friend:
            self.app.play_sound("win")
        else:
            self.save_outcome(None if self.policy_error else self.battle.outcome or "loss")

    def save_recording(self) -> None:
        super().save_recording()
        self._start_estimating_aim()

    def resume_game(self) -> None:
        self.start_countdown(COUNTDOWN_SECONDS, can_skip=not self.has_friend)

    def request_flap(self) -> None:
        if self.has_friend and self.state == "ready":
            self._start_round()
        elif not self.frame.is_over:
            super().request_flap()

    def handle_flap(self, ui: Widgets, command: Command) -> None:
        if not self.has_friend:
            self.request_flap()
            return
        are_ready = [self.flap_pending, self._is_friend_flap_pending]
        if self._input.find_player_index(ui, command, are_ready):
            self._is_friend_flap_pending = True
        else:
            self.flap_pending = True
        self.app.play_sound("flap")
        if self.state == "ready" and self.flap_pending and self._is_friend_flap_pending:
            self._start_round()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command == "interrupt":
            self._input.release_gamepad(ui)
        return super().handle_command(ui, command)

    def step(self) -> None:
        battle = self.battle
        if self.frame.is_over:
            self.step_after_crash()
            if self.frame.tick - self.frame.end_tick == ROUND_END_TICKS:
                battle.start_next_round()
                self._start_round()
            return
        with self.catch_policy_error():
            battle.step((self.flap_pending, self._is_friend_flap_pending), self._aim)
        self.flap_pending = self._is_friend_flap_pending = False
        self._capture_frame()
        self._play_sounds()
        if self.policy_error or battle.outcome:
            self.end_game()
        elif self.frame.is_over:
            is_lost = battle.round.outcome == "loss" and not self.has_friend
            self.app.play_sound("lose" if is_lost else "medal")

    def step_after_crash(self) -> None:
        if self.frame.is_over:
            self.frame = self.frame.advance_after_end(self.variant.rules)

    def draw(self, ui: Widgets) -> None:
        """A result card goes in the loser's lane, unless the Rival's practice fills the middle."""
        session = self.choice.rival_session
        areas = _LANE_CARD_AREA, RIGHT_COLUMN
        if self.state == "ready" or (self.state == "over" and session and session.practice):
            areas = LEFT_COLUMN, RIGHT_COLUMN
        elif self.battle.outcome == "win":
            areas = RIGHT_COLUMN, _LANE_CARD_AREA
        self.card_area, self.side_area = areas
        super().draw(ui)

    def draw_match(self, ui: Widgets) -> None:
        canvas, frame = ui.canvas, self.frame
        if self.state == "ready":  # both birds bob, as in every mode
            birds = (replace(self.bird, skin=skin) for skin in self.skins)
            lanes = [
                lane._replace(bird=bird, pipes=())
                for lane, bird in zip(frame.lanes, birds, strict=True)
            ]
            frame = frame._replace(lanes=lanes, tick=self._scenery_tick_count)
        is_stepping = not self.countdown_seconds and self.state != "paused"
        self._battle_scene.draw(
            canvas, SCREEN, frame, self.timestep.interpolation_alpha if is_stepping else 1
        )
        if self.state in ("running", "paused"):
            self._battle_scene.draw_progress(canvas, SCREEN, frame)
            ui.reserved_areas.append(Row(SCREEN).split_evenly(2)[0])
            if hint := self._get_hint():
                canvas.draw_headline(hint, _HINT_AREAS[0], FontSize.HEADING, GOLD)

    def draw_ready(self, ui: Widgets) -> None:
        if not self.has_friend:
            super().draw_ready(ui)
            return
        ui.canvas.draw_headline("Get ready", MESSAGE_AREA, FontSize.HERO, GOLD)
        self.draw_prompt(
            ui, Action("Start", self._start_round, "play"), "or each of you flaps once"
        )
        are_ready = self.flap_pending, self._is_friend_flap_pending
        for area, action, is_ready in zip(_HINT_AREAS, FLAP_ACTIONS, are_ready, strict=True):
            key_name = get_key_name(self.app.profile.preferences.keys, action)
            text, color = ("Ready!", GREEN) if is_ready else (f"Press {key_name}", GOLD)
            ui.canvas.draw_headline(text, area, FontSize.HEADING, color)

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        if self.choice.rival_session and not self.has_friend:
            super().draw_side_panel(ui, area)
        elif self.state == "ready":
            opponent = None if self.has_friend else self.opponent
            age = self.choice.ages.describe_selection()
            draw_battle_card(
                ui.canvas, area, opponent, self.variant, self._aim, age[1] if age else ""
            )

    def _select_friend(self, has_friend: bool = True) -> None:
        if has_friend:
            self.choice.close()  # a Rival would go on practising
        self.has_friend = has_friend
        self.reset_game()

    def _start_round(self) -> None:
        self.flap_pending = self._is_friend_flap_pending = True  # the first tick is a flap
        self._capture_frame()
        self.start_countdown(COUNTDOWN_SECONDS)

    def _start_estimating_aim(self) -> None:
        task = FrameTask(estimate_aim(self.app.recordings))
        self.app.tasks.submit(task, self, lambda aim: setattr(self, "_aim", aim))

    def _capture_frame(self) -> None:
        battle = self.battle
        self.frame = capture_frame(
            battle.round, self.skins, battle.round_index, battle.round_outcomes
        )

    def _play_sounds(self) -> None:
        for index, lane in enumerate(self.frame.lanes):
            is_person = self.has_friend or not index
            if lane.attacks and lane.attacks[-1].tick == self.frame.tick:
                self.app.play_sound("warning" if is_person else "throw")
                self._has_thrown |= bool(index)
            for event in lane.events:
                if event.tick == self.frame.tick and event.kind == "hit":
                    self.app.play_sound("crash" if is_person else "medal")
                elif event.tick == self.frame.tick and is_person:
                    self.app.play_sound("point")

    def _get_hint(self) -> str:
        player = self.frame.lanes[0]
        if self._has_thrown or self.frame.is_over or player.is_shielded:
            return ""
        return "Once more throws a pipe!" if player.charge else "Touch the gold to charge"
