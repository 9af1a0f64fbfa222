"""Estimates an opponent's timing error for a custom course, from a short simulation."""

import math
from collections.abc import Generator

import numpy as np

from game.lab.agent import GamePolicy
from game.lab.evaluation.opponents import Character, Handicap
from game.lab.evaluation.timing_errors import TimingErrorRollout
from game.world.rules import GameVariant
from game.world.seeds import VALIDATION_SEED_START
from game.world.simulation import Simulation

_PIPE_COUNT = 20  # of each trial episode
_MAX_TICKS = 700
_TRIAL_ERRORS = np.concatenate([np.zeros(8), np.geomspace(0.15, 8, 88)])  # one for each episode
_CANDIDATE_ERRORS = np.array([0, *np.geomspace(0.08, 8, 200)])


def fit_handicap(
    policy: GamePolicy, variant: GameVariant, character: Character
) -> Generator[None, None, Handicap]:
    """Yields after each tick. If `policy` falls short of the target by itself, the error is 0.

    A flap's error is exponential, so it exceeds a tolerance t with probability exp(-t / mean). The
    crashes per pipe are fitted as base + scale * exp(-t / mean), by maximum likelihood.
    """
    seeds = VALIDATION_SEED_START + np.arange(len(_TRIAL_ERRORS))
    simulation = Simulation(seeds, variant.rules, variant.spacing)
    first_score = character.target_median_score // 2  # for the pressure of a typical game
    simulation.set_state(score=first_score)
    rng = np.random.default_rng(0)
    rollout = TimingErrorRollout(policy, simulation, _TRIAL_ERRORS, character.profile, rng)
    yield from rollout.run_episodes(first_score + _PIPE_COUNT, _MAX_TICKS)

    crashes = rollout.crashed
    attempts = rollout.scores - first_score + crashes
    grid = np.meshgrid(
        [1e-9, *np.geomspace(0.002, 1, 10)], np.geomspace(0.1, 4, 10), np.geomspace(0.3, 30, 30)
    )
    base, scale, tolerance = (axis.reshape(-1, 1) for axis in grid)
    rates = base + scale * np.exp(-tolerance / (_TRIAL_ERRORS + 1e-9))
    best = (crashes * np.log(rates) - attempts * rates).sum(axis=1).argmax()
    rates = base[best] + scale[best] * np.exp(-tolerance[best] / (_CANDIDATE_ERRORS + 1e-9))
    median_scores = math.log(2) / rates
    index = max(int((median_scores >= character.target_median_score).sum()) - 1, 0)
    median_score = min(median_scores[index], character.target_median_score)
    return Handicap(float(_CANDIDATE_ERRORS[index]), float(median_score))
