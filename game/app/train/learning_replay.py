"""Replays how an agent learned, from the snapshots of its run."""

from assets.palette import GOLD, MUTED
from game.app.core.app import App, Screen
from game.app.shared import components
from game.app.train import snapshot_timeline as timeline
from game.app.train.snapshot_view import SnapshotView
from game.app.ui.layout import FontSize, Row
from game.app.ui.widgets import Action, Widgets


class LearningReplayScreen(Screen):
    def __init__(self, app: App, name: str) -> None:
        super().__init__(app)
        self.view = SnapshotView(self, name)

    @property
    def is_animating(self) -> bool:
        return True

    def update(self, seconds: float) -> None:
        self.view.update(seconds)

    def draw(self, ui: Widgets) -> None:
        canvas, view = ui.canvas, self.view
        header = components.draw_header(ui, self.app, "See it learn")
        components.draw_details_switch(
            ui, self.app, header.take_last(timeline.DETAILS_SWITCH_WIDTH)
        )
        canvas.draw_text(view.name, header.rest, FontSize.LARGE, GOLD, "display")
        view.draw_field(ui, "None of its snapshots can be read." if view.has_loaded else "")
        if has_map := self.app.profile.preferences.technical_details:
            view.draw_map(canvas)
        view.draw_timeline(ui, timeline.draw_introduction(canvas, view.replay, has_map))
        footer, replay = Row(timeline.FOOTER), view.replay
        caption = "Race this age" if replay and replay.has_user_selection else "Race it"
        race = Action(caption, view.open_race, "flag", style="primary")
        ui.draw_action(footer.take_last(180), race)
        hint = "Move the slider to go back in its training. A bar is bright while its bird flies."
        canvas.draw_text(hint, footer.rest, FontSize.SMALL, MUTED)
