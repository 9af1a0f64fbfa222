"""What the thesis reported (Ghiloria 2020, tables 6.1 to 6.4), to compare ours with."""

from game.world.rules import DIFFICULTIES, Difficulty, Spacing

# Easy, moderate, hard, general.
_MEAN_SCORES = {
    "dqn": {
        "standard": (14530.5, 4567.33, 67.8, 93.18),
        "wide": (105.3, 1130.83, 125.52, 109.5),
    },
    "ddqn": {
        "standard": (28022.0, 5275.5, 450.42, 1023.16),
        "wide": (28378.0, 746.08, 770.36, 168.66),
    },
}


def get_thesis_mean(algorithm: str, difficulty: Difficulty, spacing: Spacing) -> float:
    return _MEAN_SCORES[algorithm][spacing][DIFFICULTIES.index(difficulty)]


def get_best_thesis_mean(difficulty: Difficulty, spacing: Spacing = "standard") -> float:
    """Return the better of its two agents' mean scores."""
    return max(get_thesis_mean(each, difficulty, spacing) for each in _MEAN_SCORES)
