"""Tells a flap that was meant for the game that has ended from a request for the next game."""

import math

_MIN_VISIBLE_SECONDS = 0.5
_DOUBLE_PRESS_SECONDS = 0.35
_IDLE_SECONDS = 0.8  # longer than the interval between flaps in level flight
_MAX_BLOCKING_SECONDS = 3.0


class ResultGuard:
    """Rejects the flaps that continue the player's rhythm after a crash."""

    def __init__(self) -> None:
        self._time = 0.0
        self._end_time = math.inf
        self._flap_time = self._flap_interval = 0.0

    @property
    def seconds_since_end(self) -> float:
        return self._time - self._end_time

    def update(self, seconds: float) -> None:
        self._time += seconds

    def record_end(self) -> None:
        self._end_time = self._time

    def record_flap(self) -> bool:
        """Return whether this flap dismisses the result: after a pause, or as a double press."""
        interval, age = self._time - self._flap_time, self.seconds_since_end
        is_double_press = interval < min(self._flap_interval / 2, _DOUBLE_PRESS_SECONDS, age)
        self._flap_time, self._flap_interval = self._time, interval
        return (
            min(interval, age) >= _IDLE_SECONDS
            or (is_double_press and age >= _MIN_VISIBLE_SECONDS)
            or age >= _MAX_BLOCKING_SECONDS
        )
