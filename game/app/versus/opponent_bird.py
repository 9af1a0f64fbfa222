"""The opponent in a race. It flies the player's pipes a moment later, so that neither is hidden."""

import math
from collections import deque
from dataclasses import replace

from pygame.math import clamp

from game.app.render.scene import BirdState
from game.lab.evaluation.rollout import Rollout
from game.world.rules import BIRD_X, FIELD_WIDTH, GameRules

MIN_DISTANCE = 46  # behind the player, in field pixels; a sprite is 44 wide
_FADE_DISTANCE = 60
_PASSING_OPACITY = 0.55


class OpponentBird:
    """`bird` and `score` are what is shown. `rollout` can be further on."""

    rollout: Rollout  # set before the first step

    def __init__(self, bird: BirdState, rules: GameRules) -> None:
        self._rules = rules
        self._lag_ticks = math.ceil(MIN_DISTANCE / rules.pipe_speed)
        self.bird = replace(bird, x=BIRD_X - self._lag_ticks * rules.pipe_speed)
        self.score = 0
        # Until it reaches the point where the player started, it glides.
        self._pending_states = deque([(self.bird, 0)] * self._lag_ticks)

    @property
    def final_score(self) -> int | None:
        """None until the rollout has crashed."""
        simulation = self.rollout.simulation
        return int(simulation.score[0]) if simulation.crashed[0] else None

    def simulate_beyond(self, score: int) -> int:
        """Step the rollout until it crashes or exceeds `score`, and return its own score."""
        while self.final_score is None and self.rollout.simulation.score[0] <= score:
            self._step_rollout()
        return int(self.rollout.simulation.score[0])

    def step(self, scrolls: bool) -> None:
        """Without scrolling, a live bird moves right instead, and fades out at the field's edge."""
        bird = self.bird
        if bird.crashed:
            self.bird = bird.advance_fall(self._rules, scrolls)
        elif bird.x < FIELD_WIDTH:
            if not self._pending_states:
                self._step_rollout()
            state, self.score = self._pending_states.popleft()
            speed = 0 if scrolls else self._rules.pipe_speed
            x = bird.x + speed
            opacity = clamp((FIELD_WIDTH - x) / _FADE_DISTANCE, 0, 1)
            name = bird.name if opacity == 1 else ""
            self.bird = replace(state, x=x, scroll_speed=-speed, opacity=opacity, name=name)

    def get_bird_beside(self, player: BirdState) -> BirdState:
        """Return `bird`, translucent while it passes a crashed `player`."""
        bird = self.bird
        overlaps = max(abs(bird.x - player.x), abs(bird.y - player.y)) < MIN_DISTANCE
        return replace(bird, opacity=_PASSING_OPACITY) if overlaps else bird

    def _step_rollout(self) -> None:
        self.rollout.step()
        simulation = self.rollout.simulation
        self._pending_states.append((self.bird.copy_motion(simulation), int(simulation.score[0])))
