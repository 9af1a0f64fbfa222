"""Chooses the pipe that a charged bird throws."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from game.lab.battle.aim import Aim
from game.lab.battle.fairness import WARNING_TICKS, is_attack_fair
from game.lab.battle.pressure import get_pass_ticks, scale_smallest_gap
from game.lab.battle.rounds import ATTACK_COST, Lane, Round
from game.world.recording import ATTACK_KINDS, Attack, AttackKind
from game.world.rules import (
    BIRD_X,
    FIELD_WIDTH,
    GROUND_Y,
    PIPE_WIDTH,
    TICKS_PER_SECOND,
    GameVariant,
)

_SQUEEZE_SLACK_FRACTION = 0.35
_EXTRA_SIZE_BY_TICK = (0, 40 * TICKS_PER_SECOND), (65, 0)  # early attacks are gentler
_SHIFTED_EXTRA_SIZE = 10  # of a drop or a climb, over a squeeze
_SHIFT_PIXELS, _MIN_SHIFT_PIXELS = 100, 40  # from the centre of the gap before
_MIN_PIPE_LENGTH = 24
_STRENGTHS = 1, 0.7, 0.45  # tried in this order, until one is fair
_MAX_QUEUED_COUNT = 3


class AttackStyle(NamedTuple):
    """How a bird spends its charge. Every pipe costs the same."""

    description: str = "throws a pipe as soon as it can."  # it follows the name
    favorite_kind: AttackKind | None = None
    burst_length: int = 1  # it saves up for this many pipes in a row


_STYLES = {  # by skin
    "chick": AttackStyle("throws at once, and likes climbs.", "climb"),
    "sparrow": AttackStyle("throws at once, and likes drops.", "drop"),
    "falcon": AttackStyle("saves up, then throws two in a row.", None, 2),
    "champion": AttackStyle("saves up for three in a row, and likes squeezes.", "squeeze", 3),
    "rival": AttackStyle("throws at once, and likes squeezes.", "squeeze"),
}


def get_style(skin: str) -> AttackStyle:
    return _STYLES.get(skin, AttackStyle())


class Attacker:
    """Throws for the lane at `lane_index`, be it a person's or an AI's."""

    def __init__(
        self,
        battle_round: Round,
        lane_index: int,
        variant: GameVariant,
        rng: np.random.Generator,
        style: AttackStyle,
    ) -> None:
        self._round, self._lane_index = battle_round, lane_index
        self._rng, self._style = rng, style
        self._pass_ticks = get_pass_ticks(variant)
        visible_distance = FIELD_WIDTH + PIPE_WIDTH - BIRD_X
        self._lead_ticks = (
            math.ceil(visible_distance / variant.rules.pipe_speed) + WARNING_TICKS + 1
        )
        self._remaining_count = 0  # of the current burst
        self._pipe_index = -1  # that `_candidates` are for
        self._candidates: list[tuple[AttackKind, tuple[int, int]]] = []

    def update(self, aim: Aim | None = None) -> None:
        """Call after each tick. Only an AI has an `aim`.

        The two attackers take turns, so a tick has at most one search.
        """
        battle_round, tick = self._round, self._round.tick_count
        lane, target = (
            battle_round.lanes[self._lane_index],
            battle_round.lanes[1 - self._lane_index],
        )
        if not self._remaining_count and lane.charge >= ATTACK_COST * self._style.burst_length:
            self._remaining_count = self._style.burst_length
        is_ready = self._remaining_count and tick % 2 == self._lane_index
        if not is_ready or target.is_shielded or battle_round.is_over:
            return
        hidden_index = bisect_left(self._pass_ticks, tick + self._lead_ticks)
        pipe_index = max(hidden_index, target.attacks[-1].pipe_index + 1 if target.attacks else 1)
        if pipe_index >= min(hidden_index + _MAX_QUEUED_COUNT, len(self._pass_ticks) - 1):
            return
        if pipe_index != self._pipe_index:
            self._pipe_index = pipe_index
            self._candidates = list_candidates(target, pipe_index, self._rank_kinds(aim))
        if not self._candidates:
            return
        kind, (top, size) = self._candidates.pop(0)
        attack = Attack(tick, pipe_index, top, size, kind, aim is not None and aim.weakness == kind)
        tick_count = self._pass_ticks[pipe_index + 1] - tick
        if is_attack_fair(target.simulation, target.env_index, attack, tick_count):
            battle_round.apply_attack(1 - self._lane_index, attack)
            self._remaining_count -= 1

    def _rank_kinds(self, aim: Aim | None) -> list[AttackKind]:
        """A known weakness is first. Otherwise the order is drawn, by the aim and the style."""
        scores = aim.sample_crash_rates(self._rng) if aim else self._rng.random(3)
        weakness = aim.weakness if aim else None
        ranks = {
            kind: (kind == weakness, score * (1 + 2 * (kind == self._style.favorite_kind)))
            for kind, score in zip(ATTACK_KINDS, scores, strict=True)
        }
        return sorted(ranks, key=ranks.__getitem__, reverse=True)


def list_candidates(
    target: Lane, pipe_index: int, kinds: list[AttackKind]
) -> list[tuple[AttackKind, tuple[int, int]]]:
    """Return each kind's (gap top, gap size), hardest first. None is wider than the base pipe."""
    rules = target.simulation.rules
    previous, base = target.simulation.get_gaps(target.env_index, pipe_index + 1)[-2:, :2].tolist()
    previous_center, base_size = sum(previous) // 2, base[1] - base[0]
    extra_size = round(np.interp(target.tick_count, *_EXTRA_SIZE_BY_TICK))
    candidates = []
    for kind in kinds:
        direction = {"drop": 1, "climb": -1, "squeeze": 0}[kind]
        for strength in _STRENGTHS:
            size = scale_smallest_gap(rules, 1 - strength * (1 - _SQUEEZE_SLACK_FRACTION))
            size = min(size + extra_size + _SHIFTED_EXTRA_SIZE * abs(direction), base_size)
            top = previous_center + round(direction * strength * _SHIFT_PIXELS) - size // 2
            top = max(min(max(top, _MIN_PIPE_LENGTH), GROUND_Y - _MIN_PIPE_LENGTH - size), 0)
            shift = direction * (top + size // 2 - previous_center)
            if shift >= _MIN_SHIFT_PIXELS if direction else size < base_size:
                candidates.append((kind, (top, size)))
    return candidates
