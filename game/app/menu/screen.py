"""The main menu, with an agent playing in the background."""

from dataclasses import replace
from functools import partial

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
from game.app.shared.legacy import split_columns
from game.app.ui.widgets import ButtonStyle, Callback, Widgets
from game.lab.agent import load_agent
from game.world.rules import GameVariant

# By screen name: icon and description.
_MENU_ITEMS = {
    "play": ("play", "Classic, Marathon, Daily, two players"),
    "versus": ("flag", "Race a computer opponent"),
    "watch": ("eye", "See how an AI decides"),
    "train": ("curve", "Teach a new AI, and see it learn"),
    "agents": ("list", "Test, compare and share your AIs"),
}
_VARIANT = GameVariant("general")
_PANEL = FRect(46, 128, 330, 412)
_MAX_DESPAWNED_PIPES = 12  # enough pipes to cross the widest window


class MenuScreen(Screen):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._scene = Scene(app.profile.preferences)
        self._timestep = FixedTimestep()
        self._playback: AgentPlayback | None = None
        self._despawned_pipes: list[Pipe] = []  # the window is wider than the field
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

    def draw(self, ui: Widgets) -> None:
        canvas = ui.canvas
        render_state = (
            self._playback.get_render_state(self._timestep.interpolation_alpha)
            if self._playback
            else RenderState(0, 0, [], [])
        )
        self._scene.draw(
            canvas,
            canvas.window_rect,
            replace(render_state, pipes=[*self._despawned_pipes, *render_state.pipes]),
        )
        canvas.draw_headline("Flappy Lab", (_PANEL.centerx, 76), 58, GOLD)
        canvas.draw_panel(_PANEL, radius=22)
        left, width = _PANEL.x + 20, _PANEL.w - 40
        for index, (name, (icon, description)) in enumerate(_MENU_ITEMS.items()):
            row = FRect(left, _PANEL.y + 20 + 66 * index, width, 58)
            opener = self.app.make_opener(Route[name.upper()])
            style: ButtonStyle = "plain" if index else "primary"
            ui.draw_button(row, name.title(), opener, style, show_caption=False)
            color, detail_color = (TEXT, MUTED) if index else (DARK, DARK)
            canvas.draw_icon(icon, (row.x + 28, row.centery), 24, color)
            canvas.draw_text(name.title(), (row.x + 54, row.y + 20), 21, color, "display")
            canvas.draw_text(description, (row.x + 54, row.y + 42), 12, detail_color)
        callbacks: dict[str, Callback] = {
            "History": self.app.make_opener(Route.HISTORY),
            "Settings": self.app.make_opener(Route.SETTINGS),
            "Quit": partial(confirm_quit, self.app),
        }
        cells = split_columns((left, _PANEL.bottom - 58, width, 38), len(callbacks))
        for cell, (caption, callback) in zip(cells, callbacks.items(), strict=True):
            ui.draw_button(cell, caption, callback, "row")
        if self._playback:
            pipes = format_count(self._playback.score, "pipe", "pipes")
            status = f"This bird taught itself to fly: {pipes} so far"
            canvas.draw_headline(status, (720, canvas.window_rect.bottom - 26), 17)

    def _start_episode(self, playback: AgentPlayback) -> None:
        self._despawned_pipes = []
        playback.start_episode(self.app.get_next_seed(), _VARIANT)
