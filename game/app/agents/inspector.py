"""Panels that show a policy's observation, saliency map and Q-values."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray
from pygame import FRect

from assets.palette import BLUE, GOLD, INSET, MUTED, RED
from game.app.agents.decision_meter import HISTORY_TICKS, DecisionMeter
from game.app.shared import components, formatting
from game.app.ui.canvas import Canvas
from game.app.ui.chart import Chart, Series
from game.app.ui.layout import GAP, Column, FontSize, Row, inset_rect, split_grid
from game.lab.agent import Agent, BasePolicy
from game.lab.analysis.saliency import SaliencyMap, compute_occlusion_saliency
from game.lab.evaluation.rollout import Rollout
from game.lab.policies.policy_file import PolicyFile
from game.lab.training.bellman import MAX_N_STEP, Step
from game.world.observations import RulesView, ScaledFeatureSpec
from game.world.rules import BIRD_WIDTH, BIRD_X, FLAP, NOOP
from game.world.sight import View

_TITLE_HEIGHT, _CAPTION_HEIGHT = 18, 14
_HEAT_COLOR = np.array([255, 120, 30])
_FRAME_CAPTIONS: tuple[str, ...] = ("3 ticks ago", "2 ticks ago", "1 tick ago", "now")
_FOLLOWING_VIEW_NOTE = (
    "The camera follows the bird up and down, so the pipes seem to move instead. "
    "The bird is not in the picture: the ring marks where it is."
)
_FEATURE_NAMES = ("Pipe ahead", "Lip below", "Falling speed")
_SCALED_FEATURE_NAMES = ("Y", "Speed", "Pipe 1", "Top 1", "Lip 1", "Pipe 2", "Top 2", "Lip 2")


class PolicyInspector:
    _observation: NDArray[Any]

    def __init__(self, policy: BasePolicy) -> None:
        self._policy = policy
        self.meter = DecisionMeter()
        self.steps: deque[Step] = deque(maxlen=MAX_N_STEP)  # the latest of this episode
        self._saliency_job: Iterator[SaliencyMap | None] | None = None
        self._saliency_input: NDArray[np.uint8] | None = None  # input of the latest saliency job
        self._heat_map = np.zeros((1, 1, 3), np.uint8)

    def record_step(self, rollout: Rollout) -> None:
        """Record the current observation and decision. Call once per tick, up to a crash."""
        if rollout.tick_count:
            self.steps.append(Step.from_rollout(self._observation, self.meter.actions[-1], rollout))
        else:
            self.steps.clear()
        if not rollout.simulation.crashed[0]:
            self._observation = rollout.observations[0]
            self.meter.record_step(rollout)

    def update_saliency(self) -> None:
        """Advance the saliency job by one step. It spans several frames, so the map lags."""
        policy = self._policy
        if not (isinstance(policy, Agent) and isinstance(policy.observation_spec, View)):
            return
        if self._saliency_job is None and self._saliency_input is not self._observation:
            self._saliency_input = self._observation
            self._saliency_job = compute_occlusion_saliency(policy, self._observation)
        if self._saliency_job is None or self._saliency_input is None:
            return
        saliency = next(self._saliency_job)
        if saliency is not None:
            fraction = (saliency / max(float(saliency.max()), 1e-9))[..., None]
            gray = 0.6 * self._saliency_input[-1, ..., None]
            self._heat_map = (gray + fraction * (_HEAT_COLOR - gray)).astype(np.uint8)
            self._saliency_job = None

    def draw_summary(self, canvas: Canvas, area: FRect) -> None:
        """Draw the latest observation, explained for players."""
        view, column = self._policy.observation_spec, Column(area)
        canvas.draw_text("What it sees", column.take(_TITLE_HEIGHT), face="bold")
        note = "It chooses to flap or wait from these numbers alone."
        if isinstance(view, View):
            note = "It chooses to flap or wait from pictures like this."
            if isinstance(view, RulesView):
                note = "It sees pictures like this. The bottom row tells it the rules."
            note += " The ring is the bird." if view.follows_bird else ""
        height = canvas.measure_paragraph_height(note, area.w, FontSize.SMALL)
        canvas.draw_paragraph(note, column.take_last(height), FontSize.SMALL, MUTED)
        self.draw_input(canvas, column.rest, self._observation)

    def draw_input(self, canvas: Canvas, area: FRect, observation: NDArray[Any]) -> None:
        """Draw the newest frame of `observation`, or its features."""
        view = self._policy.observation_spec
        if isinstance(view, View):
            _draw_frame(canvas, area, observation[-1], view)
        else:
            self._draw_features(canvas, area, observation)

    def draw_observation(self, canvas: Canvas, area: FRect) -> None:
        """Draw the observation's frames, as many as fit in `area`, and the saliency map."""
        view, column = self._policy.observation_spec, Column(area, gap=4)
        title_area = column.take(_TITLE_HEIGHT)
        draw_title = partial(canvas.draw_text, size=FontSize.SMALL, face="bold")
        if not isinstance(view, View):
            draw_title(f"What it sees: {len(self._observation)} numbers", title_area)
            self._draw_features(canvas, column.rest, self._observation)
            return
        is_wide = area.w > 2 * area.h
        frames = self._observation[-len(_FRAME_CAPTIONS) if is_wide else -1 :]
        cell_count = 1 + (len(_FRAME_CAPTIONS) if is_wide else 1)
        caption_cells = Row(column.take_last(_CAPTION_HEIGHT)).split_evenly(cell_count)
        cells = Row(column.rest).split_evenly(cell_count)
        title, captions = "It sees", _FRAME_CAPTIONS[-len(frames) :]
        if is_wide:
            frame_count = formatting.format_count(view.frame_stack_size, "frame")
            title = f"What it sees: {frame_count} of {view.rows} × {view.columns} pixels"
            title += ", and the rules" if isinstance(view, RulesView) else ""
        elif view.follows_bird:
            captions = ("ring = the bird",)
        draw_title(title, title_area)
        images = list(zip(range(cell_count), frames, captions, strict=False))
        if isinstance(self._policy, Agent):
            title = "What sways it" if is_wide else "Sways it"
            draw_title(title, Row(title_area).take_last(cells[-1].w))
            images.append((-1, self._heat_map, "bright matters"))
        for index, image, caption in images:
            _draw_frame(canvas, cells[index], image, view)
            canvas.draw_text(caption, caption_cells[index], FontSize.LABEL, MUTED, anchor="center")
        if view.follows_bird and len(frames) < cell_count - 1:
            free_area = cells[len(frames)].union(cells[-2])
            canvas.draw_paragraph(_FOLLOWING_VIEW_NOTE, free_area, FontSize.SMALL, MUTED)

    def draw_decisions(self, canvas: Canvas, area: FRect) -> None:
        """Draw the recent margins, or the recent actions of a policy that has none."""
        policy = self._policy
        if isinstance(policy, Agent):
            has_q_values = policy.metadata.has_q_values
            q_values = policy.compute_q_values(self._observation[None])[0] if has_q_values else None
            self._draw_margins(canvas, area, q_values, "raw outputs")
        elif self.meter.file_q_values is not None:
            self._draw_margins(canvas, area, self.meter.file_q_values, "its Q-values")
        elif isinstance(policy, PolicyFile) and policy.q_values_error:
            canvas.draw_paragraph(policy.q_values_error, area, FontSize.SMALL, RED)
        else:
            self._draw_actions(canvas, area)

    def _draw_margins(
        self, canvas: Canvas, area: FRect, q_values: NDArray[Any] | None, unit: str
    ) -> None:
        column, margins = Column(area, gap=0), np.array(self.meter.margins)
        if q_values is not None:
            text = f"Q: flap {q_values[FLAP]:,.2f}, wait {q_values[NOOP]:,.2f}"
            canvas.draw_text(text, column.take_last(_CAPTION_HEIGHT), FontSize.LABEL, MUTED)
        series = [Series("flap minus wait", np.arange(1 - len(margins), 1), margins)]
        x_range = -HISTORY_TICKS, 0
        chart = Chart("Flap minus wait", "ticks before now", series, x_range, y_unit=unit)
        chart.draw(canvas, column.rest)

    def _draw_actions(self, canvas: Canvas, area: FRect) -> None:
        column = Column(area)
        canvas.draw_text("When it flapped", column.take(_TITLE_HEIGHT), FontSize.SMALL, face="bold")
        axis = column.take_last(_CAPTION_HEIGHT)
        canvas.draw_text(f"{HISTORY_TICKS} ticks ago", axis, FontSize.LABEL, MUTED)
        canvas.draw_text("now", axis, FontSize.LABEL, MUTED, anchor="midright")
        canvas.draw_panel(column.rest, INSET, 8)
        cells = Row(column.rest, gap=0, padding=GAP).split_evenly(HISTORY_TICKS + 1)
        for cell, action in zip(cells[::-1], reversed(self.meter.actions), strict=False):
            if action == FLAP:
                canvas.surface.fill(GOLD, canvas.to_pixel_rect(cell))

    def _draw_features(self, canvas: Canvas, area: FRect, observation: NDArray[Any]) -> None:
        is_scaled = isinstance(self._policy.observation_spec, ScaledFeatureSpec)
        names = _SCALED_FEATURE_NAMES if is_scaled else _FEATURE_NAMES
        column_count, decimals, size = (2, 2, FontSize.LABEL) if is_scaled else (1, 0, 22)
        cells = split_grid(area, column_count, len(names) // column_count, 4)
        for cell, name, value in zip(cells, names, observation, strict=True):
            canvas.draw_panel(cell, INSET, 8)
            text_area, text = inset_rect(cell, 6), f"{value:.{decimals}f}"
            components.draw_label(canvas, name, text_area)
            canvas.draw_text(text, text_area, size, face="display", anchor="midright")


def _draw_frame(canvas: Canvas, area: FRect, image: NDArray[np.uint8], view: View) -> None:
    """Draw `image`, in gray or RGB, and mark the bird if `view` omits it."""
    rect = canvas.to_pixel_rect(area)
    rgb_image = image if image.ndim == 3 else np.dstack([image] * 3)
    source = pygame.surfarray.make_surface(rgb_image.swapaxes(0, 1))
    canvas.surface.blit(pygame.transform.scale(source, rect.size), rect)
    if view.follows_bird:
        x_fraction = (BIRD_X + BIRD_WIDTH / 2 - view.left) / (view.right - view.left)
        y_fraction = -view.top / (view.bottom - view.top) * view.rows / view.shape[1]
        center = rect.x + x_fraction * rect.w, rect.y + y_fraction * rect.h
        radius = canvas.to_pixel_length(7)
        pygame.draw.aacircle(canvas.surface, BLUE, center, radius, canvas.to_pixel_length(2))
