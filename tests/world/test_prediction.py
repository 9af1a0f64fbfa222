import numpy as np
import pytest

from game.world.rules import NOOP, GameRules
from game.world.simulation import Simulation


@pytest.mark.parametrize(
    "rules", [GameRules(), GameRules(pipe_speed=12, pipe_distance=120), GameRules(pipe_speed=1)]
)
def test_prediction_equals_stepping_and_a_replaced_gap_stays_in_its_environment(rules):
    simulation = Simulation([1, 2], rules, pipe_sequence=[(50, 200)])
    untouched = simulation.clone()
    for _ in range(70):
        simulation.step(NOOP)
    pipe_index = simulation.despawn_count[1] + 2
    simulation.replace_gap(1, pipe_index, (7, 90))
    expected_gaps = untouched.get_gaps(1, 40)
    expected_gaps[pipe_index] = 7, 97
    assert (simulation.get_gaps(1, 40) == expected_gaps).all()
    assert (simulation.get_gaps(0, 40) == untouched.get_gaps(0, 40)).all()

    schedule = simulation.schedule
    for predicted in zip(*simulation.predict_y_bounds(1, 700), strict=True):
        indices = simulation.despawn_count + schedule.nearest_slot[simulation.phase]
        bounds = schedule.get_y_bounds(simulation.phase, simulation.gaps)
        assert predicted == tuple(np.array([indices, *bounds])[:, 1])
        simulation.step(NOOP)
