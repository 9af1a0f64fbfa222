import copy
import os
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pygame
import pytest
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.play import play

from game.errors import FlappyLabError
from game.lab.rule_sets import BUILT_IN_RULES_DIRECTORY
from game.world.rendering import BIRD_GREY, GROUND_GREY, PIPE_GREY
from game.world.rewards import RewardConfig
from game.world.rules import BIRD_X, FIELD_HEIGHT, FIELD_WIDTH, GROUND_Y
from game.world.sight import View

ENV_ID = "game:Flappy-v0"


def hover(env, tick_count):
    """Yield the result of each step of an episode that stays inside Easy's gaps."""
    _, info = env.reset(seed=1)
    for _ in range(tick_count):
        result = env.step(int(info["bird_y"] > 250))
        info = result[-1]
        yield result


def render_episode(tick_count=40, **options):
    env = gymnasium.make(ENV_ID, difficulty="easy", render_mode="rgb_array", **options)
    list(hover(env, tick_count))
    return env.render()


def test_the_art_has_colour_and_its_pipe_is_where_the_plain_picture_has_it():
    art, plain = render_episode(), render_episode(render_style="plain")
    assert art.shape == plain.shape == (FIELD_HEIGHT, FIELD_WIDTH, 3)
    assert set(np.unique(plain)) == {0, GROUND_GREY, PIPE_GREY, BIRD_GREY}
    red, green, blue = art[5].T.astype(int)
    is_green = (green > red) & (green > blue)
    is_pipe = plain[5, :, 0] == PIPE_GREY
    assert is_green[is_pipe].mean() > 0.7
    assert not is_green[~is_pipe].any()


def test_pygame_loads_only_for_a_picture_needs_no_display_and_survives_a_quit():
    script = f"""
import sys, gymnasium
env = gymnasium.make("{ENV_ID}", render_mode="rgb_array")
env.reset(seed=0)
assert "pygame" not in sys.modules
env.render()
import pygame
assert not pygame.display.get_init()
pygame.quit()
env.unwrapped._core.simulation.score += 7
env.render()
"""
    environment = os.environ | {"SDL_VIDEODRIVER": "unavailable"}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stdout) == (0, ""), result.stderr


def test_the_standard_image_wrappers_work_on_the_rgb_observation():
    env = gymnasium.make(ENV_ID, difficulty="easy", observation="rgb")
    env = wrappers.ResizeObservation(wrappers.GrayscaleObservation(env), (84, 84))
    env = wrappers.FrameStackObservation(env, 4)
    *_, (stack, *_) = hover(env, 5)
    assert stack.shape == (4, 84, 84)
    assert stack in env.observation_space
    assert (stack[0] != stack[3]).any()


def test_the_rgb_observation_is_the_picture_without_the_score_and_is_the_same_in_a_batch():
    env = gymnasium.make(ENV_ID, observation="rgb", render_mode="rgb_array")
    envs = gymnasium.make_vec(ENV_ID, 2, observation="rgb")
    env.reset(seed=4)
    envs.reset(seed=3)
    observation, observations = env.step(1)[0], envs.step([0, 1])[0]
    np.testing.assert_array_equal(observations[1], observation)
    differing_rows = np.flatnonzero((env.render() != observation).any(axis=(1, 2)))
    assert 0 < differing_rows.min() < differing_rows.max() < 120
    np.testing.assert_array_equal(copy.deepcopy(env).step(0)[0], env.step(0)[0])


@pytest.mark.parametrize("rules", [{}, {"pipe_speed": 7, "pipe_distance": 120}])
@pytest.mark.parametrize("spacing", ["standard", "wide"])
def test_scaled_features_describe_the_next_two_pipes_in_the_field_and_no_other(spacing, rules):
    env = gymnasium.make(
        ENV_ID, difficulty="easy", spacing=spacing, rules=rules, observation="scaled_features"
    )
    simulation = env.unwrapped._core.simulation
    visible_counts = set()
    for features, _, terminated, _, info in hover(env, 200):
        y = info["bird_y"]
        pipes = [
            ((x - BIRD_X) / FIELD_WIDTH, top, bottom)
            for x, (top, bottom) in zip(simulation.pipe_x, simulation.gaps, strict=True)
            if BIRD_X - 52 < x < FIELD_WIDTH
        ]
        visible_counts.add(len(pipes))
        expected = [y / FIELD_HEIGHT, simulation.velocity / 10]
        for distance, top, bottom in [*pipes, (1, 0, GROUND_Y), (1, 0, GROUND_Y)][:2]:
            expected += [distance, (top - y) / FIELD_HEIGHT, (bottom - y) / FIELD_HEIGHT]
        assert features == pytest.approx(expected)
        assert features in env.observation_space and not terminated
    assert len(visible_counts) > 1


def test_max_score_truncates_and_rewards_can_be_a_mapping():
    options = {"max_score": 2, "rewards": {"pipe": 5, "tick": 0}}
    env = gymnasium.make(ENV_ID, difficulty="easy", observation="features", **options)
    total_reward = 0
    for _, reward, terminated, truncated, info in hover(env, 200):
        total_reward += reward
        if truncated:
            assert (info["score"], total_reward, terminated) == (2, 10, False)
            return
    pytest.fail("the episode was not truncated")


def test_human_mode_shows_each_step_until_the_window_is_closed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = gymnasium.make(ENV_ID, difficulty="easy", render_mode="human")
    list(hover(env, 2))
    frame_window = env.unwrapped._window
    shown = pygame.surfarray.array3d(frame_window._window.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(shown, render_episode(2))
    assert env.render() is None
    pygame.event.post(pygame.Event(pygame.WINDOWCLOSE, window=frame_window._window))
    list(hover(env, 2))
    assert not frame_window.is_open
    env.close()


@pytest.mark.parametrize("rules", ["moon", BUILT_IN_RULES_DIRECTORY / "Moon.toml"])
def test_rules_are_a_name_or_a_file(rules):
    env = gymnasium.make(ENV_ID, rules=rules, observation="features")
    env.reset(seed=0)
    assert env.step(1)[0][2] == -11
    assert gymnasium.make_vec(ENV_ID, 2, rules=rules).simulation.rules.flap_velocity == -11
    with pytest.raises(FlappyLabError, match="replaces the difficulty"):
        gymnasium.make(ENV_ID, rules=rules, difficulty="hard")


@pytest.mark.parametrize(
    "options",
    [
        {"view": {"row": 8}},
        {"view": 8},
        {"num_envs": 0},
        {"num_envs": 2.5},
        {"max_score": "5"},
        {"max_episode_steps": 0},
        {"rewards": {"pipes": 1}},
        {"rewards": 3},
        {"rules": 0},
        {"spacing": ["wide"]},
        {"difficulty": 1},
    ],
)
def test_an_invalid_argument_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        gymnasium.make_vec(ENV_ID, **options)


def test_a_batch_takes_a_numpy_seed():
    env = gymnasium.make_vec(ENV_ID, 2, observation="features")
    assert np.array_equal(env.reset(seed=np.int64(3))[0], env.reset(seed=3)[0])


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    "options",
    [
        {"rules": {"gravity": 2}},
        {"pipe": [(100, 100)]},
        {"pipes": 3},
        {"game_seed": -1},
        {"game_seed": 1.5},
        {"game_seed": [1, 2]},
    ],
)
def test_an_unusable_reset_option_is_named(make, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make(ENV_ID, observation="features").reset(options=options)


def test_a_batch_takes_one_game_seed_for_each_environment():
    envs = gymnasium.make_vec(ENV_ID, 3, observation="features")
    envs.reset(options={"game_seed": [1, 2**64 - 1, 3]})
    envs.reset(options={"game_seed": 7, "reset_mask": np.array([False, False, True])})
    assert envs.simulation.seeds.tolist() == [1, 2**64 - 1, 7]


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_an_environment_is_recovered_from_the_json_of_its_spec(make, tmp_path):
    rules_path = (BUILT_IN_RULES_DIRECTORY / "Moon.toml").copy_into(tmp_path)
    view = View(48, -160, 192, 160, rows=16, columns=6, follows_bird=True)
    env = make(
        ENV_ID, view=view, rules=rules_path, rewards=RewardConfig(tick=2), max_score=np.int64(3)
    )
    text = env.spec.to_json()
    rules_path.unlink()
    results = []
    for each in env, make(EnvSpec.from_json(text)):
        each.action_space.seed(1)
        results.append([each.reset(seed=1), *(each.step(each.action_space.sample()) for _ in "12")])
    np.testing.assert_equal(*results)


def test_a_pickle_is_small_and_continues_the_episode():
    env = gymnasium.make(ENV_ID, difficulty="easy")
    list(hover(env, 40))
    data = pickle.dumps(env)
    assert len(data) < 200_000  # the frame stack, and the bounds of its space
    np.testing.assert_equal(pickle.loads(data).step(1), env.step(1))


def test_space_flaps_in_gymnasium_play(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(pygame, "quit", lambda: None)  # other tests hold fonts
    actions = []
    events = [pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE), pygame.Event(pygame.QUIT)]

    def post_next_event(observation, next_observation, action, *_):
        actions.append(action)
        pygame.event.post(events.pop(0))

    play(gymnasium.make(ENV_ID, render_mode="rgb_array"), callback=post_next_event)
    assert actions == [0, 1]
