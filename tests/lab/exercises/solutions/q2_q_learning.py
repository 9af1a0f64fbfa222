def update_q_table(q_table, state, action, reward, next_state, terminated, learning_rate, discount):
    next_value = 0 if terminated else q_table[next_state].max()
    target = reward + discount * next_value
    q_table[state, action] += learning_rate * (target - q_table[state, action])


def sample_action(q_table, state, epsilon, rng):
    if rng.random() < epsilon:
        return rng.integers(2)
    return q_table[state].argmax()
