"""The Classic mode, and what the single-player modes share: medals, best scores and ghosts."""

from contextlib import suppress

from assets.palette import GOLD, GREEN, TEXT
from game.app.core.app import App
from game.app.gameplay.ghosts import MAX_GHOST_COUNT, Ghost, get_recorded_name
from game.app.gameplay.overlay import Milestone
from game.app.gameplay.result_card import Result
from game.app.gameplay.state_machine import GameplayScreen
from game.app.play.mode_picker import get_mode_action
from game.app.routes import Route
from game.app.ui.widgets import Action
from game.errors import FlappyLabError
from game.lab.achievements import MEDAL_THRESHOLDS, get_medal
from game.world.recording import Mode


class PlayScreen(GameplayScreen):
    title, route = "Classic", Route.PLAY
    mode: Mode = "classic"

    def __init__(self, app: App) -> None:
        self._entries = app.recordings.list_entries()
        super().__init__(app)

    @property
    def best_score(self) -> int:
        return self.app.profile.scores.best.get(self.episode.spec.variant.key, 0)

    def save_best_score(self, score: int) -> None:
        key = self.episode.spec.variant.key
        self.app.profile.update_scores(lambda scores: scores.add_score(key, score))

    def describe_best_score(self) -> str:
        return f"Your best is {self.best_score:,}."

    def get_setup_actions(self) -> list[Action]:
        return [get_mode_action(self.app, self.route)]

    def get_milestones(self) -> list[Milestone]:
        best = self._previous_best
        milestones = [Milestone(best + 1, f"Beat your best, {best:,}", color=GREEN)] if best else []
        return milestones + [
            Milestone(score, f"{name} medal", name)
            for name, score in MEDAL_THRESHOLDS.items()
            if score > best
        ]

    def get_result(self) -> Result:
        is_best, medal = self.score > self._previous_best, get_medal(self.score)
        details = [f"{medal} medal."] if medal else []
        if not self.best_score:
            details.append("Fly through a gap to score.")
        elif not is_best:
            details.append(self.describe_best_score())
        elif self._previous_best:
            details.append(f"Your best was {self._previous_best:,}.")
        return Result(
            "New best!" if is_best else "Game over",
            self.get_score_rows()[:1],
            self.get_restart_action(),
            self.get_review_actions(),
            GOLD if is_best else TEXT,
            " ".join(details),
            medal,
        )

    def create_ghosts(self) -> list[Ghost]:
        digest = self.episode.spec.digest
        attempts = [
            e for e in reversed(self._entries) if e.spec_digest == digest and e.mode != "duel"
        ]
        ranking = sorted(enumerate(attempts, 1), key=lambda pair: -pair[1].score)
        ghosts: list[Ghost] = []
        for number, entry in ranking[:MAX_GHOST_COUNT]:
            with suppress(FlappyLabError):  # History reports a damaged file
                recording = entry.read_recording()
                name = get_recorded_name(recording, True) if entry.is_received else f"Try {number}"
                ghosts.append(Ghost(recording, name, has_tag=not ghosts))
        return ghosts

    def reset_game(self) -> None:
        super().reset_game()
        self._previous_best = self.best_score

    def pause_game(self) -> None:
        """A paused game may never be resumed, and a kill allows no save."""
        super().pause_game()
        self.save_result()

    def save_result(self) -> None:
        if self.score > self.best_score:
            self.save_best_score(self.score)

    def save_recording(self) -> None:
        super().save_recording()
        if self.saved_entry:
            self._entries.insert(0, self.saved_entry)

    def on_resume(self) -> None:
        self._entries = self.app.recordings.list_entries()
        super().on_resume()
