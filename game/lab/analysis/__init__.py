"""Exact searches over the states of the game, and inspection of an agent."""
