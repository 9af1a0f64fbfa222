"""Base class of the race and Battle: a match against an opponent, and the buttons before it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
from pygame import FRect

from assets.palette import GOLD, GREEN, RED, TEXT
from game.app.core.app import App
from game.app.gameplay.overlay import ScoreRow
from game.app.gameplay.result_card import Result
from game.app.gameplay.state_machine import GameplayScreen
from game.app.routes import Route
from game.app.shared.dialogs import Picker
from game.app.ui.widgets import Action, Widgets
from game.app.versus.opponent_choice import OpponentChoice
from game.errors import FlappyLabError, format_error
from game.lab.achievements import get_match_medal
from game.lab.versus.opponents import MatchMode
from game.world.outcomes import Outcome
from game.world.rules import GameVariant

# Caption, icon and detail.
_MODES = {
    "battle": ("Battle", "flame", "Throw pipes at each other"),
    "race": ("Race", "flag", "The same pipes, and the higher score wins"),
    "stump": ("Stump it", "target", "You place the pipes, and the AI flies"),
}
_HEADINGS: dict[Outcome | None, tuple[str, str]] = {
    "win": ("You win!", GREEN),
    "draw": ("A draw", GOLD),
    "loss": ("You lose", RED),
    None: ("Stopped", TEXT),
}


class VersusScreen(GameplayScreen):
    title = "Versus"
    match_mode: MatchMode
    outcome: Outcome | None  # None until the match ends, and if the opponent's policy failed

    def __init__(self, app: App, choice: OpponentChoice, variant: GameVariant | None) -> None:
        self.choice = choice
        self.rng = np.random.default_rng(app.seed)
        self._owns_choice = True
        choice.on_select, choice.on_refresh = self.select_opponent, self.on_resume
        super().__init__(app, variant)

    def draw_match(self, ui: Widgets) -> None:
        """Draw the field, in every state."""
        super().draw_field(ui)

    def select_opponent(self) -> None:
        self.reset_game()

    def reset_game(self) -> None:
        super().reset_game()
        self.opponent = self.choice.create_opponent(self.variant, self.match_mode)
        self.outcome = None
        self.policy_error = ""

    def get_setup_actions(self) -> Sequence[Action]:
        mode = Action(_MODES[self.match_mode][0], self._open_mode_picker, "down")
        return [mode, *self.get_opponent_actions()]

    def get_opponent_actions(self) -> list[Action]:
        against = Action(f"Against {self.opponent.name}", self.open_opponent_picker, "down")
        return [against, *self.choice.get_extra_actions()]

    def open_opponent_picker(self) -> None:
        self.choice.open_picker()

    def create_result(self, scores: Sequence[ScoreRow]) -> Result:
        heading, color = _HEADINGS[self.outcome]
        detail = ""
        if self.opponent.record_key:
            record = self.opponent.get_record(self.app.profile.scores, self.episode.spec.variant)
            detail = f"Won {record.wins:,}, drawn {record.draws:,}, lost {record.losses:,}"
        restart, review = self.get_restart_action("Rematch"), self.get_review_actions()
        medal = get_match_medal(self.opponent.mode_record_key, self.episode.spec.variant.key)
        result = Result(
            heading,
            scores,
            restart,
            review,
            color,
            detail,
            medal if self.outcome == "win" else None,
        )
        if next_action := self.choice.get_next_action(self.outcome):
            rematch = [] if self.choice.rival_session else [restart]
            return replace(result, primary=next_action, secondary=[*rematch, *review])
        return result

    def save_outcome(self, outcome: Outcome | None) -> None:
        self.outcome = outcome
        if outcome:
            self.app.play_sound("lose" if outcome == "loss" else "win")
        key, variant_key = self.opponent.mode_record_key, self.episode.spec.variant.key
        if key and outcome:
            self.app.profile.update_scores(
                lambda scores: scores.add_match(variant_key, key, outcome)
            )
        self.choice.report_outcome(outcome)

    @contextmanager
    def catch_policy_error(self) -> Iterator[None]:
        """A user's policy file can fail on any tick. Show its error, and call it no more."""
        try:
            yield
        except FlappyLabError as error:
            self.policy_error = format_error(error)
            self.app.notifications.show_error(self.policy_error)

    def request_flap(self) -> None:
        if self.policy_error:
            self.app.notifications.show_error(self.policy_error)
        elif self.choice.can_start or self.state != "ready":
            super().request_flap()
        elif session := self.choice.rival_session:
            session.end_practice()

    def update(self, seconds: float) -> None:
        self.choice.update(seconds)
        super().update(seconds)

    def on_resume(self) -> None:
        self.choice.invalidate_list()
        super().on_resume()

    def on_close(self) -> None:
        super().on_close()
        if self._owns_choice:
            self.choice.close()

    def draw_field(self, ui: Widgets) -> None:
        session = self.choice.rival_session
        if session and session.practice and self.is_configurable:
            session.draw_practice(ui)
        else:
            self.draw_match(ui)

    def draw_ready(self, ui: Widgets) -> None:
        if (session := self.choice.rival_session) and session.is_training:
            session.hold_default_focus(ui)
        elif prompt := self.choice.get_prompt():
            self.draw_prompt(ui, *prompt)
        else:
            self.draw_start_prompt(ui)

    def draw_start_prompt(self, ui: Widgets) -> None:
        super().draw_ready(ui)

    def draw_side_panel(self, ui: Widgets, area: FRect) -> None:
        self.choice.draw_card(ui.canvas, area, self.state == "ready", self.outcome)

    def _open_mode_picker(self) -> None:
        items = [
            Action(caption, partial(self._select_mode, mode), icon, detail)
            for mode, (caption, icon, detail) in _MODES.items()
        ]
        index = list(_MODES).index(self.match_mode)
        items[index] = replace(items[index], callback=lambda: None, selected=True)
        self.app.open_screen(Picker, "Versus", items)

    def _select_mode(self, mode: str) -> None:
        screen = self.app.create_screen(Route.VERSUS, self.choice, self._variant, mode)
        if isinstance(screen, VersusScreen):
            self._owns_choice = False
            self.app.navigator.replace_screen(screen)
        else:  # Stump it has its own AI, and Back returns here
            self.app.navigator.open_screen(screen)
