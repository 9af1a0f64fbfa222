"""The Marathon mode: stages that get faster and tighter, each with its own scenery."""

from pygame import FRect

from assets.palette import BLUE, GREEN, INSET, MUTED, TEXT
from assets.scenery_palettes import STAGE_PALETTES
from game.app.gameplay.hud import Milestone
from game.app.play.classic import PlayScreen
from game.app.shared import components
from game.app.ui.widgets import Widgets
from game.world.episode import EpisodeSpec
from game.world.modes import MARATHON_STAGE_SCORES, create_marathon_spec

_STAGES = list(zip(MARATHON_STAGE_SCORES, STAGE_PALETTES, strict=True))


class MarathonScreen(PlayScreen):
    title, screen_name = "Marathon", "marathon"
    mode = "marathon"
    has_variant_selectors = False

    @property
    def best_score(self) -> int:
        return self.app.profile.progress.marathon_best

    def save_best_score(self) -> None:
        self.app.profile.update_progress(lambda progress: progress.add_marathon_score(self.score))

    def create_spec(self) -> EpisodeSpec:
        return create_marathon_spec(self.app.get_next_seed())

    def get_milestones(self) -> list[Milestone]:
        stages = [Milestone(score, palette.name, color=BLUE) for score, palette in _STAGES[1:]]
        return stages + super().get_milestones()

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        canvas = ui.canvas
        self.draw_best_score(ui, area, "Your best")
        components.draw_label(canvas, "Stage", (area.x, area.y + 92))
        components.draw_label(canvas, "From pipe", (area.right, area.y + 92), "midright")
        for index, (score, palette) in enumerate(_STAGES):
            row = FRect(area.x, area.y + 106 + 42 * index, area.w, 38)
            is_reached = self.best_score >= score
            canvas.draw_panel(row, INSET, 9)
            canvas.draw_panel((row.x + 5, row.y + 5, 40, 28), palette.sky[1], 6)
            canvas.draw_icon("triangle", (row.x + 22, row.y + 20), 24, palette.rock[1])
            canvas.draw_panel((row.x + 5, row.y + 25, 40, 8), palette.grass[0], 4)
            color = TEXT if is_reached else MUTED
            canvas.draw_text(palette.name, (row.x + 56, row.centery), 16, color, "display")
            if is_reached:
                canvas.draw_icon("check", (row.right - 20, row.centery), 18, GREEN)
            else:
                position = row.right - 12, row.centery
                canvas.draw_text(str(score), position, 14, MUTED, "bold", "midright")
