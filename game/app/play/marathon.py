"""The Marathon mode: stages that get faster and tighter, each with its own scenery."""

from assets.palette import BLUE
from assets.scenery_palettes import STAGE_PALETTES
from game.app.gameplay.overlay import Milestone
from game.app.play.classic import PlayScreen
from game.app.routes import Route
from game.world.episode import EpisodeSpec
from game.world.modes import MARATHON_STAGE_SCORES, create_marathon_spec

_STAGE_MILESTONES = [
    Milestone(score, f"Reach {palette.name}", color=BLUE)
    for score, palette in zip(MARATHON_STAGE_SCORES, STAGE_PALETTES, strict=True)
]


class MarathonScreen(PlayScreen):
    title, route = "Marathon", Route.MARATHON
    mode = "marathon"
    has_course_button = False

    @property
    def best_score(self) -> int:
        return self.app.profile.progress.marathon_best

    def save_best_score(self, score: int) -> None:
        self.app.profile.update_progress(lambda progress: progress.add_marathon_score(score))

    def create_spec(self) -> EpisodeSpec:
        return create_marathon_spec(self.app.get_next_seed())

    def get_milestones(self) -> list[Milestone]:
        return _STAGE_MILESTONES + super().get_milestones()
