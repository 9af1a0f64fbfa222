"""A training run: its configuration, its loop, validation and checkpoints."""
