from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from game.world.rules import COLLISION_MASK, DIFFICULTY_RULES, SPACINGS, GameRules
from game.world.simulation import Simulation

EASY, HARD, GENERAL = (DIFFICULTY_RULES[name] for name in ("easy", "hard", "general"))
CUSTOM_RULES = [
    GameRules(gravity=2, flap_velocity=-12, max_velocity=7, pipe_speed=6),
    GameRules(pipe_speed=3, gap_sizes=(75, 300), gap_tops=(20, 90)),
]
ALL_RULES = st.sampled_from([*DIFFICULTY_RULES.values(), *CUSTOM_RULES])


def collides_with_pipe(y, x, gap):
    rows, columns = np.nonzero(COLLISION_MASK)
    rows = rows + y
    columns = columns + 57
    is_in_columns = (columns >= x) & (columns < x + 52)
    is_outside_gap = (rows < gap[0]) | (rows >= gap[1])
    return (is_in_columns & is_outside_gap).any()


def get_state(simulation, index):
    names = "y", "velocity", "score", "scored", "pipe_x", "gaps", "clearance", "crashed"
    return {name: np.asarray(getattr(simulation, name))[index].tolist() for name in names}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        (HARD, [235, 227, 220, 214, 209, 205, 202, 200, 199, 199, 200]),
        (
            GameRules(gravity=3, flap_velocity=-6, max_velocity=4),
            [238, 235, 235, 238, 242, 246],
        ),
    ],
)
def test_the_trajectory_after_one_flap(rules, expected):
    simulation = Simulation([0], rules)
    heights = []
    for tick in range(len(expected)):
        simulation.step([tick == 0])
        heights.append(simulation.y[0])
    assert heights == expected


@pytest.mark.parametrize(("pipe_speed", "expected_tick"), [(4, 61), (8, 31)])
def test_the_tick_of_the_first_point_follows_pipe_speed(pipe_speed, expected_tick):
    simulation = Simulation([0], GameRules(pipe_speed=pipe_speed))
    scored = []
    for tick in range(expected_tick):
        simulation.step([tick % 19 == 0])
        scored.append(simulation.scored[0])
    assert scored == [False] * (expected_tick - 1) + [True]
    assert simulation.score[0] == 1


@pytest.mark.parametrize(("action", "final_y"), [(1, -8), (0, 389)])
def test_the_ceiling_and_the_ground_are_crashes(action, final_y):
    simulation = Simulation([0], EASY)
    while not simulation.crashed[0]:
        simulation.step([action])
    assert simulation.y[0] == final_y
    assert simulation.score[0] == 0


@given(st.integers(0, 2**32), ALL_RULES, st.sampled_from(SPACINGS))
def test_it_equals_a_naive_implementation_of_the_rules(seed, rules, spacing):
    rng = np.random.default_rng(seed)
    simulation = Simulation([seed], rules, spacing)
    speed = rules.pipe_speed
    pipe_xs = [288, 432] if spacing == "standard" else [288]
    score = 0
    for _ in range(320):
        # A random state on each tick covers far more collision boundaries than a trajectory.
        y = rng.integers(-5, 385)
        velocity = rng.integers(rules.flap_velocity, rules.max_velocity + 1)
        action = rng.random() < 0.3
        simulation.y[0] = y
        simulation.velocity[0] = velocity
        previous_gaps = simulation.gaps[0].tolist()
        simulation.step([action])

        score += sum(x + 26 <= 74 < x + 26 + speed for x in pipe_xs)
        y += rules.flap_velocity if action else min(velocity + rules.gravity, rules.max_velocity)
        pipe_xs = [x - speed for x in pipe_xs]
        if 0 < pipe_xs[0] <= speed:
            pipe_xs.append(298)
        if pipe_xs[0] < -52:
            del pipe_xs[0], previous_gaps[0]

        assert simulation.pipe_x[0, : len(pipe_xs)].tolist() == pipe_xs
        assert simulation.gaps[0, : len(previous_gaps)].tolist() == previous_gaps
        assert simulation.y[0] == y
        assert simulation.score[0] == score
        pipes = zip(pipe_xs, simulation.gaps[0], strict=False)
        collides = any(collides_with_pipe(y, x, gap) for x, gap in pipes)
        assert simulation.crashed[0] == (y < 0 or y >= 380 or collides)


@pytest.mark.parametrize(
    ("rules", "tops", "sizes"),
    [
        (GENERAL, range(100, 171, 10), (100, 130, 160, 190, 220, 230)),
        (CUSTOM_RULES[1], (20, 90), (75, 300)),
    ],
)
def test_gaps_are_sampled_uniformly_from_the_rules(rules, tops, sizes):
    gaps = Simulation(np.arange(16_000), rules).gaps.reshape(-1, 2)
    counts = Counter((top, bottom - top) for top, bottom in gaps.tolist())
    assert set(counts) == {(top, size) for top in tops for size in sizes}
    np.testing.assert_allclose(list(counts.values()), len(gaps) / len(counts), rtol=0.13)


def test_an_episode_does_not_depend_on_the_other_environments():
    batch = Simulation([5, 6, 7], GENERAL)
    single = Simulation([6], GENERAL)
    for tick in range(400):
        if tick == 200:
            batch.select_envs(np.array([True, True, False]))
        batch.step([tick % 19 == 0] * len(batch))
        single.step([tick % 19 == 0])
        assert get_state(batch, 1) == get_state(single, 0)


@given(st.integers(0, 2**64 - 1), ALL_RULES, st.sampled_from(SPACINGS), st.integers(0, 5))
def test_scalar_state_equals_batched_state_through_a_reset(seed, rules, spacing, fixed_count):
    pipe_sequence = [(10 * index, 300) for index in range(fixed_count)]
    scalar = Simulation(seed, rules, spacing, pipe_sequence)
    batch = Simulation([0, seed], rules, spacing, pipe_sequence)
    assert np.ndim(scalar.y) == 0
    for tick in range(200):
        if tick == 120:
            scalar.reset(np.array(True), 9)
            batch.reset(np.array([False, True]), [9])
        action = scalar.y > 235
        scalar.step(action)
        batch.step([not action, action])
        assert get_state(scalar, ()) == get_state(batch, 1)


@pytest.mark.parametrize("pipe", [(100,), (100, 0), (-1, 100), (350, 100), (100.5, 100), "ab"])
def test_an_invalid_pipe_is_rejected(pipe):
    with pytest.raises(ValueError, match="a pipe must be"):
        Simulation([0], HARD, "standard", [pipe])
