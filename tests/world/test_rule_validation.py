from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from game.world.pipe_schedule import UNSPAWNED_X, get_pipe_schedule
from game.world.rule_validation import RULE_LIMITS, parse_custom_rules, parse_rules
from game.world.rules import FIELD_WIDTH, CustomRules, GameRules, GameVariant


def draw_within_limit(key):
    return st.integers(RULE_LIMITS[key].minimum, RULE_LIMITS[key].maximum)


def test_omitted_rules_keep_their_values_and_typed_forms_are_equal():
    expected = GameRules(gravity=2, gap_sizes=(130,), gap_tops=(90, 120))
    assert parse_rules({"gravity": 2.0, "gap_sizes": "130", "gap_tops": [120, 90]}) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gravity": 0}, "gravity must be a whole number from 1 to 5"),
        ({"gravity": 1.5}, "gravity must be a whole number"),
        ({"gravity": True}, "gravity must be a whole number"),
        ({"gravity": float("nan")}, "gravity must be a whole number"),
        ({"flap_velocity": 9}, "flap_velocity .* negative is up"),
        ({"pipe_speed": "fast"}, "pipe_speed .* not 'fast'"),
        ({"pipe_distance": 10**30}, "pipe_distance must be a whole number from 120 to 290"),
        ({"gap_sizes": []}, "gap_sizes needs 1 to 16 values"),
        ({"gap_tops": range(100)}, "gap_tops needs 1 to 16 values"),
        ({"gap_sizes": [250]}, "gap_sizes has 250 and gap_tops has 170.*below the ground"),
        ({"gap_sizes": [20, 200]}, "gap_sizes has 20, which is impassable"),
        ({"flap_velocity": -20, "pipe_speed": 1}, "gap_sizes has 100, which is impassable"),
        ({"gust_probability": 1e-300}, "gust_probability must be 0 or at least 0.001"),
        ({"gravty": 2}, "'gravty' is not a rule"),
    ],
)
def test_invalid_rules_are_refused_with_the_key_and_the_cause(values, message):
    with pytest.raises(ValueError, match=message):
        parse_rules(values)


def test_rules_from_a_shared_file_are_validated():
    with pytest.raises(ValueError, match="pipe_speed"):
        parse_custom_rules({"name": "still", "rules": {"pipe_speed": 0}})


@given(draw_within_limit("pipe_speed"), draw_within_limit("pipe_distance"))
def test_pipes_enter_unseen_at_the_exact_distance_and_each_scores_once(speed, distance):
    schedule = get_pipe_schedule(GameRules(pipe_speed=speed, pipe_distance=distance))
    phase, score, despawn_count = schedule.initial_phases["standard"], 0, 0
    while despawn_count < 5:
        score += schedule.scores[phase]
        despawn_count += schedule.despawns_pipe[phase]
        moved, phase = schedule.pipe_x[phase] - speed, schedule.next_phase[phase]
        positions = [x for x in schedule.pipe_x[phase] if x != UNSPAWNED_X]
        assert all(right - left == distance for left, right in pairwise(positions))
        assert all(x in moved or x >= FIELD_WIDTH for x in positions)
    assert score == 5 + (positions[0] + speed <= 48)


def test_gymnasium_plays_by_the_given_rules():
    env = gymnasium.make("Flappy-v0", observation="features", rules={"gravity": 3, "pipe_speed": 7})
    first, _ = env.reset(seed=0)
    assert np.array_equal(env.step(0)[0] - first, [-7, -3, 3])


def test_a_key_depends_on_the_values_of_the_rules_alone():
    def get_key(name, spacing="standard", **values):
        return GameVariant(CustomRules(name, GameRules(**values)), spacing).key

    assert get_key("a", gravity=2) == get_key("b", gravity=2) != get_key("a", gravity=3)
    assert get_key("a", "wide", gap_sizes=(100,)) == "hard/wide"
    assert get_key("a", "wide", pipe_distance=200) == get_key("a", pipe_distance=200)
    assert (
        get_key("a", gravity=2) == "custom:ddaa01214431989a/standard"
    )  # users' scores are stored under it
