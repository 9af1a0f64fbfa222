"""Episodes played by a one-line rule, for tests that need a game with a given score."""

import msgspec

from game.lab.recordings import read_longest_recording
from game.world.episode import Episode, EpisodeSpec
from game.world.recording import recompute_result, record_episode
from game.world.rules import GameVariant

DEFAULT_SPEC = EpisodeSpec(GameVariant("moderate"), seed=5)


def should_flap(simulation):
    _, gap_bottom = simulation.schedule.get_nearest_gap(simulation.phase, simulation.gaps)
    return bool(simulation.y + simulation.velocity > min(gap_bottom.item(), 330) - 36)


def play_episode(spec=DEFAULT_SPEC, score=3, is_scalar=True):
    """Play until `score`, and then fall."""
    episode = Episode(spec, is_scalar)
    while not episode.crashed:
        episode.step(episode.score < score and should_flap(episode.simulation))
    assert episode.score == score
    return episode


def record_game(spec=DEFAULT_SPEC, score=3, mode="classic", **changes):
    return msgspec.structs.replace(record_episode(play_episode(spec, score), mode), **changes)


def simulate_file(path):
    """Return the longest episode in `path`, with its result recomputed."""
    return recompute_result(read_longest_recording(path))
