"""The pipes of Marathon and Daily."""

from datetime import date
from itertools import accumulate
from typing import Any

from game.world.episode import EpisodeSpec, Stage
from game.world.rules import CustomRules, GameRules, GameVariant
from game.world.seeds import MAX_USER_SEED

DAILY_VARIANT = GameVariant("general")
_DAILY_SEED_START = 2**8 * (MAX_USER_SEED + 1)  # out of the reach of --seed


def _create_rules(pipe_speed: int, pipe_distance: int, gap_size: int, **others: Any) -> GameRules:
    return GameRules(
        pipe_speed=pipe_speed, pipe_distance=pipe_distance, gap_sizes=(gap_size,), **others
    )


# Gravity and the flap are the same in every stage.
MARATHON_STAGES = (
    Stage(_create_rules(3, 180, 200), 5),
    Stage(_create_rules(4, 200, 170), 10),
    Stage(_create_rules(4, 175, 150), 10),
    Stage(_create_rules(5, 205, 135, gap_amplitude=12), 15),
    Stage(_create_rules(5, 185, 122, gust_probability=0.02), 15),
    Stage(_create_rules(6, 210, 112, sticky_probability=0.04), 20),
    Stage(_create_rules(7, 230, 104, gap_amplitude=24), 25),
)
MARATHON_VARIANT = GameVariant(
    CustomRules("Marathon", _create_rules(8, 250, 96, gap_amplitude=12, gust_probability=0.01))
)
# The score at which each stage starts, the endless last one included.
MARATHON_STAGE_SCORES = (0, *accumulate(stage.pipe_count for stage in MARATHON_STAGES))


def create_marathon_spec(seed: int) -> EpisodeSpec:
    return EpisodeSpec(MARATHON_VARIANT, seed, stages=MARATHON_STAGES)


def create_daily_spec(day: date) -> EpisodeSpec:
    return EpisodeSpec(DAILY_VARIANT, _DAILY_SEED_START + day.toordinal())
