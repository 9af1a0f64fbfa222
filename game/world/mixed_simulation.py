"""A simulation in which each episode has its own rules, to train one agent on many."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from game.world.pipe_schedule import ConcatenatedSchedule
from game.world.rules import SPACINGS, BoolArray, GameRules, IntArray, Spacing
from game.world.seeds import SeedArray, compute_random_bits
from game.world.simulation import EnvIndices, PipeSequence, Simulation

MIXED_EPISODE_TICKS = 400  # training truncates its episodes here, so that their rules change
_RETRY_PROBABILITY = 0.85
_RULES_COUNTER = np.array([2**47])  # beyond the counters of the pipes, before those of the ticks
_ARRAY_FIELDS = (
    *("gravity", "flap_velocity", "max_velocity", "velocity_range"),
    *("gust_probability", "sticky_probability"),
)


class RuleTable:
    """Many rules as arrays, each with its gap pool. An episode draws one of them uniformly."""

    def __init__(self, all_rules: Sequence[GameRules], gap_pools: Sequence[IntArray]) -> None:
        self.all_rules = all_rules
        self.schedule = ConcatenatedSchedule(all_rules)
        self.gap_pool = np.concatenate(gap_pools)
        self.pool_sizes = np.array([len(pool) for pool in gap_pools], np.uint64)
        self.pool_starts = self.pool_sizes.cumsum() - self.pool_sizes
        self._arrays = {
            name: np.array([getattr(rules, name) for rules in all_rules]).T
            for name in _ARRAY_FIELDS
        }
        # `Simulation` only tests whether these are 0. The schedule has each amplitude.
        self._flags = {
            name: max(getattr(rules, name) for rules in all_rules)
            for name in ("has_chance", "gap_amplitude")
        }

    def select_rules(self, indices: IntArray) -> GameRules:
        """Return a stand-in for `GameRules` whose values are arrays, which the physics accepts."""
        arrays = {name: array.take(indices, axis=-1) for name, array in self._arrays.items()}
        return cast(GameRules, SimpleNamespace(**arrays, **self._flags))


class MixedSimulation(Simulation):
    """Each episode is the one that `Simulation` would give for its seed and its rules.

    The seed selects the rules. After an early crash they usually stay, so that most of the
    experience comes from the rules that the agent has yet to master.
    """

    _SHARED_ATTRIBUTES = *Simulation._SHARED_ATTRIBUTES, "table"

    def __init__(
        self, seeds: ArrayLike, table: RuleTable, spacing: Spacing | Sequence[Spacing] = "standard"
    ) -> None:
        """`seeds` has one axis."""
        self.table = table
        self.rule_indices = np.zeros(np.shape(seeds), np.int64)
        self._spacing_indices = self.rule_indices + np.vectorize(SPACINGS.index)(spacing)
        self._episode_ticks = np.zeros_like(self.rule_indices)
        super().__init__(seeds, table.all_rules[0], spacing)

    def reset(self, mask: BoolArray, seeds: ArrayLike, pipe_sequence: PipeSequence = ()) -> None:
        table = self.table
        bits = compute_random_bits(np.asarray(seeds, np.uint64), _RULES_COUNTER)
        ticks, old_indices = self._episode_ticks[mask], self.rule_indices[mask]
        is_retry = (ticks > 0) & (ticks < MIXED_EPISODE_TICKS) & (bits / 2**64 < _RETRY_PROBABILITY)
        self.rule_indices[mask] = np.where(is_retry, old_indices, bits % len(table.all_rules))
        self._episode_ticks[mask] = 0
        self.rules, self.schedule = table.select_rules(self.rule_indices), table.schedule
        indices = self.rule_indices, self._spacing_indices
        self._initial_phase = table.schedule.all_initial_phases[indices]
        super().reset(mask, seeds, pipe_sequence)

    def step(self, actions: ArrayLike) -> None:
        super().step(actions)
        self._episode_ticks += 1

    def select_envs(self, indices: EnvIndices) -> None:
        super().select_envs(indices)
        self.rules = self.table.select_rules(self.rule_indices)

    def _draw_gaps(self, envs: EnvIndices, bits: SeedArray) -> IntArray:
        table, rule_indices = self.table, self.rule_indices[envs][:, None]
        rows = table.pool_starts[rule_indices] + bits % table.pool_sizes[rule_indices]
        return table.gap_pool.take(rows.astype(np.int64), axis=0)


def create_simulation(
    seeds: ArrayLike,
    rules: GameRules | RuleTable,
    spacing: Spacing | Sequence[Spacing],
    gap_pool: IntArray | None = None,
) -> Simulation:
    """A `RuleTable` has its own gap pools."""
    if isinstance(rules, RuleTable):
        return MixedSimulation(seeds, rules, spacing)
    return Simulation(seeds, rules, spacing, gap_pool=gap_pool)
