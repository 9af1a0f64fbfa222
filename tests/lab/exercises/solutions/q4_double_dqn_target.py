import numpy as np


def compute_targets(rewards, terminated, truncated, next_q_online, next_q_target, discount):
    actions = next_q_online.argmax(axis=1)
    next_values = next_q_target[np.arange(len(actions)), actions]
    return rewards + discount * (1 - terminated) * next_values
