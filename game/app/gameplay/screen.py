"""Base class of every mode that a person plays: the state machine of an episode."""

import math
from typing import Literal

from pygame import FRect

from assets.palette import GOLD
from game.app.core.app import App, Screen
from game.app.gameplay import cards, hud
from game.app.gameplay.cards import ResultButton
from game.app.gameplay.ghosts import Ghost, GhostFlock
from game.app.gameplay.hud import FIELD, Milestone, Standing
from game.app.render.scene import BirdState, RenderState, Scene, draw_score, get_visible_pipes
from game.app.render.timestep import FixedTimestep
from game.app.shared import achievements, recording_actions
from game.app.ui.commands import Command
from game.app.ui.focus import NAVIGATION_COMMANDS
from game.app.ui.widgets import Widgets
from game.lab.recordings import HistoryEntry
from game.world.episode import Episode, EpisodeSpec
from game.world.recording import EpisodeRecording, Mode, record_episode
from game.world.rules import BIRD_START_Y
from game.world.simulation import Simulation

FLAP_KEY_COMMANDS = ("space", "up", "accept")
COUNTDOWN_SECONDS = 1.2
_GRACE_SECONDS = 0.3  # a late flap must not dismiss the result
_STAGE_BANNER_TICKS = 45


class GameplayScreen(Screen):
    title: str
    mode: Mode  # of its recordings
    restart_caption = "Again"
    has_variant_selectors = True
    speed = 1.0  # simulated seconds per second
    bird: BirdState
    ghosts: GhostFlock
    _flap_pending: bool

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._scenery_tick_count = self._scroll_distance = 0
        self.state: Literal["ready", "running", "paused", "over"] = "ready"
        self.reset_game()
        self.scene = Scene(app.profile.preferences, self.episode.scenery_index)

    # What a mode can override.

    def create_spec(self) -> EpisodeSpec:
        return EpisodeSpec(self.app.profile.variant, self.app.get_next_seed())

    def create_episode(self) -> Episode:
        """An episode that has been stepped already is shown frozen until the game starts."""
        return Episode(self.create_spec())

    def create_ghosts(self) -> list[Ghost]:
        return []

    def get_birds(self) -> list[BirdState]:
        # At the start, the player's bird would cover them and seem to carry their tag.
        return [self.bird] if self.state == "ready" else [*self.ghosts.get_birds(), self.bird]

    def get_standings(self) -> list[Standing]:
        """The first is the player's."""
        player = Standing("You", self.bird.skin, self.score, not self.bird.crashed)
        return [player, *self.ghosts.get_standings(self.score)]

    def get_milestones(self) -> list[Milestone]:
        return []

    def get_recordings(self) -> list[EpisodeRecording]:
        """Return what the history keeps of the episode that has ended."""
        return [record_episode(self.episode, self.mode)] if self.tick_count else []

    def get_result_buttons(self) -> list[ResultButton]:
        """Return the rows below the restart button."""
        return [
            ResultButton("What went wrong?", "eye", self._open_coach),
            ResultButton("Watch the replay", "play", self.open_replay),
        ]

    def step(self) -> None:
        """Advance the running episode by one tick."""
        score, stage_index = self.score, self.episode.stage_index
        self.ghosts.step(self.simulation.rules)
        self.episode.step(self._flap_pending)
        self._flap_pending = False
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

    def save_result(self) -> None:
        """Called after a crash or when the player leaves, before the recordings are saved."""

    def draw_over_field(self, ui: Widgets) -> None:
        """Called after the scene is drawn, in every state."""

    def draw_left_panel(self, ui: Widgets, area: FRect) -> None:
        """Called while `is_configurable`."""

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        """Called while `is_configurable`."""

    def draw_ready(self, ui: Widgets) -> None:
        cards.draw_ready_prompt(ui, self.request_flap)

    def draw_result(self, ui: Widgets) -> None:
        """Draw within `hud.RESULT_CARD`."""
        raise NotImplementedError

    # The state machine.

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
    def is_animating(self) -> bool:
        return self.state == "running"

    @property
    def is_configurable(self) -> bool:
        """False during the grace period, when a late click must not press a new button."""
        return self.state == "ready" or (self.state == "over" and not self._delay_seconds)

    @property
    def is_in_play(self) -> bool:
        return self.state != "paused" and not self.is_configurable

    def reset_game(self) -> None:
        self._end_unfinished_game()
        self.episode = self.create_episode()
        self.bird = BirdState(achievements.get_player_skin(self.app)).copy_motion(self.simulation)
        self.ghosts = GhostFlock(self.create_ghosts())
        self.saved_entries: list[HistoryEntry] = []
        self.state = "ready"
        self.focus = None
        self.timestep = FixedTimestep()
        self._flap_pending = False
        self._stage_start_tick = 0
        self._delay_seconds = 0.0  # of the countdown or the post-crash grace period
        self._countdown_seconds = COUNTDOWN_SECONDS
        self._can_skip_countdown = True

    def request_flap(self) -> None:
        if self.state == "ready":
            self.start_countdown(0)
        elif self._delay_seconds and not self._can_skip_countdown:
            return
        self._flap_pending = True
        self._delay_seconds = 0
        self.app.play_sound("flap")

    def start_countdown(self, seconds: float = COUNTDOWN_SECONDS, can_skip: bool = False) -> None:
        """Start or resume the game after `seconds`. If `can_skip`, a flap ends the wait."""
        if self.state == "ready":
            self.timestep = FixedTimestep()
        self.state = "running"
        self.focus = None
        self._delay_seconds = self._countdown_seconds = seconds
        self._can_skip_countdown = can_skip

    def resume_game(self) -> None:
        self.start_countdown(can_skip=True)

    def end_game(self) -> None:
        self.state = "over"
        self._delay_seconds = _GRACE_SECONDS
        known_birds = achievements.list_unlocked_birds(self.app)
        self.save_result()
        with self.app.notifications.report_errors():
            self.saved_entries = list(map(self.app.recordings.add_recording, self.get_recordings()))
        for skin in achievements.list_unlocked_birds(self.app):
            if skin not in known_birds:
                name = achievements.format_bird_name(skin)
                self.app.notifications.show_message(
                    f"New bird: {name}! Choose it in Play, under Birds."
                )

    def open_replay(self) -> None:
        if self.tick_count:
            recording_actions.open_replay(self.app, record_episode(self.episode, self.mode))

    def on_resume(self) -> None:
        if self.state == "ready":  # the bird or the history may have changed
            focus = self.focus
            self.reset_game()
            self.focus = focus

    def on_close(self) -> None:
        self._end_unfinished_game()

    def _end_unfinished_game(self) -> None:
        if self.state in ("running", "paused"):
            self.end_game()

    def update(self, seconds: float) -> None:
        self.scene.update(seconds, self.score, self.episode.scenery_index)
        self._delay_seconds = max(self._delay_seconds - seconds, 0)
        if self.state == "paused" or (self.state == "running" and self._delay_seconds):
            return
        if self.state == "ready" and self.tick_count:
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
        # The flap keys operate a button once the player has moved the focus to it.
        is_flap = command == "click" or (command in FLAP_KEY_COMMANDS and ui.is_default_focused)
        match self.state:
            case "running" if command in ("pause", "back", "interrupt"):
                self._pause_game()
            case "running" | "ready" if is_flap:
                self.request_flap()
            case "running":
                return command in NAVIGATION_COMMANDS
            case "paused" if command == "pause":
                self.resume_game()
            case "over" if command == "coach":
                self._open_coach()
            case "over" if self._delay_seconds:
                # This input was meant for the episode that has just ended.
                return command in ("click", "back", *FLAP_KEY_COMMANDS, *NAVIGATION_COMMANDS)
            case "over" if is_flap:
                self.reset_game()
            case _:
                return False
        return True

    def draw(self, ui: Widgets) -> None:
        canvas = ui.canvas
        self.scene.draw(canvas, FIELD, self._get_render_state(), hud.get_background_area(canvas))
        ui.reserved_areas.append(FIELD)
        self.draw_over_field(ui)
        milestones = self.get_milestones()
        hud.draw_route(canvas, milestones, self.score, self.bird.skin)
        if self.is_configurable:
            self._draw_panels(ui)
        else:
            hud.draw_standings(canvas, self.get_standings())
            hud.draw_goals(canvas, milestones, self.score)
            draw_score(canvas, FIELD, self.score)
        if self.state == "running":
            cards.draw_pause_button(ui, self._pause_game)
        else:
            cards.draw_header(ui, self.app, self.title)
        match self.state:
            case "ready":
                self.draw_ready(ui)
            case "running":
                self._draw_banners(ui)
            case "paused":
                cards.draw_pause_card(ui, self.resume_game, self.reset_game)
            case "over" if self._delay_seconds:
                ui.hide_focus_ring()
            case "over":
                restart = ResultButton(self.restart_caption, "restart", self.reset_game)
                cards.draw_result_card(ui, restart, self.get_result_buttons())
                self.draw_result(ui)

    def draw_message(self, ui: Widgets, text: str, color: str = GOLD) -> None:
        ui.canvas.draw_headline(text, (FIELD.centerx, 120), 22, color)

    def _get_render_state(self) -> RenderState:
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

    def _draw_panels(self, ui: Widgets) -> None:
        hud.draw_card(ui.canvas, hud.LEFT_PANEL)
        self.draw_left_panel(ui, hud.LEFT_PANEL.copy())
        hud.draw_card(ui.canvas, hud.RIGHT_PANEL)
        area = hud.RIGHT_PANEL.copy()
        if self.has_variant_selectors:
            area.h -= cards.VARIANT_SECTION_HEIGHT
        self.draw_right_panel(ui, area)
        if self.has_variant_selectors:
            cards.draw_variant_section(ui, self.app, self.reset_game)

    def _draw_banners(self, ui: Widgets) -> None:
        is_new_stage = self.tick_count - self._stage_start_tick < _STAGE_BANNER_TICKS
        if self._delay_seconds:
            count = math.ceil(3 * self._delay_seconds / self._countdown_seconds)
            ui.canvas.draw_headline(str(count), FIELD.center, 96, GOLD)
        elif self.episode.spec.stages and is_new_stage:
            hud.draw_stage_banner(ui.canvas, self.episode.stage_index)

    def _pause_game(self) -> None:
        self.state = "paused"

    def _open_coach(self) -> None:
        from game.app.play.coach import open_coach  # it imports this module, for Practice

        if self.episode.crashed:
            open_coach(self.app, self.episode, self.bird.skin)
