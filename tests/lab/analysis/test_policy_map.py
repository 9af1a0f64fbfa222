import numpy as np
import pytest

from game.lab.analysis import policy_map
from game.lab.analysis.policy_map import compute_policy_map, create_state_grid
from game.lab.training.config.presets import FAST
from game.world.observations import FeatureSpec, create_observer
from game.world.rules import (
    BIRD_HEIGHT,
    BIRD_WIDTH,
    BIRD_X,
    NOOP,
    CustomRules,
    GameRules,
    GameVariant,
)
from game.world.sight import View
from game.world.simulation import Simulation
from tests.helpers import SAMPLES_DIRECTORY, TABLE_PATH, load_sample_agent

HARD = GameVariant("hard")
HEAVY = GameVariant(CustomRules("heavy", GameRules(gravity=2, max_velocity=14, pipe_speed=2)))


@pytest.mark.parametrize("variant", [HARD, HEAVY])
@pytest.mark.parametrize("spec", [FAST.observation, View(rows=20, columns=12), FeatureSpec()])
def test_a_cell_holds_the_observation_of_a_bird_that_falls_to_there(spec, variant):
    grid = create_state_grid(spec, variant)
    rules, row, column = variant.rules, 50, 20
    center_x, center_y = (policy_map.CELL_SIZE * (index + 0.5) for index in (column, row))
    expected_pipe_x = grid.pipes[0][0] - (center_x - BIRD_X - BIRD_WIDTH // 2)
    pipe_sequence = [(top, bottom - top) for _, top, bottom in grid.pipes]
    simulation = Simulation([0], rules, pipe_sequence=pipe_sequence)
    fall_tick_count = 4
    while simulation.pipe_x[0, 0] > expected_pipe_x + fall_tick_count * rules.pipe_speed:
        simulation.step([NOOP])
    velocities = grid.velocity - rules.gravity * np.arange(fall_tick_count + 1)
    simulation.y[:] = center_y - BIRD_HEIGHT // 2 - velocities[:-1].sum()
    simulation.velocity[:] = velocities[-1]
    observer = create_observer(spec, simulation)
    for _ in range(fall_tick_count):
        simulation.step([NOOP])
        observations = observer.observe()
    np.testing.assert_equal(
        grid.observations[row * grid.clearance.shape[1] + column], observations[0]
    )
    assert grid.clearance[row, column] == simulation.clearance[0]


def test_a_skilled_agent_flaps_below_a_gap_and_rates_its_centre_safe():
    result = compute_policy_map(
        load_sample_agent(SAMPLES_DIRECTORY / "network-2.safetensors"), HARD
    )
    x, top, bottom = (value // policy_map.CELL_SIZE for value in result.grid.pipes[0])
    column = x - 8
    assert result.flaps[bottom - 1, column]
    assert not result.flaps[top + 3, column]
    assert result.safety[(top + bottom) // 2, column] > 0.7
    assert result.safety[top - 15, column] < 0.3
    assert not result.is_safety_relative


def test_a_table_has_a_relative_scale_and_an_imitation_has_none():
    assert compute_policy_map(load_sample_agent(TABLE_PATH), HARD).is_safety_relative
    imitation = load_sample_agent(TABLE_PATH, algorithm="imitation")
    assert compute_policy_map(imitation, HARD).safety is None
