"""The exact searches under sliding gaps, gusts and sticky actions."""

from collections import defaultdict
from itertools import islice

import numpy as np
import pytest

from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.analysis.crash_precursors import find_crash_precursors
from game.lab.analysis.factored_network import FactoredNetwork
from game.lab.analysis.perfect_play import is_perfect_play_possible
from game.lab.analysis.reachability import ReachabilitySearch, verify_policy
from game.lab.evaluation.results import evaluate_policy
from game.lab.evaluation.rollout import Rollout
from game.world.observations import create_observer
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rules import CustomRules, GameRules, GameVariant
from game.world.simulation import Simulation
from tests.helpers import ThresholdPolicy, get_return_value

SLIDE, GUSTS, STICKY = {"gap_amplitude": 24}, {"gust_probability": 0.1}, {"sticky_probability": 0.2}


def create_variant(**rules):
    rules = {"gap_sizes": (95,), "gap_tops": (110, 160), "pipe_speed": 8} | rules
    return GameVariant(CustomRules("test", GameRules(**{"pipe_distance": 240} | rules)))


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        (None, GUSTS | STICKY | SLIDE | {"gap_tops": (160,), "gap_sizes": (80,)}),
        (None, {"gust_probability": 1}),
        ("champion", GUSTS),
        ("champion", STICKY),
        ("champion", SLIDE),
    ],
)
def test_the_exact_figure_is_the_mean_score_of_played_episodes(store, name, rules):
    policy = load_agent(store, name) if name else ThresholdPolicy(48)
    variant = create_variant(**rules)
    scores = np.array(run_to_completion(evaluate_policy(policy, variant, 400)).scores)
    standard_error = scores.std() / len(scores) ** 0.5
    result = run_to_completion(verify_policy(policy, variant)).result
    assert 0 < standard_error < scores.mean() / 8
    assert result.pipes_per_crash == pytest.approx(scores.mean(), abs=3 * standard_error)
    assert bool(result.pipe_sequence) == (rules == SLIDE)


def test_the_exact_figure_equals_that_of_an_enumeration_written_from_the_rules():
    variant = create_variant(
        gap_sizes=(62,), gap_tops=(160,), gust_probability=0.3, sticky_probability=0.3
    )
    pipes, expected = Simulation([0], variant.rules), 0
    probabilities = {(244, 0, False): 1.0}
    while sum(probabilities.values()) > 1e-5:
        pipes.step(0)
        expected += pipes.scored[0] * sum(probabilities.values())
        (min_y,), (max_y,) = np.array(pipes.schedule.get_y_bounds(pipes.phase, pipes.gaps)).tolist()
        successors = defaultdict(float)
        for (y, velocity, last_action), probability in probabilities.items():
            for action, share in ((160 + 62 - y < 40, 0.7), (last_action, 0.3)):
                for gust, gust_share in ((0, 0.7), (-2, 0.15), (2, 0.15)):
                    speed = max((-9 if action else min(velocity + 1, 10)) + gust, -11)
                    if min_y <= y + speed <= max_y:
                        successors[y + speed, speed, action] += probability * share * gust_share
        probabilities = {key: value for key, value in successors.items() if value > 1e-9}
    result = run_to_completion(verify_policy(ThresholdPolicy(40), variant)).result
    assert expected > 0.1
    assert result.pipes_per_crash == pytest.approx(expected, rel=1e-4)


def test_the_reported_sliding_pipes_crash_the_agent_whatever_the_seed(store):
    agent, variant = load_agent(store, "champion"), create_variant(**SLIDE)
    status = run_to_completion(verify_policy(agent, variant))
    pipes = status.result.pipe_sequence
    rollout = Rollout(agent, Simulation(np.arange(8), variant.rules, "standard", pipes))
    alive_counts = [len(rollout.simulation) for _ in rollout.run_episodes(max_ticks=1000)]
    assert rollout.crashed.all() and alive_counts == [8] * status.crash_tick


@pytest.mark.parametrize("rules", [SLIDE | {"pipe_distance": 140}, SLIDE | GUSTS | STICKY])
def test_the_search_holds_every_played_observation_and_the_fast_path_agrees(store, rules):
    agent, variant = load_agent(store, "champion"), create_variant(**rules)
    search = ReachabilitySearch(agent, variant)
    for _ in islice(search.run(), 42):
        pass
    codec, states, *_ = search.levels[40]
    birds, pipes = codec.decode(states)
    observations = codec.observe(birds, pipes)
    network = FactoredNetwork(agent, get_pipe_schedule(variant.rules))
    expected = agent.model.compute_outputs(observations)
    assert network.compute_outputs(codec, birds, pipes) == pytest.approx(expected, abs=1e-3)

    rollout = Rollout(agent, Simulation(np.arange(300), variant.rules))
    list(rollout.run_episodes(max_ticks=40))
    played = {each.tobytes() for each in rollout.observations}
    assert len(played) >= 4 and played <= {each.tobytes() for each in observations}


def test_training_starts_from_the_sliding_gaps_that_the_search_saw(store):
    agent, variant = load_agent(store, "champion"), create_variant(**SLIDE)
    search = find_crash_precursors(agent, variant, 5, 20, np.random.default_rng(0))
    states = get_return_value(search).start_states
    simulation = Simulation(np.arange(len(states.y)), variant.rules)
    simulation.set_states(np.ones(len(states.y), np.bool_), states)
    frames = create_observer(agent.observation_spec, simulation).observe()
    assert (frames[:, -1] == states.observations[:, -1]).all()


@pytest.mark.parametrize(
    ("rules", "is_possible"),
    [
        ({"gap_sizes": (70,), "gap_tops": (130,), "pipe_distance": 120}, True),
        (
            {"gap_sizes": (70,), "gap_tops": (130,), "pipe_distance": 120, "gap_amplitude": 30},
            False,
        ),
        ({"gap_sizes": (230,), "gust_probability": 0.001}, False),
        ({"gap_sizes": (230,), "gust_probability": 0.5, "gravity": 4}, True),
        ({"gap_sizes": (230,), "sticky_probability": 0.001}, False),
    ],
)
def test_perfect_play_must_survive_every_slide_and_disturbance(rules, is_possible):
    assert is_perfect_play_possible(create_variant(**rules).rules) == is_possible
