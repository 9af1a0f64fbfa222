import math

import pytest

from game.lab.training.config.parse import OPTIONS
from game.lab.training.config.presets import FAST, THESIS, get_preset
from game.world.gap_sampling import GapSamplingConfig
from game.world.rewards import GAME_REWARDS


def test_the_thesis_network_has_its_published_size():
    shapes = THESIS.network.compute_weight_shapes(THESIS.observation.shape, 2)
    assert THESIS.observation.shape == (4, 80, 80)
    assert sum(map(math.prod, shapes.values())) == 898_722


@pytest.mark.parametrize(
    ("algorithm", "epsilon_schedule", "target_update_period"),
    [("dqn", "linear", 1), ("ddqn", "sinusoidal", 1000)],
)
def test_the_thesis_preset_adds_nothing(algorithm, epsilon_schedule, target_update_period):
    config = get_preset(algorithm, "thesis")
    learner = config.learner
    assert (config.algorithm, config.spacing) == (algorithm, "standard")
    assert learner.epsilon_schedule == epsilon_schedule
    assert learner.target_update_period == target_update_period
    assert learner.n_step == learner.tau == learner.ema_rate == learner.per_env_epsilon_ratio == 1
    assert learner.action_gap_scale == learner.weight_decay == 0
    assert config.rewards == GAME_REWARDS
    assert config.gap_sampling == GapSamplingConfig()


def test_the_help_text_gives_the_real_size_of_the_small_view():
    view = FAST.observation
    assert f"{view.rows} x {view.columns} pixels" in OPTIONS["network"].description
