"""The Replay screen: plays a recorded game at any speed, from any moment."""

from functools import partial

from game.app.core.app import App, Screen
from game.app.gameplay.overlay import FIELD, RIGHT_COLUMN, draw_card
from game.app.render.scene import Scene, draw_score
from game.app.render.timeline import Timeline
from game.app.replays.summary import SUMMARY_HEIGHT, draw_summary
from game.app.routes import Route
from game.app.shared import components, recording_actions
from game.app.shared.dialogs import Picker
from game.app.shared.transport import SeekableTransport
from game.app.ui.commands import Command
from game.app.ui.layout import BUTTON_HEIGHT, CONTENT, GAP, Column, inset_rect
from game.app.ui.widgets import Widgets


class ReplayScreen(Screen):
    def __init__(self, app: App, timeline: Timeline, is_received: bool = False) -> None:
        super().__init__(app)
        self.timeline = timeline
        self.transport = SeekableTransport(timeline.tick_count)
        self._is_received = is_received
        self._scene = Scene(app.profile.preferences, timeline.get_scenery_index(0))

    @property
    def is_animating(self) -> bool:
        return not self.transport.is_paused

    def update(self, seconds: float) -> None:
        self.transport.update(seconds)
        tick = self.transport.tick
        # At speed, the sky would flash between day and night.
        score = self.timeline.get_score(tick) if self.transport.speed <= 1 else 0
        self._scene.update(seconds, score, self.timeline.get_scenery_index(tick))

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self.transport.handle_command(command)

    def draw(self, ui: Widgets) -> None:
        app, canvas, tick = self.app, ui.canvas, self.transport.tick
        recording = self.timeline.recording
        state = self.timeline.get_render_state(tick, self.transport.interpolation_alpha)
        self._scene.draw(canvas, FIELD, state, canvas.window_rect.move_to(y=FIELD.y, h=FIELD.h))
        draw_score(canvas, FIELD, self.timeline.get_score(tick))
        components.draw_header(ui, app, "Replay", is_over_scenery=True)

        # On the right, because a Versus opponent flies at the left.
        column = draw_card(canvas, RIGHT_COLUMN, SUMMARY_HEIGHT + 2 * (BUTTON_HEIGHT + GAP))
        draw_summary(canvas, column.take(SUMMARY_HEIGHT), recording, self._is_received)
        race = app.make_opener(Route.GHOST_RACE, recording, self._is_received)
        ui.draw_button(column.take(BUTTON_HEIGHT), "Race the ghost", race, icon="flag")
        exports = recording_actions.list_exports(app, lambda: recording, self._is_received)
        more = partial(app.open_screen, Picker, "This game", exports)
        ui.draw_button(column.take(BUTTON_HEIGHT), "More…", more)
        bar = Column(CONTENT).take_last(BUTTON_HEIGHT + 2 * GAP)
        canvas.draw_panel(bar)
        self.transport.draw(ui, inset_rect(bar, GAP))
