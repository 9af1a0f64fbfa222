"""Soundness of the reachability search for a view that follows the bird."""

import msgspec
import numpy as np
import pytest

from ai.network import ConvLayerSpec, QNetworkSpec, initialize_weights
from game.jobs import run_to_completion
from game.lab.agent import Agent
from game.lab.analysis import reachability
from game.lab.analysis.crash_precursors import MIN_LEAD_TICKS, find_crash_precursors
from game.lab.analysis.factored_network import FactoredNetwork, can_factor_network
from game.lab.analysis.reachability import verify_policy
from game.lab.analysis.state_space import generate_codecs
from game.world.observations import create_observer
from game.world.pipe_schedule import get_pipe_schedule
from game.world.rendering import get_frame_renderer
from game.world.rules import MAX_BIRD_Y, NOOP, SPACINGS, GameRules, GameVariant, step_bird
from game.world.sight import View
from game.world.simulation import Simulation
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import Checkpoint, read_checkpoint

# A Double DQN with a dense network and two frames. It has no crashing state on Hard.
CHECKPOINT = read_checkpoint(PRETRAINED_DIRECTORY / "champion.safetensors")
HARD, HARD_WIDE = GameVariant("hard"), GameVariant("hard", "wide")
SCHEDULE = get_pipe_schedule(GameRules())
FOLLOWING_VIEW = View(48, -160, 192, 160, 16, 6, frame_stack_size=2, follows_bird=True)
DENSE_NETWORK = QNetworkSpec(
    hidden_sizes=(16, 8), dueling=True, input_scale=2 / 255, frame_difference_scale=6
)


class FaultyPolicy:
    """Acts as `agent` does, except that it takes the other action for `observation`."""

    def __init__(self, agent, observation):
        self.observation_spec = agent.observation_spec
        self._agent = agent
        self._observation = observation

    def select_actions(self, observations):
        is_faulty = (observations == self._observation).all(axis=(1, 2, 3))
        return self._agent.select_actions(observations) ^ is_faulty


def create_random_agent(view, spec):
    rng = np.random.default_rng(0)
    weights = initialize_weights(spec.compute_weight_shapes(view.shape, 2), 2, rng)
    for array in weights.values():
        array += rng.normal(0, 0.05, array.shape)  # so that no bias is 0
    metadata = msgspec.structs.replace(
        CHECKPOINT.metadata,
        observation=msgspec.to_builtins(view),
        network=msgspec.to_builtins(spec),
    )
    return Agent(Checkpoint(metadata, weights))


@pytest.fixture(scope="module")
def agent():
    return Agent(CHECKPOINT)


@pytest.fixture(scope="module")
def biased_agent():
    """The same network, with a bias against FLAP that makes it crash."""
    bias = CHECKPOINT.weights["2/bias"].copy()
    bias[-1] -= 0.7  # FLAP's output is the last, with or without a dueling head
    return Agent(Checkpoint(CHECKPOINT.metadata, CHECKPOINT.weights | {"2/bias": bias}))


def play_episodes(policy, simulation, tick_count):
    """Yield the observations before each tick."""
    observer = create_observer(policy.observation_spec, simulation)
    observations = observer.reset(np.ones(len(simulation), np.bool_))
    for _ in range(tick_count):
        yield observations
        simulation.step(policy.select_actions(observations))
        observations = observer.observe()


def assert_counterexample_replays(policy, variant):
    searches = verify_policy(policy, variant)
    search = next((each for each in searches if each.crash_tick), None)
    assert search, "the search found no crashing state"
    simulation = Simulation([0], variant.rules, variant.spacing, search.result.pipe_sequence)
    for _ in play_episodes(policy, simulation, search.crash_tick):
        assert not simulation.crashed[0]
    assert simulation.crashed[0]


def run_crash_search(policy, variant, max_crashing_states=50, max_lead_ticks=60):
    rng = np.random.default_rng(0)
    job = find_crash_precursors(policy, variant, max_crashing_states, max_lead_ticks, rng)
    return run_to_completion(job)


def test_factored_and_direct_searches_agree(biased_agent, monkeypatch):
    assert can_factor_network(biased_agent, SCHEDULE)
    factored = run_to_completion(verify_policy(biased_agent, HARD))
    monkeypatch.setattr(reachability, "can_factor_network", lambda agent, schedule: False)
    direct = run_to_completion(verify_policy(biased_agent, HARD))
    assert factored.crash_tick == direct.crash_tick > 0
    # Rounding can move a state across the edge of the tie tolerance.
    assert factored.result.state_count == pytest.approx(direct.result.state_count, rel=1e-3)
    expected_count = pytest.approx(direct.result.crashing_state_count, rel=1e-2)
    assert factored.result.crashing_state_count == expected_count


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize(
    ("view", "hidden_sizes"),
    [
        (FOLLOWING_VIEW, (16, 8)),
        (View(0, -200, 288, 200, 8, 4, frame_stack_size=3, follows_bird=True), (16,)),
        (View(rows=20, columns=7), (16, 8, 8)),
    ],
)
def test_factored_outputs_equal_those_of_rendered_observations(view, hidden_sizes, spacing):
    spec = msgspec.structs.replace(DENSE_NETWORK, hidden_sizes=hidden_sizes)
    agent = create_random_agent(view, spec)
    assert can_factor_network(agent, SCHEDULE)
    network = FactoredNetwork(agent, SCHEDULE)
    rng = np.random.default_rng(0)
    for _, codec in zip(range(200), generate_codecs(GameRules(), spacing, view), strict=False):
        velocities = rng.integers(-9, 11, (view.frame_stack_size - 1, 20))
        birds = np.vstack([rng.integers(30, MAX_BIRD_Y - 30, 20), velocities])
        pipes = rng.integers(len(codec.gaps), size=(len(codec.pipe_indices), 20))
        expected = agent.model.compute_outputs(codec.observe(birds, pipes))
        np.testing.assert_allclose(
            network.compute_outputs(codec, birds, pipes), expected, atol=2e-5
        )


@pytest.mark.parametrize(
    ("view", "spec"),
    [
        (msgspec.structs.replace(FOLLOWING_VIEW, columns=1), DENSE_NETWORK),
        (View(), DENSE_NETWORK),
        (FOLLOWING_VIEW, QNetworkSpec()),
        (FOLLOWING_VIEW, QNetworkSpec((ConvLayerSpec(4, (2, 2), (2, 2)),), (16,))),
    ],
    ids=["column overlaps two pipes", "high resolution", "no hidden layer", "convolution"],
)
def test_other_networks_are_not_factored(view, spec):
    assert not can_factor_network(create_random_agent(view, spec), SCHEDULE)


@pytest.mark.parametrize(("pipe_distance", "expected"), [(120, False), (124, False), (125, True)])
def test_a_network_is_factored_only_if_no_column_spans_the_space_between_two_pipes(
    pipe_distance, expected
):
    view = msgspec.structs.replace(FOLLOWING_VIEW, columns=2)  # each is 72 pixels wide
    schedule = get_pipe_schedule(GameRules(pipe_distance=pipe_distance))
    assert can_factor_network(create_random_agent(view, DENSE_NETWORK), schedule) == expected


def test_fault_in_the_weights_is_found(biased_agent):
    assert_counterexample_replays(biased_agent, HARD)


def test_fault_in_one_observation_is_found(agent):
    simulation = Simulation(np.arange(64), HARD.rules, HARD.spacing)
    for tick, observations in enumerate(play_episodes(agent, simulation, 1000)):
        y, _ = step_bird(HARD.rules, simulation.y, simulation.velocity, NOOP)
        clearance = SCHEDULE.compute_clearance(
            y, SCHEDULE.next_phase[simulation.phase], simulation.gaps
        )
        is_critical = (clearance < 0) & ~SCHEDULE.despawns_pipe[simulation.phase]
        if tick > 200 and is_critical.any():
            assert_counterexample_replays(FaultyPolicy(agent, observations[is_critical][0]), HARD)
            return
    pytest.fail("no played state needs FLAP on its next tick")


def test_tied_outputs_follow_both_actions():
    weights = {name: np.zeros_like(array) for name, array in CHECKPOINT.weights.items()}
    searches = verify_policy(Agent(Checkpoint(CHECKPOINT.metadata, weights)), HARD)
    state_counts = [next(searches).result.state_count for _ in range(4)]
    assert state_counts == [0, 8, 8 * (1 + 2), 8 * (1 + 2 + 4)]  # the first pipe has 8 gaps


def test_start_states_lead_to_a_crash(biased_agent):
    max_lead_ticks = 40
    states = run_crash_search(biased_agent, HARD, max_lead_ticks=max_lead_ticks).start_states
    mask = np.ones(len(states.y), np.bool_)
    simulation = Simulation(np.arange(len(mask)), HARD.rules)
    observer = create_observer(biased_agent.observation_spec, simulation)
    simulation.set_states(mask, states)
    observations = observer.reset(mask, states.observations)
    crash_ticks = np.zeros(len(mask), np.int64)
    for tick in range(1, max_lead_ticks + 2):
        simulation.step(biased_agent.select_actions(observations))
        observations = observer.observe()
        crash_ticks[simulation.crashed & (crash_ticks == 0)] = tick
    # A path may include a tied action, or a later pipe, which the simulation samples.
    assert np.mean(crash_ticks > MIN_LEAD_TICKS) > 0.9
    assert crash_ticks.max() == max_lead_ticks + 1


def test_start_states_have_their_true_observations(biased_agent):
    states = run_crash_search(biased_agent, HARD, max_lead_ticks=30).start_states
    renderer = get_frame_renderer(biased_agent.observation_spec, SCHEDULE)
    newest_frames = renderer.render_frames(states.y, states.phase, states.gaps)
    np.testing.assert_array_equal(states.observations[:, -1], newest_frames)
    has_same_slots = ~SCHEDULE.despawns_pipe[states.phase - 1]
    has_same_slots &= SCHEDULE.next_phase[states.phase - 1] == states.phase
    older_frames = renderer.render_frames(states.y - states.velocity, states.phase - 1, states.gaps)
    assert has_same_slots.any()
    np.testing.assert_array_equal(
        states.observations[has_same_slots, 0], older_frames[has_same_slots]
    )


def test_crash_search_stops_at_max_crashing_states(biased_agent):
    search = run_crash_search(biased_agent, HARD, max_crashing_states=1, max_lead_ticks=10)
    assert not search.is_complete
    assert len(search.start_states.y) == 10 - MIN_LEAD_TICKS + 1


def test_crash_search_without_crashes_has_no_start_states(agent):
    search = run_crash_search(agent, HARD_WIDE)
    assert search.is_complete
    assert search.start_states is None
    assert search.result == run_to_completion(verify_policy(agent, HARD_WIDE)).result


@pytest.mark.parametrize("limits", [(0, 60), (50, MIN_LEAD_TICKS - 1)])
def test_crash_search_rejects_invalid_limits(agent, limits):
    with pytest.raises(ValueError, match="must be at least"):
        run_crash_search(agent, HARD, *limits)
