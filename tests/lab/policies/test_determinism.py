import itertools
from collections import Counter

import numpy as np
import pytest

from game import api
from game.jobs import run_to_completion
from game.lab.analysis.reachability import verify_policy
from game.lab.policies import determinism
from game.world.rules import GameVariant
from game.world.sight import View
from tests.helpers import ThresholdPolicy


def create_random_function(probability):
    rng = np.random.default_rng(1)
    return lambda observation: rng.random() < probability


def create_periodic_function():
    counter = itertools.count()
    return lambda observation: next(counter) % 19 == 0


def create_drifting_function():
    counter = itertools.count()
    return lambda observation: observation[1] < (38 if next(counter) < 5000 else 60)


@pytest.mark.parametrize(
    "function",
    [
        create_random_function(0.5),
        create_random_function(0.01),
        create_periodic_function(),
        create_drifting_function(),
    ],
)
def test_verify_refuses_two_answers_for_one_observation(function):
    with pytest.raises(api.PolicyError, match=r"two answers for one observation, \[-?\d"):
        api.verify(api.create_policy(function), difficulty="hard")


def test_verify_refuses_a_random_pixel_policy():
    policy = api.create_policy(create_random_function(0.1), View(rows=8, columns=8))
    with pytest.raises(api.PolicyError, match=r"two answers for one observation\."):
        api.verify(policy, difficulty="hard")


@pytest.mark.parametrize("cache_size", [determinism.MAX_CACHE_SIZE, 1000])
def test_the_cache_leaves_the_verdict_unchanged(monkeypatch, cache_size):
    monkeypatch.setattr(determinism, "MAX_CACHE_SIZE", cache_size)
    expected = run_to_completion(verify_policy(ThresholdPolicy(), GameVariant("hard"))).result
    result = api.verify(ThresholdPolicy(), difficulty="hard")
    assert (result.states, result.crashing_states) == (
        expected.state_count,
        expected.crashing_state_count,
    )


def test_an_observation_is_asked_twice_however_many_states_share_it():
    call_counts = Counter()

    def select_action(observation):
        call_counts[observation[0]] += 1
        return observation[0] % 2

    policy = determinism.DeterministicPolicy(api.create_policy(select_action))
    observations = np.arange(10, dtype=np.float32).repeat(3000).reshape(-1, 3)
    for _ in range(3):
        assert (policy.select_actions(observations) == observations[:, 0] % 2).all()
    assert sorted(call_counts.values())[:-1] == [2] * 9  # the last is also the probe
