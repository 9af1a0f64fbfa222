"""`read_games`: recordings, in the terms of the Gymnasium environment."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from game.api.arguments import PathArgument, convert_path
from game.errors import FlappyLabError
from game.lab.recordings import find_recording_files, read_recordings
from game.world.episode import EpisodeSpec


@dataclass(frozen=True)
class RecordedGame:
    """Make the environment with `env_options`, reset it with `reset_options`, and step it."""

    mode: str
    score: int  # as the file claims
    actions: list[int] = field(repr=False)
    _spec: EpisodeSpec = field(repr=False)

    @property
    def env_options(self) -> dict[str, Any]:
        """Keyword arguments for `gymnasium.make` or `make_env`."""
        if self._spec.stages:
            raise FlappyLabError(
                "The rules of a Marathon game change during it, and an environment's cannot."
            )
        variant = self._spec.variant
        return {"rules": msgspec.structs.asdict(variant.rules), "spacing": variant.spacing}

    @property
    def reset_options(self) -> dict[str, Any]:
        return {"game_seed": self._spec.seed, "pipes": self._spec.pipe_sequence}


def read_games(path: PathArgument) -> list[RecordedGame]:
    """Return the games in a `.flappy` file, or in all such files under a directory.

    Battles are left out, because no environment can replay them.
    """
    return [
        RecordedGame(recording.mode, recording.score, list(recording.actions), recording.spec)
        for file_path in find_recording_files(convert_path("path", path))
        for recording in read_recordings(file_path)
        if not recording.is_battle
    ]
