import pytest

from ai.schedules import compute_dqn_learning_rate, compute_epsilon, compute_tabular_learning_rate
from tests.ai.helpers import create_dqn_config, create_tabular_config


@pytest.mark.parametrize(
    ("schedule", "step_count", "expected"),
    [
        ("linear", 0, 0.1),
        ("linear", 600, 0.05005),
        ("linear", 3600, 0.0001),
        ("exponential", 400, 0.01),
        ("exponential", 3600, 0.0001),
        ("sinusoidal", 0, 0.099),
        ("sinusoidal", 300, 0.1 * 0.99**1.25 / 2),
        ("sinusoidal", 600, 0),
        ("sinusoidal", 2400, 0.1 * 0.99**3),
        ("constant", 840, 0.1),
        ("greedy", 0, 0),
    ],
)
def test_epsilon_follows_its_schedule(schedule, step_count, expected):
    config = create_dqn_config(epsilon_schedule=schedule, initial_epsilon=0.1, total_timesteps=1200)
    assert compute_epsilon(config, step_count) == pytest.approx(expected)


def test_epsilon_cycle_count_shortens_the_period():
    config = create_dqn_config(
        epsilon_schedule="sinusoidal",
        initial_epsilon=0.1,
        epsilon_cycle_count=2.5,
        total_timesteps=1000,
    )
    assert compute_epsilon(config, 400) == pytest.approx(0.1 * 0.99**2)


def test_schedule_steps_overrides_total_timesteps():
    config = create_dqn_config(
        total_timesteps=10**6,
        schedule_steps=1000,
        epsilon_schedule="linear",
        initial_epsilon=0.1,
        learning_rate=0.1,
        final_learning_rate_fraction=0.2,
    )
    assert compute_epsilon(config, 500) == pytest.approx(0.05005)
    assert compute_dqn_learning_rate(config, 500) == pytest.approx(0.06)


@pytest.mark.parametrize(
    ("decay_steps", "step_count", "expected"),
    [(None, 0, 0.1), (None, 250, 0.08), (None, 3000, 0.02), (250, 750, 0.01), (1000, 3000, 0.005)],
)
def test_dqn_learning_rate_is_annealed_and_decayed(decay_steps, step_count, expected):
    config = create_dqn_config(
        total_timesteps=1000,
        learning_rate=0.1,
        final_learning_rate_fraction=0.2,
        learning_rate_decay_steps=decay_steps,
    )
    assert compute_dqn_learning_rate(config, step_count) == pytest.approx(expected)


@pytest.mark.parametrize(("step_count", "expected"), [(0, 0.8), (500, 0.4), (3000, 0.2)])
def test_tabular_learning_rate_is_annealed_geometrically(step_count, expected):
    config = create_tabular_config(
        total_timesteps=1000, learning_rate=0.8, final_learning_rate_fraction=0.25
    )
    assert compute_tabular_learning_rate(config, step_count) == pytest.approx(expected)
