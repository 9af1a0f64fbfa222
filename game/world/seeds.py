"""Counter-based random numbers, and the disjoint seed ranges that keep evaluation unseen."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from game.world.rules import GUST_VELOCITY, GameRules, IntArray

type SeedArray = NDArray[np.uint64]

MAX_USER_SEED = 2**32 - 1  # of `--seed`, which selects a series of episodes
# Decimal, so that a reader finds the episode's index and `--seed` in the digits of its seed. The
# seeds of the Daily lie between two multiples, further than MAX_USER_SEED from the lower one.
EPISODE_SEED_STRIDE = 10**10
MAX_EVALUATION_EPISODE_COUNT = 100_000  # every seed then has 15 digits, which JSON readers keep
VALIDATION_SEED_START = 2**61  # checkpoints are selected on seeds from here
TRAINING_SEED_START = 2**62  # the Gymnasium environments derive seeds from here
_TICK_COUNTER_START = 2**48  # the counters near 0 belong to the pipes
_BLOCK_TICKS = 256


def get_episode_seed(seed: int, episode_index: int) -> int:
    """Return the seed of one episode of an evaluation. No two values of `seed` share one."""
    return seed + episode_index * EPISODE_SEED_STRIDE


def is_episode_seed(seed: int) -> bool:
    """Return whether some evaluation has an episode with this `seed`."""
    episode_index, user_seed = divmod(seed, EPISODE_SEED_STRIDE)
    return 0 <= episode_index < MAX_EVALUATION_EPISODE_COUNT and user_seed <= MAX_USER_SEED


def derive_next_seeds(seeds: SeedArray) -> SeedArray:
    """Return each next episode's seed, by a full-period linear congruential generator."""
    states = seeds * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return states % np.uint64(TRAINING_SEED_START) + np.uint64(TRAINING_SEED_START)


def compute_random_bits(seeds: SeedArray, counters: IntArray) -> SeedArray:
    """Return output number `counters` of each seed's SplitMix64 stream (Steele et al. 2014).

    A NumPy generator holds one stream, and a Python loop over thousands would dominate a step.
    """
    bits = seeds + (counters.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def sample_disturbances(rules: GameRules, seeds: SeedArray, ticks: IntArray) -> tuple[Any, Any]:
    """Return each environment's gust on its tick, and whether its action is sticky."""
    if not seeds.ndim:  # NumPy takes about as long for a block of ticks as for one
        block_index, offset = divmod(int(ticks), _BLOCK_TICKS)
        return _sample_block(rules, int(seeds), block_index)[offset]
    bits = compute_random_bits(seeds, ticks + _TICK_COUNTER_START)
    gust_draws, sticky_draws = (bits >> 32) / 2**32, (bits & 2**32 - 1) / 2**32
    is_gust, is_up = gust_draws < rules.gust_probability, gust_draws < rules.gust_probability / 2
    return GUST_VELOCITY * (is_gust - 2 * is_up), sticky_draws < rules.sticky_probability


@lru_cache(maxsize=8)
def _sample_block(rules: GameRules, seed: int, block_index: int) -> list[tuple[int, bool]]:
    ticks = block_index * _BLOCK_TICKS + np.arange(_BLOCK_TICKS)
    gusts, is_sticky = sample_disturbances(rules, np.array([seed], np.uint64), ticks)
    return list(zip(gusts.tolist(), is_sticky.tolist(), strict=True))
