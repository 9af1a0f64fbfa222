import numpy as np
import pytest

from game.lab.evaluation.multi_rollout import MultiPolicyRollout
from game.lab.evaluation.rollout import Rollout
from game.world.rules import GameVariant
from game.world.simulation import Simulation
from tests.helpers import NETWORK_PATH, TABLE_PATH, ThresholdPolicy, load_sample_agent

VARIANT = GameVariant("general", "wide")
SEED, TICK_COUNT = 5, 400


def run_ticks(rollout, tick_count=TICK_COUNT):
    return [index for _ in range(tick_count) for index in rollout.step()]


def test_each_policy_gets_the_result_of_its_own_rollout():
    policies = [load_sample_agent(NETWORK_PATH), load_sample_agent(TABLE_PATH)]
    policies += [ThresholdPolicy(threshold) for threshold in (-500, 38, 75)]
    rollout = MultiPolicyRollout(policies, SEED, VARIANT)
    ended_indices = run_ticks(rollout)
    for index, policy in enumerate(policies):
        single = Rollout(policy, Simulation([SEED], VARIANT.rules, VARIANT.spacing))
        list(single.run_episodes(max_ticks=TICK_COUNT))
        assert rollout.scores[index] == single.scores[0]
        assert ended_indices.count(index) == single.crashed[0] != rollout.is_alive[index]
    assert 0 < rollout.alive_count < len(policies)


@pytest.mark.parametrize(
    ("select_actions", "message"),
    [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: [7], "not 7"), (lambda _: None, "None")],
)
def test_failing_policy_ends_only_its_own_episode(select_actions, message):
    failing = ThresholdPolicy()
    failing.select_actions = select_actions
    rollout = MultiPolicyRollout([failing, load_sample_agent(NETWORK_PATH)], SEED, VARIANT)
    assert run_ticks(rollout) == [0]
    assert message in rollout.errors[0]
    assert rollout.scores[0] == 0 < rollout.scores[1]


def test_added_policy_joins_the_same_pipes_without_changing_the_others():
    agent = load_sample_agent(NETWORK_PATH)
    rollout, reference = (MultiPolicyRollout([agent], SEED, VARIANT) for _ in range(2))
    run_ticks(rollout, 130)
    rollout.add_policy(agent)
    rollout.add_policy(load_sample_agent(TABLE_PATH))
    run_ticks(rollout, 100)
    run_ticks(reference, 230)
    assert rollout.simulation.y[0] == reference.simulation.y[0]
    assert np.array_equal(rollout.simulation.gaps[2], reference.simulation.gaps[0])
    assert 0 < rollout.scores[1] < rollout.scores[0]
