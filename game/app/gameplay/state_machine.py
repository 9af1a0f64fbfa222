"""Base class of every mode that a person plays: the state machine of an episode."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from pygame import FRect

from assets.palette import GOLD
from assets.scenery_palettes import STAGE_PALETTES
from assets.sprites import BirdSkin
from game.app.core.app import App, Screen
from game.app.gameplay import overlay
from game.app.gameplay.ghosts import Ghost, GhostGroup
from game.app.gameplay.overlay import FIELD, MESSAGE_AREA, PROMPT_AREA, Milestone, ScoreRow
from game.app.gameplay.result_card import Result, draw_result_card, draw_unlock_card
from game.app.gameplay.result_guard import ResultGuard
from game.app.render.scene import BirdState, RenderState, Scene, draw_score, get_visible_pipes
from game.app.render.timestep import FixedTimestep
from game.app.routes import Route
from game.app.shared import achievements, recording_actions
from game.app.shared.components import draw_header
from game.app.shared.course_picker import draw_course_button
from game.app.shared.dialogs import ConfirmDialog
from game.app.ui.commands import Command
from game.app.ui.focus import NAVIGATION_COMMANDS
from game.app.ui.key_bindings import FLAP_ACTIONS, find_key_action, get_key_name
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    HEADER,
    LARGE_BUTTON_HEIGHT,
    Column,
    FontSize,
    Row,
    align_rect,
)
from game.app.ui.widgets import Action, Callback, Widgets
from game.lab.recordings import HistoryEntry
from game.world.episode import Episode, EpisodeSpec
from game.world.recording import EpisodeRecording, Mode, record_episode
from game.world.rules import BIRD_START_Y, GameVariant
from game.world.simulation import Simulation

COUNTDOWN_SECONDS = 1.2
_FLAP_KEY_COMMANDS = ("space", "up", "accept")
_CRASH_SECONDS = 0.3  # from a crash to its result card
_STAGE_BANNER_TICKS = 45
_MAX_CLICK_DRIFT = 20  # layout units between two clicks of a player who is not aiming


class GameplayScreen(Screen):
    title: str
    mode: Mode  # of its recordings
    has_course_button = True
    speed = 1.0  # simulated seconds per second
    # A bird that outlasts the player leaves to the right, so a card on the left never covers it.
    card_area = overlay.LEFT_COLUMN
    side_area = overlay.RIGHT_COLUMN
    bird: BirdState
    ghosts: GhostGroup
    flap_pending: bool
    saved_entry: HistoryEntry | None

    def __init__(self, app: App, variant: GameVariant | None = None) -> None:
        """With `variant`, the player's saved course is neither read nor changed."""
        super().__init__(app)
        self._variant = variant
        self._scenery_tick_count = self._scroll_distance = 0
        self.state: Literal["ready", "running", "paused", "over"] = "ready"
        self.reset_game()
        self.scene = Scene(app.profile.preferences, self.episode.scenery_index)

    # What a mode declares or overrides.

    def get_result(self) -> Result:
        """Called on every frame after the game has ended."""
        raise NotImplementedError

    def get_setup_actions(self) -> Sequence[Action]:
        """Return the buttons above the course button, which show before a game only."""
        return ()

    def get_forfeit_warning(self) -> str:
        """Return what leaving the paused game costs. Unless it is empty, the player is asked."""
        return ""

    def get_milestones(self) -> list[Milestone]:
        """The nearest one that lies ahead is shown as the goal."""
        return []

    def get_score_rows(self) -> list[ScoreRow]:
        """The first is the player's. Two or more are shown as a scoreboard."""
        player = ScoreRow("You", self.bird.skin, self.score, not self.bird.crashed)
        return [player, *self.ghosts.get_score_rows(self.score)]

    def get_birds(self) -> list[BirdState]:
        # At the start, the player's bird would cover the ghosts and seem to carry their tag.
        return [self.bird] if self.state == "ready" else [*self.ghosts.get_birds(), self.bird]

    def create_spec(self) -> EpisodeSpec:
        return EpisodeSpec(self.variant, self.app.get_next_seed())

    def create_episode(self) -> Episode:
        """An episode that has been stepped already is shown frozen until the game starts."""
        return Episode(self.create_spec())

    def create_ghosts(self) -> list[Ghost]:
        return []

    def create_recording(self) -> EpisodeRecording:
        """Return the game that has ended, for the history and its replay."""
        return record_episode(self.episode, self.mode, skin=self.bird.skin)

    def step(self) -> None:
        """Advance the running episode by one tick. The game ends when `bird` has crashed."""
        score, stage_index = self.score, self.episode.stage_index
        self.ghosts.step(self.simulation.rules)
        self.episode.step(self.flap_pending)
        self.flap_pending = False
        self.bird = self.bird.copy_motion(self.simulation)
        if self.episode.stage_index > stage_index:
            self._stage_start_tick = self.tick_count
            self.app.play_sound("win")
        elif self.score > score:
            is_milestone = any(each.score == self.score for each in self.get_milestones())
            self.app.play_sound("medal" if is_milestone else "point")

    def step_after_crash(self) -> None:
        self.bird = self.bird.advance_fall(self.simulation.rules, scrolls=False)
        self.ghosts.step_after_crash(self.simulation.rules)

    def handle_flap(self, ui: Widgets, command: Command) -> None:
        """Called for each flap before and during a game. `ui.current_event` is its source."""
        self.request_flap()

    def save_result(self) -> None:
        """Called after a crash or when the player leaves, before `save_recording`."""

    def save_recording(self) -> None:
        if self.tick_count:
            self.saved_entry = self.app.recordings.add_recording(self.create_recording())

    def draw_field(self, ui: Widgets) -> None:
        """Draw the scene and the score, in every state. The rest is drawn over them."""
        canvas = ui.canvas
        background_area = FRect(canvas.window_rect.x, FIELD.y, canvas.window_rect.w, FIELD.h)
        self.scene.draw(canvas, FIELD, self.get_render_state(), background_area)
        ui.reserved_areas.append(FIELD)
        if not (self.is_result_visible or self.countdown_seconds):
            draw_score(canvas, FIELD, self.score)

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        """Called before a game, and beside a result without an unlock. See `overlay.draw_card`."""

    def draw_ready(self, ui: Widgets) -> None:
        """It must draw a default button, or the flap keys would press Back."""
        if not self.tick_count:
            ui.canvas.draw_headline("Get ready", MESSAGE_AREA, FontSize.HERO, GOLD)
        key_name = get_key_name(self.app.profile.preferences.keys, "flap")
        self.draw_prompt(ui, Action("Flap", self.request_flap, "up"), f"Press {key_name} or click")

    # Building blocks for a mode.

    def get_restart_action(self, caption: str = "Again") -> Action:
        return Action(caption, self.reset_game, "restart")

    def get_review_actions(self) -> list[Action]:
        coach = [Action("What went wrong?", self.open_coach, "eye")] if self.episode.crashed else []
        return [*coach, self.get_replay_action()]

    def get_replay_action(self) -> Action:
        return Action("Watch the replay", self.open_replay, "film")

    def draw_message(self, ui: Widgets, text: str, color: str = GOLD) -> None:
        ui.canvas.draw_headline(text, MESSAGE_AREA, FontSize.HEADING, color)

    def draw_prompt(self, ui: Widgets, action: Action, hint: str) -> None:
        # A game that starts among pipes needs them in view.
        column = Column(overlay.GROUND_AREA if self.tick_count else PROMPT_AREA, gap=0)
        button_area = align_rect(column.take(LARGE_BUTTON_HEIGHT), 160, LARGE_BUTTON_HEIGHT)
        ui.draw_action(button_area, replace(action, style="primary"))
        ui.canvas.draw_headline(hint, column.take(BUTTON_HEIGHT), FontSize.LARGE)

    def open_replay(self) -> None:
        if self.tick_count:
            recording_actions.open_replay(self.app, self.create_recording())

    def open_coach(self) -> None:
        if self.episode.crashed:
            self.app.open_screen(Route.COACH, self.episode, self.bird.skin)

    def select_variant(self, variant: GameVariant) -> None:
        if self._variant:
            self._variant = variant
        elif variant.rule_set == self.variant.rule_set:
            self.app.profile.select_variant(spacing=variant.spacing)
        else:
            self.app.profile.select_variant(variant.rule_set)
        self.reset_game()

    # The state machine.

    @property
    def variant(self) -> GameVariant:
        return self._variant or self.app.profile.variant

    @property
    def simulation(self) -> Simulation:
        return self.episode.simulation

    @property
    def score(self) -> int:
        return self.episode.score

    @property
    def tick_count(self) -> int:
        return self.episode.tick_count

    @property
    def is_result_visible(self) -> bool:
        return self._guard.seconds_since_end >= _CRASH_SECONDS

    @property
    def is_configurable(self) -> bool:
        return self.state == "ready" or self.is_result_visible

    @property
    def is_animating(self) -> bool:
        return self.state == "running"

    @property
    def is_in_play(self) -> bool:
        return self.state != "paused" and not self.is_configurable

    def reset_game(self) -> None:
        self._end_unfinished_game()
        self.episode = self.create_episode()
        self.bird = BirdState(achievements.get_player_skin(self.app)).copy_motion(self.simulation)
        self.ghosts = GhostGroup(self.create_ghosts())
        self.saved_entry = None
        self.unlocked_skin: BirdSkin | None = None
        self.state = "ready"
        self.focus = None
        self.timestep = FixedTimestep()
        self.flap_pending = False
        self.countdown_seconds = 0.0  # that remain
        self._countdown_duration = COUNTDOWN_SECONDS
        self._can_skip_countdown = True
        self._stage_start_tick = 0
        self._known_skins = achievements.list_unlocked_birds(self.app)
        self._guard = ResultGuard()
        self._flap_commands: set[Command] = set()  # that this game has been played with
        self._flap_position = (math.inf, math.inf)  # of the last click that was a flap

    def request_flap(self) -> None:
        if self.state == "ready":
            self.start_countdown(0)
        elif self.countdown_seconds and not self._can_skip_countdown:
            return
        self.flap_pending = True
        self.countdown_seconds = 0
        self.app.play_sound("flap")

    def start_countdown(self, seconds: float = COUNTDOWN_SECONDS, can_skip: bool = False) -> None:
        """Start or resume the game after `seconds`. If `can_skip`, a flap ends the wait."""
        if self.state == "ready":
            self.timestep = FixedTimestep()
        self.state = "running"
        self.focus = None
        self.countdown_seconds = self._countdown_duration = seconds
        self._can_skip_countdown = can_skip

    def pause_game(self) -> None:
        self.state = "paused"

    def resume_game(self) -> None:
        self.start_countdown(can_skip=True)

    def end_game(self) -> None:
        self.state = "over"
        self._guard.record_end()
        self.save_result()
        with self.app.notifications.report_errors():
            self.save_recording()
        for skin in achievements.list_unlocked_birds(self.app):
            if skin not in self._known_skins:
                self.unlocked_skin = skin

    def get_quit_warning(self) -> str:
        return self.get_forfeit_warning() if self.state in ("running", "paused") else ""

    def on_resume(self) -> None:
        if self.state == "ready":  # the bird or the history may have changed
            focus = self.focus
            self.reset_game()
            self.focus = focus

    def on_close(self) -> None:
        self._end_unfinished_game()

    def update(self, seconds: float) -> None:
        self.scene.update(seconds, self.score, self.episode.scenery_index)
        self._guard.update(seconds)
        self.countdown_seconds = max(self.countdown_seconds - seconds, 0)
        is_frozen = self.state == "paused" or (self.state == "ready" and self.tick_count)
        if is_frozen or self.countdown_seconds:
            return
        for _ in range(self.timestep.advance(seconds * self.speed)):
            if self.state == "over":
                self.step_after_crash()
                continue
            self._scenery_tick_count += 1
            self._scroll_distance += self.simulation.rules.pipe_speed
            if self.state == "ready":
                y = BIRD_START_Y + round(4 * math.sin(self._scenery_tick_count / 4))
                self.bird = BirdState(self.bird.skin, y, y - self.bird.y)
                continue
            self.step()
            if self.bird.crashed and self.state == "running":
                self.scene.start_crash_effect(self.bird)
                self.app.play_sound("crash")
                self.end_game()

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        is_flap = self._is_flap(ui, command)
        match self.state:
            case "running" if command in ("pause", "back", "interrupt"):
                self.pause_game()
            case "running" | "ready" if is_flap:
                self._record_flap(ui, command)
                self._flap_commands.add(command)
                self.handle_flap(ui, command)
            case "running":
                return command in NAVIGATION_COMMANDS
            case "paused" if command == "pause":
                self.resume_game()
            case "paused" if command == "back":
                self._leave_game()
            case "over" if command == "coach":
                self.open_coach()
            case "over" if is_flap:
                is_enter = command == "accept" and command not in self._flap_commands
                if self._record_flap(ui, command) or is_enter:
                    self.get_result().primary.callback()
            case "over" if not self.is_result_visible:  # it was meant for the game
                return command in ("back", "pause", *NAVIGATION_COMMANDS)
            case "over" if command == "pause":
                self.get_result().primary.callback()
            case _:
                return False
        return True

    def draw(self, ui: Widgets) -> None:
        self.draw_field(ui)
        side_column = Column(self.side_area)
        goals = [goal for goal in self.get_milestones() if goal.score > self.score]
        if goals and not self.is_result_visible:
            goal = min(goals, key=lambda goal: goal.score)
            overlay.draw_goal(ui.canvas, side_column.take(overlay.GOAL_HEIGHT), goal, self.score)
        if self.state == "paused":
            self._draw_pause_card(ui)
        elif self.is_in_play:
            self._draw_game_status(ui)
        else:
            header = draw_header(ui, self.app, self.title, is_over_scenery=True)
            if self.state == "ready":
                self._draw_setup(ui)
                self.draw_ready(ui)
            else:
                self._draw_result(ui)
                copy = Action("Copy result", self._copy_result, "copy", enabled=self.tick_count > 0)
                ui.draw_action(header.take_last(130), self._guard_action(ui, copy))
            if skin := self.unlocked_skin:
                draw_unlock_card(ui, side_column.rest, skin, self._get_unlock_action(ui, skin))
            else:
                self.draw_side_panel(ui, side_column.rest)

    def get_render_state(self) -> RenderState:
        has_started = self.state != "ready" or self.tick_count
        return RenderState(
            self._scenery_tick_count,
            self.simulation.rules.pipe_speed,
            get_visible_pipes(self.simulation) if has_started else [],
            self.get_birds(),
            self.timestep.interpolation_alpha,
            self.state != "over",
            self._scroll_distance,
        )

    def _end_unfinished_game(self) -> None:
        if self.state in ("running", "paused"):
            self.end_game()
            if self.unlocked_skin:  # no result card follows
                achievements.announce_bird(self.app, self.unlocked_skin)

    def _leave_game(self) -> None:
        self._confirm_forfeit("Leave", partial(self.app.navigator.close_screen, self))

    def _confirm_forfeit(self, caption: str, callback: Callback) -> None:
        if warning := self.get_forfeit_warning():
            self.app.open_screen(ConfirmDialog, f"{caption}?", warning, caption, callback)
        else:
            callback()

    def _is_flap(self, ui: Widgets, command: Command) -> bool:
        """Keys that also operate buttons do so once the player has moved the focus."""
        is_bound = (
            find_key_action(self.app.profile.preferences.keys, ui.current_event) in FLAP_ACTIONS
        )
        if command == "click" or (is_bound and command == "key"):
            return True
        return (is_bound or command in _FLAP_KEY_COMMANDS) and ui.is_default_focused

    def _record_flap(self, ui: Widgets, command: Command) -> bool:
        if command == "click":
            self._flap_position = ui.current_event.pos
        return self._guard.record_flap()

    def _guard_action(self, ui: Widgets, action: Action) -> Action:
        """A button can appear under the pointer of a player who is still clicking to flap."""

        def call_unless_flap() -> None:
            position = getattr(ui.current_event, "pos", None)
            max_drift = ui.canvas.to_pixel_length(_MAX_CLICK_DRIFT)
            is_flap = position and math.dist(position, self._flap_position) < max_drift
            if not is_flap or self._guard.record_flap():
                action.callback()

        return replace(action, callback=call_unless_flap)

    def _get_unlock_action(self, ui: Widgets, skin: BirdSkin) -> Action:
        if skin == achievements.get_player_skin(self.app):
            return Action("Your bird now", lambda: None, "check", enabled=False)
        select = partial(achievements.select_bird, self.app, skin)
        return self._guard_action(ui, Action("Fly this bird", select))

    def _copy_result(self) -> None:
        recording_actions.copy_recorded_result(self.app, self.create_recording())

    def _draw_setup(self, ui: Widgets) -> None:
        column = Column(self.card_area)
        for action in self.get_setup_actions():
            ui.draw_action(column.take(BUTTON_HEIGHT), action)
        if self.has_course_button:
            area = column.take(BUTTON_HEIGHT)
            draw_course_button(ui, self.app, area, self.variant, self.select_variant)

    def _draw_result(self, ui: Widgets) -> None:
        result = self.get_result()
        primary, *secondary = (
            self._guard_action(ui, action) for action in (result.primary, *result.secondary)
        )
        draw_result_card(ui, self.card_area, replace(result, primary=primary, secondary=secondary))

    def _draw_pause_card(self, ui: Widgets) -> None:
        restart = partial(self._confirm_forfeit, "Start over", self.reset_game)
        actions = (
            Action("Start over", restart, "restart"),
            Action("Leave", self._leave_game, "left"),
        )
        resume = Action("Carry on", self.resume_game, "play")
        draw_result_card(ui, self.card_area, Result("Paused", (), resume, actions))

    def _draw_game_status(self, ui: Widgets) -> None:
        canvas = ui.canvas
        on_pause = self.pause_game if self.state == "running" else lambda: None
        ui.draw_button(Row(HEADER).take(96), "Pause", on_pause, icon="pause", default=True)
        ui.hide_focus_ring()
        if len(rows := self.get_score_rows()) > 1:
            overlay.draw_scoreboard(canvas, self.card_area, rows)
        is_new_stage = self.tick_count - self._stage_start_tick < _STAGE_BANNER_TICKS
        if self.countdown_seconds:
            count = math.ceil(3 * self.countdown_seconds / self._countdown_duration)
            canvas.draw_headline(str(count), MESSAGE_AREA, 2 * FontSize.HERO, GOLD)
        elif self.episode.spec.stages and is_new_stage:
            index = self.episode.stage_index
            number_area, name_area = Column(PROMPT_AREA, padding=16).split(1, 2)
            rules = self.simulation.rules
            hazards = {
                "sliding gaps": rules.gap_amplitude,
                "gusts": rules.gust_probability,
                "icy flaps": rules.sticky_probability,
            }
            title = ", ".join([f"Stage {index + 1}", *filter(hazards.get, hazards)])
            canvas.draw_headline(title, number_area, FontSize.HEADING)
            name = STAGE_PALETTES[index % len(STAGE_PALETTES)].name
            canvas.draw_headline(name, name_area, FontSize.HERO, GOLD)
