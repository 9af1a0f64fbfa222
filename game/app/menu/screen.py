"""The main menu, with an agent playing in the background."""

from dataclasses import replace
from functools import partial

import pygame
from pygame import FRect

from assets.palette import DARK, GOLD, MUTED, TEXT
from game.app.core.app import App, Screen
from game.app.render.playback import AgentPlayback
from game.app.render.scene import Pipe, RenderState, Scene
from game.app.render.timestep import FixedTimestep
from game.app.routes import Route
from game.app.shared.components import DEFAULT_AGENT
from game.app.shared.dialogs import confirm_quit
from game.app.shared.formatting import format_count
from game.app.ui.commands import Command
from game.app.ui.key_bindings import resolve_keys
from game.app.ui.layout import (
    BUTTON_HEIGHT,
    PADDING,
    SCREEN,
    Column,
    FontSize,
    Row,
    align_rect,
    split_grid,
)
from game.app.ui.widgets import Action, ButtonStyle, Callback, Widgets
from game.lab.agent import load_agent
from game.world.rules import GameVariant

# Caption, icon and description, in the order of their digit keys.
_MAIN_ITEMS = {
    Route.PLAY: ("Play", "play", "Classic, Marathon, Daily and more"),
    Route.VERSUS: ("Versus", "flag", "Take on an AI"),
    Route.WATCH: ("Watch", "eye", "See how an AI decides"),
    Route.TRAIN: ("Train", "curve", "Make your own AI, and see it learn"),
}
_VARIANT = GameVariant("general")
_MAX_DESPAWNED_PIPES = 12  # enough pipes to cross the widest window


class MenuScreen(Screen):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._scene = Scene(app.profile.preferences)
        self._timestep = FixedTimestep()
        self._playback: AgentPlayback | None = None
        self._despawned_pipes: list[Pipe] = []  # the window is wider than the field
        if warning := resolve_keys(app.profile.preferences.keys).warning:
            app.notifications.show_error(warning)
        with app.notifications.report_errors():
            self._playback = AgentPlayback(
                app.profile.preferences, load_agent(app.store, DEFAULT_AGENT)
            )
            self._start_episode(self._playback)

    def update(self, seconds: float) -> None:
        playback = self._playback
        self._scene.update(seconds, playback.score if playback else 0)
        if playback is None or self.app.profile.preferences.reduced_motion:
            return
        for _ in range(self._timestep.advance(seconds)):
            leftmost = playback.get_render_state(1).pipes[0]
            despawn_count = int(playback.simulation.despawn_count[0])
            playback.step()
            if playback.simulation.despawn_count[0] > despawn_count:
                self._despawned_pipes = [*self._despawned_pipes[-_MAX_DESPAWNED_PIPES:], leftmost]
            if not playback.bird.crashed:
                speed = _VARIANT.rules.pipe_speed
                self._despawned_pipes = [
                    (x - speed, top, bottom) for x, top, bottom in self._despawned_pipes
                ]
            if playback.is_episode_over:
                self._start_episode(playback)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        if command != "key":
            return False
        event = ui.current_event
        for index, route in enumerate(_MAIN_ITEMS):
            # On AZERTY the digit row types other characters, so its position counts too.
            is_at_position = getattr(event, "scancode", None) == pygame.KSCAN_1 + index
            if is_at_position or event.key in (pygame.K_1 + index, pygame.K_KP_1 + index):
                self.app.open_screen(route)
                return True
        return False

    def draw(self, ui: Widgets) -> None:
        canvas = ui.canvas
        state = RenderState(0, 0, [], [])
        if self._playback:
            state = self._playback.get_render_state(self._timestep.interpolation_alpha)
            state = replace(state, pipes=[*self._despawned_pipes, *state.pipes])
        self._scene.draw(canvas, canvas.window_rect, state)
        row = Row(SCREEN, padding=44)
        column = Column(row.take(356))
        canvas.draw_headline("Flappy Lab", column.take(76), 58, GOLD)
        panel = column.rest
        canvas.draw_panel(panel, radius=22)
        column = Column(panel, padding=PADDING)
        links_area = column.take_last(2 * BUTTON_HEIGHT + 4)
        for index, area in enumerate(column.split_evenly(len(_MAIN_ITEMS))):
            self._draw_main_item(ui, area, index)
        links: dict[str, Callback] = {
            "Your AIs": self.app.make_opener(Route.AGENTS),
            "History": self.app.make_opener(Route.HISTORY),
            "Settings": self.app.make_opener(Route.SETTINGS),
            "Quit": partial(confirm_quit, self.app),
        }
        for area, link in zip(split_grid(links_area, 2, 2), links.items(), strict=True):
            ui.draw_action(area, Action(*link, style="row"))
        if self._playback:
            pipes = format_count(self._playback.score, "pipe")
            status = f"This bird learned to fly by itself: {pipes} so far"
            footer = Row(Column(canvas.window_rect).take_last(52))
            canvas.draw_headline(status, footer.take_last(row.rest.w), FontSize.LARGE)

    def _draw_main_item(self, ui: Widgets, area: FRect, index: int) -> None:
        canvas, (route, (caption, icon, description)) = ui.canvas, list(_MAIN_ITEMS.items())[index]
        open_route = self.app.make_opener(route)
        style: ButtonStyle = "plain" if index else "primary"
        ui.draw_button(area, caption, open_route, style, show_caption=False, default=not index)
        color, detail_color = (TEXT, MUTED) if index else (DARK, DARK)
        row = Row(area, padding=10)
        canvas.draw_icon(icon, row.take(32), 24, color)
        key_area = align_rect(row.take_last(24), 24, 24)
        canvas.draw_panel(key_area, DARK, 6)
        canvas.draw_text(str(index + 1), key_area, FontSize.SMALL, TEXT, "bold", "center")
        caption_area, description_area = Column(row.rest, gap=0).split(3, 2)
        canvas.draw_text(caption, caption_area, FontSize.HEADING, color, "display")
        canvas.draw_text(description, description_area, FontSize.SMALL, detail_color)

    def _start_episode(self, playback: AgentPlayback) -> None:
        self._despawned_pipes = []
        playback.start_episode(self.app.get_next_seed(), _VARIANT)
