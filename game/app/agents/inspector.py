"""Panels that show an agent's observation, saliency map and Q-values."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import FRect

from assets.palette import BLUE, GOLD, INSET, MUTED
from game.app.shared import components, formatting
from game.app.shared.legacy import split_columns
from game.app.ui.canvas import Canvas
from game.app.ui.chart import Chart, Series
from game.lab.agent import Agent, BasePolicy
from game.lab.analysis.saliency import SaliencyMap, compute_occlusion_saliency
from game.lab.evaluation.rollout import Rollout
from game.world.observations import ScaledFeatureSpec
from game.world.rules import BIRD_WIDTH, BIRD_X, FLAP, NOOP
from game.world.sight import View

_HISTORY_TICKS = 90
_HEAT_COLOR = np.array([255, 120, 30])
_FRAME_CAPTIONS: tuple[str, ...] = ("3 ticks ago", "2 ticks ago", "1 tick ago", "now")
_FOLLOWING_VIEW_NOTE = (
    "The camera follows the bird up and down, so the pipes seem to move instead. "
    "The bird is not in the picture: the ring marks where it is."
)
_FEATURE_NAMES = ("Pipe ahead", "Lip below", "Falling speed")
_SCALED_FEATURE_NAMES = ("Y", "Speed", "Pipe 1", "Top 1", "Lip 1", "Pipe 2", "Top 2", "Lip 2")


class PolicyInspector:
    def __init__(self, agent: BasePolicy) -> None:
        self._agent = agent
        self._q_value_history: deque[NDArray[np.float32]] = deque(maxlen=_HISTORY_TICKS + 1)
        self._action_history: deque[int] = deque(maxlen=_HISTORY_TICKS + 1)
        self._saliency_job: Iterator[SaliencyMap | None] | None = None
        self._saliency_input: NDArray[np.uint8] | None = None  # input of the latest saliency job
        self._heat_map = np.zeros((1, 1, 3), np.uint8)

    def record_step(self, rollout: Rollout) -> None:
        """Record the current observation and Q-values. Call once per tick."""
        self._observation = rollout.observations[0]
        # Q-values can saturate to a tie, so they do not imply the action.
        self._action_history.append(int(rollout.actions[0]))
        if isinstance(self._agent, Agent):
            model, has_q_values = self._agent.model, self._agent.metadata.has_q_values
            compute = model.compute_q_values if has_q_values else model.compute_outputs
            self._q_value_history.append(compute(rollout.observations[:1])[0])

    def update(self) -> None:
        """Advance the saliency job. It spans several frames, so the map lags the game."""
        if not (isinstance(self._agent, Agent) and isinstance(self._agent.observation_spec, View)):
            return
        if self._saliency_job is None and self._saliency_input is not self._observation:
            self._saliency_input = self._observation
            self._saliency_job = compute_occlusion_saliency(self._agent, self._observation)
        if self._saliency_job is None or self._saliency_input is None:
            return
        saliency = next(self._saliency_job)
        if saliency is not None:
            fraction = (saliency / max(float(saliency.max()), 1e-9))[..., None]
            gray = 0.6 * self._saliency_input[-1, ..., None]
            self._heat_map = (gray + fraction * (_HEAT_COLOR - gray)).astype(np.uint8)
            self._saliency_job = None

    def draw_observation(self, canvas: Canvas, area: FRect) -> None:
        view = self._agent.observation_spec
        if not isinstance(view, View):
            self._draw_features(canvas, area)
            return
        is_wide = area.w > 2 * area.h
        slot_count = len(_FRAME_CAPTIONS) if is_wide else 1
        cells = split_columns((area.x, area.y + 24, area.w, area.h - 42), slot_count + 1, 10)
        frames = self._observation[-slot_count:]
        title = "It sees"
        if is_wide:
            frame_count = formatting.format_count(view.frame_stack_size, "frame", "frames")
            title = f"What it sees: {frame_count} of {view.rows} × {view.columns} pixels"
        canvas.draw_text(title, (area.x, area.y + 8), 13, face="bold")
        captions = _FRAME_CAPTIONS[-len(frames) :]
        if view.follows_bird and not is_wide:
            captions = ("follows the bird",)
        for cell, frame, caption in zip(cells, frames, captions, strict=False):
            _draw_frame(canvas, cell, np.dstack([frame] * 3), caption, view)
        if isinstance(self._agent, Agent):
            canvas.draw_text("What sways it", (cells[-1].x, area.y + 8), 13, face="bold")
            _draw_frame(canvas, cells[-1], self._heat_map, "bright = matters", view)
        if view.follows_bird and len(frames) < slot_count:
            free_area = cells[len(frames)].union(cells[-2]).inflate(-12, 0)
            canvas.draw_paragraph(_FOLLOWING_VIEW_NOTE, free_area, 13, MUTED)

    def draw_decisions(self, canvas: Canvas, area: FRect) -> None:
        """Draw the recent Q-values, or the recent actions of a policy that has none."""
        if isinstance(self._agent, Agent):
            self._build_q_value_chart(self._agent).draw(canvas, area)
        else:
            self._draw_actions(canvas, area)
        caption, color = ("Flap!", GOLD) if self._action_history[-1] == FLAP else ("Wait", MUTED)
        canvas.draw_text(caption, (area.right, area.y + 9), 17, color, "display", "midright")

    def _build_q_value_chart(self, agent: Agent) -> Chart:
        q_values = np.array(self._q_value_history)
        ticks = np.arange(1 - len(q_values), 1)
        series = [
            Series("wait", ticks, q_values[:, NOOP]),
            Series("flap", ticks, q_values[:, FLAP]),
        ]
        has_q_values = agent.metadata.has_q_values
        return Chart(
            "Reward it expects" if has_q_values else "How it rates moves",
            "ticks before now",
            series,
            (-_HISTORY_TICKS, 0),
            y_unit="discounted training reward" if has_q_values else "logits, not rewards",
            y_range=getattr(agent.network_spec, "value_range", None) if has_q_values else None,
        )

    def _draw_actions(self, canvas: Canvas, area: FRect) -> None:
        canvas.draw_text("When it flapped", (area.x, area.y + 8), 13, face="bold")
        track = FRect(area.x, area.y + 30, area.w, area.h - 52)
        canvas.draw_panel(track, INSET, 8)
        tick_width = (track.w - 16) / (_HISTORY_TICKS + 1)
        for age, action in enumerate(reversed(self._action_history), 1):
            if action == FLAP:
                left = track.right - 8 - age * tick_width
                canvas.draw_panel((left, track.y + 14, max(tick_width, 2), track.h - 28), GOLD, 2)
        y = track.bottom + 12
        canvas.draw_text(f"{_HISTORY_TICKS} ticks ago", (track.x, y), 11, MUTED)
        canvas.draw_text("now", (track.right, y), 11, MUTED, anchor="midright")

    def _draw_features(self, canvas: Canvas, area: FRect) -> None:
        is_scaled = isinstance(self._agent.observation_spec, ScaledFeatureSpec)
        names = _SCALED_FEATURE_NAMES if is_scaled else _FEATURE_NAMES
        title = f"What it sees: {'eight' if is_scaled else 'three'} numbers"
        canvas.draw_text(title, (area.x, area.y + 8), 13, face="bold")
        column_count, decimals, size = (2, 2, 13) if is_scaled else (1, 0, 22)
        row_count = len(names) // column_count
        row_height = (area.h - 24) / row_count
        cells = [
            FRect(column.x, area.y + 26 + row_height * row, column.w, row_height - 6)
            for column in split_columns(area, column_count, 6)
            for row in range(row_count)
        ]
        for cell, name, value in zip(cells, names, self._observation, strict=True):
            canvas.draw_panel(cell, INSET, 8)
            components.draw_label(canvas, name, (cell.x + 8, cell.centery))
            text, position = f"{value:.{decimals}f}", (cell.right - 8, cell.centery)
            canvas.draw_text(text, position, size, face="display", anchor="midright")


def _draw_frame(
    canvas: Canvas, area: FRect, image: NDArray[np.uint8], caption: str, view: View
) -> None:
    """Draw `image`, of shape (rows, columns, 3), and mark the bird if `view` omits it."""
    rect = canvas.to_pixel_rect(area)
    source = pygame.surfarray.make_surface(image.swapaxes(0, 1))
    canvas.surface.blit(pygame.transform.scale(source, rect.size), rect)
    canvas.draw_text(caption, (area.centerx, area.bottom + 11), 11, MUTED, anchor="center")
    if view.follows_bird:
        x_fraction = (BIRD_X + BIRD_WIDTH / 2 - view.left) / (view.right - view.left)
        y_fraction = -view.top / (view.bottom - view.top)
        center = rect.x + x_fraction * rect.w, rect.y + y_fraction * rect.h
        radius = canvas.to_pixel_length(7)
        pygame.draw.aacircle(canvas.surface, BLUE, center, radius, canvas.to_pixel_length(2))
