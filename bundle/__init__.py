"""Builds and tests the bundle: Flappy Lab with its own Python. See docs/bundle.md."""
