"""Plays episodes with a policy, and measures the result."""
