"""The choice of an opponent, which the race and Battle share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pygame import FRect

from game.app.core.app import App
from game.app.routes import Route
from game.app.shared.components import DEFAULT_AGENT
from game.app.shared.dialogs import Picker, open_agent_picker
from game.app.ui.canvas import Canvas
from game.app.ui.widgets import Action, Callback
from game.app.versus import opponent_card
from game.app.versus.age_selector import AgeSelector
from game.app.versus.handicap_fitter import HandicapFitter
from game.app.versus.rival_dialog import RivalDialog, confirm_new_rival
from game.app.versus.rival_session import RivalSession
from game.lab.agent import BasePolicy, load_agent
from game.lab.evaluation.opponents import CHARACTERS, load_opponents
from game.lab.versus import opponents
from game.lab.versus.opponents import RIVAL_NAME, MatchMode, RaceOpponent
from game.world.outcomes import Outcome
from game.world.rules import CustomRules, GameVariant


class OpponentChoice:
    """It outlives a screen when the player changes the mode. The screen sets both callbacks."""

    opponent: RaceOpponent  # the last result of `create_opponent`
    on_select: Callback  # the player has chosen: start over
    on_refresh: Callback  # the opponent has changed by itself: start over unless a match has begun

    def __init__(self, app: App, agent: str | BasePolicy | None, variant: GameVariant) -> None:
        """`agent` is a policy, an agent's name or file, or a built-in opponent's name."""
        self.rival_session: RivalSession | None = None  # while the Rival is the opponent
        self.ages = AgeSelector(app, lambda: self.on_refresh())
        self._fitter = HandicapFitter(app, lambda: self.on_refresh())
        self._app = app
        self._variant = variant
        self._mode: MatchMode = "race"
        self._opponents: list[RaceOpponent] = []
        self._listed_key = ""  # of the variant that `_opponents` is for
        self._selected_name = ""  # of one of `_opponents`
        self._other_policy: BasePolicy | None = None  # replaces the listed opponents
        self._last_match: tuple[str | None, ...] | None = None  # see `_match_key`
        self._was_training = app.training.is_running
        if isinstance(agent, BasePolicy):
            self._other_policy = agent
        elif agent and not _is_reserved_name(app, agent):
            self._other_policy = load_agent(app.store, agent)
        elif agent and agent.title() == RIVAL_NAME:
            self.rival_session = RivalSession(app, variant)
        elif agent:
            self._selected_name = agent.title()

    @property
    def can_start(self) -> bool:
        session = self.rival_session
        return session is None or (session.can_race and not session.practice)

    @property
    def is_new(self) -> bool:
        """Whether the opponent has yet to be introduced."""
        return self._last_match != self._match_key

    def create_opponent(self, variant: GameVariant, mode: MatchMode) -> RaceOpponent:
        """Call before each match."""
        self._variant, self._mode = variant, mode
        self.opponent = replace(self.ages.apply_age(self._load_opponent(), variant), mode=mode)
        self._fitter.start_fit(self.opponent, variant)
        return self.opponent

    def get_extra_actions(self) -> list[Action]:
        """Return the buttons that follow the one that opens the picker."""
        if session := self.rival_session:
            open_dialog = self._app.make_opener(RivalDialog, session, self.on_select)
            return [Action("Its levels…", open_dialog, "list")]
        return self.ages.get_actions()

    def get_next_action(self, outcome: Outcome | None) -> Action | None:
        """Return what leads to a stronger opponent after a match, if anything does."""
        if self._has_next_level():
            return Action("Next level", self._select_next_level, "restart")
        if outcome == "win" and self.opponent.built_in:
            name = opponents.get_next_name(self._opponents, self.opponent)
            select = self._select_rival if name == RIVAL_NAME else partial(self._select_name, name)
            return Action(f"Next: {name}", select, "flag")
        return None

    def get_prompt(self) -> tuple[Action, str] | None:
        """Return the button and the hint that replace Flap, while no match can start."""
        session = self.rival_session
        if session is None or self.can_start:
            return None
        if session.practice:
            return Action("Take it on", session.end_practice, "flag"), ""
        start_over = partial(confirm_new_rival, self._app, session, self.on_select)
        return Action("New rival…", start_over), "This one cannot fly"

    def report_outcome(self, outcome: Outcome | None) -> None:
        self._last_match = self._match_key
        if self.rival_session and outcome == "win":
            self.rival_session.report_win()

    def update(self, seconds: float) -> None:
        if self._was_training and not self._app.training.is_running:
            self.on_refresh()  # the run may have saved an opponent
        self._was_training = self._app.training.is_running
        if session := self.rival_session:
            was_training = session.is_training
            session.update(seconds)
            if was_training and not session.is_training:
                if self._has_next_level():
                    self._app.play_sound("medal")
                self._last_match = None  # its card says how the training went
                self.on_refresh()

    def invalidate_list(self) -> None:
        """Call when the stored agents may have changed."""
        if isinstance(self._variant.rule_set, CustomRules):
            self._listed_key = ""

    def close(self) -> None:
        self.ages.close()
        self._fitter.close()
        self._close_rival()

    def draw_card(
        self, canvas: Canvas, area: FRect, is_ready: bool, outcome: Outcome | None
    ) -> None:
        """An opponent is introduced once. The Rival's card returns after each win against it."""
        session, is_new = self.rival_session, is_ready and self.is_new
        if session and (is_new or outcome == "win" or not self.can_start):
            opponent_card.draw_rival_card(canvas, area, session)
        elif is_new:
            age = self.ages.describe_selection()
            opponent_card.draw_opponent_card(canvas, area, self.opponent, self._variant, age)

    def open_picker(self, extra_items: Sequence[Action] = ()) -> None:
        """If one of `extra_items` is selected, no AI is."""
        scores, items = self._app.profile.scores, []
        for opponent in self._get_candidates():
            record = opponent.get_record(scores, self._variant)
            item = Action(
                opponent.name,
                partial(self._select_name, opponent.name),
                "check" if record.wins else "flag",
                opponent_card.summarize_opponent(opponent, record),
                selected=opponent.name == self.opponent.name and not self._other_policy,
            )
            items.append(item)
        is_rival, detail = self.rival_session is not None, "Learns each time you win"
        items.append(Action(RIVAL_NAME, self._select_rival, "curve", detail, selected=is_rival))
        choose_agent = partial(open_agent_picker, self._app, "Take on an AI", self._select_agent)
        is_other = not any(item.selected for item in items)
        detail = "Ours, or yours at any age"
        items.append(Action("Another AI…", choose_agent, "list", detail, selected=is_other))
        if any(item.selected for item in extra_items):
            items = [replace(item, selected=False) for item in items]
        items += [*extra_items, *self._get_training_actions()]
        self._app.open_screen(Picker, "Opponent", items)

    @property
    def _match_key(self) -> tuple[str | None, ...]:
        return self._mode, self._variant.key, self.opponent.name, self.opponent.record_key

    def _load_opponent(self) -> RaceOpponent:
        app, variant = self._app, self._variant
        if self._listed_key != variant.key:
            self._opponents = opponents.list_opponents(app.store, variant)
            self._listed_key = variant.key
        if self.rival_session and self.rival_session.rival.variant.key != variant.key:
            self.rival_session.close()
            self.rival_session = RivalSession(app, variant)
        if session := self.rival_session:
            if session.agent:
                return opponents.wrap_rival(session.agent, session.rival.level.level)
            # No match can start, so this policy never acts.
            return RaceOpponent(RIVAL_NAME, load_agent(app.store, DEFAULT_AGENT), None, "rival")
        if self._other_policy:
            return opponents.wrap_policy(self._other_policy)
        candidates, scores = self._get_candidates(), app.profile.scores
        opponent = opponents.select_opponent(candidates, self._selected_name, scores, variant)
        self._selected_name = opponent.name
        return opponent

    def _get_candidates(self) -> list[RaceOpponent]:
        fitted = (self._fitter.apply_handicap(each, self._variant) for each in self._opponents)
        return [replace(each, mode=self._mode) for each in fitted]

    def _has_next_level(self) -> bool:
        """Whether the Rival of the last match is being replaced, or has been."""
        session = self.rival_session
        if session is None or session.agent is None:
            return False
        return session.is_training or session.record_key != self.opponent.record_key

    def _get_training_actions(self) -> list[Action]:
        rule_set = self._variant.rule_set
        if not isinstance(rule_set, CustomRules) or load_opponents(self._variant):
            return []
        return [Action("Train an opponent", partial(self._train_opponent, rule_set), "plus")]

    def _select_name(self, name: str) -> None:
        self._close_rival()
        self._selected_name, self._other_policy = name, None
        self.on_select()

    def _select_agent(self, name: str) -> None:
        self._other_policy = load_agent(self._app.store, name)
        self._close_rival()
        self.on_select()

    def _select_rival(self) -> None:
        self.rival_session = self.rival_session or RivalSession(self._app, self._variant)
        self.on_select()

    def _select_next_level(self) -> None:
        if self.rival_session:
            self.rival_session.end_practice()
        self.on_select()

    def _close_rival(self) -> None:
        if self.rival_session:
            self.rival_session.close()
            self.rival_session = None

    def _train_opponent(self, custom_rules: CustomRules) -> None:
        name = self._app.training.start_opponent_run(custom_rules)
        self._close_rival()
        self._selected_name, self._other_policy = name, None
        self._app.open_screen(Route.TRAIN)


def _is_reserved_name(app: App, reference: str) -> bool:
    """Whether `reference` names a built-in opponent or the Rival, and no agent or file."""
    is_match = reference.title() in (*CHARACTERS, RIVAL_NAME)
    return is_match and not (app.store.has_agent(reference) or Path(reference).is_file())
