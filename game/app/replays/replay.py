"""The Replay screen: plays a recorded game at any speed, from any moment."""

from pygame import FRect

from game.app.core.app import App, Screen
from game.app.gameplay.overlay import FIELD, RIGHT_COLUMN, draw_card
from game.app.render.battle_timeline import BattleTimeline
from game.app.render.scene import Scene, draw_score
from game.app.render.timeline import AnyTimeline, Timeline
from game.app.replays.summary import SUMMARY_HEIGHT, draw_summary, get_player_name
from game.app.routes import Route
from game.app.shared import components, recording_actions
from game.app.shared.dialogs import Picker
from game.app.shared.transport import SeekableTransport
from game.app.ui.commands import Command
from game.app.ui.layout import BUTTON_HEIGHT, CONTENT, GAP, SCREEN, Column, Row, inset_rect
from game.app.ui.widgets import Widgets

_BAR = Column(CONTENT).take_last(BUTTON_HEIGHT + 2 * GAP)


def create_replay_screen(app: App, timeline: AnyTimeline, is_received: bool = False) -> Screen:
    if isinstance(timeline, BattleTimeline):
        return BattleReplayScreen(app, timeline, is_received)
    return ReplayScreen(app, timeline, is_received)


class _BaseReplayScreen[T: AnyTimeline](Screen):
    def __init__(self, app: App, timeline: T, is_received: bool) -> None:
        super().__init__(app)
        self.timeline = timeline
        self.transport = SeekableTransport(timeline.tick_count)
        self._is_received = is_received

    @property
    def is_animating(self) -> bool:
        return not self.transport.is_paused

    def update(self, seconds: float) -> None:
        self.transport.update(seconds)

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        return self.transport.handle_command(command)

    def _draw_more_button(self, ui: Widgets, area: FRect) -> None:
        app = self.app
        exports = recording_actions.list_exports(
            app, lambda: self.timeline.recording, self._is_received
        )
        ui.draw_button(area, "More…", app.make_opener(Picker, "This game", exports))


class ReplayScreen(_BaseReplayScreen[Timeline]):
    def __init__(self, app: App, timeline: Timeline, is_received: bool) -> None:
        super().__init__(app, timeline, is_received)
        self._scene = Scene(app.profile.preferences, timeline.get_scenery_index(0))

    def update(self, seconds: float) -> None:
        super().update(seconds)
        tick = self.transport.tick
        # At speed, the sky would flash between day and night.
        score = self.timeline.get_score(tick) if self.transport.speed <= 1 else 0
        self._scene.update(seconds, score, self.timeline.get_scenery_index(tick))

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
        self._draw_more_button(ui, column.take(BUTTON_HEIGHT))
        canvas.draw_panel(_BAR)
        self.transport.draw(ui, inset_rect(_BAR, GAP))


class BattleReplayScreen(_BaseReplayScreen[BattleTimeline]):
    def __init__(self, app: App, timeline: BattleTimeline, is_received: bool) -> None:
        super().__init__(app, timeline, is_received)
        name = get_player_name(timeline.recording, is_received)
        self._scene = timeline.create_scene(app.profile.preferences, name)

    def draw(self, ui: Widgets) -> None:
        canvas, transport = ui.canvas, self.transport
        area = SCREEN.move_to(h=_BAR.y - GAP)
        self.timeline.draw_tick(
            canvas, area, self._scene, transport.tick, transport.interpolation_alpha
        )
        components.draw_header(ui, self.app, "Replay", is_over_scenery=True)
        canvas.draw_panel(_BAR)
        row = Row(_BAR, padding=GAP)
        self._draw_more_button(ui, row.take_last(90))
        transport.draw(ui, row.rest)
