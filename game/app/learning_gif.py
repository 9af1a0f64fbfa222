"""Saves the replay of a run's learning as a GIF, from a script. It needs no display."""

from pathlib import Path

from game.app.train.learning_gif import export_learning_gif
from game.jobs import run_to_completion
from saves.agent_store import AgentStore


def save_learning_gif(store: AgentStore, name: str, path: Path, seed: int = 0) -> None:
    """Write the replay of the agent `name`, on the pipes of `seed`."""
    run_to_completion(export_learning_gif(store, name, path, seed))
