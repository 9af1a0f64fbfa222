"""Runs many policies on the same pipes and renders their birds together.

Birds at one x would hide each other. Each is therefore shown with a lead: some ticks further into
the same episode than the camera, at the x where it then is among the pipes.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pygame
from pygame import FRect
from pygame.typing import RectLike

from game.app.render.scene import BirdState, Pipe, RenderState, Scene, draw_score, get_visible_pipes
from game.app.render.timestep import FixedTimestep
from game.app.ui.canvas import Canvas
from game.lab.agent import GamePolicy
from game.lab.evaluation.multi_rollout import MultiPolicyRollout
from game.world.rules import BIRD_X, GameVariant
from saves.preferences import UserPreferences

_MAX_LEAD_DISTANCE, _MAX_LEAD_DISTANCE_PER_BIRD = 160, 24  # in field pixels
_MAX_LEAD_CHANGE = 0.4  # in ticks per tick


@dataclass
class Participant:
    """All but `policy` can change during an episode."""

    policy: GamePolicy
    color: str
    name: str = ""  # shown in a tag
    order: float = 0  # a greater one flies further ahead; ties keep the order of the list


class _Frame(NamedTuple):
    """The state after one tick. The lists omit the participants that were added later."""

    y: list[int]
    is_alive: list[bool]
    scores: list[int]
    pipes: list[Pipe]
    passed_pipe_count: int


class MultiPolicyPlayback:
    """`birds` and `scores` are by participant, as shown. `rollout` is ahead of them."""

    def __init__(self, preferences: UserPreferences) -> None:
        self.scene = Scene(preferences)
        self.participants: list[Participant] = []
        self._timestep = FixedTimestep()
        self._scenery_tick_count = 0

    def start_episode(
        self,
        participants: Sequence[Participant],
        seed: int,
        variant: GameVariant,
        start_heights: Sequence[int] = (),
    ) -> None:
        """`start_heights` replace the usual y of the first birds."""
        self.participants = list(participants)
        self.rollout = MultiPolicyRollout([each.policy for each in participants], seed, variant)
        for index, y in enumerate(start_heights):
            self.rollout.simulation.set_state(index, y=y)
        self.birds = [BirdState("player", y) for y in self.rollout.simulation.y.tolist()]
        self.scores = [0] * len(participants)
        self._rules = variant.rules
        self._leads = [0.0] * len(participants)  # in ticks
        self._frames = deque([self._capture_frame()])  # from the camera's tick on

    def add_participant(self, participant: Participant) -> None:
        """Its bird enters the running episode, ahead of the others."""
        self.participants.append(participant)
        self.rollout.add_policy(participant.policy)
        self._frames[-1] = self._capture_frame()
        lead = len(self._frames) - 1
        self._leads.append(lead)
        self.scores.append(0)
        x = BIRD_X + lead * self._rules.pipe_speed
        self.birds.append(BirdState("player", self._frames[-1].y[-1], x=x))

    @property
    def alive_count(self) -> int:
        return sum(not bird.crashed for bird in self.birds)

    @property
    def passed_pipe_count(self) -> int:
        return self._frames[0].passed_pipe_count

    @property
    def is_episode_over(self) -> bool:
        """Whether every bird has crashed and landed."""
        return all(bird.crashed and bird.has_landed for bird in self.birds)

    def update(self, seconds: float) -> None:
        self.scene.update(seconds, self.passed_pipe_count)
        for _ in range(self._timestep.advance(seconds)):
            self.step()

    def step(self) -> None:
        is_scrolling = self.alive_count > 0
        if is_scrolling:
            self._scenery_tick_count += 1
            self._update_leads()
            while len(self._frames) < math.ceil(max(self._leads)) + 2:
                self.rollout.step()
                self._frames.append(self._capture_frame())
            self._frames.popleft()
        for index, bird in enumerate(self.birds):
            if bird.crashed:
                self.birds[index] = bird.advance_fall(self._rules, is_scrolling)
            else:
                self._advance_bird(index)

    def draw(
        self, canvas: Canvas, field: RectLike, interpolation_alpha: float | None = None
    ) -> None:
        """A caller that times `step` itself, instead of `update`, passes `interpolation_alpha`."""
        field = FRect(field)
        if interpolation_alpha is None:
            interpolation_alpha = self._timestep.interpolation_alpha
        birds = [
            replace(
                self.birds[index],
                color=self.participants[index].color,
                name=self.participants[index].name,
            )
            for index in self._sort_indices()
        ]
        birds.sort(key=lambda bird: (not bird.crashed, bool(bird.name)))
        render_state = RenderState(
            self._scenery_tick_count,
            self._rules.pipe_speed,
            self._frames[0].pipes,
            birds,
            interpolation_alpha,
            self.alive_count > 0,
        )
        self.scene.draw(canvas, field, render_state)
        canvas.mask_corners(field)
        draw_score(canvas, field, max(*self.scores, self.passed_pipe_count))
        caption = f"{self.alive_count} of {len(birds)} flying"
        # On the right, to clear the column of name tags.
        canvas.draw_headline(caption, (field.right - 98, field.bottom - 22), 21)

    def _sort_indices(self) -> list[int]:
        """Return the participants' indices from the rear to the front."""
        return sorted(range(len(self.birds)), key=lambda index: self.participants[index].order)

    def _update_leads(self) -> None:
        """Space the living birds evenly, so that the survivors get more room."""
        indices = [index for index in self._sort_indices() if not self.birds[index].crashed]
        distance = min(_MAX_LEAD_DISTANCE / max(len(indices) - 1, 1), _MAX_LEAD_DISTANCE_PER_BIRD)
        for rank, index in enumerate(indices):
            change = rank * distance / self._rules.pipe_speed - self._leads[index]
            self._leads[index] += pygame.math.clamp(change, -_MAX_LEAD_CHANGE, _MAX_LEAD_CHANGE)

    def _advance_bird(self, index: int) -> None:
        bird, lead = self.birds[index], self._leads[index]
        earlier, later = self._frames[math.floor(lead)], self._frames[math.ceil(lead)]
        y = round(pygame.math.lerp(earlier.y[index], later.y[index], lead % 1))
        x = BIRD_X + round(lead * self._rules.pipe_speed)
        self.scores[index] = later.scores[index]
        self.birds[index] = BirdState(
            bird.skin, y, y - bird.y, not later.is_alive[index], x, scroll_speed=bird.x - x
        )

    def _capture_frame(self) -> _Frame:
        rollout, simulation = self.rollout, self.rollout.simulation
        return _Frame(
            simulation.y.tolist(),
            rollout.is_alive.tolist(),
            rollout.scores.tolist(),
            get_visible_pipes(simulation),
            int(simulation.score[0]),
        )
