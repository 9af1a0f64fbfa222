import numpy as np
import pytest

from game.lab.agent import BasePolicy
from game.lab.evaluation.rollout import Rollout
from game.lab.evaluation.timing_errors import TimingErrorRollout, TimingProfile
from game.world.observations import FeatureSpec
from game.world.rules import GameRules
from game.world.simulation import Simulation

FLAP_DISTANCE = 90  # above the gap's bottom
ENV_COUNT = 400
LEVEL_PIPES = [(100, 230)] * 9


class ThresholdPolicy(BasePolicy):
    observation_spec = FeatureSpec()

    def select_actions(self, observations):
        return (observations[:, 1] < FLAP_DISTANCE).astype(np.intp)


def create_rollout(mean_error, profile, pipes=LEVEL_PIPES):
    simulation = Simulation(np.arange(ENV_COUNT), GameRules(), "standard", pipes)
    rng = np.random.default_rng(0)
    return TimingErrorRollout(ThresholdPolicy(), simulation, mean_error, profile, rng)


def get_second_flap_ticks(rollout):
    """The first flap, on tick 0, is always on time."""
    actions = []
    for _ in range(40):
        rollout.step()
        actions.append(rollout.actions)
    return np.argmax(actions, axis=0)


def test_no_error_gives_the_policys_own_actions():
    rollout = create_rollout(0, TimingProfile(), ())
    expected = Rollout(ThresholdPolicy(), Simulation(np.arange(ENV_COUNT), GameRules()))
    for _ in zip(rollout.run_episodes(3), expected.run_episodes(3), strict=True):
        assert np.array_equal(rollout.actions, expected.actions)


@pytest.mark.parametrize(("early_probability", "sign"), [(0, 1), (1, -1)])
def test_flaps_shift_in_the_profiles_direction_by_the_mean_error(early_probability, sign):
    profile = TimingProfile(early_probability, 0, 0, 0)
    on_time, shifted = (get_second_flap_ticks(create_rollout(mean, profile)) for mean in (0, 2))
    errors = sign * (shifted - on_time)
    assert errors.min() == 0
    assert errors.mean() == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(
    ("weights", "pipes", "score"),
    [
        ((2, 0, 0), [(230, 100)] * 9, 0),
        ((0, 2, 0), [(30, 230), (100, 230)], 0),
        ((0, 0, 2), LEVEL_PIPES, 100),
    ],
)
def test_each_pressure_alone_scales_the_error(weights, pipes, score):
    def measure_delay(pipes, score):
        rollout = create_rollout(1, TimingProfile(0, *weights), pipes)
        rollout.simulation.score += score
        for _ in range(80):  # past the first pipe
            rollout.step()
        late_ticks = flap_count = 0
        for _ in range(25):
            rollout.step()
            is_due = rollout.policy.select_actions(rollout.observations)
            late_ticks += np.sum(is_due > rollout.actions)
            flap_count += rollout.actions.sum()
        return late_ticks / flap_count

    assert measure_delay(pipes, score) > 1.6 * measure_delay(LEVEL_PIPES, 0)
