from itertools import product

import numpy as np
import pytest

from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.world.rules import DIFFICULTY_RULES, NOOP, SPACINGS, GameRules
from game.world.simulation import Simulation
from game.world.viability import get_bird_states


def can_pass_known_pipes(rules, pipe_sequence):
    """The plain viability search, which knows every pipe from the start."""
    simulation = Simulation([0], rules, pipe_sequence=pipe_sequence)
    birds = get_bird_states(rules)
    start_index = birds.get_state_index(simulation.y, simulation.velocity)[0]
    bounds = []
    while simulation.despawn_count[0] < len(pipe_sequence):
        bounds.append(simulation.schedule.get_y_bounds(simulation.phase, simulation.gaps))
        simulation.step([NOOP])
    return birds.compute_viable_sets(*np.array(bounds)[..., 0].T)[0, start_index]


@pytest.mark.parametrize("spacing", SPACINGS)
def test_general_allows_perfect_play(spacing):
    assert is_perfect_play_possible(DIFFICULTY_RULES["general"], spacing)


@pytest.mark.parametrize(("distance", "speed"), [(120, 6), (290, 9), (None, 6)])
def test_the_verdict_changes_where_a_sequence_of_pipes_becomes_impassable(distance, speed):
    def create_rules(drop):
        tops = 20, 20 + drop
        return GameRules(pipe_speed=speed, pipe_distance=distance, gap_sizes=(80,), gap_tops=tops)

    def can_pass_every_sequence(rules):
        pipes = [(top, 80) for top in rules.gap_tops]
        return all(can_pass_known_pipes(rules, each) for each in product(pipes, repeat=3))

    drop = next(
        each for each in range(20, 300, 20) if not is_perfect_play_possible(create_rules(each))
    )
    assert can_pass_every_sequence(create_rules(drop - 20))
    assert not can_pass_every_sequence(create_rules(drop + 20))
