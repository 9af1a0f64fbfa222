from copy import copy

import numpy as np
import pytest

from game.lab.battle import fairness
from game.lab.battle.aim import Aim
from game.lab.battle.pressure import PRESSURE_SECONDS, create_round_spec, get_pass_ticks
from game.lab.battle.rounds import ATTACK_COST, HEART_COUNT, Lane, Round, get_close_distance
from game.lab.rule_sets import load_rules
from game.lab.versus.opponents import list_opponents
from game.world.episode import Episode
from game.world.outcomes import decide_battle
from game.world.recording import Attack
from game.world.rules import FIELD_WIDTH, FLAP, NOOP, CustomRules, GameRules, GameVariant
from game.world.simulation import Simulation
from game.world.viability import get_bird_states
from tests.lab.battle.helpers import create_battle, step_battle


def is_viable_by_backward_search(rules, y, velocity, min_y, max_y):
    """The full viability search, in which a flap too soon after the last has no effect."""
    states = copy(get_bird_states(rules))
    ticks_since_flap = np.arange(states.count) % states.velocity_count // rules.gravity + 1
    is_too_soon = ticks_since_flap < fairness.MIN_FLAP_INTERVAL_TICKS
    states.next_index = np.where(is_too_soon, states.next_index[NOOP], states.next_index)
    return states.compute_viable_sets(min_y, max_y)[0, states.get_state_index(y, velocity)]


def test_forward_search_agrees_with_the_viability_search():
    rng, results = np.random.default_rng(0), []
    for rules in (GameRules(), GameRules(gravity=2, flap_velocity=-13, max_velocity=18)):
        for _ in range(25):
            pipes = [(int(rng.integers(0, 290)), int(rng.integers(60, 110))) for _ in range(2)]
            bounds = Simulation([0], rules, pipe_sequence=pipes).predict_y_bounds(0, 105)[1:]
            state = int(rng.integers(0, 380)), int(rng.integers(-9, 11))
            arguments = rules, *state, *(each[30:] for each in bounds)
            results.append(fairness.is_state_viable(*arguments))
            assert results[-1] == is_viable_by_backward_search(*arguments)
    assert 10 < sum(results) < 40


@pytest.mark.parametrize("name", ["easy", "hard", "general", "Anvil", "Sprint", "Moon"])
def test_every_attack_is_announced_unseen_and_passable_with_the_margin(name, tmp_path):
    variant = GameVariant(load_rules(tmp_path, name) if name.istitle() else name)
    battle, attack_count = create_battle(variant, seed=7), 0
    while attack_count < 8 and battle.round.tick_count < 2400:
        for lane in battle.round.lanes:
            lane.heart_count, lane.charge = HEART_COUNT, ATTACK_COST * (lane.tick_count > 1000)
        step_battle(battle)
        for lane in battle.round.lanes:
            if not lane.attacks or lane.attacks[-1].tick != lane.tick_count:
                continue
            attack, future, rows = lane.attacks[-1], lane.simulation.clone(), []
            attack_count += 1
            state, schedule = (future.y[0], future.velocity[0]), future.schedule
            slot = 0
            while slot > -2 and len(rows) < 1000:  # by stepping, not by the prediction
                slot = attack.pipe_index - future.despawn_count[0]
                offset = schedule.nearest_slot[future.phase[0]] - slot
                if offset > 1:
                    break
                if len(rows) <= fairness.WARNING_TICKS and slot < 3:
                    assert future.pipe_x[0, slot] >= FIELD_WIDTH
                min_y, max_y = schedule.get_y_bounds(future.phase, future.gaps)
                margin = fairness.MARGIN_PIXELS * (offset == 0)
                rows.append((min_y[0] + margin, max_y[0] - margin))
                future.step(NOOP)
            assert is_viable_by_backward_search(variant.rules, *state, *np.array(rows).T)
    assert attack_count >= 8


def test_an_impassable_attack_is_refused():
    simulation = Simulation([0], GameRules(), pipe_sequence=[(250, 100)] * 4)
    assert fairness.is_attack_fair(simulation, 0, Attack(1, 2, 200, 100, "climb"), 180)
    assert not fairness.is_attack_fair(simulation, 0, Attack(1, 2, 20, 100, "climb"), 180)
    assert not fairness.is_attack_fair(simulation, 0, Attack(1, 2, 250, 62, "squeeze"), 180)


@pytest.mark.parametrize(("excess", "expected_charge"), [(0, 1), (1, 0)])
def test_a_pass_charges_only_within_the_close_distance(excess, expected_charge):
    lane = Lane(Simulation([0], GameRules(), pipe_sequence=[(100, 160)]))
    while not lane.pipe_index:
        lane.simulation.step(NOOP)
        lane.simulation.set_state(y=100 + get_close_distance(GameRules(), 160) + excess)
        lane.update(NOOP)
    assert (lane.charge, lane.heart_count) == (expected_charge, HEART_COUNT)


@pytest.mark.parametrize("action", [NOOP, FLAP])
def test_a_hit_costs_one_heart_and_shields_the_bird_within_the_field(action):
    lane = Lane(Simulation([0], GameRules()))
    while lane.heart_count:
        assert 0 <= lane.simulation.y[0] < 380
        lane.simulation.step(action)
        lane.update(action)
    assert [event.kind for event in lane.events] == ["hit"] * HEART_COUNT
    assert np.diff([event.tick for event in lane.events]).min() >= 45


@pytest.mark.parametrize(("speed", "distance"), [(4, None), (1, 290), (12, 120)])
def test_pressure_ends_a_round_between_flawless_birds(speed, distance):
    """These birds are moved to the middle of every gap, which no policy can better."""
    rules = GameRules(pipe_speed=speed, pipe_distance=distance)
    variant = GameVariant(CustomRules("Test", rules))
    lane = Lane(Episode(create_round_spec(variant, 3)).simulation)
    battle_round, simulation = Round(lane, lane), lane.simulation
    while not battle_round.is_over:
        assert lane.tick_count < get_pass_ticks(variant)[-1]
        simulation.step(NOOP)
        simulation.set_state(
            y=sum(simulation.schedule.get_y_bounds(simulation.phase, simulation.gaps)) // 2
        )
        lane.update(NOOP)
    assert lane.tick_count > 30 * PRESSURE_SECONDS[-2]
    assert battle_round.outcome == "draw"


@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        (["win", "loss"], None),
        (["win", None], None),
        (["win", "win"], "win"),
        (["win", "loss", "loss"], "loss"),
        (["draw", "draw", "win"], "win"),
        (["win", "draw", "loss"], "draw"),
    ],
)
def test_best_of_three(rounds, expected):
    assert decide_battle(rounds) == expected


@pytest.mark.parametrize(("name", "burst_length"), [("Sparrow", 1), ("Falcon", 2), ("Champion", 3)])
def test_an_ai_pays_for_each_pipe_and_throws_in_its_style_at_a_weakness(store, name, burst_length):
    variant = GameVariant("hard")
    (opponent,) = (each for each in list_opponents(store, variant) if each.name == name)
    battle = create_battle(variant, opponent=opponent)
    player, lane = battle.round.lanes
    while len(player.attacks) < burst_length:
        player.heart_count = lane.heart_count = HEART_COUNT
        player.charge = 0
        step_battle(battle, aim=Aim(weakness="drop"))
    first = player.attacks[0]
    close_ticks = [event.tick for event in lane.events if event.kind == "close"]
    assert sum(tick <= first.tick for tick in close_ticks) >= ATTACK_COST * burst_length
    assert lane.charge == len(close_ticks) - ATTACK_COST * burst_length
    assert (first.kind, first.is_aimed) == ("drop", True)
    assert player.attacks[-1].pipe_index == first.pipe_index + burst_length - 1
