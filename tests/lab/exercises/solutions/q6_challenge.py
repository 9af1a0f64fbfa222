"""Value iteration on a model of Storm, for each height of the next gap relative to this one."""

import numpy as np

OBSERVATION = "scaled_features"
DISTANCES, HEIGHTS, VELOCITIES = np.arange(-52, 100), np.arange(-70, 170), np.arange(-11, 13)
SHIFTS = np.arange(-70, 71, 10)


def compute_crash_mask(distance):
    """The bird is an ellipse of 34 x 24, and the pipe is 52 wide, with a gap of 100.

    The lowest of HEIGHTS counts as the ground.
    """
    rows, columns = np.mgrid[:24, :34] + 0.5
    is_bird = (columns / 17 - 1) ** 2 + (rows / 12 - 1) ** 2 <= 1
    rows = rows[is_bird & (distance < columns) & (columns < distance + 52)]
    return (rows.max(initial=-69) > HEIGHTS) | (rows.min(initial=999) + 100 < HEIGHTS)


def compute_risks(next_risks, velocity):
    risks = 0
    for gust, probability in ((0, 0.95), (-2, 0.025), (2, 0.025)):
        rows = np.clip(HEIGHTS[:, None] + 70 - velocity - gust, 0, len(HEIGHTS) - 1)
        risks += probability * next_risks[rows, velocity + gust + 11]
    return risks


def solve_pipe(final_risks):
    """Return the crash probabilities and the best actions, by distance, height and velocity."""
    risks, actions = [final_risks] * 4, []
    for distance in DISTANCES:
        waiting = compute_risks(risks[-4], np.minimum(VELOCITIES + 1, 10))
        flapping = compute_risks(risks[-4], np.array([-9]))
        actions.append(flapping < waiting)
        is_crash = compute_crash_mask(distance)[:, None, None]
        risks.append(np.where(is_crash, 1, np.minimum(waiting, flapping)))
    return risks, np.array(actions)


LAST_RISKS = solve_pipe(np.zeros((len(HEIGHTS), len(VELOCITIES), 1), np.float32))[0][148][..., 0]
SHIFTED_ROWS = np.clip(HEIGHTS[:, None] + 70 + SHIFTS, 0, len(HEIGHTS) - 1)
ACTIONS = solve_pipe(LAST_RISKS[SHIFTED_ROWS].transpose(0, 2, 1))[1]


def select_actions(observations):
    values = (observations * [512, 12, 288, 512, 512, 288, 512, 512]).round().astype(int)
    _, velocity, distance, _, height, next_distance, _, next_height = values.T
    shift = np.where(next_distance < 288, next_height - height, 0)
    rows = np.clip(height + 70, 0, len(HEIGHTS) - 1)
    actions = ACTIONS[np.clip(distance + 52, 0, 151), rows, velocity + 11, shift // 10 + 7]
    return np.where(distance < 100, actions, (height < 40) | (observations[:, 0] > 0.5))
