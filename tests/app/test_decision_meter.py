import pytest

from game.app.agents.decision_meter import DecisionMeter
from game.lab.agent import load_agent
from game.lab.evaluation.rollout import Rollout
from game.world.rules import FLAP, GameVariant
from game.world.simulation import Simulation
from tests.helpers import ThresholdPolicy


@pytest.mark.parametrize("name", ["champion", "ddqn-general", "q-table-general", None])
def test_the_meter_moves_visibly_and_agrees_with_every_action(store, name):
    policy = load_agent(store, name) if name else ThresholdPolicy()
    rollout, meter = Rollout(policy, Simulation([3], GameVariant("general").rules)), DecisionMeter()
    levels = []
    for _ in rollout.run_episodes(max_ticks=150):
        meter.record_step(rollout)
        levels.append(meter.compute_level(holds_flap=False))
        assert (levels[-1] > 0) == (rollout.actions[0] == FLAP)
    assert -1 <= min(levels) < -0.8 and 0.5 < max(levels) <= 1
