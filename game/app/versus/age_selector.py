"""The age at which a player's own agent is the opponent."""

from dataclasses import replace
from functools import partial

from game.app.core.app import App
from game.app.core.tasks import FrameTask
from game.app.shared.dialogs import Picker
from game.app.shared.formatting import format_count
from game.app.shared.snapshot_text import describe_age, describe_score, format_age
from game.app.ui.widgets import Action, Callback
from game.lab.agent import Agent, load_agent
from game.lab.versus import ages
from game.lab.versus.opponents import RaceOpponent
from game.world.rules import GameVariant


class AgeSelector:
    """Until the player chooses, the age is the one nearest to their score on the variant."""

    def __init__(self, app: App, on_change: Callback) -> None:
        self._app, self._on_change = app, on_change
        self._key: tuple[str | None, str] | None = None  # a fingerprint and a variant key
        self._ages: list[ages.Age] = []
        self._chosen_index: int | None = None
        self._player_score: float | None = None
        self.is_measuring = False  # the totals are still those of the rules that it trained on

    def apply_age(self, opponent: RaceOpponent, variant: GameVariant) -> RaceOpponent:
        """Return `opponent` at the selected age, or unchanged if it has no snapshots."""
        key = None if opponent.built_in else (opponent.policy.fingerprint, variant.key)
        if key != self._key:
            self.close()
            if key and isinstance(opponent.policy, Agent):
                self._load_ages(opponent.policy, variant)
            self._key = key
        if not self._ages:
            return opponent
        agent = self._ages[self._index].agent
        return replace(opponent, policy=agent, record_key=agent.fingerprint)

    def get_actions(self) -> list[Action]:
        if not self._ages:
            return []
        is_best = self._index == len(self._ages) - 1
        age = "now" if is_best else format_age(self._ages[self._index].agent.metadata)
        return [Action(f"Age: {age}", self._open_picker, "down")]

    def describe_selection(self) -> tuple[str, str] | None:
        """Return a heading and its detail, for the opponent's card."""
        if not self._ages:
            return None
        if self.is_measuring:
            detail = "It learned on another course, so each of its ages is trying this one."
            return "Finding your match…", detail
        detail = f"It flies {self._describe_score(self._index)} a game."
        if self._chosen_index is None and self._player_score is None:
            detail += " That suits a first game on this course."
        elif self._chosen_index is None and self._player_score is not None:
            score = format_count(round(self._player_score), "pipe")
            detail += f" Of all its ages, that is the nearest to your {score}."
        return self._describe_age(self._index), detail

    def close(self) -> None:
        self._app.tasks.cancel_tasks(self)
        self._key, self._ages, self._chosen_index, self.is_measuring = None, [], None, False

    @property
    def _nearest_index(self) -> int:
        return ages.find_nearest_age(self._ages, self._player_score)

    @property
    def _index(self) -> int:
        return self._nearest_index if self._chosen_index is None else self._chosen_index

    def _load_ages(self, agent: Agent, variant: GameVariant) -> None:
        app, is_snapshot = self._app, "snapshot" in agent.metadata.settings
        if not (is_snapshot or agent.reference == agent.name) or not app.store.has_agent(
            agent.name
        ):
            return
        self._ages = ages.list_ages(
            app.store, load_agent(app.store, agent.name) if is_snapshot else agent
        )
        if is_snapshot:  # the player has chosen it
            fingerprints = [age.agent.fingerprint for age in self._ages]
            if agent.fingerprint in fingerprints:
                self._chosen_index = fingerprints.index(agent.fingerprint)
            else:
                self._ages = []
        if not self._ages:
            return
        entries = app.recordings.list_demonstrations()
        self._player_score = ages.compute_player_score(entries, variant)
        if GameVariant(agent.rule_set).rules != variant.rules:
            self.is_measuring = True
            task = FrameTask(ages.measure_ages(self._ages, variant))
            app.tasks.submit(task, self, self._set_measured_ages)

    def _set_measured_ages(self, measured: list[ages.Age]) -> None:
        self._ages, self.is_measuring = measured, False
        self._on_change()

    def _open_picker(self) -> None:
        """Of consecutive ages whose scores read the same, it lists the first."""
        items, previous_score = [], ""
        for index in range(len(self._ages)):
            score, is_nearest = self._describe_score(index), index == self._nearest_index
            is_required = index in (self._index, len(self._ages) - 1) or is_nearest
            if score != previous_score or is_required or self.is_measuring:
                icon, detail = (
                    ("target", f"{score} · your match") if is_nearest else ("bird", score)
                )
                if self.is_measuring:
                    icon, detail = "bird", ""
                choose = partial(self._choose_age, index)
                selected = index == self._index
                items.append(
                    Action(self._describe_age(index), choose, icon, detail, selected=selected)
                )
            previous_score = score
        self._app.open_screen(Picker, "How old is it?", items)

    def _choose_age(self, index: int) -> None:
        self._chosen_index = index
        self._on_change()

    def _describe_age(self, index: int) -> str:
        is_best = index == len(self._ages) - 1
        return "As it is now" if is_best else describe_age(self._ages[index].agent.metadata)

    def _describe_score(self, index: int) -> str:
        return describe_score(self._ages[index].total_score, self._ages[index].crash_count)
