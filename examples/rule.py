"""A policy without learning: flap when the bird is about to sink too low for the next gap.

flappy evaluate examples/rule.py
"""

OBSERVATION = "features"


def select_action(observation):
    _pipe_distance, height_above_lip, velocity = observation
    return 1 if height_above_lip - velocity < 30 else 0
