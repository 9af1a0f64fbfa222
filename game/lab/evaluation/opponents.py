"""The Versus opponents: trained agents with a timing handicap, calibrated for each variant."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from game.lab.agent import GamePolicy
from game.lab.evaluation.rollout import Rollout
from game.lab.evaluation.timing_errors import TimingErrorRollout, TimingProfile
from game.world.rules import GameVariant
from game.world.simulation import Simulation

STRONGEST_AGENT, GENERALIST_AGENT = "champion", "generalist"
CALIBRATION_PATH = Path(__file__).with_name("opponents.json")  # by benchmarks/opponents.py


@dataclass(frozen=True)
class Character:
    agent_name: str
    target_median_score: int
    profile: TimingProfile
    description: str  # of `profile`, for the player


# From the weakest to the strongest.
CHARACTERS = {
    "Chick": Character(
        "ddqn-general",
        5,
        TimingProfile(0.8, narrow_gap_weight=1, height_change_weight=0.2, score_weight=0.2),
        "Jumpy. It flaps too early, above all at narrow gaps.",
    ),
    "Sparrow": Character(
        "ddqn-general",
        20,
        TimingProfile(0.2, narrow_gap_weight=0.3, height_change_weight=1, score_weight=0.3),
        "Dreamy. It flaps too late, above all at big climbs and drops.",
    ),
    "Falcon": Character(
        "ddqn-general",
        60,
        TimingProfile(0.5, narrow_gap_weight=0.3, height_change_weight=0.3, score_weight=1),
        "Sharp at first, but its timing slips as a run gets long.",
    ),
    "Champion": Character(
        STRONGEST_AGENT,
        120,
        TimingProfile(0.5, narrow_gap_weight=0.3, height_change_weight=0.3, score_weight=0.5),
        "Ice cold. Only a long run of hard pipes shakes it.",
    ),
}


class Handicap(msgspec.Struct, frozen=True):
    mean_error: float  # in ticks, without pressure
    median_score: float  # measured at that error


Calibration = dict[str, dict[str, Handicap]]  # by variant key, then by opponent name


@dataclass(frozen=True)
class Opponent:
    name: str
    character: Character
    handicap: Handicap
    is_estimated: bool = False  # on custom rules, where `fit_handicap` gives the handicap

    @property
    def record_key(self) -> str:
        return f"ladder:{self.name}"


@cache
def read_calibration() -> Calibration:
    return msgspec.json.decode(CALIBRATION_PATH.read_bytes(), type=Calibration)


def load_opponents(variant: GameVariant) -> list[Opponent]:
    """Return them from the weakest to the strongest. Custom rules have no calibration."""
    handicaps = read_calibration().get(variant.key, {})
    return [Opponent(name, CHARACTERS[name], handicap) for name, handicap in handicaps.items()]


def create_custom_opponents(agent_name: str) -> list[Opponent]:
    """Return them for custom rules, all flown by one agent, with provisional handicaps."""
    return [
        Opponent(
            each.name,
            replace(each.character, agent_name=agent_name),
            Handicap(each.handicap.mean_error, each.character.target_median_score),
            is_estimated=True,
        )
        for each in load_opponents(GameVariant("general"))
    ]


def create_rollout(
    policy: GamePolicy, simulation: Simulation, opponent: Opponent | None, rng: np.random.Generator
) -> Rollout:
    """Return a rollout of `policy` with the handicap of `opponent`, if any."""
    if opponent is None:
        return Rollout(policy, simulation)
    mean_error, profile = opponent.handicap.mean_error, opponent.character.profile
    return TimingErrorRollout(policy, simulation, mean_error, profile, rng)
