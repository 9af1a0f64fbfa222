"""Shows a policy while it trains: real episodes of its newest weights, and a progress bar."""

from dataclasses import replace

from pygame import FRect

from assets.palette import GOLD, INSET, MUTED
from assets.sprites import BirdSkin
from game.app.core.app import App
from game.app.render.playback import AgentPlayback
from game.app.render.scene import GHOST_COLOR, draw_score
from game.app.render.timestep import FixedTimestep
from game.app.ui.canvas import Canvas
from game.app.ui.layout import GAP, LINE_HEIGHT, PADDING, Column, FontSize
from game.lab.agent import BasePolicy
from game.world.rules import GameVariant
from game.world.simulation import PipeSequence

SPEED = 2.5  # simulated seconds per second
_SHOWN_SCORE_COUNT = 6
_BAR_HEIGHT = 10
_CRASH_TICKS = 25  # from a crash to the next episode


def get_progress_area(field: FRect) -> FRect:
    return Column(field, padding=GAP).take_last(2 * LINE_HEIGHT + _BAR_HEIGHT + PADDING)


class AttemptsView:
    """The initial policy stays as a translucent bird on the same pipes, for comparison."""

    def __init__(
        self,
        app: App,
        policy: BasePolicy,
        variant: GameVariant,
        skin: BirdSkin = "rival",
        pipe_sequence: PipeSequence = (),
        start_tick: int = 0,
    ) -> None:
        """An episode is shown from `start_tick`, and ends one pipe after `pipe_sequence`."""
        self._app, self._variant = app, variant
        self._pipe_sequence, self._start_tick = pipe_sequence, start_tick
        self.playback = AgentPlayback(app.profile.preferences, policy, skin)
        self._baseline = AgentPlayback(app.profile.preferences, policy, skin)
        self._timestep = FixedTimestep()
        self.scores: list[int] = []  # of the episodes that have ended
        self._start_episode()

    def set_policy(self, policy: BasePolicy) -> None:
        """`policy` acts from the next tick. It must have the initial one's observation spec."""
        self.playback.agent = self.playback.rollout.policy = policy

    def update(self, seconds: float) -> None:
        playback = self.playback
        playback.scene.update(seconds)
        for _ in range(self._timestep.advance(seconds * SPEED)):
            self._step()
            self._crashed_tick_count += playback.bird.crashed
            if self._crashed_tick_count == 1:
                playback.scene.start_crash_effect(playback.bird, shakes=False)
            is_complete = 0 < len(self._pipe_sequence) < playback.score
            if is_complete or self._crashed_tick_count > _CRASH_TICKS:
                self.scores.append(playback.score)
                self._start_episode()

    def draw(self, canvas: Canvas, field: FRect, background_area: FRect | None = None) -> None:
        playback = self.playback
        state = playback.get_render_state(self._timestep.interpolation_alpha)
        if playback.agent is not self._baseline.agent:
            baseline = replace(self._baseline.bird, color=GHOST_COLOR, opacity=0.6, name="Before")
            state = replace(state, birds=[baseline, playback.bird])
        playback.scene.draw(canvas, field, state, background_area)
        if background_area is None:
            canvas.mask_corners(field)
        draw_score(canvas, field, playback.score)

    def draw_progress(self, canvas: Canvas, field: FRect, fraction: float, caption: str) -> None:
        """Draw a panel over the ground of `field`."""
        panel = get_progress_area(field)
        canvas.draw_panel(panel)
        column = Column(panel.inflate(-PADDING, 0), gap=0, padding=GAP)
        canvas.draw_text(caption, column.take(LINE_HEIGHT), FontSize.BODY, GOLD, "display")
        canvas.draw_progress_bar(column.take(_BAR_HEIGHT), fraction, GOLD, INSET)
        scores = ", ".join(map(str, self.scores[-_SHOWN_SCORE_COUNT:]))
        text = f"Its last tries: {scores}" if scores else "A real try, speeded up"
        canvas.draw_text(text, column.rest, FontSize.SMALL, MUTED)

    def _start_episode(self) -> None:
        seed = self._app.get_next_seed()
        for playback in (self.playback, self._baseline):
            playback.start_episode(seed, self._variant, self._pipe_sequence)
        self._crashed_tick_count = 0
        for _ in range(self._start_tick):
            self._step()

    def _step(self) -> None:
        baseline, scrolls = self._baseline, not self.playback.bird.crashed
        self.playback.step()
        if baseline.bird.crashed:
            baseline.bird = baseline.bird.advance_fall(self._variant.rules, scrolls)
        elif scrolls:
            baseline.step()
        else:
            baseline.bird = baseline.bird.advance_alive(self._variant.rules)
