OBSERVATION = "features"


def select_action(observation):
    _pipe_distance, height_above_lip, _velocity = observation
    return 1 if height_above_lip < 38 else 0
