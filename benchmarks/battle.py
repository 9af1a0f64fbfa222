"""Plays battles between simulated players and the opponents of the same strength.

A simulated player is the champion's network with timing errors, calibrated to the opponent's median
score in a race. It makes no effort to pass close, and the opponent has no games of it to aim by.
"""

import time
from dataclasses import replace

import click
import numpy as np
from scipy.stats import binomtest
from threadpoolctl import threadpool_limits

from benchmarks.common import load_pretrained_agent
from benchmarks.opponents import calibrate_handicap
from game.lab.battle.aim import Aim
from game.lab.battle.attacks import Attacker, AttackStyle, get_style
from game.lab.battle.match import adjust_handicap
from game.lab.battle.pressure import create_round_spec
from game.lab.battle.rounds import Lane, Round
from game.lab.evaluation.opponents import STRONGEST_AGENT, create_rollout, load_opponents
from game.lab.evaluation.timing_errors import TimingProfile
from game.lab.study.report import format_markdown_table
from game.world.outcomes import MAX_ROUND_COUNT, decide_battle
from game.world.rules import DIFFICULTIES, TICKS_PER_SECOND, GameVariant
from game.world.simulation import Simulation

TUNING_SEED, MEASUREMENT_SEED = 10_000_000, 4_000_000
CALIBRATION_EPISODE_COUNT = 300
COLUMNS = (
    "Opponent",
    "Player's error (ticks)",
    "Battles won",
    "Rounds that an attack ends",
    "Pipes that are thrown",
    "Seconds a round (10th to 90th percentile)",
)


def create_player(opponent, variant):
    character = replace(opponent.character, agent_name=STRONGEST_AGENT, profile=TimingProfile())
    handicap = calibrate_handicap(character, variant, CALIBRATION_EPISODE_COUNT)
    return replace(opponent, name="Player", character=character, handicap=handicap)


def play_rounds(player, opponent, variant, seeds):
    """Return a finished `Round` for each seed. Each side's lanes are one batch."""
    rng = np.random.default_rng(seeds[0])
    pipes = [create_round_spec(variant, seed).pipe_sequence for seed in seeds]
    rollouts = []
    for bird in (player, adjust_handicap(opponent)):
        simulation = Simulation(seeds, variant.rules, variant.spacing)
        for index, seed in enumerate(seeds):
            simulation.reset(np.arange(len(seeds)) == index, seed, pipes[index])
        agent = load_pretrained_agent(bird.character.agent_name)
        rollouts.append(create_rollout(agent, simulation, bird, rng))
    rounds = [Round(*(Lane(each.simulation, i) for each in rollouts)) for i in range(len(seeds))]
    style = get_style(opponent.name.lower())
    active = [
        (
            each,
            Attacker(each, 0, variant, rng, AttackStyle()),
            Attacker(each, 1, variant, rng, style),
        )
        for each in rounds
    ]
    aim = Aim()
    while active:
        actions = [rollout.actions.tolist() for rollout in rollouts]
        for rollout in rollouts:
            rollout.step()
        for index, (battle_round, *attackers) in enumerate(active):
            for lane, lane_actions in zip(battle_round.lanes, actions, strict=True):
                lane.env_index = index
                lane.update(lane_actions[index])
            attackers[0].update()
            attackers[1].update(aim)
        is_active = np.array([not battle_round.is_over for battle_round, *_ in active])
        if not is_active.all():
            active = [each for each, is_kept in zip(active, is_active, strict=True) if is_kept]
            for rollout in rollouts:
                rollout._select_envs(is_active)
    return rounds


def is_ended_by_attack(battle_round):
    """Whether the loser's last heart went while a thrown pipe was the next to pass."""
    return any(
        lane.pipe_index == attack.pipe_index
        for lane in battle_round.lanes
        if not lane.heart_count
        for attack in lane.attacks
    )


def format_proportion(flags):
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return f"{np.mean(flags):.0%} ({low:.0%} to {high:.0%})"


def measure_battles(player, opponent, variant, first_seed, battle_count):
    outcomes, rounds = [[] for _ in range(battle_count)], []
    for round_index in range(MAX_ROUND_COUNT):
        indices = [i for i, each in enumerate(outcomes) if decide_battle(each) is None]
        if not indices:
            break
        seeds = [first_seed + MAX_ROUND_COUNT * index + round_index for index in indices]
        rounds += play_rounds(player, opponent, variant, seeds)
        for index, battle_round in zip(indices, rounds[-len(indices) :], strict=True):
            outcomes[index].append(battle_round.outcome)
    lanes = [lane for each in rounds for lane in each.lanes]
    thrown_count = sum(
        each.pipe_index <= lane.pipe_index for lane in lanes for each in lane.attacks
    )
    seconds = np.array([each.tick_count for each in rounds]) / TICKS_PER_SECOND
    return (
        opponent.name,
        f"{player.handicap.mean_error:g}",
        format_proportion([decide_battle(each) == "win" for each in outcomes]),
        format_proportion(list(map(is_ended_by_attack, rounds))),
        f"{thrown_count / sum(lane.pipe_index + 1 for lane in lanes):.0%}",
        "{:.0f} ({:.0f} to {:.0f})".format(*np.percentile(seconds, (50, 10, 90))),
    )


@click.command(help=__doc__)
@click.option("--battles", "battle_count", type=click.IntRange(1, 2000), default=200)
@click.option("--difficulty", type=click.Choice(DIFFICULTIES), default="general")
@click.option("--tune", is_flag=True, help="Play the tuning seeds, not those that are reported.")
def main(battle_count, difficulty, tune):
    threadpool_limits(1)
    variant, seed = GameVariant(difficulty), TUNING_SEED if tune else MEASUREMENT_SEED
    rows = [
        measure_battles(create_player(opponent, variant), opponent, variant, seed, battle_count)
        for opponent in load_opponents(variant)[:3]
    ]
    print(format_markdown_table(COLUMNS, rows))
    print(f"\n95% intervals. {time.process_time():.0f} s of CPU time.")


if __name__ == "__main__":
    main()
