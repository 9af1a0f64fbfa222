"""Plans one trajectory through known pipes by the viability search, to demonstrate rules."""

import numpy as np

from game.world.rules import BIRD_HEIGHT, FLAP, NOOP
from game.world.simulation import Simulation
from game.world.viability import get_bird_states


def plan_trajectory(simulation: Simulation, tick_count: int) -> list[int]:
    """Return `tick_count` actions for a batch of one. They crash only if all others do."""
    simulation = simulation.clone()
    rules, schedule = simulation.rules, simulation.schedule
    birds = get_bird_states(rules)
    index = birds.get_state_index(simulation.y, simulation.velocity)[0]
    phases, gaps = [], []
    for _ in range(tick_count + 1):
        phases.append(simulation.phase[0])
        gaps.append(simulation.gaps[0].copy())
        simulation.step([NOOP])
    pipe_states = np.array(phases), np.array(gaps)
    min_y, max_y = schedule.get_y_bounds(*pipe_states)
    # Flapping at this y centres the arc that follows in the gap.
    arc_height = rules.flap_velocity**2 / (2 * rules.gravity)
    flap_y = (sum(schedule.get_nearest_gap(*pipe_states)) - BIRD_HEIGHT + arc_height) / 2

    horizon = tick_count + 1
    while not (viable := birds.compute_viable_sets(min_y[:horizon], max_y[:horizon]))[0, index]:
        horizon = horizon * 3 // 4
    actions = []
    for tick in range(1, tick_count + 1):
        action = FLAP if birds.y[index] > flap_y[tick] else NOOP  # type: ignore[index]
        if tick < horizon and not viable[tick, birds.next_index[action, index]]:
            action = FLAP - action
        actions.append(action)
        index = min(birds.next_index[action, index], birds.count - 1)
    return actions
