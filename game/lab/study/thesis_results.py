"""What the thesis reported (Ghiloria 2020, tables 6.1 to 6.4), to compare ours with."""

from typing import NamedTuple

from game.world.rules import DIFFICULTIES, Difficulty, Spacing


class ThesisResult(NamedTuple):
    mean_score: float
    best_score: int
    episode_count: int


# Easy, moderate, hard, general.
_RESULTS = {
    "dqn": {
        "standard": [
            (14530.5, 18720, 2),
            (4567.33, 10092, 12),
            (67.8, 204, 100),
            (93.18, 503, 100),
        ],
        "wide": [(105.3, 427, 50), (1130.83, 2850, 24), (125.52, 268, 50), (109.5, 418, 50)],
    },
    "ddqn": {
        "standard": [
            (28022, 28022, 1),
            (5275.5, 13136, 10),
            (450.42, 1878, 100),
            (1023.16, 2396, 100),
        ],
        "wide": [(28378, 28378, 1), (746.08, 9311, 38), (770.36, 1796, 50), (168.66, 553, 50)],
    },
}


def get_thesis_result(algorithm: str, difficulty: Difficulty, spacing: Spacing) -> ThesisResult:
    return ThesisResult(*_RESULTS[algorithm][spacing][DIFFICULTIES.index(difficulty)])


def get_best_thesis_mean(difficulty: Difficulty, spacing: Spacing = "standard") -> float:
    """Return the better of its two agents' mean scores."""
    return max(get_thesis_result(each, difficulty, spacing).mean_score for each in _RESULTS)
