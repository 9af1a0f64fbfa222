"""Fixed-timestep accumulator with interpolation between the last two ticks."""

from game.world.rules import TICKS_PER_SECOND


class FixedTimestep:
    def __init__(self) -> None:
        self.interpolation_alpha = 1.0  # 0 at the previous tick, 1 at the latest

    def advance(self, seconds: float) -> int:
        """Accumulate `seconds` and return the number of ticks to simulate."""
        tick_count, self.interpolation_alpha = divmod(
            self.interpolation_alpha + seconds * TICKS_PER_SECOND, 1
        )
        return int(tick_count)
