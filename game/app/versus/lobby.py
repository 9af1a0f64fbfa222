"""The Versus screen: the choice of an opponent, beside the race against it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pygame import FRect

from assets.palette import GOLD
from game.app.core.app import App
from game.app.gameplay.overlay import MESSAGE_AREA
from game.app.gameplay.result_card import Result
from game.app.routes import Route
from game.app.shared.components import DEFAULT_AGENT
from game.app.shared.dialogs import Picker, open_agent_picker
from game.app.ui.layout import FontSize
from game.app.ui.widgets import Action, Widgets
from game.app.versus import opponent_card
from game.app.versus.race import RaceScreen
from game.app.versus.rival_dialog import RivalDialog, confirm_new_rival
from game.app.versus.rival_session import RivalSession
from game.lab.agent import BasePolicy, load_agent
from game.lab.evaluation.opponents import CHARACTERS, load_opponents
from game.lab.training.options import TrainingOptions
from game.lab.versus import opponents
from game.lab.versus.opponents import RIVAL_NAME, RaceOpponent
from game.world.rules import CustomRules, GameVariant


class VersusScreen(RaceScreen):
    title = "Versus"

    def __init__(
        self, app: App, agent: str | BasePolicy | None = None, variant: GameVariant | None = None
    ) -> None:
        """`agent` is a policy, an agent's name or file, or a built-in opponent's name."""
        self.rival_session: RivalSession | None = None  # while the Rival is the opponent
        self._opponents: list[RaceOpponent] = []
        self._listed_key = ""  # of the variant that `_opponents` is for
        self._selected_name = ""  # of one of `_opponents`
        self._other_policy: BasePolicy | None = None  # replaces the listed opponents
        self._last_raced: tuple[str, str] | None = None  # a variant key and an opponent's name
        self._was_training = app.training.is_running
        initial_variant = variant or app.profile.variant
        if isinstance(agent, BasePolicy):
            self._other_policy = agent
        elif agent and not _is_reserved_name(app, agent):
            self._other_policy = load_agent(app.store, agent)
        elif agent and agent.title() == RIVAL_NAME:
            self.rival_session = RivalSession(app, initial_variant)
        elif agent:
            self._selected_name = agent.title()
            if not load_opponents(initial_variant):
                app.notifications.show_message(f"{agent.title()} does not fly custom courses.")
        super().__init__(app, variant)

    def create_opponent(self) -> RaceOpponent:
        app, variant = self.app, self.variant
        if self._listed_key != variant.key:
            self._opponents = opponents.list_opponents(app.store, variant)
            self._listed_key = variant.key
        if self.rival_session and self.rival_session.rival.variant.key != variant.key:
            self.rival_session.close()
            self.rival_session = RivalSession(app, variant)
        if session := self.rival_session:
            if session.agent:
                return opponents.wrap_rival(session.agent, session.rival.level.level)
            # No race can start, so this policy never acts.
            return RaceOpponent(RIVAL_NAME, load_agent(app.store, DEFAULT_AGENT), None, "rival")
        if self._other_policy:
            return opponents.wrap_policy(self._other_policy)
        if not self._opponents:
            stand_in = opponents.wrap_policy(load_agent(app.store, DEFAULT_AGENT))
            return replace(stand_in, name="Stand-in")
        scores = app.profile.scores
        opponent = opponents.select_opponent(self._opponents, self._selected_name, scores, variant)
        self._selected_name = opponent.name
        return opponent

    def get_setup_actions(self) -> Sequence[Action]:
        actions = [Action(f"Against {self.opponent.name}", self._open_opponent_picker, "down")]
        if session := self.rival_session:
            open_dialog = self.app.make_opener(RivalDialog, session, self.reset_game)
            return [*actions, Action("Its levels…", open_dialog, "list")]
        return actions if self._opponents else [*actions, *self._get_training_actions()]

    def get_result(self) -> Result:
        result = super().get_result()
        if self._has_next_level():
            return replace(result, primary=self.get_restart_action("Next level"))
        if self.outcome == "win" and self.opponent.built_in:
            name = opponents.get_next_name(self._opponents, self.opponent)
            select = self._select_rival if name == RIVAL_NAME else partial(self._select_name, name)
            secondary = [result.primary, *result.secondary]
            return replace(
                result, primary=Action(f"Next: {name}", select, "flag"), secondary=secondary
            )
        return result

    def request_flap(self) -> None:
        if self.rival_session is None or self.rival_session.can_race or self.state != "ready":
            super().request_flap()

    def save_result(self) -> None:
        super().save_result()
        self._last_raced = self.variant.key, self.opponent.name
        if self.rival_session and self.outcome == "win":
            self.rival_session.report_win()

    def update(self, seconds: float) -> None:
        if self._was_training and not self.app.training.is_running:
            self.on_resume()  # the run may have saved an opponent
        self._was_training = self.app.training.is_running
        if session := self.rival_session:
            was_training = session.is_training
            session.update(seconds)
            if was_training and not session.is_training:
                if self._has_next_level():
                    self.app.play_sound("medal")
                self._last_raced = None  # its card says how the training went
                self.on_resume()
        super().update(seconds)

    def on_resume(self) -> None:
        if isinstance(self.variant.rule_set, CustomRules):
            self._listed_key = ""
        super().on_resume()

    def on_close(self) -> None:
        super().on_close()
        self._close_rival()

    def draw_ready(self, ui: Widgets) -> None:
        session = self.rival_session
        if session is None or session.can_race:
            super().draw_ready(ui)
        elif session.is_training:
            ui.canvas.draw_headline("It is practising…", MESSAGE_AREA, FontSize.TITLE, GOLD)
            self.draw_prompt(ui, Action("Wait…", self.request_flap), "It needs a few seconds")
        else:
            start_over = partial(confirm_new_rival, self.app, session, self.reset_game)
            self.draw_prompt(ui, Action("New rival…", start_over), "This one cannot fly")

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        """An opponent is introduced once. The Rival's card returns after each win against it."""
        session, opponent = self.rival_session, self.opponent
        is_new = self.state == "ready" and self._last_raced != (self.variant.key, opponent.name)
        if session and (is_new or self.outcome == "win" or not session.can_race):
            opponent_card.draw_rival_card(ui.canvas, area, session)
        elif is_new:
            opponent_card.draw_opponent_card(ui.canvas, area, opponent, self.variant)

    def _has_next_level(self) -> bool:
        """Whether the Rival of the last race is being replaced, or has been."""
        session = self.rival_session
        if session is None or session.agent is None:
            return False
        return session.is_training or session.record_key != self.opponent.record_key

    def _open_opponent_picker(self) -> None:
        scores, items = self.app.profile.scores, []
        for opponent in self._opponents:
            record = opponent.get_record(scores, self.variant)
            item = Action(
                opponent.name,
                partial(self._select_name, opponent.name),
                "check" if record.wins else "flag",
                opponent_card.summarize_opponent(opponent, record),
                selected=opponent.record_key == self.opponent.record_key,
            )
            items.append(item)
        is_rival, detail = self.rival_session is not None, "Learns each time you win"
        items.append(Action(RIVAL_NAME, self._select_rival, "curve", detail, selected=is_rival))
        choose_agent = partial(open_agent_picker, self.app, "Race an AI", self._select_agent)
        is_other = not any(item.selected for item in items)
        detail = "Yours or ours, flying its best"
        items.append(Action("Another AI…", choose_agent, "list", detail, selected=is_other))
        self.app.open_screen(Picker, "Opponent", [*items, *self._get_training_actions()])

    def _get_training_actions(self) -> list[Action]:
        rule_set = self.variant.rule_set
        if not isinstance(rule_set, CustomRules) or load_opponents(self.variant):
            return []
        return [Action("Train an opponent", partial(self._train_opponent, rule_set), "plus")]

    def _select_name(self, name: str) -> None:
        self._close_rival()
        self._selected_name, self._other_policy = name, None
        self.reset_game()

    def _select_agent(self, name: str) -> None:
        self._other_policy = load_agent(self.app.store, name)
        self._close_rival()
        self.reset_game()

    def _select_rival(self) -> None:
        self.rival_session = self.rival_session or RivalSession(self.app, self.variant)
        self.reset_game()

    def _close_rival(self) -> None:
        if self.rival_session:
            self.rival_session.close()
            self.rival_session = None

    def _train_opponent(self, custom_rules: CustomRules) -> None:
        app = self.app
        name = app.store.find_unused_name(f"{custom_rules.name[:30]} AI")
        app.training.start_run(TrainingOptions(name, custom_rules=custom_rules))
        self._close_rival()
        self._selected_name, self._other_policy = name, None
        app.open_screen(Route.TRAIN)


def _is_reserved_name(app: App, reference: str) -> bool:
    """Whether `reference` names a built-in opponent or the Rival, and no agent or file."""
    is_match = reference.title() in (*CHARACTERS, RIVAL_NAME)
    return is_match and not (app.store.has_agent(reference) or Path(reference).is_file())
