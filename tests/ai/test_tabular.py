import gymnasium
import numpy as np
import pytest

from ai.tabular import (
    Discretizer,
    QTable,
    TabularActor,
    TabularEpisode,
    TabularQLearner,
    TabularQLearning,
)
from tests.ai.helpers import (
    EPISODE_LENGTH,
    INITIAL_OBSERVATIONS,
    OPTIMAL_Q_VALUES,
    DelayedRewardEnv,
    create_tabular_config,
    create_vector_env,
    train_until_step,
)

DISCRETIZER = Discretizer((0, 0, 0), (1, 1, 1), (EPISODE_LENGTH + 1, 2, 2))


def create_learner(table, **overrides):
    config = create_tabular_config(discount=0.5, **overrides)
    return TabularQLearner(config, {"table": np.array(table, np.float32)})


def create_episode(states, actions, rewards, final_state=None):
    return TabularEpisode(np.array(states), np.array(actions), np.array(rewards), final_state)


def create_actor(env, **overrides):
    config = create_tabular_config(num_envs=env.num_envs, **overrides)
    return TabularActor(env, config, DISCRETIZER, np.random.default_rng(0))


def collect_episodes(actor, step_count):
    q_values = np.array([[0.0, 1.0]])
    return [episode for _ in range(step_count) for episode in actor.collect_episodes(q_values)]


def test_the_discretizer_floors_and_clips_each_feature():
    discretizer = Discretizer(lower_bounds=(-10, 0), bin_widths=(10, 2), bin_counts=(3, 4))
    observations = np.array([[-1, 1.9], [0, 2], [-99, 99], [99, -1]])
    assert discretizer.get_states(observations).tolist() == [0, 5, 3, 8]


def test_one_backward_pass_propagates_a_terminal_reward_to_the_first_step():
    learner = create_learner([[0, -9]] * 3)
    learner.update(create_episode([0, 1, 2], [0, 0, 0], [1, 1, -10]), step_count=0)
    # -8 = 0.8 * -10, then 0.8 * (1 + 0.5 * -8), then 0.8 * (1 + 0.5 * -2.4).
    np.testing.assert_allclose(learner.table, [[-0.16, -9], [-2.4, -9], [-8, -9]])
    assert learner.pop_mean_loss() == pytest.approx((10**2 + 3**2 + 0.2**2) / 3)
    assert learner.pop_mean_loss() == 0


def test_the_bootstrap_is_the_best_value_and_not_that_of_the_taken_action():
    learner = create_learner([[0, 0], [0, 6]])
    learner.update(create_episode([0, 1], [1, 0], [1, -10]), step_count=0)
    assert learner.table[0] == pytest.approx([0, 0.8 * (1 + 0.5 * 6)])


def test_a_truncated_episode_bootstraps_from_its_final_state_at_the_scheduled_rate():
    learner = create_learner([[2, 6], [0, 0]], final_learning_rate_fraction=0.25)
    learner.update(create_episode([1], [0], [1], final_state=0), step_count=1000)
    assert learner.table[1] == pytest.approx([0.4 * (1 + 0.5 * 6), 0])


def test_the_actor_discards_the_autoreset_step():
    actor = create_actor(create_vector_env(1), epsilon_schedule="greedy")
    episodes = collect_episodes(actor, 2 * EPISODE_LENGTH + 1)
    assert len(episodes) == actor.episode_count == 2
    for episode in episodes:
        step_indices, *_ = np.unravel_index(episode.states, DISCRETIZER.bin_counts)
        assert step_indices.tolist() == [0, 1, 2, 3]
        assert episode.actions.tolist() == [1, 1, 1, 1]
        assert episode.final_state is None


def test_the_actor_keeps_the_final_state_of_a_truncated_episode():
    env = gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.wrappers.TimeLimit(DelayedRewardEnv(), 2)]
    )
    actor = create_actor(env, max_episode_steps=2)
    (episode,) = collect_episodes(actor, 2)
    assert np.unravel_index(episode.final_state, DISCRETIZER.bin_counts)[0] == 2
    assert actor.episode_count == 1


def test_an_episode_longer_than_max_episode_steps_is_rejected_by_name():
    actor = create_actor(create_vector_env(1), max_episode_steps=2)
    with pytest.raises(ValueError, match="max_episode_steps"):
        collect_episodes(actor, EPISODE_LENGTH)


@pytest.mark.parametrize(
    ("q_values", "epsilon", "expected"), [([3, 3], 0, 0.1), ([3, 4], 0, 1), ([4, 3], 0.4, 0.2)]
)
def test_ties_and_exploration_follow_their_probabilities(q_values, epsilon, expected):
    actor = create_actor(
        create_vector_env(1), initial_epsilon=epsilon, tie_break_probabilities=(0.9, 0.1)
    )
    actions = actor.select_actions(np.tile(q_values, (10_000, 1)))
    assert actions.mean() == pytest.approx(expected, abs=0.015)


def test_it_learns_the_optimal_q_values_of_a_delayed_reward():
    actor = create_actor(create_vector_env())
    weights = {"table": np.zeros((*DISCRETIZER.bin_counts, 2), np.float32)}
    learner = TabularQLearner(actor.config, weights)
    train_until_step(TabularQLearning(actor, learner), 2000)
    q_values = QTable(DISCRETIZER, learner.get_weights()).compute_q_values(INITIAL_OBSERVATIONS)
    np.testing.assert_allclose(q_values, OPTIMAL_Q_VALUES, atol=1e-3)
