"""Sliding gaps, gusts and sticky actions, in the simulation and in what stores rules."""

import gymnasium
import msgspec
import numpy as np
import pytest

from game.lab.rule_sets import format_rules, load_rules, save_rules
from game.world.episode import Episode, EpisodeSpec
from game.world.recording import (
    decode_recordings,
    encode_recordings,
    recompute_result,
    record_episode,
)
from game.world.rule_validation import parse_rules
from game.world.rules import DOWN, FIELD_WIDTH, GROUND_Y, UP, CustomRules, GameRules, GameVariant
from game.world.simulation import Simulation
from tests.helpers import SAMPLES_DIRECTORY

ALL_RULES = GameRules(gap_amplitude=24, gust_probability=0.2, sticky_probability=0.2)


def test_unused_rules_leave_the_encoding_and_the_key_as_they_were():
    expected = (
        b'{"gravity":1,"flap_velocity":-9,"max_velocity":10,"pipe_speed":4,"pipe_distance":null,'
        b'"gap_sizes":[100,130,160,190,220,230],"gap_tops":[100,110,120,130,140,150,160,170]}'
    )
    zeros = {"gap_amplitude": 0, "gust_probability": "0.0", "sticky_probability": -0.0}
    for rules in (GameRules(), parse_rules(zeros), parse_rules(zeros, ALL_RULES)):
        assert msgspec.json.encode(rules) == expected
        assert GameVariant(CustomRules("a", rules)).key == "general/standard"
    assert GameRules(gust_probability=1).digest == GameRules(gust_probability=1.0).digest
    assert len({parse_rules({key: 0.5 if "prob" in key else 5}).digest for key in zeros}) == 3


@pytest.mark.parametrize(
    "values",
    [
        {"gap_amplitude": 2.5},
        {"gap_amplitude": -1},
        {"gust_probability": 5},
        {"gust_probability": float("nan")},
        {"gust_probability": True},
        {"sticky_probability": 1},
        {"sticky_probability": "often"},
    ],
)
def test_an_invalid_value_is_refused_by_name(values):
    with pytest.raises(ValueError, match=f"{next(iter(values))} must be a"):
        parse_rules(values)


def test_a_gap_that_is_passable_only_at_rest_is_refused():
    values = {"gap_sizes": 40, "pipe_speed": 1, "flap_velocity": -2, "gap_tops": 360}
    parse_rules(values)
    with pytest.raises(ValueError, match=r"impassable.*gap_amplitude"):
        parse_rules(values | {"gap_amplitude": 60})


def test_a_gap_slides_one_pixel_a_tick_around_the_gap_of_the_same_seed():
    sliding = Simulation(np.arange(200), GameRules(gap_sizes=(100,), gap_amplitude=24))
    still = Simulation(np.arange(200), GameRules(gap_sizes=(100,)))
    offsets = []
    for _ in range(85):  # the life of the first pipe
        previous_gap = sliding.gaps[0, 0]
        sliding.step(0)
        still.step(0)
        assert (sliding.gaps[0, 0] == previous_gap + sliding.get_slide_velocities()[0]).all()
        assert (sliding.gaps == still.gaps)[sliding.pipe_x >= FIELD_WIDTH].all()
        offsets.append((sliding.gaps - still.gaps)[:, 0, 0])
    assert set(np.min(offsets, axis=0)) == {-24} and set(np.max(offsets, axis=0)) == {24}
    assert 70 < np.count_nonzero(offsets[0] == UP) < 130


def test_fixed_pipes_can_fix_their_direction_and_stay_on_the_field():
    pipes = [(5, 100, UP), (300, 100, DOWN), (0, GROUND_Y)]
    simulation = Simulation(np.arange(20), GameRules(gap_amplitude=24), "standard", pipes)
    history = []
    for _ in range(140):
        simulation.step(0)
        history.append(simulation.gaps)
    assert (history[23][:, 0] == (0, 81)).all()
    assert (history[59][:, 1] == (324, GROUND_Y)).all()
    assert (history[-1][:, 0] == (0, GROUND_Y)).all()
    with pytest.raises(ValueError, match="third value"):
        Simulation(0, GameRules(), "standard", [(100, 100, 2)])


def test_gusts_and_sticky_actions_occur_at_their_rates_and_independently():
    simulation = Simulation(np.arange(40_000), ALL_RULES)
    simulation.step(1)
    velocities, counts = np.unique(simulation.velocity, return_counts=True)
    assert velocities.tolist() == [-11, -9, -7, -1, 1, 3]
    expected = np.outer([0.8, 0.2], [0.1, 0.8, 0.1]).ravel()
    assert counts / 40_000 == pytest.approx(expected, rel=0.12)


def test_a_sticky_action_repeats_the_one_that_took_effect_and_is_reported():
    simulation = Simulation([3], GameRules(sticky_probability=0.5))
    had_flapped, kinds = False, set()
    for action in np.random.default_rng(0).integers(2, size=200):
        simulation.step(action)
        has_flapped, ages = simulation.velocity[0] == -9, simulation.get_disturbance_ages()
        assert has_flapped in (action, had_flapped)
        assert (ages.lost_flap == 0) == (action > has_flapped)
        assert (ages.repeated_flap == 0) == (action < has_flapped)
        kinds.add(action - has_flapped)
        had_flapped = has_flapped
    assert kinds == {-1, 0, 1}


def test_a_seed_gives_one_game_alone_in_a_batch_and_after_a_reset():
    scalar, batch = Simulation(7, ALL_RULES), Simulation([1, 2, 3], ALL_RULES)
    for _ in range(13):
        batch.step(1)
    batch.reset(np.array([False, True, False]), [7])
    batch.select_envs(np.array([1, 0]))
    for tick in range(600):
        scalar.step(tick % 17 == 0)
        batch.step([tick % 17 == 0, 1])
        assert (scalar.y, scalar.clearance) == (batch.y[0], batch.clearance[0])
        assert scalar.get_disturbance_ages(()) == batch.get_disturbance_ages(0)
        assert (scalar.gaps == batch.gaps[0]).all()


def test_predicted_bounds_follow_a_replaced_sliding_gap():
    simulation = Simulation([5], ALL_RULES)
    simulation.replace_gap(0, 2, (150, 90))
    _, *predicted = simulation.predict_y_bounds(0, 200)
    for bounds in zip(*predicted, strict=True):
        assert simulation.schedule.get_y_bounds(simulation.phase, simulation.gaps) == bounds
        simulation.step(0)


def test_a_recording_and_gymnasium_replay_an_episode():
    episode = Episode(EpisodeSpec(GameVariant(CustomRules("All", ALL_RULES)), 11))
    heights = []
    while not episode.crashed:
        episode.step(int(episode.simulation.y[0] > 215))
        heights.append(episode.simulation.y[0])
    (recording,) = decode_recordings(encode_recordings([record_episode(episode, "classic")]))
    assert recompute_result(recording) == recording
    assert episode.copy_at(50).simulation.y[0] == heights[49]

    env = gymnasium.make("game:Flappy-v0", rules=ALL_RULES, observation="features")
    env.reset(options={"game_seed": 11})
    for action, y in zip(recording.actions, heights, strict=True):
        observation, *_, info = env.step(action)
        assert info["bird_y"] == y and observation in env.observation_space


@pytest.mark.parametrize(
    ("file_name", "name", "score", "tick_count"),
    [
        ("recording-1-marathon.flappy", "Marathon", 103, 4256),
        ("recording-2-disturbed.flappy", "rules-1-disturbed", 12, 493),
    ],
)
def test_a_stored_recording_replays_as_it_was_played(file_name, name, score, tick_count):
    (recording,) = decode_recordings((SAMPLES_DIRECTORY / file_name).read_bytes())
    assert recording.spec.variant.name == name
    assert recompute_result(recording).result == (score, tick_count, True)


def test_a_rules_file_holds_only_the_rules_in_use(tmp_path):
    rules = load_rules(tmp_path, SAMPLES_DIRECTORY / "rules-1-disturbed.toml").rules
    assert (rules.gap_amplitude, rules.gust_probability, rules.sticky_probability) == (
        20,
        0.05,
        0.1,
    )
    assert save_rules(tmp_path, "copy", rules).rules == rules
    assert "gust" not in format_rules(GameRules(sticky_probability=0.1))
