"""A gauge beside a policy's bird that shows how strongly it prefers to flap or to wait."""

import math
import statistics
from collections import deque

import numpy as np
from numpy.typing import NDArray
from pygame import FRect
from pygame.typing import Point

from assets.palette import BLUE, DARK, GOLD, TEXT
from game.app.ui.canvas import Canvas
from game.app.ui.layout import Column, FontSize, align_rect
from game.lab.agent import Agent
from game.lab.evaluation.rollout import Rollout
from game.lab.policies.policy_file import PolicyFile
from game.world.rules import FLAP, NOOP

HISTORY_TICKS = 90
_FLAP_DISPLAY_TICKS = 5  # a flap takes one tick, which is too short to see
_SIZE, _LABEL_HEIGHT, _BAR_WIDTH = (40, 112), 18, 14


class DecisionMeter:
    def __init__(self) -> None:
        # The output for FLAP minus that for NOOP. A policy with no outputs has 1 or -1.
        self.margins: deque[float] = deque(maxlen=HISTORY_TICKS + 1)
        self.actions: deque[int] = deque(maxlen=HISTORY_TICKS + 1)
        self.file_q_values: NDArray[np.float64] | None = None  # the latest of a policy file

    def record_step(self, rollout: Rollout) -> None:
        action = int(rollout.actions[0])
        margin = 1.0 if action == FLAP else -1.0
        if isinstance(rollout.policy, Agent):
            # Q-values saturate when both moves are safe. The outputs decide, and do not.
            outputs = rollout.policy.model.compute_outputs(rollout.observations[:1])[0]
            margin = float(outputs[FLAP]) - float(outputs[NOOP])
        elif isinstance(rollout.policy, PolicyFile):
            q_values = rollout.policy.request_q_values(rollout.observations[:1])
            self.file_q_values = None if q_values is None else q_values[0]
            if q_values is not None:
                margin = float(q_values[0, FLAP] - q_values[0, NOOP])
        self.margins.append(margin)
        self.actions.append(action)

    def compute_level(self, holds_flap: bool) -> float:
        """From -1 (wait) to 1 (flap), relative to the recent margins, whose unit is arbitrary."""
        recent = list(self.margins)[-_FLAP_DISPLAY_TICKS:]
        margin = max(recent) if holds_flap and max(recent) > 0 else recent[-1]
        scale = statistics.median([abs(each) for each in self.margins if each] or [1])
        # A flap is taken as soon as the margin turns positive, so small ones must be visible.
        return math.copysign(math.sqrt(math.tanh(abs(margin) / scale)), margin)

    def draw(self, canvas: Canvas, center: Point, is_paused: bool) -> None:
        level = self.compute_level(holds_flap=not is_paused)
        column = Column(FRect((0, 0), _SIZE).move_to(center=center), gap=0)
        flap_area, wait_area = column.take(_LABEL_HEIGHT), column.take_last(_LABEL_HEIGHT)
        canvas.draw_headline("Flap", flap_area, FontSize.BODY, GOLD if level > 0 else TEXT)
        canvas.draw_headline("Wait", wait_area, FontSize.BODY, TEXT if level > 0 else BLUE)
        track = align_rect(column.rest, _BAR_WIDTH, column.rest.h)
        canvas.draw_panel(track, DARK, 4)
        inner = track.inflate(-4, -4)
        upper, lower = Column(inner, gap=0).split_evenly(2)
        half, anchor, color = (upper, "midbottom", GOLD) if level > 0 else (lower, "midtop", BLUE)
        canvas.draw_panel(align_rect(half, half.w, abs(level) * half.h, anchor), color, 1)
        canvas.draw_panel(align_rect(track, _BAR_WIDTH + 8, 2), TEXT, 1)
