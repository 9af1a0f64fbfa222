"""A tournament in the window: its ranking in a background process, and its birds on the screen."""

import colorsys
import threading
from collections.abc import Sequence
from contextlib import suppress

from game.app.render.multi_playback import MultiPolicyPlayback, Participant
from game.errors import USER_ERRORS
from game.jobs import BackgroundJob
from game.lab.evaluation.tournament.ranking import Standing
from game.lab.evaluation.tournament.runner import (
    TournamentConfig,
    TournamentProgress,
    run_tournament,
)
from game.lab.evaluation.tournament.submissions import Submission
from saves.preferences import UserPreferences

MAX_BIRD_COUNT = 60  # further submissions are ranked, but not shown flying
_GOLDEN_RATIO = 0.618034  # consecutive multiples of it are well-separated hues


class TournamentRun:
    """The episodes shown are the ranked ones, in order. Each ends at the score cap, as they do."""

    def __init__(self, submissions: Sequence[Submission], preferences: UserPreferences) -> None:
        self.submissions = submissions
        self.playback = MultiPolicyPlayback(preferences)
        self.colors = {each.name: _get_color(index) for index, each in enumerate(submissions)}
        self.bird_indices: dict[str, int] = {}  # by name; empty until the policies are loaded
        self.episode_index = 0
        self._participants: list[Participant] = []
        # A policy file can take many seconds to import.
        self._loader = threading.Thread(target=self._load_participants, daemon=True)
        self._loader.start()

    def start_ranking(self, config: TournamentConfig) -> None:
        self.config = config
        self.job: BackgroundJob[TournamentProgress] = BackgroundJob()
        self.job.start(run_tournament, self.submissions, config)
        self.bird_indices = {}

    @property
    def is_loading(self) -> bool:
        return self._loader.is_alive()

    @property
    def is_ranked(self) -> bool:
        return bool(self.job.last_value and self.job.last_value.is_finished)

    @property
    def is_episode_over(self) -> bool:
        playback = self.playback
        return playback.is_episode_over or playback.passed_pipe_count >= self.config.max_score

    def get_standings(self) -> list[Standing]:
        """Return the ranked submissions, then those that are waiting, then those with an error."""
        finished = self.job.last_value.standings if self.job.last_value else []
        names = {standing.name for standing in finished}
        waiting = [
            Standing(name=each.name, error=each.error or None)
            for each in self.submissions
            if each.name not in names
        ]
        return sorted([*finished, *waiting], key=lambda standing: bool(standing.error))

    def poll(self) -> None:
        self.job.poll()
        if not (self.bird_indices or self.is_loading):
            self.start_episode(0)

    def start_episode(self, episode_index: int) -> None:
        if self.is_loading or not self._participants:
            return
        self.episode_index = episode_index % self.config.episode_count
        seed = self.config.seed + self.episode_index
        self.playback.start_episode(self._participants, seed, self.config.variant)
        self.bird_indices = {each.name: index for index, each in enumerate(self._participants)}

    def _load_participants(self) -> None:
        for submission in self.submissions:
            if len(self._participants) == MAX_BIRD_COUNT:
                return
            with suppress(*USER_ERRORS):  # its row in the ranking has the error
                name = submission.name
                participant = Participant(submission.load_policy(), self.colors[name], name)
                self._participants.append(participant)


def _get_color(index: int) -> str:
    lightness = (0.62, 0.8, 0.7)[index % 3]
    rgb = colorsys.hls_to_rgb(index * _GOLDEN_RATIO % 1, lightness, 0.9)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()
