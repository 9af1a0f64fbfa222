"""Base class of the screens on which the player races a policy on the same pipes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from assets import sprites
from assets.palette import GOLD, GREEN, RED, TEXT
from game.app.core.app import App
from game.app.gameplay.overlay import Milestone, ScoreRow
from game.app.gameplay.result_card import Result
from game.app.gameplay.state_machine import GameplayScreen
from game.app.render.scene import BirdState
from game.app.ui.widgets import Widgets
from game.app.versus.opponent_bird import OpponentBird
from game.errors import FlappyLabError, format_error
from game.lab.versus.opponents import RaceOpponent
from game.lab.versus.race import OpponentEpisode
from game.world.outcomes import DRAW_SCORE, Outcome
from game.world.recording import EpisodeRecording
from game.world.rules import GameVariant

_HEADINGS: dict[Outcome | None, tuple[str, str]] = {
    "win": ("You win!", GREEN),
    "draw": ("A draw", GOLD),
    "loss": ("You lose", RED),
    None: ("Race stopped", TEXT),
}


class RaceScreen(GameplayScreen):
    mode = "versus"
    outcome: Outcome | None  # None until the race ends, and if the opponent's policy failed

    def __init__(self, app: App, variant: GameVariant | None = None) -> None:
        self._rng = np.random.default_rng(app.seed)
        super().__init__(app, variant)

    def create_opponent(self) -> RaceOpponent:
        """Called before each race."""
        raise NotImplementedError

    @property
    def has_won(self) -> bool:
        """Whether the player has passed the point where the opponent crashed."""
        return self.opponent_bird.bird.crashed and self.score > self.opponent_bird.score

    def reset_game(self) -> None:
        super().reset_game()
        self.opponent = opponent = self.create_opponent()
        self.outcome = None
        self._policy_error = ""
        self.opponent_bird = OpponentBird(
            BirdState(opponent.skin, name="AI"), self.simulation.rules
        )
        with self._catch_policy_error():
            self.opponent_bird.episode = OpponentEpisode(opponent, self.episode.spec, self._rng)

    def request_flap(self) -> None:
        if self._policy_error:
            self.app.notifications.show_error(self._policy_error)
        else:
            super().request_flap()

    def get_birds(self) -> list[BirdState]:
        player = replace(self.bird, name="You") if self.state == "ready" else self.bird
        return [player, self.opponent_bird.get_bird_beside(player)]

    def get_score_rows(self) -> list[ScoreRow]:
        opponent, shown = self.opponent, self.opponent_bird
        row = ScoreRow(opponent.name, opponent.skin, shown.score, not shown.bird.crashed)
        return [*super().get_score_rows(), row]

    def get_milestones(self) -> list[Milestone]:
        if self.state == "ready":
            return []
        if self.opponent_bird.bird.crashed:
            return [Milestone(self.opponent_bird.score + 1, "To win", color=GREEN)]
        milestones = [Milestone(DRAW_SCORE, "Then you cannot lose")]
        if built_in := self.opponent.built_in:
            color = sprites.get_bird_colors(self.opponent.skin)[0]
            score = round(built_in.handicap.median_score)
            milestones.append(Milestone(score, "Its usual score", color=color))
        return milestones

    def get_forfeit_warning(self) -> str:
        if self.has_won:
            return ""
        return f"The race ends at your score so far, so {self.opponent.name} may win it."

    def get_result(self) -> Result:
        heading, color = _HEADINGS[self.outcome]
        player, opponent = self.get_score_rows()
        detail = ""
        if self.outcome:
            episode = self.opponent_bird.episode
            opponent = opponent._replace(
                text=f"{episode.score:,}" if episode.crashed else "Flies on"
            )
        if self.opponent.record_key:
            record = self.opponent.get_record(self.app.profile.scores, self.episode.spec.variant)
            detail = f"Won {record.wins:,}, drawn {record.draws:,}, lost {record.losses:,}"
        restart, review = self.get_restart_action("Rematch"), self.get_review_actions()
        return Result(heading, [player, opponent], restart, review, color, detail)

    def step(self) -> None:
        super().step()
        self._step_opponent(scrolls=True)
        if self._policy_error:
            self.end_game()

    def step_after_crash(self) -> None:
        super().step_after_crash()
        self._step_opponent(scrolls=False)

    def create_recording(self) -> EpisodeRecording:
        return self.opponent_bird.episode.record_race(super().create_recording())

    def save_result(self) -> None:
        if not self._policy_error:
            with self._catch_policy_error():
                self.opponent_bird.simulate_until_decided(self.score)
        if self._policy_error:
            return
        self.outcome = outcome = self.create_recording().outcome
        self.app.play_sound("lose" if outcome == "loss" else "win")
        key, variant_key = self.opponent.record_key, self.episode.spec.variant.key
        if key and outcome:
            self.app.profile.update_scores(
                lambda scores: scores.add_match(variant_key, key, outcome)
            )

    def draw_field(self, ui: Widgets) -> None:
        super().draw_field(ui)
        if self.state == "running" and self.opponent_bird.bird.crashed:
            text = "You win! Fly on" if self.has_won else "One more pipe to win"
            self.draw_message(ui, text, GREEN)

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
