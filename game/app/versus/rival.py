"""The player races the Rival, which trains to its next level after each of the player's wins."""

from pygame import FRect

from assets.palette import GOLD, GREEN
from game.app.core.app import App
from game.app.gameplay.hud import FIELD
from game.app.shared.dialogs import ConfirmDialog, NameDialog
from game.app.shared.legacy import split_columns
from game.app.ui.widgets import Widgets
from game.app.versus import rival_panels
from game.app.versus.race import RaceOpponent, RaceScreen
from game.app.versus.rival_session import RivalSession
from game.lab.agent import load_agent
from game.lab.evaluation.opponents import STRONGEST_AGENT
from game.lab.training.rival import find_highest_level_beaten, get_record_key


class RivalScreen(RaceScreen):
    title = "Rival"

    def __init__(self, app: App) -> None:
        self.session = RivalSession(app)
        super().__init__(app)

    @property
    def is_animating(self) -> bool:
        return super().is_animating or self.session.is_training

    @property
    def can_race(self) -> bool:
        return self.session.agent is not None and not self.session.is_training

    def create_opponent(self) -> RaceOpponent:
        if self.session.rival.variant.key != self.app.profile.variant.key:
            self.session.close()
            self.session = RivalSession(self.app)
        agent = self.session.agent
        if agent is None:  # no race can start, so this policy never acts
            return RaceOpponent("Rival", load_agent(self.app.store, STRONGEST_AGENT), "rival")
        level = self.session.rival.level.level
        return RaceOpponent(f"Level {level}", agent, "rival", get_record_key(level))

    def on_close(self) -> None:
        super().on_close()
        self.session.close()

    def request_flap(self) -> None:
        if self.can_race or self.state != "ready":
            super().request_flap()

    def save_result(self) -> None:
        super().save_result()
        if self.outcome == "win":
            self.session.report_win()

    def update(self, seconds: float) -> None:
        session = self.session
        was_training = session.is_training
        session.update(seconds)
        if was_training and not session.is_training:
            if self._has_next_level():
                self.app.play_sound("medal")
            if self.state == "ready":
                self.reset_game()
        self.restart_caption = "Next level" if self._has_next_level() else "Rematch"
        super().update(seconds)

    def draw_ready(self, ui: Widgets) -> None:
        if self.can_race:
            super().draw_ready(ui)
        elif self.session.is_training:
            ui.canvas.draw_headline("It is practising…", (FIELD.centerx, 170), 36, GOLD)
            # The default control takes the flap keys, which would otherwise press Back.
            area = FIELD.centerx - 80, 410, 160, 52
            ui.draw_button(area, "Wait…", self.request_flap, default=True)

    def draw_over_field(self, ui: Widgets) -> None:
        super().draw_over_field(ui)
        if self.state == "over" and self.is_configurable and self._has_next_level():
            is_training, level = self.session.is_training, self.session.rival.level.level
            text = "It is practising…" if is_training else f"It is back, at level {level}!"
            ui.canvas.draw_headline(text, (FIELD.centerx, 82), 26, GOLD if is_training else GREEN)

    def draw_left_panel(self, ui: Widgets, area: FRect) -> None:
        rival = self.session.rival
        record = find_highest_level_beaten(self.app.profile.scores, rival.variant)
        rival_panels.draw_levels(ui.canvas, area, rival, record)
        keep_rect, restart_rect = split_columns(area.move_to(y=area.bottom - 36, h=36), 2)
        ui.draw_button(keep_rect, "Keep it…", self._ask_for_name, enabled=self.can_race)
        ui.draw_button(restart_rect, "New rival…", self._confirm_start_over)

    def draw_right_panel(self, ui: Widgets, area: FRect) -> None:
        rival_panels.draw_status(ui.canvas, area, self.session)

    def _has_next_level(self) -> bool:
        """Whether the opponent of the last race is being replaced, or has been."""
        agent = self.session.agent
        if agent is None:
            return False
        key = get_record_key(self.session.rival.level.level)
        return self.session.is_training or key != self.opponent.record_key

    def _ask_for_name(self) -> None:
        app, rival = self.app, self.session.rival

        def keep_agent(name: str) -> None:
            app.notifications.show_message(
                f"{rival.keep_as_agent(app.store, name)} is now in Agents."
            )

        name = app.store.find_unused_name(f"rival-level-{rival.level.level}")
        app.navigator.open_screen(
            NameDialog(app, "Keep this level as an agent", name, "Keep", keep_agent)
        )

    def _confirm_start_over(self) -> None:
        def start_over() -> None:
            self.session.start_over()
            self.reset_game()

        detail = (
            "This rival forgets all that it has learned, and is level 1 again. Your record stays."
        )
        self.app.navigator.open_screen(
            ConfirmDialog(self.app, "Start over?", detail, "Start over", start_over, "danger")
        )
