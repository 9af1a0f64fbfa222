from dataclasses import replace

import numpy as np

from game.lab.battle.aim import Aim
from game.lab.battle.match import Battle
from game.lab.battle.pressure import create_round_spec
from game.world.rules import GameVariant
from tests.world.episodes import should_flap


def create_battle(variant=GameVariant("moderate"), seed=1, opponent=None):  # noqa: B008
    opponent = opponent and replace(opponent, mode="battle")
    return Battle(create_round_spec(variant, seed), opponent, np.random.default_rng(seed))


def step_battle(battle, flying=(True, True), aim=None):
    """A lane flies by a simple rule, which passes close to the lower lips, or else falls."""
    lanes = zip(battle.round.lanes, flying, strict=True)
    battle.step([flies and should_flap(lane.simulation) for lane, flies in lanes], aim or Aim())


def record_short_battle(seed=1, opponent=None):
    """In each round both fly until a pipe is thrown, and then the second lane gives up."""
    battle = create_battle(seed=seed, opponent=opponent)
    while not battle.outcome:
        if battle.round.is_over:
            battle.start_next_round()
        step_battle(battle, (not opponent, not battle.round.lanes[1].attacks))
    names = ("", opponent.name) if opponent else ("Player 1", "Player 2")
    return battle.record_rounds(names, ("robin", "second_player"))
