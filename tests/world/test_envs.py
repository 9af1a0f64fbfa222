from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from game.gym import FlappyEnv, FlappyVectorEnv

ENV_ID = "game:Flappy-v0"
NUM_ENVS = 4
FALL_TICKS = 19  # a bird that never flaps crashes on this tick


@pytest.fixture(autouse=True)
def _isolate_metadata(monkeypatch):
    """`SyncVectorEnv` can write its autoreset mode into the metadata of the environment's class."""
    monkeypatch.setattr(FlappyEnv, "metadata", dict(FlappyEnv.metadata))


def create_env_pair(autoreset_mode=AutoresetMode.NEXT_STEP, **options):
    """Return the native vector environment, and the reference that it must equal."""
    native = gymnasium.make_vec(ENV_ID, NUM_ENVS, autoreset_mode=autoreset_mode, **options)
    create_env = partial(gymnasium.make, ENV_ID, **options)
    reference = SyncVectorEnv([create_env] * NUM_ENVS, autoreset_mode=autoreset_mode)
    assert isinstance(native, FlappyVectorEnv)
    return native, reference


def assert_equivalent(actual, expected):
    """Compares types and dtypes as well as values."""
    np.testing.assert_equal(actual[:-1], expected[:-1])
    assert actual[-1].keys() == expected[-1].keys()
    assert data_equivalence(actual, expected, exact=True)


def reset_both(envs, seed=None, **options):
    native, reference = envs
    # `SyncVectorEnv` removes `reset_mask` from the dictionary that it is given.
    result = native.reset(seed=seed, options=dict(options))
    assert_equivalent(result, reference.reset(seed=seed, options=dict(options)))


def step_both(envs, actions):
    """Return `terminated` and `truncated`."""
    native, reference = envs
    actions = np.asarray(actions, np.int64)
    result = native.step(actions)
    assert_equivalent(result, reference.step(actions))
    return result[2:4]


def hover_both(envs, step_count):
    for _ in range(step_count):
        step_both(envs, envs[0].simulation.y > 235)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", ["pixels", "features", "scaled_features", "rgb"])
def test_gymnasiums_checker_passes_without_warnings(observation, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")  # it also tries render_mode="human"
    check_env(gymnasium.make(ENV_ID, observation=observation).unwrapped)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("observation", ["pixels", "features", "scaled_features"])
def test_the_vector_env_equals_sync_vector_env_through_resets(observation, mode):
    envs = create_env_pair(mode, observation=observation, max_episode_steps=70)
    native, reference = envs
    assert native.metadata["autoreset_mode"] == mode
    assert native.observation_space == reference.observation_space
    assert native.action_space == reference.action_space
    reset_both(envs, seed=3)
    rng = np.random.default_rng(0)
    terminated_count = truncated_count = 0
    for _ in range(400):
        actions = (native.simulation.y > 235) ^ (rng.random(NUM_ENVS) < 0.02)
        terminated, truncated = step_both(envs, actions)
        terminated_count += terminated.sum()
        truncated_count += truncated.sum()
        ended = terminated | truncated
        if mode == AutoresetMode.DISABLED and ended.any():
            reset_both(envs, reset_mask=ended)
    assert min(terminated_count, truncated_count) > 3


@pytest.mark.parametrize("observation", ["pixels", "features"])
@pytest.mark.parametrize("seed", [None, 11, [7, 8, None, 2**40]])
def test_a_reset_mask_resets_only_its_environments(observation, seed):
    envs = create_env_pair(observation=observation, max_episode_steps=30)
    reset_both(envs, seed=3)
    hover_both(envs, 20)
    reset_both(envs, seed, reset_mask=np.array([False, True, True, False]))
    hover_both(envs, 45)


def test_a_masked_reset_cancels_the_pending_autoreset_of_its_environments_only():
    envs = create_env_pair(observation="features", max_episode_steps=5)
    reset_both(envs, seed=3)
    hover_both(envs, 5)
    reset_both(envs, reset_mask=np.array([True, False, False, True]))
    hover_both(envs, 10)


def test_a_list_of_seeds_and_fixed_pipes_match_sync_vector_env():
    envs = create_env_pair(observation="features")
    reset_both(envs, seed=[5, 5, 9, 0])
    hover_both(envs, 100)
    reset_both(envs, seed=[None, 1, None, 2], pipes=[(10, 390)])
    hover_both(envs, 150)


def test_a_crash_on_the_last_step_matches_the_time_limit_wrapper():
    envs = create_env_pair(observation="features", max_episode_steps=FALL_TICKS)
    reset_both(envs, seed=0)
    for _ in range(FALL_TICKS):
        terminated, _ = step_both(envs, [0] * NUM_ENVS)
    assert terminated.all()


def test_disabled_autoreset_rejects_a_step_after_an_episode_ends():
    env = FlappyVectorEnv(2, autoreset_mode=AutoresetMode.DISABLED, max_episode_steps=1)
    env.reset(seed=0)
    env.step([0, 0])
    with pytest.raises(RuntimeError, match="reset"):
        env.step([0, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": [1]}, "have 2 entries"),
        ({"seed": [1, -1]}, "0 or more"),
        ({"options": {"reset_mask": [True, False]}}, "reset_mask"),
        ({"options": {"reset_mask": np.array([1, 0])}}, "reset_mask"),
        ({"options": {"reset_mask": np.array([True])}}, "reset_mask"),
        ({"options": {"reset_mask": np.array([False, False])}}, "reset_mask"),
    ],
)
def test_an_invalid_reset_argument_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        FlappyVectorEnv(2).reset(**arguments)


@pytest.mark.parametrize("observation", ["pixels", "features"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_writing_to_a_vector_result_does_not_change_the_next(observation, mode):
    modified, unmodified = (
        FlappyVectorEnv(2, autoreset_mode=mode, observation=observation) for _ in range(2)
    )
    result = modified.reset(seed=0)
    unmodified.reset(seed=0)
    for _ in range(FALL_TICKS + 5):
        *arrays, info = result
        for array in [*arrays, info["score"], info["bird_y"], info["clearance"]]:
            array[...] = 1
        result = modified.step([0, 0])
        assert_equivalent(result, unmodified.step([0, 0]))


@pytest.mark.parametrize("observation", ["pixels", "features"])
def test_writing_to_an_observation_does_not_change_the_next(observation):
    modified, unmodified = (FlappyEnv(observation=observation) for _ in range(2))
    result = modified.reset(seed=0)
    unmodified.reset(seed=0)
    for _ in range(3):
        result[0][...] = 1
        result = modified.step(0)
        assert_equivalent(result, unmodified.step(0))


def test_a_directly_built_env_truncates_and_does_not_reset_itself():
    env = FlappyEnv(max_episode_steps=3)
    for _ in range(2):
        env.reset(seed=0)
        results = [env.step(0) for _ in range(4)]
        assert [result[2:4] for result in results] == [(False, False)] * 2 + [(False, True)] * 2
        assert [result[4]["bird_y"] for result in results] == [245, 247, 250, 254]


def test_fixed_pipes_come_first_and_last_one_episode():
    env = gymnasium.make(ENV_ID, difficulty="hard", observation="features")
    features, info = env.reset(seed=0, options={"pipes": [(10, 390), (20, 370), (30, 350)]})
    assert features.tolist() == [288 - 57, 400 - 244, 0]
    gap_bottoms = []
    for tick in range(150):
        features, _, _, _, info = env.step(int(tick % 19 == 0))
        gap_bottoms.append(features[1] + info["bird_y"])
    assert list(dict.fromkeys(gap_bottoms))[:3] == [400, 390, 380]
    assert info["score"] == 3
    features, info = env.reset()
    assert features[1] + info["bird_y"] <= 270


def test_the_newest_frame_comes_last():
    env = gymnasium.make(ENV_ID)
    first, _ = env.reset(seed=0)
    second, *_ = env.step(1)
    assert first.shape == (4, 80, 80)
    assert (first == first[0]).all()
    assert (second[:3] == first[0]).all()
    assert (second[3] != first[0]).any()


def test_mixed_spacing_makes_every_eighth_environment_wide():
    env = gymnasium.make_vec(ENV_ID, 16, spacing="mixed")
    env.reset(seed=0)
    is_wide = env.simulation.pipe_x[:, 1] != 432
    assert np.flatnonzero(is_wide).tolist() == [7, 15]


def test_rendering_matches_sync_vector_env():
    envs = create_env_pair(render_mode="rgb_array")
    reset_both(envs, seed=1)
    hover_both(envs, 30)
    native_frames, reference_frames = (env.render() for env in envs)
    assert native_frames[0].shape == (512, 288, 3)
    np.testing.assert_array_equal(native_frames, reference_frames)


@pytest.mark.parametrize("option", ["difficulty", "spacing", "observation"])
def test_an_invalid_choice_is_named(option):
    with pytest.raises(ValueError, match=f"{option} must be .*'invalid'"):
        gymnasium.make(ENV_ID, **{option: "invalid"})


@pytest.mark.parametrize(
    ("create_env", "action"),
    [
        (FlappyEnv, 2),
        (FlappyEnv, np.array([1])),
        (FlappyVectorEnv, [2]),
        (FlappyVectorEnv, [0.5]),
        (FlappyVectorEnv, [0, 1]),
    ],
)
def test_an_invalid_action_is_rejected(create_env, action):
    env = create_env()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="0 or 1"):
        env.step(action)
