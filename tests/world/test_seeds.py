from datetime import date

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from game.world.modes import create_daily_spec
from game.world.seeds import (
    EPISODE_SEED_STRIDE,
    MAX_EVALUATION_EPISODE_COUNT,
    MAX_USER_SEED,
    VALIDATION_SEED_START,
    compute_random_bits,
    derive_next_seeds,
    get_episode_seed,
    is_episode_seed,
)


def test_random_bits_are_splitmix64():
    bits = compute_random_bits(np.zeros(1, np.uint64), np.arange(2))
    assert bits.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


user_seeds = st.integers(0, MAX_USER_SEED)
episode_indices = st.integers(0, MAX_EVALUATION_EPISODE_COUNT - 1)


@given(st.integers(0, 2**64 - 1))
def test_training_validation_and_evaluation_seeds_are_disjoint(seed):
    (training_seed,) = derive_next_seeds(np.array([seed], np.uint64))
    last_seed = get_episode_seed(MAX_USER_SEED, MAX_EVALUATION_EPISODE_COUNT - 1)
    assert last_seed < 2**53 < VALIDATION_SEED_START
    assert training_seed > VALIDATION_SEED_START + 10**6
    assert not is_episode_seed(int(training_seed))


@given(user_seeds, episode_indices)
@example(MAX_USER_SEED, MAX_EVALUATION_EPISODE_COUNT - 1)
def test_an_episode_seed_identifies_its_series_and_its_index(seed, index):
    episode_seed = get_episode_seed(seed, index)
    assert divmod(episode_seed, EPISODE_SEED_STRIDE) == (index, seed)
    assert is_episode_seed(episode_seed)
    assert get_episode_seed(seed, 0) == seed


@given(st.dates())
@example(date.min)
@example(date.max)
def test_no_evaluation_plays_a_daily(day):
    assert not is_episode_seed(create_daily_spec(day).seed)
