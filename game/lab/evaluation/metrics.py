"""Pipes per crash: the measure of skill that a score cap does not distort."""


def compute_pipes_per_crash(total_score: int, crash_count: int) -> float:
    """Without a crash, this is a lower bound."""
    return total_score / max(crash_count, 1)


def format_pipes_per_crash(
    total_score: int, crash_count: int, lower_bound_prefix: str = "more than "
) -> str:
    if not crash_count:
        return f"{lower_bound_prefix}{total_score:,}"
    value = compute_pipes_per_crash(total_score, crash_count)
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
