from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from game.lab.agent import Agent
from game.lab.analysis.reachability import ReachabilitySearch
from game.lab.evaluation.rollout import Rollout
from game.lab.stump.traps import TrapEpisode, check_traps, is_trap, to_pipe_sequence
from game.world.rules import DIFFICULTY_RULES, CustomRules, GameVariant
from game.world.simulation import Simulation
from saves.agent_store import PRETRAINED_DIRECTORY
from saves.checkpoint import read_checkpoint

HARD = GameVariant("hard")
GAP_SIZE = 78  # narrower than the agent trained on, so that it has traps


def create_variant(spacing="standard", **changes):
    return GameVariant(CustomRules("test", replace(HARD.rules, **changes)), spacing)


@cache
def load_pretrained(name):
    return Agent(read_checkpoint(PRETRAINED_DIRECTORY / f"{name}.safetensors"))


@cache
def find_answer(agent, variant):
    statuses = ReachabilitySearch(agent, variant).run()
    pipes = next(status.result.pipe_sequence for status in statuses if status.crash_tick)
    return tuple(top for top, _ in pipes)


gap_tops = st.lists(st.sampled_from(DIFFICULTY_RULES["hard"].gap_tops), min_size=1, max_size=3)


@settings(max_examples=8)
@given(
    name=st.sampled_from(["ddqn-hard", "ddqn-moderate"]),
    variant=st.sampled_from(
        [HARD, GameVariant("hard", "wide"), create_variant(pipe_distance=290, pipe_speed=6)]
    ),
    earlier_tops=gap_tops,
    tops=gap_tops,
)
def test_an_episode_matches_the_simulation_after_any_edit(name, variant, earlier_tops, tops):
    episode = TrapEpisode(load_pretrained(name), variant)
    for sequence in (earlier_tops, tops):
        episode.set_tops(sequence)
        episode.run()
    assert episode.tops == (tops[: len(episode.tops)] if episode.crashed else tops)
    simulation = Simulation([5], variant.rules, variant.spacing, to_pipe_sequence(variant, tops))
    rollout = Rollout(load_pretrained(name), simulation)
    for state in episode.states[1:]:
        rollout.step()
        assert (state.y, state.clearance) == (simulation.y[0], simulation.clearance[0])
    last_slot = len(episode.tops) - 1 - simulation.despawn_count[0]
    distance = episode.tick * variant.rules.pipe_speed
    assert episode.get_pipe_x(len(episode.tops) - 1) == simulation.pipe_x[0, last_slot] + distance


@pytest.mark.parametrize("spacing", ["standard", "wide"])
def test_the_verifiers_sequence_is_a_trap_and_no_shorter_one_is(spacing):
    agent = load_pretrained("ddqn-hard")
    variant = create_variant(spacing, gap_sizes=(GAP_SIZE,), gap_tops=(100, 170))
    answer = find_answer(agent, variant)
    assert len(answer) >= 2
    assert is_trap(agent, variant, answer)
    assert not is_trap(agent, variant, (*answer, 100))  # it crashes before it sees that pipe
    episode = TrapEpisode(agent, variant)
    for tops in product((100, 170), repeat=len(answer) - 1):
        episode.set_tops(tops)
        episode.run()
        assert not episode.crashed


def test_a_check_fails_if_any_trap_crashes():
    agent = load_pretrained("ddqn-hard")
    variant = create_variant("wide", gap_sizes=(GAP_SIZE,), gap_tops=(100, 170))
    answer = find_answer(agent, variant)
    assert check_traps(agent, variant, [answer[:1]]).has_passed
    for traps in ([answer[:1], answer], [answer, answer[:1]]):
        check = check_traps(agent, variant, traps)
        assert not check.has_passed
        assert len(check.start_states.y) > 0
