"""The Replay screen: plays a recorded game at any speed, from any moment."""

import math
from functools import partial

from pygame import FRect

from assets.palette import GOLD, MUTED
from game.app.core.app import App, Screen
from game.app.gameplay import cards, hud
from game.app.gameplay.ghosts import get_recorded_name
from game.app.render.scene import Scene, draw_score
from game.app.render.timeline import Timeline
from game.app.shared import components, legacy, recording_actions
from game.app.shared.achievements import get_medal
from game.app.ui.commands import Command
from game.app.ui.widgets import Widgets
from game.world.recording import EpisodeRecording
from game.world.rules import TICKS_PER_SECOND

_SPEEDS = {0.25: "¼×", 1: "1×", 4: "4×", 16: "16×"}
_SUMMARY = hud.LEFT_PANEL.move_to(h=168)
_ACTIONS = hud.RIGHT_PANEL.move_to(h=168)
_SLIDER_STEP_COUNT = 200


class ReplayScreen(Screen):
    def __init__(self, app: App, timeline: Timeline, is_received: bool = False) -> None:
        super().__init__(app)
        self.timeline = timeline
        self.playhead = 0.0  # in ticks
        self.paused = False
        self.speed = 1.0
        self._is_received = is_received
        self._skin = recording_actions.get_recorded_skin(app, timeline.recording, is_received)
        self._scene = Scene(app.profile.preferences, timeline.get_scenery_index(0))

    @property
    def tick(self) -> int:
        return math.ceil(self.playhead)

    @property
    def is_animating(self) -> bool:
        return not self.paused

    def update(self, seconds: float) -> None:
        timeline = self.timeline
        if not self.paused:
            self._seek(self.playhead + seconds * TICKS_PER_SECOND * self.speed)
            self.paused = self.playhead == timeline.tick_count
        # At speed, the sky would flash between day and night.
        score = timeline.get_score(self.tick) if self.speed <= 1 else 0
        self._scene.update(seconds, score, timeline.get_scenery_index(self.tick))

    def handle_command(self, ui: Widgets, command: Command) -> bool:
        match command:
            case "pause":
                self._toggle_pause()
            case "step" | "step_back":
                self._pause_at(self.tick + (1 if command == "step" else -1))
            case "faster":
                self.speed = min(self.speed * 4, max(_SPEEDS))
            case "slower":
                self.speed = max(self.speed / 4, min(_SPEEDS))
            case _:
                return False
        return True

    def draw(self, ui: Widgets) -> None:
        canvas = ui.canvas
        state = self.timeline.get_render_state(self.tick, self._skin, 1 + self.playhead - self.tick)
        self._scene.draw(canvas, hud.FIELD, state, hud.get_background_area(canvas))
        draw_score(canvas, hud.FIELD, self.timeline.get_score(self.tick))
        cards.draw_header(ui, self.app, "Replay")
        hud.draw_card(canvas, _SUMMARY)
        draw_game_summary(ui, _SUMMARY, self.timeline.recording, self._is_received)
        self._draw_actions(ui)
        self._draw_transport(ui)

    def _draw_actions(self, ui: Widgets) -> None:
        hud.draw_card(ui.canvas, _ACTIONS)
        actions = (
            ("Race this ghost", "flag", recording_actions.open_race),
            ("Send to a friend…", "send", recording_actions.export_recording),
            ("Save a GIF…", "film", recording_actions.export_animation),
        )
        for index, (caption, icon, action) in enumerate(actions):
            callback = partial(action, self.app, self.timeline.recording, self._is_received)
            area = _ACTIONS.x, _ACTIONS.y + 60 * index, _ACTIONS.w, 48
            ui.draw_button(area, caption, callback, icon=icon)

    def _draw_transport(self, ui: Widgets) -> None:
        tick_count = self.timeline.tick_count
        ui.canvas.draw_panel((10, 540, 940, 54))
        legacy.draw_pause_button(ui, self.paused, self._toggle_pause)
        step = math.ceil(tick_count / _SLIDER_STEP_COUNT)
        ticks = range(0, tick_count + step, step)
        ui.draw_slider((88, 555, 540, 24), "Moment", self.playhead, ticks, self._pause_at)
        times = " / ".join(map(recording_actions.format_duration, (self.tick, tick_count)))
        ui.canvas.draw_text(times, (682, 567), 13, MUTED, anchor="center")
        ui.draw_radio_group(
            (736, 548, 204, 38), _SPEEDS, self.speed, partial(setattr, self, "speed")
        )

    def _seek(self, tick: float) -> None:
        self.playhead = min(max(tick, 0), self.timeline.tick_count)

    def _pause_at(self, tick: int) -> None:
        self.paused = True
        self._seek(tick)

    def _toggle_pause(self) -> None:
        self.paused = not self.paused
        if self.playhead == self.timeline.tick_count:
            self.playhead = 0


def draw_game_summary(
    ui: Widgets, area: FRect, recording: EpisodeRecording, is_received: bool
) -> None:
    """Draw who played what and when, and the score, in the top 168 of `area`."""
    canvas, (left, top) = ui.canvas, area.topleft
    name = get_recorded_name(recording, True) if is_received else recording.player or "You"
    canvas.draw_text(name, (left, top + 12), 22, face="display", width=area.w)
    components.draw_medal(canvas, get_medal(recording.score), (area.right - 34, top + 70), 64)
    components.draw_label(canvas, "Score", (left, top + 44))
    score = f"{recording.score:,}"
    canvas.draw_text(score, (left, top + 80), 48, GOLD, "display", width=area.w - 70)
    canvas.draw_text(recording_actions.format_game(recording), (left, top + 132), width=area.w)
    time = recording.date.astimezone()
    canvas.draw_text(f"{time.day} {time:%B %Y, %H:%M}", (left, top + 156), 13, MUTED)
