"""The race: the player and an opponent fly the same pipes, and the higher score wins."""

from dataclasses import replace

from assets import sprites
from assets.palette import GREEN
from game.app.gameplay.overlay import Milestone, ScoreRow
from game.app.gameplay.result_card import Result
from game.app.render.scene import BirdState
from game.app.ui.widgets import Widgets
from game.app.versus.lobby import VersusScreen
from game.app.versus.opponent_bird import OpponentBird
from game.lab.versus.race import OpponentEpisode
from game.world.outcomes import DRAW_SCORE
from game.world.recording import EpisodeRecording


class RaceScreen(VersusScreen):
    mode = "versus"
    match_mode = "race"

    @property
    def has_won(self) -> bool:
        """Whether the player has passed the point where the opponent crashed."""
        return self.opponent_bird.bird.crashed and self.score > self.opponent_bird.score

    def reset_game(self) -> None:
        super().reset_game()
        opponent = self.opponent
        self.opponent_bird = OpponentBird(
            BirdState(opponent.skin, name="AI"), self.simulation.rules
        )
        with self.catch_policy_error():
            self.opponent_bird.episode = OpponentEpisode(opponent, self.episode.spec, self.rng)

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
        if (built_in := self.opponent.built_in) and not built_in.is_estimated:
            color = sprites.get_bird_colors(self.opponent.skin)[0]
            score = round(built_in.handicap.median_score)
            milestones.append(Milestone(score, "Its usual score", color=color))
        return milestones

    def get_forfeit_warning(self) -> str:
        if self.has_won:
            return ""
        return f"The race ends at your score so far, so {self.opponent.name} may win it."

    def get_result(self) -> Result:
        player, opponent = self.get_score_rows()
        if self.outcome:
            episode = self.opponent_bird.episode
            opponent = opponent._replace(
                text=f"{episode.score:,}" if episode.crashed else "Flies on"
            )
        return self.create_result([player, opponent])

    def step(self) -> None:
        super().step()
        self._step_opponent(scrolls=True)
        if self.policy_error:
            self.end_game()

    def step_after_crash(self) -> None:
        super().step_after_crash()
        self._step_opponent(scrolls=False)

    def create_recording(self) -> EpisodeRecording:
        return self.opponent_bird.episode.record_race(super().create_recording())

    def save_result(self) -> None:
        if not self.policy_error:
            with self.catch_policy_error():
                self.opponent_bird.simulate_until_decided(self.score)
        self.save_outcome(None if self.policy_error else self.create_recording().outcome)

    def draw_match(self, ui: Widgets) -> None:
        super().draw_match(ui)
        if self.state == "running" and self.opponent_bird.bird.crashed:
            text = "You win! Fly on" if self.has_won else "One more pipe to win"
            self.draw_message(ui, text, GREEN)

    def _step_opponent(self, scrolls: bool) -> None:
        if self.policy_error:
            return
        had_crashed = self.opponent_bird.bird.crashed
        with self.catch_policy_error():
            self.opponent_bird.step(scrolls)
        if scrolls and self.opponent_bird.bird.crashed and not had_crashed:
            self.scene.start_crash_effect(self.opponent_bird.bird, shakes=False)
            self.app.play_sound("click")
