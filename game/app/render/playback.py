"""Runs an agent for consecutive episodes and renders it."""

from pygame.typing import RectLike

from assets.sprites import BirdSkin
from game.app.render.scene import BirdState, RenderState, Scene, draw_score, get_visible_pipes
from game.app.ui.canvas import Canvas
from game.lab.agent import Agent, BasePolicy
from game.lab.evaluation.rollout import Rollout
from game.world.rules import GameVariant
from game.world.simulation import PipeSequence, Simulation
from saves.preferences import UserPreferences


class AgentPlayback[P: BasePolicy = Agent]:
    def __init__(self, preferences: UserPreferences, agent: P, skin: BirdSkin = "agent") -> None:
        self.agent = agent
        self.skin = skin
        self.scene = Scene(preferences)
        # Totals over all episodes.
        self.tick_count = 0
        self.total_score = 0
        self.crash_count = 0
        self.best_score = 0

    def start_episode(
        self, seed: int, variant: GameVariant, pipe_sequence: PipeSequence = ()
    ) -> None:
        self.simulation = Simulation([seed], variant.rules, variant.spacing, pipe_sequence)
        self.rollout = Rollout(self.agent, self.simulation)
        self.bird = BirdState.from_simulation(self.simulation, self.skin)

    @property
    def score(self) -> int:
        return int(self.simulation.score[0])

    @property
    def is_episode_over(self) -> bool:
        """Whether the bird has crashed and its fall animation has ended."""
        return self.bird.has_landed

    def step(self) -> None:
        if self.bird.crashed:
            self.bird = self.bird.advance_fall(self.simulation.rules, scrolls=False)
            return
        self.rollout.step()
        self.bird = BirdState.from_simulation(self.simulation, self.skin)
        self.tick_count += 1
        self.total_score += int(self.simulation.scored[0])
        if self.bird.crashed:
            self.crash_count += 1
        self.best_score = max(self.best_score, self.score)

    def get_render_state(self, interpolation_alpha: float) -> RenderState:
        return RenderState(
            self.tick_count,
            self.simulation.rules.pipe_speed,
            get_visible_pipes(self.simulation),
            [self.bird],
            interpolation_alpha,
            not self.bird.crashed,
        )

    def draw(
        self,
        canvas: Canvas,
        field: RectLike,
        interpolation_alpha: float,
        background_area: RectLike | None = None,
    ) -> None:
        self.scene.draw(canvas, field, self.get_render_state(interpolation_alpha), background_area)
        if background_area is None:
            canvas.mask_corners(field)
        draw_score(canvas, field, self.score)
