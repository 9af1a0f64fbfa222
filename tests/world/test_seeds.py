import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from game.lab.evaluation.results import MAX_EPISODE_COUNT
from game.world.seeds import (
    MAX_USER_SEED,
    VALIDATION_SEED_START,
    compute_random_bits,
    derive_next_seeds,
)


def test_random_bits_are_splitmix64():
    bits = compute_random_bits(np.zeros(1, np.uint64), np.arange(2))
    assert bits.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@given(st.integers(0, 2**64 - 1))
def test_training_validation_and_evaluation_seeds_are_disjoint(seed):
    (training_seed,) = derive_next_seeds(np.array([seed], np.uint64))
    assert MAX_USER_SEED + MAX_EPISODE_COUNT < VALIDATION_SEED_START
    assert training_seed > VALIDATION_SEED_START + 10**6
