"""A whole battle as it is played: its rounds, and who flies and throws in each lane."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from game.lab.battle.aim import Aim
from game.lab.battle.attacks import Attacker, AttackStyle, get_style
from game.lab.battle.pressure import create_round_spec
from game.lab.battle.rounds import Lane, Round
from game.lab.evaluation.opponents import Handicap, Opponent, create_rollout
from game.lab.evaluation.rollout import Rollout
from game.lab.versus.opponents import RaceOpponent
from game.world.episode import Episode, EpisodeSpec
from game.world.outcomes import Outcome, decide_battle
from game.world.recording import EpisodeRecording, Mode, join_rounds

# On a built-in opponent's timing error in a race. Tuned with benchmarks/battle.py.
_ERROR_FACTORS = {"Chick": 1.29, "Sparrow": 0.94, "Falcon": 0.96}


def adjust_handicap(opponent: Opponent) -> Opponent:
    """Return `opponent` with the timing error that it has in a battle."""
    mean_error = opponent.handicap.mean_error * _ERROR_FACTORS.get(opponent.name, 1)
    return replace(opponent, handicap=Handicap(mean_error, opponent.handicap.median_score))


class Battle:
    """The first lane is a person's. The second is that of `opponent`, or with None a person's."""

    round: Round
    _rollout: Rollout | None
    _attackers: list[Attacker]

    def __init__(
        self, spec: EpisodeSpec, opponent: RaceOpponent | None, rng: np.random.Generator
    ) -> None:
        """`spec` is the first round's, from `create_round_spec`."""
        self._opponent, self._rng = opponent, rng
        self._rounds: list[tuple[EpisodeSpec, Round]] = []
        self._date: datetime | None = None
        self._start_round(spec)

    @property
    def round_index(self) -> int:
        return len(self._rounds) - 1

    @property
    def round_outcomes(self) -> list[Outcome]:
        """Of the rounds that have ended."""
        return [each.outcome for _, each in self._rounds if each.outcome]

    @property
    def outcome(self) -> Outcome | None:
        return decide_battle(self.round_outcomes)

    @property
    def tick_count(self) -> int:
        return sum(each.tick_count for _, each in self._rounds)

    def start_next_round(self) -> None:
        spec, _ = self._rounds[-1]
        self._start_round(create_round_spec(spec.variant, spec.seed + 1))

    def step(self, flaps: Sequence[bool], aim: Aim) -> None:
        """`flaps` are the people's, and `aim` is the AI's. A policy file can raise FlappyLabError.

        The round then stays as it was, apart from the second lane's simulation.
        """
        first, second = self.round.lanes
        actions = list(map(int, flaps))
        if opponent := self._opponent:
            built_in = opponent.built_in and adjust_handicap(opponent.built_in)
            self._rollout = self._rollout or create_rollout(
                opponent.policy, second.simulation, built_in, self._rng
            )
            actions[1] = int(self._rollout.actions[0])
            self._rollout.step()
        else:
            second.simulation.step(actions[1])
        first.simulation.step(actions[0])
        for lane, action in zip(self.round.lanes, actions, strict=True):
            lane.update(action)
        self._attackers[0].update()
        self._attackers[1].update(aim if opponent else None)

    def record_rounds(self, names: Sequence[str], skins: Sequence[str]) -> EpisodeRecording:
        """Call when the battle has ended or been left, after at least one step."""
        mode: Mode = "battle" if self._opponent else "duelbattle"
        self._date = date = self._date or datetime.now(UTC)
        recordings = []
        for spec, each in self._rounds:
            templates = [
                EpisodeRecording(spec, b"", 0, False, mode, name, date, skin)
                for name, skin in zip(names, skins, strict=True)
            ]
            if each.tick_count:
                recordings.append(each.record_lanes(templates))
        return join_rounds(recordings)

    def _start_round(self, spec: EpisodeSpec) -> None:
        self.round = Round(Lane(Episode(spec).simulation), Lane(Episode(spec).simulation))
        self._rounds.append((spec, self.round))
        self._rollout = None  # the first step creates it, as that calls the policy
        styles = AttackStyle(), get_style(self._opponent.skin if self._opponent else "")
        self._attackers = [
            Attacker(self.round, index, spec.variant, self._rng, style)
            for index, style in enumerate(styles)
        ]
