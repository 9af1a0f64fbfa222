def compute_targets(rewards, terminated, truncated, next_q_online, next_q_target, discount):
    next_values = next_q_target.max(axis=1)
    return rewards + discount * (1 - terminated) * next_values
