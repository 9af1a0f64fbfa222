"""Flappy Lab. Importing this package registers `Flappy-v0` with Gymnasium."""

import gymnasium

gymnasium.register(
    "Flappy-v0",
    entry_point="game.gym:FlappyEnv",
    vector_entry_point="game.gym:FlappyVectorEnv",
)
