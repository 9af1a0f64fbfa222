import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from game.world.envs import FlappyEnv, FlappyVectorEnv
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rewards import RewardConfig, compute_return_range, compute_rewards
from game.world.rules import GameRules


def run_without_flapping(env):
    """Return the reward at each clearance, in order, until the episode terminates."""
    env.reset(seed=0)
    rewards = {}
    terminated = False
    while not terminated:
        _, (reward,), (terminated,), _, info = env.step([0])
        rewards[info["clearance"][0]] = reward
    return rewards


@pytest.mark.parametrize(
    ("options", "tick", "pipe", "crash"),
    [({}, 0.1, 1, -1), ({"rewards": RewardConfig(tick=0.5, pipe=7, crash=-20)}, 0.5, 7, -20)],
)
def test_an_environment_pays_the_configured_rewards(options, tick, pipe, crash):
    env = FlappyEnv(observation="features", **options)
    env.reset(seed=0, options={"pipes": [(0, 404)]})
    rewards = []
    terminated = False
    while not terminated:
        action = int(len(rewards) in (0, 19, 38, 57))
        _, reward, terminated, _, _ = env.step(action)
        rewards.append(reward)
    assert rewards[:61] == [tick] * 60 + [pipe]
    assert set(rewards[61:-1]) == {tick}
    assert rewards[-1] == crash


def test_a_crash_overrides_a_point_and_a_clearance_of_0_is_no_crash():
    rewards, terminated = compute_rewards(RewardConfig(), np.array([True, True]), np.array([-1, 0]))
    assert rewards.tolist() == [-1, 1]
    assert terminated.tolist() == [True, False]


def test_a_collision_margin_terminates_the_episode_early():
    env = FlappyVectorEnv(difficulty="easy", rewards=RewardConfig(collision_margin=25))
    rewards = run_without_flapping(env)
    *_, previous_clearance, final_clearance = rewards
    assert rewards[final_clearance] == -1
    assert 0 <= final_clearance < 25 <= previous_clearance
    _, (reward,), (terminated,), _, info = env.step([0])
    assert (reward, terminated, info["bird_y"][0]) == (0, False, 244)


def test_proximity_is_measured_from_the_collision_margin():
    config = RewardConfig(collision_margin=5, proximity_penalty=0.3, proximity_range=30)
    rewards = run_without_flapping(FlappyVectorEnv(difficulty="easy", rewards=config))
    assert [rewards[clearance] for clearance in (40, 20, 10)] == pytest.approx([0.1, -0.05, -0.15])


@pytest.mark.parametrize(
    ("config", "discount", "expected"),
    [
        (RewardConfig(), 0.9, (-1, 1 + 0.9 / (1 - 0.9**35))),
        (RewardConfig(), 0, (-1, 1)),
        (RewardConfig(), 1, (-1, 100 + 0.9 / (1 - 0.999**35))),
        (RewardConfig(tick=0, pipe=0, proximity_penalty=0.1), 0.99, (-1.2, 0)),
        (RewardConfig(tick=-1, pipe=2, proximity_penalty=0.5), 0.75, (-6, -1 + 3 / (1 - 0.75**35))),
        (RewardConfig(tick=0, pipe=0, crash=0), 0.9, (-1, 1)),
        (RewardConfig(tick=0, pipe=0, crash=3), 0.5, (0, 3)),
    ],
)
def test_the_return_range_follows_the_rewards_and_the_discount(config, discount, expected):
    assert compute_return_range(config, discount, GameRules()) == pytest.approx(expected)


@given(
    st.tuples(*[st.floats(-10, 10)] * 3),
    st.floats(0, 0.999),
    st.integers(1, 12),
    st.none() | st.integers(120, 290),
)
def test_the_return_range_covers_a_crash_at_any_tick(rewards, discount, speed, distance):
    tick, pipe, crash = rewards
    rules = GameRules(pipe_speed=speed, pipe_distance=distance)
    low, high = compute_return_range(
        RewardConfig(tick=tick, pipe=pipe, crash=crash), discount, rules
    )
    schedule = get_pipe_schedule(rules)
    returns = np.full(len(schedule.scores), crash)  # from each phase
    for _ in range(500):
        returns = np.where(schedule.scores, pipe, tick) + discount * returns[schedule.next_phase]
        assert low - 1e-9 <= returns.min() and returns.max() <= high + 1e-9
