"""States in the middle of an episode, from which training can start new episodes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from game.world.rules import BoolArray, IntArray


class StartStates(NamedTuple):
    """The first axis of every array is the state. `observations` include the earlier frames."""

    y: IntArray
    velocity: IntArray
    phase: IntArray
    gaps: IntArray  # (states, SLOT_COUNT, 2 or 3), as `Simulation.directed_gaps`
    observations: NDArray[Any]

    def sample(self, count: int, rng: np.random.Generator) -> StartStates:
        """Sample uniformly, with replacement."""
        indices = rng.integers(len(self.y), size=count)
        return StartStates(*(array[indices] for array in self))


def concatenate_states(*parts: StartStates) -> StartStates:
    return StartStates(*map(np.concatenate, zip(*parts, strict=True)))


class StartStateSampler(NamedTuple):
    pool: StartStates
    probability: float  # that an episode starts from `pool`
    rng: np.random.Generator

    def sample(self, reset_mask: BoolArray) -> tuple[BoolArray, StartStates]:
        """Return which of the resetting environments start from the pool, and their states."""
        mask = reset_mask & (self.rng.random(len(reset_mask)) < self.probability)
        return mask, self.pool.sample(int(mask.sum()), self.rng)
