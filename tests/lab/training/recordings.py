"""Simulated play, for the tests of offline learning."""

import numpy as np

from game.world.episode import Episode, EpisodeSpec
from game.world.observations import FeatureObserver
from game.world.recording import record_episode


def create_recordings(variant, episode_count, mode="agent", max_ticks=400):
    """A threshold rule plays, with a random flap in every fifty ticks."""
    rng = np.random.default_rng(0)
    recordings = []
    for seed in range(episode_count):
        episode = Episode(EpisodeSpec(variant, seed), is_scalar=True)
        observer = FeatureObserver(episode.simulation)
        while not episode.crashed and episode.tick_count < max_ticks:
            _, height, velocity = observer.observe()
            episode.step(int(height - velocity < 42 or rng.random() < 0.02))
        recordings.append(record_episode(episode, mode))
    return recordings
