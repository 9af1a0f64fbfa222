"""Recorded birds that fly beside the player, on the same pipes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from game.app.gameplay.overlay import ScoreRow
from game.app.render.scene import GHOST_COLOR, BirdState
from game.world.episode import Episode
from game.world.recording import EpisodeRecording
from game.world.rules import GameRules

MAX_GHOST_COUNT = 50
_MIN_VISIBLE_X = -600  # beyond the left edge of the widest window


class Ghost(NamedTuple):
    recording: EpisodeRecording
    name: str
    has_tag: bool = False


def get_recorded_name(recording: EpisodeRecording, is_received: bool) -> str:
    if not is_received:
        return "Your ghost"
    return recording.player or ("The AI" if recording.mode == "agent" else "A friend")


class GhostGroup:
    """Each bird replays its own episode, and a recording ends where its bird crashed."""

    def __init__(self, ghosts: Sequence[Ghost]) -> None:
        self._ghosts = ghosts
        self._episodes = [Episode(ghost.recording.spec, is_scalar=True) for ghost in ghosts]
        self._birds = [
            BirdState(
                "agent" if ghost.recording.mode == "agent" else "player",
                color=GHOST_COLOR,
                opacity=0.6 if ghost.has_tag else 0.3,
                name=ghost.name if ghost.has_tag else "",
            )
            for ghost in ghosts
        ]

    def get_birds(self) -> list[BirdState]:
        return [bird for bird in reversed(self._birds) if bird.x > _MIN_VISIBLE_X]

    def get_score_rows(self, player_score: int) -> list[ScoreRow]:
        return [
            ScoreRow(
                ghost.name,
                bird.skin,
                min(ghost.recording.score, player_score),
                not bird.crashed,
                GHOST_COLOR,
            )
            for ghost, bird in zip(self._ghosts, self._birds, strict=True)
        ]

    def step(self, rules: GameRules) -> None:
        for index, (ghost, bird) in enumerate(zip(self._ghosts, self._birds, strict=True)):
            actions, episode = ghost.recording.actions, self._episodes[index]
            if not bird.crashed:
                episode.step(actions[episode.tick_count])
                y, velocity = int(episode.simulation.y), int(episode.simulation.velocity)
                has_ended = episode.tick_count == len(actions)
                bird = replace(bird, y=y, velocity=velocity, crashed=has_ended)
            elif bird.x > _MIN_VISIBLE_X:
                bird = bird.advance_fall(rules, scrolls=True)
            self._birds[index] = bird

    def step_after_crash(self, rules: GameRules) -> None:
        """The scrolling has stopped, so the ghosts that are still in the air fly off."""
        self._birds = [
            bird.advance_fall(rules, scrolls=False) if bird.crashed else bird.advance_alive(rules)
            for bird in self._birds
        ]
