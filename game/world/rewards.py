"""The reward function. Its defaults are the game's; training passes other values to shape it."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from game.world.elementwise import maximum, where
from game.world.rules import BoolArray, GameRules, IntArray

MAX_HORIZON_TICKS = 1000  # it bounds the returns at a discount near 1
MIN_SPACING_DISTANCE = 140  # between two pipes, under rules without a `pipe_distance`
PROXIMITY_TICKS = 12  # the range of returns allows for this many whole proximity penalties

Reward = Annotated[float, Meta(ge=-1e6, le=1e6)]


class RewardConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    tick: Annotated[Reward, Meta(description="The reward for an ordinary tick.")] = 0.1
    pipe: Annotated[Reward, Meta(description="The reward for passing a pipe.")] = 1.0
    crash: Annotated[Reward, Meta(description="The reward for crashing.")] = -1.0
    # It makes the agent leave room for its errors.
    collision_margin: Annotated[
        int, Meta(ge=0, le=500, description="In training, passing closer in pixels is a crash.")
    ] = 0
    # A good agent seldom crashes, but often passes close.
    proximity_penalty: Annotated[
        float, Meta(ge=0, le=1e6, description="A tick right beside an obstacle costs this much.")
    ] = 0.0
    proximity_range: Annotated[
        int, Meta(ge=1, le=500, description="The penalty falls to 0 over this many pixels.")
    ] = 4


GAME_REWARDS = RewardConfig()


def compute_rewards(
    config: RewardConfig, scored: BoolArray, clearance: IntArray
) -> tuple[NDArray[np.float64], BoolArray]:
    """Return each environment's reward for the last tick, and whether its episode terminated."""
    clearance = clearance - config.collision_margin
    terminated = clearance < 0
    rewards = where(scored, config.pipe, config.tick)
    if config.proximity_penalty:
        proximity = maximum(1 - clearance / config.proximity_range, 0)
        rewards = rewards - config.proximity_penalty * proximity
    return where(terminated, config.crash, rewards), terminated


def compute_return_range(
    config: RewardConfig, discount: float, rules: GameRules
) -> tuple[float, float]:
    """Return bounds of the discounted return. They differ even if every return is 0."""
    tick_return, pipe_bonus, penalty = _split_survival_return(config, discount, rules)
    low = min(config.crash, tick_return - penalty) + min(pipe_bonus, 0)
    high = max(config.crash, tick_return) + max(pipe_bonus, 0)
    return (low, high) if low < high else (low - 1, high + 1)


def favors_survival(config: RewardConfig, discount: float, rules: GameRules) -> bool:
    """Return whether surviving is never worth less than a crash, and can be worth more."""
    tick_return, pipe_bonus, penalty = _split_survival_return(config, discount, rules)
    low, high = tick_return + min(pipe_bonus, 0) - penalty, tick_return + max(pipe_bonus, 0)
    return low >= config.crash and high > config.crash


def _split_survival_return(
    config: RewardConfig, discount: float, rules: GameRules
) -> tuple[float, float, float]:
    """Of an endless episode, return the ticks' worth, and the most that pipes and proximity add."""
    discount = min(discount, 1 - 1 / MAX_HORIZON_TICKS)
    horizon = 1 / (1 - discount)
    pipe_period = (rules.pipe_distance or MIN_SPACING_DISTANCE) // rules.pipe_speed
    pipe_bonus = (config.pipe - config.tick) / (1 - discount**pipe_period)
    penalty = min(horizon, PROXIMITY_TICKS) * config.proximity_penalty
    return horizon * config.tick, pipe_bonus, penalty
