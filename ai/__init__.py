"""Q-learning for Gymnasium vector environments. It has no knowledge of the game or of files."""
