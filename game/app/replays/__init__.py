"""History, replays and races against recordings."""
