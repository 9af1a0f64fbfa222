"""Base class of the screens on which the player races a policy on the same pipes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from pygame import FRect

from assets import sprites
from assets.palette import GOLD, GREEN, RED, TEXT
from assets.sprites import BirdSkin
from game.app.core.app import App
from game.app.gameplay import hud
from game.app.gameplay.cards import ResultButton
from game.app.gameplay.hud import Milestone, Standing
from game.app.gameplay.screen import GameplayScreen
from game.app.render.scene import BirdState
from game.app.shared import components, legacy
from game.app.ui.widgets import Widgets
from game.app.versus.opponent_bird import OpponentBird
from game.errors import FlappyLabError, format_error
from game.lab.agent import GamePolicy
from game.lab.evaluation.opponents import DRAW_SCORE, Opponent, create_rollout, get_outcome
from game.world.episode import Episode
from saves.scores import MatchRecord, Outcome

_HEADINGS: dict[Outcome | None, tuple[str, str]] = {
    "win": ("You win!", GREEN),
    "draw": ("A draw", GOLD),
    "loss": ("You lose", RED),
    None: ("Race stopped", TEXT),
}


@dataclass(frozen=True)
class RaceOpponent:
    name: str
    policy: GamePolicy
    skin: BirdSkin = "agent"
    record_key: str | None = None  # in `scores.json`; with None, races are not counted
    description: str = ""
    built_in: Opponent | None = None  # its handicap


class RaceScreen(GameplayScreen):
    mode = "versus"
    restart_caption = "Rematch"
    outcome: Outcome | None  # None until the race ends, and if the opponent's policy failed

    def __init__(self, app: App) -> None:
        self._rng = np.random.default_rng(app.seed)
        super().__init__(app)

    def create_opponent(self) -> RaceOpponent:
        """Called before each race."""
        raise NotImplementedError

    @property
    def opponent_score(self) -> int:
        return self.opponent_bird.score

    def get_record(self, opponent: RaceOpponent) -> MatchRecord:
        return self.app.profile.scores.get_record(
            self.episode.spec.variant.key, opponent.record_key or ""
        )

    def reset_game(self) -> None:
        super().reset_game()
        self.opponent = opponent = self.create_opponent()
        self.outcome = None
        self._policy_error = ""
        bird = BirdState(opponent.skin, name="AI")
        self.opponent_bird = OpponentBird(bird, self.simulation.rules)
        with self._catch_policy_error():
            simulation = Episode(self.episode.spec).simulation
            rollout = create_rollout(opponent.policy, simulation, opponent.built_in, self._rng)
            self.opponent_bird.rollout = rollout

    def request_flap(self) -> None:
        if self._policy_error:
            self.app.notifications.show_error(self._policy_error)
        else:
            super().request_flap()

    def get_birds(self) -> list[BirdState]:
        player = replace(self.bird, name="You") if self.state == "ready" else self.bird
        return [player, self.opponent_bird.get_bird_beside(player)]

    def get_standings(self) -> list[Standing]:
        opponent, is_alive = self.opponent, not self.opponent_bird.bird.crashed
        standing = Standing(opponent.name, opponent.skin, self.opponent_score, is_alive)
        return [*super().get_standings(), standing]

    def get_milestones(self) -> list[Milestone]:
        if self.opponent_bird.bird.crashed:
            return [Milestone(self.opponent_score + 1, "To win", color=GREEN)]
        milestones = [Milestone(DRAW_SCORE, "Cannot lose")]
        if built_in := self.opponent.built_in:
            color = sprites.get_bird_colors(self.opponent.skin)[0]
            score = round(built_in.handicap.median_score)
            milestones.append(Milestone(score, "Its usual score", color=color))
        return milestones

    def get_result_buttons(self) -> list[ResultButton]:
        return super().get_result_buttons() if self.episode.crashed else []

    def step(self) -> None:
        super().step()
        self._step_opponent(scrolls=True)
        if self._policy_error:
            self.end_game()

    def step_after_crash(self) -> None:
        super().step_after_crash()
        self._step_opponent(scrolls=False)

    def save_result(self) -> None:
        if self._policy_error:
            return
        with self._catch_policy_error():
            outcome = get_outcome(self.score, self.opponent_bird.simulate_beyond(self.score))
            self.outcome = outcome
            self.app.play_sound("lose" if outcome == "loss" else "win")
            if key := self.opponent.record_key:
                variant_key = self.episode.spec.variant.key
                self.app.profile.update_scores(
                    lambda scores: scores.add_match(variant_key, key, outcome)
                )

    def draw_over_field(self, ui: Widgets) -> None:
        if self.state == "running" and self.opponent_bird.bird.crashed:
            is_ahead = self.score > self.opponent_score
            self.draw_message(ui, "You win! Fly on" if is_ahead else "One more pipe to win", GREEN)

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        canvas, opponent = ui.canvas, self.opponent
        color = sprites.get_bird_colors(opponent.skin)[0]
        components.draw_bird(canvas, opponent.skin, (area.x + 32, area.y + 30), 1.6)
        size = 26 if len(opponent.name) <= 11 else 18
        position = area.x + 76, area.y + 28
        canvas.draw_text(opponent.name, position, size, color, "display", width=area.w - 76)
        canvas.draw_paragraph(opponent.description, (area.x, area.y + 64, area.w, 134), 13)
        if opponent.record_key:
            record = self.get_record(opponent)
            counts = {"Won": record.wins, "Drawn": record.draws, "Lost": record.losses}
            for column, (name, count) in enumerate(counts.items()):
                position = area.x + 86 * column, area.bottom - 48
                legacy.draw_statistic(canvas, name, f"{count:,}", position, 80)

    def draw_result(self, ui: Widgets) -> None:
        hud.draw_result_heading(ui.canvas, *_HEADINGS[self.outcome])
        final_score = self.opponent_bird.final_score if self.outcome else self.opponent_score
        player, opponent = self.get_standings()
        opponent_text = "Flies on" if final_score is None else f"{final_score:,}"
        hud.draw_result_scores(ui.canvas, player, opponent, opponent_text)

    def _step_opponent(self, scrolls: bool) -> None:
        if self._policy_error:
            return
        had_crashed = self.opponent_bird.bird.crashed
        with self._catch_policy_error():
            self.opponent_bird.step(scrolls)
        if scrolls and self.opponent_bird.bird.crashed and not had_crashed:
            self.scene.start_crash_effect(self.opponent_bird.bird, shakes=False)
            self.app.play_sound("click")

    @contextmanager
    def _catch_policy_error(self) -> Iterator[None]:
        """A user's policy file can fail on any tick. Show its error, and call it no more."""
        try:
            yield
        except FlappyLabError as error:
            self._policy_error = format_error(error)
            self.app.notifications.show_error(self._policy_error)
