"""Fits a built-in opponent's handicap to a custom course, between frames."""

from dataclasses import replace
from functools import partial

from game.app.core.app import App
from game.app.core.tasks import FrameTask
from game.app.ui.widgets import Callback
from game.lab.evaluation.handicap_fit import fit_handicap
from game.lab.evaluation.opponents import Handicap
from game.lab.versus.opponents import RaceOpponent
from game.world.rules import GameVariant

type _Key = tuple[str, str]  # an opponent's name and a variant key


class HandicapFitter:
    """A match that starts before the fit has ended uses the opponent's provisional handicap."""

    def __init__(self, app: App, on_change: Callback) -> None:
        self._app, self._on_change = app, on_change
        self._handicaps: dict[_Key, Handicap] = {}
        self._pending_key: _Key | None = None

    def apply_handicap(self, opponent: RaceOpponent, variant: GameVariant) -> RaceOpponent:
        """Return `opponent` with its fitted handicap, if it has one yet."""
        built_in, handicap = opponent.built_in, self._handicaps.get((opponent.name, variant.key))
        if not (built_in and handicap):
            return opponent
        return replace(opponent, built_in=replace(built_in, handicap=handicap))

    def start_fit(self, opponent: RaceOpponent, variant: GameVariant) -> None:
        """It replaces the fit for any other opponent."""
        built_in, key = opponent.built_in, (opponent.name, variant.key)
        if key == self._pending_key:
            return
        self.close()
        if built_in and built_in.is_estimated and key not in self._handicaps:
            self._pending_key = key
            task = FrameTask(fit_handicap(opponent.policy, variant, built_in.character))
            self._app.tasks.submit(task, self, partial(self._save_handicap, key))

    def close(self) -> None:
        self._app.tasks.cancel_tasks(self)
        self._pending_key = None

    def _save_handicap(self, key: _Key, handicap: Handicap) -> None:
        self._handicaps[key], self._pending_key = handicap, None
        self._on_change()
