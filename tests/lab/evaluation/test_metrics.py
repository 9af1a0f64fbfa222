import pytest

from game.lab.evaluation.metrics import format_pipes_per_crash


@pytest.mark.parametrize(
    ("total_score", "crash_count", "expected"),
    [(5000, 0, "more than 5,000"), (5000, 4, "1,250"), (3, 2, "1.5")],
)
def test_pipes_per_crash_is_formatted_by_its_size(total_score, crash_count, expected):
    assert format_pipes_per_crash(total_score, crash_count) == expected
