"""The opponent in a race. It flies the player's pipes a moment later, so that neither is hidden."""

from collections import deque
from dataclasses import replace

from pygame.math import clamp

from game.app.render.scene import OPPONENT_DISTANCE, BirdState, get_opponent_lag_ticks
from game.lab.versus.race import OpponentEpisode
from game.world.rules import BIRD_X, FIELD_WIDTH, GameRules

_FADE_DISTANCE = 60
_PASSING_OPACITY = 0.55


class OpponentBird:
    """`bird` and `score` are what is shown. `episode` can be further on."""

    episode: OpponentEpisode  # set before the first step

    def __init__(self, bird: BirdState, rules: GameRules) -> None:
        self._rules = rules
        lag_ticks = get_opponent_lag_ticks(rules)
        self.bird = replace(bird, x=BIRD_X - lag_ticks * rules.pipe_speed)
        self.score = 0
        # Until it reaches the point where the player started, it glides.
        self._pending_states = deque([(self.bird, 0)] * lag_ticks)

    def simulate_until_decided(self, player_score: int) -> None:
        while not self.episode.is_decided(player_score):
            self._step_episode()

    def step(self, scrolls: bool) -> None:
        """Without scrolling, a live bird moves right instead, and fades out at the field's edge."""
        bird = self.bird
        if bird.crashed:
            self.bird = bird.advance_fall(self._rules, scrolls)
        elif bird.x < FIELD_WIDTH:
            if not self._pending_states:
                self._step_episode()
            state, self.score = self._pending_states.popleft()
            speed = 0 if scrolls else self._rules.pipe_speed
            x = bird.x + speed
            opacity = clamp((FIELD_WIDTH - x) / _FADE_DISTANCE, 0, 1)
            name = bird.name if opacity == 1 else ""
            self.bird = replace(state, x=x, scroll_speed=-speed, opacity=opacity, name=name)

    def get_bird_beside(self, player: BirdState) -> BirdState:
        """Return `bird`, translucent while it passes a crashed `player`."""
        bird = self.bird
        overlaps = max(abs(bird.x - player.x), abs(bird.y - player.y)) < OPPONENT_DISTANCE
        return replace(bird, opacity=_PASSING_OPACITY) if overlaps else bird

    def _step_episode(self) -> None:
        episode = self.episode
        episode.step()
        self._pending_states.append((self.bird.copy_motion(episode.simulation), episode.score))
