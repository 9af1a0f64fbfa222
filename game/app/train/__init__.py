"""Starting a training run, and following it."""
