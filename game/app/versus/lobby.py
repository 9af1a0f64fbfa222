"""The Versus screen: the choice of an opponent, beside the race against it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from pygame import FRect

from assets.palette import GREEN, MUTED
from assets.sprites import BirdSkin
from game.app.core.app import App, Screen
from game.app.gameplay.cards import ResultButton
from game.app.routes import Route
from game.app.shared import components
from game.app.shared.dialogs import open_agent_picker
from game.app.ui.widgets import ButtonStyle, Callback, Widgets
from game.app.versus.opponent_list import list_opponents, wrap_policy
from game.app.versus.race import RaceOpponent, RaceScreen
from game.lab.agent import BasePolicy, load_agent
from game.lab.evaluation.opponents import CHARACTERS, DRAW_SCORE, load_opponents
from game.lab.training.options import TrainingOptions
from game.world.rules import CustomRules

_ROW_HEIGHT, _BUTTON_HEIGHT, _GAP = 55, 38, 5


class VersusScreen(RaceScreen):
    title = "Versus"

    def __init__(self, app: App, agent: str | BasePolicy | None = None) -> None:
        """`agent` is a policy, an agent's name or file, or the name of a built-in opponent."""
        self._listed_key = ""  # of the variant that `_opponents` is for
        self._opponents: list[RaceOpponent] = []
        self._was_training = app.training.is_running
        self._selected_name: str | None = None  # of one of `_opponents`
        self._other_policy: BasePolicy | None = None  # replaces the listed opponents
        if isinstance(agent, BasePolicy):
            self._other_policy = agent
        elif agent and _is_reserved_name(app, agent, *CHARACTERS):
            self._selected_name = agent.title()
            if not load_opponents(app.profile.variant):
                app.notifications.show_message(f"{agent.title()} does not fly custom courses.")
        elif agent:
            self._other_policy = load_agent(app.store, agent)
        super().__init__(app)

    def create_opponent(self) -> RaceOpponent:
        app, variant = self.app, self.app.profile.variant
        if self._listed_key != variant.key:
            self._opponents = list_opponents(app.store, variant)
            self._listed_key = variant.key
        if self._other_policy:
            return wrap_policy(self._other_policy, variant)
        if not self._opponents:
            agent = load_agent(app.store, components.DEFAULT_AGENT)
            return replace(wrap_policy(agent, variant), name="Stand-in")
        selected = [each for each in self._opponents if each.name == self._selected_name]
        unbeaten = [each for each in self._opponents if not self.get_record(each).wins]
        opponent = (selected or unbeaten or self._opponents[-1:])[0]
        self._selected_name = opponent.name
        return opponent

    def get_result_buttons(self) -> list[ResultButton]:
        buttons = super().get_result_buttons()
        if self.outcome != "win":
            return buttons
        name, select = "Rival", self._open_rival
        if self.opponent.built_in and self.opponent in self._opponents[:-1]:
            name = self._opponents[self._opponents.index(self.opponent) + 1].name
            select = partial(self._select_opponent, name)
        return [ResultButton(f"Next: {name}", "flag", select), *buttons]

    def update(self, seconds: float) -> None:
        super().update(seconds)
        if self._was_training and not self.app.training.is_running:
            self._listed_key = ""  # the run may have saved an opponent
            if self.state == "ready":
                self.on_resume()
        self._was_training = self.app.training.is_running

    def on_resume(self) -> None:
        self._listed_key = ""
        super().on_resume()

    def draw_left_panel(self, ui: Widgets, area: FRect) -> None:
        components.draw_label(ui.canvas, "Opponent", (area.x, area.y + 6))
        row = FRect(area.x, area.y + 20, area.w, _ROW_HEIGHT)
        for opponent in self._opponents:
            built_in, record = opponent.built_in, self.get_record(opponent)
            detail = "Trained on this course"
            if built_in:
                detail = f"Usually scores about {built_in.handicap.median_score:.0f}"
            select = partial(self._select_opponent, opponent.name)
            is_selected = opponent.record_key == self.opponent.record_key
            _draw_row(ui, row, opponent.name, opponent.skin, detail, select, is_selected)
            if record.wins:
                ui.canvas.draw_icon("check", (row.right - 18, row.y + 18), 18, GREEN)
            row.y += row.h + _GAP
        _draw_row(ui, row, "Rival", "rival", "Learns each time you win", self._open_rival)
        row = row.move_to(y=row.bottom + _GAP, h=_BUTTON_HEIGHT)
        rule_set = self.app.profile.variant.rule_set
        if isinstance(rule_set, CustomRules) and not load_opponents(self.app.profile.variant):
            train = partial(self._train_opponent, rule_set)
            style: ButtonStyle = "row" if self._opponents else "primary"
            ui.draw_button(row, "Train an opponent", train, style, icon="plus")
            row.y += row.h + _GAP
        is_listed = any(each.record_key == self.opponent.record_key for each in self._opponents)
        ui.draw_button(row, "Another agent…", self._open_picker, "row", selected=not is_listed)
        rule = f"The higher score wins. Once you pass {DRAW_SCORE} pipes, you cannot lose."
        ui.canvas.draw_paragraph(rule, (area.x, area.bottom - 40, area.w, 40), 13, MUTED)

    def _select_opponent(self, name: str) -> None:
        self._selected_name, self._other_policy = name, None
        self.reset_game()

    def _open_picker(self) -> None:
        open_agent_picker(self.app, "Race an agent", self._select_agent)

    def _select_agent(self, name: str) -> None:
        self._other_policy = load_agent(self.app.store, name)
        self.reset_game()

    def _open_rival(self) -> None:
        self.app.navigator.open_screen(self.app.create_screen(Route.RIVAL))

    def _train_opponent(self, course: CustomRules) -> None:
        from game.app.train.screen import open_training  # it imports this module

        name = self.app.store.find_unused_name(f"{course.name[:30]} AI")
        open_training(self.app, TrainingOptions(name, custom_rules=course), offers_race=True)
        self._selected_name, self._other_policy = name, None


def create_versus_screen(app: App, agent: str | BasePolicy | None = None) -> Screen:
    """Return the screen of `flappy versus AGENT`."""
    if isinstance(agent, str) and _is_reserved_name(app, agent, "Rival"):
        return app.create_screen(Route.RIVAL)
    return VersusScreen(app, agent)


def _is_reserved_name(app: App, reference: str, *names: str) -> bool:
    """Whether `reference` is one of `names`, and no agent or file has that name."""
    is_match = reference.title() in names
    return is_match and not (app.store.has_agent(reference) or Path(reference).is_file())


def _draw_row(
    ui: Widgets,
    row: FRect,
    name: str,
    skin: BirdSkin,
    detail: str,
    on_select: Callback,
    selected: bool = False,
) -> None:
    ui.draw_button(row, name, on_select, "row", show_caption=False, selected=selected)
    components.draw_bird(ui.canvas, skin, (row.x + 29, row.centery + 2))
    left, width = row.x + 58, row.w - 62
    ui.canvas.draw_text(name, (left, row.y + 18), 17, face="display", width=width - 28)
    ui.canvas.draw_text(detail, (left, row.y + 39), 12, MUTED, width=width)
