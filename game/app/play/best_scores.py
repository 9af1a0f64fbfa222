"""The dialog that shows all of the player's best scores."""

from assets.palette import GOLD, MUTED, TEXT
from game.app.core.app import App
from game.app.shared import components, formatting
from game.app.shared.dialogs import Dialog
from game.app.ui.widgets import Widgets
from game.world.rules import SPACINGS, GameVariant

_ROW_HEIGHT, _COLUMN_WIDTH = 32, 130


class BestScoresDialog(Dialog):
    size = (480, 380)
    cancel_caption = "Close"

    def __init__(self, app: App) -> None:
        super().__init__(app, "Your best scores")

    def draw_body(self, ui: Widgets) -> None:
        canvas, body, app = ui.canvas, self.body, self.app
        rows = {
            f"Classic, {name}": [
                app.profile.scores.best.get(GameVariant(difficulty, spacing).key, 0)
                for spacing in SPACINGS
            ]
            for difficulty, name in formatting.DIFFICULTY_NAMES.items()
        }
        rows["Marathon"] = [app.profile.progress.marathon_best]
        rows["Daily"] = [max(app.profile.progress.daily_best.values(), default=0)]
        columns = body.right - _COLUMN_WIDTH, body.right
        for x, name in zip(columns, formatting.SPACING_NAMES.values(), strict=True):
            components.draw_label(canvas, name, (x, body.y + 12), "midright")
        for index, (name, scores) in enumerate(rows.items()):
            y = body.y + 44 + _ROW_HEIGHT * index
            canvas.draw_text(name, (body.x, y), 15, TEXT)
            for x, score in zip(columns, scores, strict=False):
                text, color = (f"{score:,}", GOLD) if score else ("–", MUTED)
                canvas.draw_text(text, (x, y), 19, color, "display", "midright", _COLUMN_WIDTH - 10)
