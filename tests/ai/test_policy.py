import numpy as np
import pytest

from ai.policy import EpsilonGreedyPolicy, QFunction, select_greedy_actions


class ConstantPolicy:
    observation_spec = "any"

    def select_actions(self, observations):
        return np.full(len(observations), 2)


def test_a_tie_goes_to_the_lowest_action():
    q_values = np.array([[1, 1, 0], [0, 2, 2], [-3, -2, -1]])
    assert select_greedy_actions(q_values).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("epsilon", "expected"), [(0, [0, 0, 1]), (0.3, [0.1, 0.1, 0.8])])
def test_epsilon_greedy_policy_mixes_in_uniform_actions(epsilon, expected):
    policy = EpsilonGreedyPolicy(ConstantPolicy(), epsilon, 3, np.random.default_rng(0))
    actions = policy.select_actions(np.zeros(10_000))
    frequencies = np.bincount(actions) / len(actions)
    assert frequencies == pytest.approx(expected, abs=0.015)
    assert policy.observation_spec == "any"
    assert not isinstance(policy, QFunction)
