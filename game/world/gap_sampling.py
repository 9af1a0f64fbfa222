"""Oversamples the hardest gaps, for training and stress tests. Evaluation samples uniformly."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from game.world.rules import DIFFICULTY_RULES, GROUND_Y, GameRules, IntArray

Weight = Annotated[int, Meta(ge=1, le=1000)]
NARROW_GAP_SIZE = max(DIFFICULTY_RULES["hard"].gap_sizes)


class GapSamplingConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are uniform sampling."""

    narrow_gap_weight: Annotated[
        Weight, Meta(description="Gaps as narrow as Hard's occur this many times as often.")
    ] = 1
    extreme_gap_weight: Annotated[
        Weight, Meta(description="The highest and lowest gaps occur this many times as often.")
    ] = 1
    extreme_gap_offset: Annotated[
        int, Meta(ge=0, le=100, description="Extreme gaps also occur this many pixels further out.")
    ] = 0


def create_gap_pool(config: GapSamplingConfig, rules: GameRules) -> IntArray:
    """Return rows of (top, bottom), each repeated by its weight."""
    gaps = rules.gaps
    tops, bottoms = gaps.T
    is_narrow = bottoms - tops <= NARROW_GAP_SIZE
    is_extreme = np.isin(tops, (tops.min(), tops.max()))
    weights = config.narrow_gap_weight**is_narrow * config.extreme_gap_weight**is_extreme
    pool = gaps.repeat(weights, axis=0)
    if not config.extreme_gap_offset:
        return pool
    raised = pool[pool[:, 0] == tops.min()] - config.extreme_gap_offset
    lowered = pool[pool[:, 0] == tops.max()] + config.extreme_gap_offset
    return np.vstack([pool, raised, lowered]).clip(0, GROUND_Y)
