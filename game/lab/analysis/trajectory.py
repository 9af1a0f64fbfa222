"""Plans one trajectory through known pipes by the viability search, to demonstrate rules."""

import numpy as np

from game.world.rules import BIRD_HEIGHT, FLAP, NOOP
from game.world.simulation import Simulation
from game.world.viability import get_bird_states

_MARGINS = 3, 6, 9  # in pixels: it leaves disturbances the largest of these that it can


def plan_trajectory(simulation: Simulation, tick_count: int) -> list[int]:
    """Return `tick_count` actions for a batch of one. Without chance, they crash only if all do."""
    simulation = simulation.clone()
    future = simulation.clone()
    rules, schedule = simulation.rules, simulation.schedule
    birds = get_bird_states(rules)
    index = birds.get_state_index(simulation.y, simulation.velocity)[0]
    phases, gaps = [], []
    for _ in range(tick_count + 1):
        phases.append(future.phase[0])
        gaps.append(future.gaps[0].copy())
        future.step([NOOP])
    pipe_states = np.array(phases), np.array(gaps)
    min_y, max_y = schedule.get_y_bounds(*pipe_states)
    # Flapping at this y centres the arc that follows in the gap.
    arc_height = rules.flap_velocity**2 / (2 * rules.gravity)
    flap_y = (sum(schedule.get_nearest_gap(*pipe_states)) - BIRD_HEIGHT + arc_height) / 2

    horizon = tick_count + 1
    while not (viable := birds.compute_viable_sets(min_y[:horizon], max_y[:horizon]))[0, index]:
        horizon = horizon * 3 // 4
    margins = _MARGINS if rules.has_chance else ()
    all_sets = [
        viable,
        *(birds.compute_viable_sets(min_y + each, max_y - each) for each in margins),
    ]
    actions = []
    for tick in range(1, tick_count + 1):
        action = FLAP if birds.y[index] > flap_y[tick] else NOOP  # type: ignore[index]
        for sets in all_sets if tick < horizon else ():
            is_viable = sets[tick, birds.next_index[:, index]]
            if is_viable.any() and not is_viable[action]:
                action = FLAP - action
        actions.append(action)
        simulation.step([action])
        index = min(birds.get_state_index(simulation.y, simulation.velocity)[0], birds.count - 1)
    return actions
