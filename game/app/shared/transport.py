"""Pause, step, speed and seek: their state, their keys and their bar of controls."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import partial

from pygame import FRect

from assets.palette import MUTED
from game.app.render.timestep import FixedTimestep
from game.app.shared.formatting import format_clock
from game.app.ui.commands import Command
from game.app.ui.layout import FontSize, Row
from game.app.ui.widgets import Widgets
from game.world.rules import TICKS_PER_SECOND

DEFAULT_SPEEDS = (0.25, 1, 4, 16)
_SPEED_NAMES = {0.25: "¼×", 1 / 3: "⅓×", math.inf: "Max"}
_STEP_BUDGET_SECONDS = 0.003  # of each frame
_SLIDER_STEP_COUNT = 200


class PlaybackTransport:
    """The base of `LiveTransport` and `SeekableTransport`."""

    def __init__(self, speeds: Sequence[float] = DEFAULT_SPEEDS, speed: float = 1) -> None:
        self.speed = speed
        self.is_paused = False
        self._speeds = speeds

    def toggle_pause(self) -> None:
        self.is_paused = not self.is_paused

    def step(self, offset: int) -> None:
        """Pause, and move by `offset` ticks."""
        raise NotImplementedError

    def handle_command(self, command: Command) -> bool:
        match command:
            case "pause":
                self.toggle_pause()
            case "step" | "step_back":
                self.step(1 if command == "step" else -1)
            case "faster" | "slower":
                index = self._speeds.index(self.speed) + (1 if command == "faster" else -1)
                self.speed = self._speeds[min(max(index, 0), len(self._speeds) - 1)]
            case _:
                return False
        return True

    def draw(self, ui: Widgets, area: FRect, is_default: bool = True) -> None:
        """With `is_default`, the pause button has the initial focus."""
        row = Row(area)
        caption, icon = ("Carry on", "play") if self.is_paused else ("Pause", "pause")
        ui.draw_button(
            row.take(52),
            caption,
            self.toggle_pause,
            "primary" if is_default else "plain",
            icon=icon,
            show_caption=False,
            default=is_default,
        )
        self._draw_controls(ui, row)

    def _draw_controls(self, ui: Widgets, row: Row) -> None:
        raise NotImplementedError

    def _draw_speeds(self, ui: Widgets, area: FRect) -> None:
        names = {speed: _SPEED_NAMES.get(speed, f"{speed:g}×") for speed in self._speeds}
        ui.draw_radio_group(area, names, self.speed, partial(setattr, self, "speed"))


class LiveTransport(PlaybackTransport):
    """For a simulation that only runs forward."""

    def __init__(self, speeds: Sequence[float] = (*DEFAULT_SPEEDS, math.inf)) -> None:
        super().__init__(speeds)
        self._timestep = FixedTimestep()
        self._is_step_pending = False

    @property
    def interpolation_alpha(self) -> float:
        return 1 if self.is_paused or self.speed > 4 else self._timestep.interpolation_alpha

    def step(self, offset: int) -> None:
        self.is_paused, self._is_step_pending = True, offset > 0

    def generate_ticks(self, seconds: float) -> Iterator[None]:
        """Yield once for each tick that is due, until a pause or the end of the frame's budget."""
        if self._is_step_pending:
            self._is_step_pending = False
            yield
        if self.is_paused:
            return
        is_unlimited = self.speed == math.inf
        tick_count = math.inf if is_unlimited else self._timestep.advance(seconds * self.speed)
        deadline = time.perf_counter() + _STEP_BUDGET_SECONDS
        while tick_count and not self.is_paused:
            yield
            tick_count = tick_count - 1 if time.perf_counter() < deadline else 0

    def _draw_controls(self, ui: Widgets, row: Row) -> None:
        step = partial(self.step, 1)
        ui.draw_button(row.take(44), "One tick", step, icon="step", show_caption=False)
        self._draw_speeds(ui, row.rest)


class SeekableTransport(PlaybackTransport):
    """For a recording of `tick_count` ticks. It pauses at the end."""

    def __init__(
        self, tick_count: int, speeds: Sequence[float] = DEFAULT_SPEEDS, speed: float = 1
    ) -> None:
        super().__init__(speeds, speed)
        self.tick_count = tick_count
        self.playhead = 0.0  # in ticks

    @property
    def tick(self) -> int:
        return math.ceil(self.playhead)

    @property
    def interpolation_alpha(self) -> float:
        return 1 + self.playhead - self.tick

    def update(self, seconds: float) -> None:
        if not self.is_paused:
            playhead = self.playhead + seconds * TICKS_PER_SECOND * self.speed
            self.playhead = min(playhead, self.tick_count)
            self.is_paused = self.playhead == self.tick_count

    def pause_at(self, tick: int) -> None:
        self.is_paused, self.playhead = True, min(max(tick, 0), self.tick_count)

    def step(self, offset: int) -> None:
        self.pause_at(self.tick + offset)

    def toggle_pause(self) -> None:
        super().toggle_pause()
        if self.playhead == self.tick_count:
            self.playhead = 0

    def _draw_controls(self, ui: Widgets, row: Row) -> None:
        speeds_area = row.take_last(50 * len(self._speeds))
        is_short = self.tick_count < 10 * TICKS_PER_SECOND
        format_time = "{:.1f} s".format if is_short else format_clock
        times = (format_time(tick / TICKS_PER_SECOND) for tick in (self.tick, self.tick_count))
        ui.canvas.draw_text(
            " / ".join(times), row.take_last(110), FontSize.SMALL, MUTED, anchor="center"
        )
        step = max(math.ceil(self.tick_count / _SLIDER_STEP_COUNT), 1)
        ticks = range(0, self.tick_count + step, step)
        ui.draw_slider(row.rest, "Moment", self.playhead, ticks, self.pause_at)
        self._draw_speeds(ui, speeds_area)
