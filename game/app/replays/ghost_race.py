"""A race against a recording, on its pipes. The pipes are known, so it enters no records."""

from collections.abc import Sequence
from functools import partial

from pygame import FRect

from assets.palette import GOLD, GREEN, MUTED, RED
from game.app.core.app import App
from game.app.gameplay.ghosts import Ghost, get_recorded_name
from game.app.gameplay.overlay import Milestone, draw_card
from game.app.gameplay.result_card import Result
from game.app.gameplay.state_machine import GameplayScreen
from game.app.replays.summary import SUMMARY_HEIGHT, draw_summary
from game.app.shared import recording_actions
from game.app.shared.formatting import format_count
from game.app.ui.layout import FontSize
from game.app.ui.widgets import Action, Widgets
from game.world.episode import EpisodeSpec
from game.world.outcomes import Outcome
from game.world.recording import EpisodeRecording, add_opponent

_EXPLANATION = (
    "You fly the very same pipes. Pass one more than this ghost, and you win. It sets no records."
)
_EXPLANATION_HEIGHT = 64
_HEADINGS: dict[Outcome | None, tuple[str, str]] = {
    "win": ("You win!", GREEN),
    "draw": ("A draw", GOLD),
    "loss": ("The ghost wins", RED),
}


class GhostRaceScreen(GameplayScreen):
    title = "Ghost race"
    mode = "ghost"
    has_course_button = False

    def __init__(self, app: App, recording: EpisodeRecording, is_received: bool = False) -> None:
        """`recording` must have a simulated result."""
        self.recording = recording
        self._is_received = is_received
        lane, is_duel = recording.main_lane, recording.mode == "duel"
        self._ghost = Ghost(lane, get_recorded_name(lane, is_received or is_duel), has_tag=True)
        self._scores: list[int] = []  # of the attempts since this screen opened
        self._outcome: Outcome | None = None
        super().__init__(app)

    def create_spec(self) -> EpisodeSpec:
        return self.recording.spec

    def create_ghosts(self) -> list[Ghost]:
        return [self._ghost]

    def create_recording(self) -> EpisodeRecording:
        return add_opponent(super().create_recording(), self._ghost.recording)

    def get_milestones(self) -> list[Milestone]:
        return [Milestone(self._ghost.recording.score + 1, "Beat the ghost", color=GREEN)]

    def get_setup_actions(self) -> Sequence[Action]:
        watch = partial(recording_actions.open_replay, self.app, self.recording, self._is_received)
        return [Action("Watch the ghost", watch, "eye")]

    def get_forfeit_warning(self) -> str:
        is_behind = self.score < self._ghost.recording.score
        return "The race ends at your score so far, so the ghost wins it." if is_behind else ""

    def get_result(self) -> Result:
        heading, color = _HEADINGS[self._outcome]
        player, ghost = self.get_score_rows()
        scores = player, ghost._replace(score=self._ghost.recording.score)
        secondary = *self.get_review_actions(), Action("Send to a friend…", self._send_game, "send")
        attempts = format_count(len(self._scores), "try", "tries")
        detail = f"Your best of {attempts}: {max(self._scores):,}" if self._scores[1:] else ""
        return Result(heading, scores, self.get_restart_action(), secondary, color, detail)

    def save_result(self) -> None:
        self._scores.append(self.score)
        self._outcome = self.create_recording().outcome

    def draw_field(self, ui: Widgets) -> None:
        super().draw_field(ui)
        if self.state == "running" and 0 < self.score - self._ghost.recording.score <= 2:
            self.draw_message(ui, "You win! Fly on", GREEN)

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        if not self._scores:
            column = draw_card(ui.canvas, area, SUMMARY_HEIGHT + _EXPLANATION_HEIGHT, gap=0)
            draw_summary(ui.canvas, column.take(SUMMARY_HEIGHT), self.recording, self._is_received)
            ui.canvas.draw_paragraph(_EXPLANATION, column.rest, FontSize.SMALL, MUTED)

    def _send_game(self) -> None:
        recording_actions.export_recording(self.app, self.create_recording())
