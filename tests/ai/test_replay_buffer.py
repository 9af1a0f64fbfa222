import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ai.replay_buffer import EpisodeTransitions, FixedReplayBuffer, ReplayBuffer
from game.world.envs import FlappyVectorEnv
from game.world.sight import View


def create_buffer(initial_observations, **overrides):
    defaults = {
        "capacity": 100,
        "max_bytes": 10**8,
        "frame_stack_size": 1,
        "n_step": 1,
        "discount": 0.5,
    }
    return ReplayBuffer(initial_observations, **defaults | overrides)


def create_filled_buffer(events, **overrides):
    """In one environment, observation i is [i], and step i has action i and reward 2**i."""
    buffer = create_buffer(np.zeros((1, 1), np.float32), n_step=3, **overrides)
    for index, event in enumerate(events):
        buffer.add(
            actions=np.array([index]),
            is_exploratory=np.array([event == "exploratory"]),
            rewards=np.array([2**index]),
            terminated=np.array(["terminated" in event]),
            truncated=np.array(["truncated" in event]),
            next_observations=np.array([[index + 1]]),
        )
    return buffer


@pytest.mark.parametrize(
    ("events", "reward", "discount", "next_observation"),
    [
        (["", "", "", ""], 3, 0.125, 3),
        (["exploratory", "", "", ""], 3, 0.125, 3),
        (["", "", "exploratory", ""], 2, 0.25, 2),
        (["", "exploratory", "", ""], 1, 0.5, 1),
        (["terminated", "", "", ""], 1, 0, 1),
        (["", "terminated", "", ""], 2, 0, 2),
        (["", "", "terminated", ""], 3, 0, 3),
        (["", "truncated", "", ""], 2, 0.25, 2),
        (["", "terminated and truncated", "", ""], 2, 0, 2),
        (["", "exploratory", "terminated", ""], 1, 0.5, 1),
    ],
)
def test_a_return_stops_at_the_episode_end_or_before_an_exploratory_action(
    events, reward, discount, next_observation
):
    batch = create_filled_buffer(events).get_transitions(np.array([0]))
    assert batch.observations == 0
    assert batch.actions == 0
    assert batch.rewards == reward
    assert batch.discounts == discount
    assert batch.next_observations == next_observation


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_neither_an_autoreset_step_nor_an_incomplete_return_is_sampled(ending):
    buffer = create_filled_buffer(["", ending, "", "", "", ""])
    indices = buffer.sample_indices(200, np.random.default_rng(0))
    assert len(indices) == 200
    assert set(indices) == {0, 1, 3}


def test_a_full_buffer_samples_its_newest_transitions_uniformly():
    buffer = create_filled_buffer([""] * 25, capacity=10)
    batch = buffer.sample(7000, np.random.default_rng(0))
    actions, counts = np.unique(batch.actions, return_counts=True)
    assert actions.tolist() == list(range(16, 23))
    assert counts == pytest.approx([1000] * 7, rel=0.1)
    assert np.array_equal(batch.observations[:, 0], batch.actions)
    assert np.array_equal(batch.next_observations[:, 0], batch.actions + 3)


def test_a_return_stays_within_its_environment():
    buffer = create_buffer(np.array([[0], [100]]), n_step=2)
    flags = np.zeros(2, np.bool_)
    for step in (1, 2):
        values = np.array([step, 100 + step])
        buffer.add(values, flags, values, flags, flags, values[:, None])
    batch = buffer.get_transitions(np.array([0, 1]))
    assert batch.rewards.tolist() == [1 + 0.5 * 2, 101 + 0.5 * 102]
    assert batch.next_observations.tolist() == [[2], [102]]


def test_max_bytes_limits_the_memory():
    observations = np.zeros((2, 4, 80, 80), np.uint8)
    buffer = create_buffer(observations, capacity=10**9, max_bytes=10**6, frame_stack_size=4)
    arrays = [value for value in vars(buffer).values() if isinstance(value, np.ndarray)]
    byte_count = sum(array.nbytes for array in arrays)
    assert 0.9e6 < byte_count <= 1e6


@pytest.mark.parametrize("shape", [(6, 5, 3), (4, 4, 4), (6, 5), (7,)])
def test_an_observation_that_is_no_frame_stack_is_stored_whole(shape):
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(31, 2, *shape), dtype=np.uint8)
    buffer = create_buffer(images[0], capacity=20)
    flags = np.zeros(2, np.bool_)
    for step in range(30):
        identifiers = 2 * step + np.arange(2)
        buffer.add(identifiers, flags, np.zeros(2), flags, flags, images[step + 1])
    batch = buffer.sample(50, rng)
    steps, env_indices = np.divmod(batch.actions, 2)
    np.testing.assert_array_equal(batch.observations, images[steps, env_indices], strict=True)
    np.testing.assert_array_equal(batch.next_observations, images[steps + 1, env_indices])


def test_a_frame_stack_size_that_is_not_the_first_axis_is_rejected():
    with pytest.raises(ValueError, match=r"frame_stack_size=3 .*\(6, 5, 3\)"):
        create_buffer(np.zeros((2, 6, 5, 3), np.uint8), frame_stack_size=3)


@given(seed=st.integers(0, 1000), step_count=st.integers(1, 120))
def test_frame_stacks_are_rebuilt_exactly_even_after_the_ring_wraps(seed, step_count):
    view = View(left=48, right=240, bottom=404, rows=32, columns=8)
    env = FlappyVectorEnv(3, view=view, max_episode_steps=25)
    rng = np.random.default_rng(seed)
    observations, _ = env.reset(seed=seed)
    buffer = create_buffer(observations, capacity=60, frame_stack_size=view.frame_stack_size)
    history = [observations]
    for step in range(step_count):
        observations, rewards, terminated, truncated, _ = env.step(rng.random(3) < 0.05)
        identifiers = 3 * step + np.arange(3)  # stored as the actions
        buffer.add(identifiers, np.zeros(3), rewards, terminated, truncated, observations)
        history.append(observations)
    batch = buffer.sample(100, rng)
    expected = np.concatenate(history)
    np.testing.assert_array_equal(batch.observations, expected[batch.actions])
    np.testing.assert_array_equal(batch.next_observations, expected[batch.actions + 3])


def test_fixed_buffer_keeps_stacks_and_returns_within_each_episode():
    def create_episode(first_frame, terminated):
        count = len(terminated)
        frames = np.arange(first_frame, first_frame + count + 1)[:, None]
        return EpisodeTransitions(
            frames, np.arange(count), 2.0 ** np.arange(count), np.array(terminated)
        )

    episodes = create_episode(10, [False, False]), create_episode(20, [False, True, False])
    buffer = FixedReplayBuffer(episodes, frame_stack_size=2, n_step=3, discount=0.5)
    batch = buffer.sample(200, np.random.default_rng(0))
    rows = zip(*(array.reshape(200, -1).tolist() for array in batch), strict=True)
    assert len(buffer) == 5
    assert {tuple(value for column in row for value in column) for row in rows} == {
        # observation, action, reward, discount, next observation
        (10, 10, 0, 2, 0.25, 11, 12),
        (10, 11, 1, 2, 0.5, 11, 12),
        (20, 20, 0, 2, 0, 21, 22),
        (20, 21, 1, 2, 0, 21, 22),
        (21, 22, 2, 4, 0.5, 22, 23),
    }
