from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from game.errors import FlappyLabError
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.analysis import reachability
from game.lab.analysis.reachability import ReachabilitySearch, verify_policy
from game.lab.evaluation.rollout import Rollout
from game.world.observations import ScaledFeatureSpec
from game.world.rules import FLAP, SPACINGS, CustomRules, GameRules, GameVariant
from game.world.sight import View
from game.world.simulation import Simulation
from tests.helpers import (
    NETWORK_PATH,
    TABLE_PATH,
    ThresholdPolicy,
    can_survive,
    load_sample_agent,
)

HARD = GameVariant("hard")


class FaultyPolicy:
    """Acts as `policy` does, except that it flaps on one observation. It has no Q-values."""

    def __init__(self, policy, faulty_observation):
        self.observation_spec = policy.observation_spec
        self._policy = policy
        self._faulty_observation = faulty_observation

    def select_actions(self, observations):
        is_faulty = (observations == self._faulty_observation).all(axis=(1, 2, 3))
        return np.where(is_faulty, FLAP, self._policy.select_actions(observations))


class ConstantQFunction:
    observation_spec = View(left=48, right=240, rows=32, columns=8)

    def __init__(self, q_values):
        self._q_values = np.float32(q_values)

    def compute_q_values(self, observations):
        return np.tile(self._q_values, (len(observations), 1))


def verify_to_completion(policy, variant):
    search = run_to_completion(verify_policy(policy, variant))
    assert search.progress == 1
    return search


def find_crash_tick(policy, variant, pipe_sequence):
    spec = policy.observation_spec
    options = {"view": spec} if isinstance(spec, View) else {"observation": "features"}
    env = gymnasium.make("game:Flappy-v0", rules=variant.rules, spacing=variant.spacing, **options)
    observation, _ = env.reset(seed=0, options={"pipes": pipe_sequence})
    for tick in range(1, 1000):
        (action,) = policy.select_actions(observation[None])
        observation, _, terminated, _, _ = env.step(action)
        if terminated:
            return tick
    return None


def decode_levels(search):
    """Yield the states of each tick, and their observations."""
    for codec, states, *_ in search.levels:
        birds, pipes = codec.decode(states)
        phase = np.full(len(states), codec.phases[0])
        yield (
            SimpleNamespace(y=birds[0], velocity=birds[1], phase=phase),
            codec.observe(birds, pipes),
        )


def hash_states(states, observations):
    rows = zip(states.y, states.velocity, states.phase, observations, strict=True)
    return {hash((*state, observation.tobytes())) for *state, observation in rows}


@pytest.mark.parametrize("spacing", SPACINGS)
def test_the_search_covers_the_played_states_of_a_policy_that_sees_the_second_pipe(spacing):
    def select_actions(features):
        return (features[:, 4] + 0.02 * features[:, 6] < 0.09).astype(np.intp)

    policy = SimpleNamespace(observation_spec=ScaledFeatureSpec(), select_actions=select_actions)
    rules = GameRules(gap_sizes=(200,), gap_tops=(100, 130))
    search = ReachabilitySearch(policy, GameVariant(CustomRules("test", rules), spacing))
    assert run_to_completion(search.run()).result.crashing_state_count == 0
    visited = set().union(*(hash_states(*level) for level in decode_levels(search)))
    rollout = Rollout(policy, Simulation(np.arange(32), rules, spacing))
    for _ in rollout.run_episodes(max_ticks=300):
        assert hash_states(rollout.simulation, rollout.observations) <= visited


@pytest.mark.parametrize(("speed", "distance"), [(6, 120), (7, 290), (5, None)])
def test_under_custom_rules_the_search_covers_played_states_and_its_crash_is_real(
    store, speed, distance
):
    rules = GameRules(1, -8, 12, speed, distance, gap_sizes=(120,), gap_tops=(60, 130, 200))
    variant, agent = GameVariant(CustomRules("test", rules)), load_agent(store, "champion")
    search = ReachabilitySearch(agent, variant)
    status = run_to_completion(search.run())
    crash_tick = find_crash_tick(agent, variant, status.result.pipe_sequence)
    assert crash_tick == (status.crash_tick or None)
    visited = set().union(*(hash_states(*level) for level in decode_levels(search)))
    rollout = Rollout(agent, Simulation(np.arange(32), rules))
    for _ in rollout.run_episodes(max_ticks=400):
        played = hash_states(rollout.simulation, rollout.observations)
        assert len(played - visited) <= rollout.simulation.crashed.sum()


@pytest.mark.parametrize("spacing", SPACINGS)
def test_the_champion_never_crashes_on_hard_and_the_search_visits_every_played_state(
    store, spacing
):
    agent = load_agent(store, "champion")
    variant = GameVariant("hard", spacing)
    search = ReachabilitySearch(agent, variant)
    assert run_to_completion(search.run()).result.crashing_state_count == 0
    visited = set().union(*(hash_states(*level) for level in decode_levels(search)))
    rollout = Rollout(agent, Simulation(np.arange(64), variant.rules, spacing))
    for _ in range(1000):
        assert hash_states(rollout.simulation, rollout.observations) <= visited
        rollout.step()


@pytest.mark.parametrize(
    ("policy", "spacing"),
    [
        (load_sample_agent(NETWORK_PATH), "wide"),
        (load_sample_agent(TABLE_PATH), "standard"),
        (ThresholdPolicy(), "standard"),
        (ThresholdPolicy(60), "wide"),
    ],
)
def test_the_counterexample_crashes_and_no_episode_crashes_sooner(policy, spacing):
    variant = GameVariant("hard", spacing)
    search = verify_to_completion(policy, variant)
    assert find_crash_tick(policy, variant, search.result.pipe_sequence) == search.crash_tick
    rollout = Rollout(policy, Simulation(np.arange(200), variant.rules, spacing))
    for _ in range(search.crash_tick - 1):
        rollout.step()
        assert not rollout.simulation.crashed.any()


def test_a_policy_without_q_values_can_be_proven_safe():
    search = verify_to_completion(ThresholdPolicy(), GameVariant("moderate", "wide"))
    assert search.result.crashing_state_count == search.crash_tick == 0
    assert search.result.state_count > 1000


def test_it_finds_a_fault_on_a_single_observation(store):
    agent = load_agent(store, "champion")
    pipe_sequence = [(130, 100), (170, 100), (110, 100), (160, 100), (100, 100)]
    simulation = Simulation([0], HARD.rules, HARD.spacing, pipe_sequence)
    rollout = Rollout(agent, simulation)
    while simulation.score[0] < 3 or can_survive(simulation, [FLAP], 15):
        rollout.step()
    policy = FaultyPolicy(agent, rollout.observations[0])
    search = verify_to_completion(policy, HARD)
    result = search.result
    assert 0 < result.crashing_state_count < result.state_count / 100
    assert find_crash_tick(policy, HARD, result.pipe_sequence) == search.crash_tick


@pytest.mark.parametrize(
    ("q_values", "expected_heights"), [([4.00001, 4], {244, 245, 235}), ([4.01, 4], {244, 245})]
)
def test_both_actions_are_followed_only_within_rounding_error(q_values, expected_heights):
    search = ReachabilitySearch(ConstantQFunction(q_values), GameVariant("hard", "wide"))
    next(status for status in search.run() if len(search.levels) == 2)
    heights = {y for states, _ in decode_levels(search) for y in states.y}
    assert heights == expected_heights


@pytest.mark.parametrize("limit_name", ["MAX_STATES", "MAX_STATES_PER_TICK"])
def test_a_policy_with_too_many_states_is_rejected(monkeypatch, limit_name):
    monkeypatch.setattr(reachability, limit_name, 1000)
    with pytest.raises(FlappyLabError, match="too many states"):
        verify_to_completion(load_sample_agent(NETWORK_PATH), GameVariant("general"))
