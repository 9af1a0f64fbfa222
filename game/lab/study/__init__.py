"""The thesis's comparison: train a grid of agents, evaluate each, and report."""
