"""A tournament in the window: its ranking in a background process, and its birds on the screen."""

import colorsys
from collections.abc import Sequence
from contextlib import suppress

from game.app.core.app import App
from game.app.core.tasks import ProcessTask, ThreadTask
from game.app.render.multi_playback import MultiPolicyPlayback, Participant
from game.errors import USER_ERRORS
from game.jobs import BackgroundJob
from game.lab.evaluation.tournament.ranking import RankingRow
from game.lab.evaluation.tournament.runner import (
    TournamentConfig,
    TournamentProgress,
    run_tournament,
)
from game.lab.evaluation.tournament.submissions import Submission
from game.world.seeds import get_episode_seed

MAX_BIRD_COUNT = 60  # further submissions are ranked, but not shown flying
_GOLDEN_RATIO = 0.618034  # consecutive multiples of it are well-separated hues


class TournamentRun:
    """The episodes shown are the ranked ones, in order. Each ends at the score cap, as they do."""

    def __init__(
        self, app: App, owner: object, submissions: Sequence[Submission], config: TournamentConfig
    ) -> None:
        """Its tasks end when the screen `owner` closes."""
        self.submissions = submissions
        self.playback = MultiPolicyPlayback(app.profile.preferences)
        self.colors = {each.name: _get_color(index) for index, each in enumerate(submissions)}
        self.bird_indices: dict[str, int] = {}  # by name; empty until the policies are loaded
        self._tasks, self._owner = app.tasks, owner
        self._participants: list[Participant] = []
        self.start_ranking(config)
        # A policy file can take many seconds to import.
        self.loader = app.tasks.submit(ThreadTask(self._load_participants), owner, self._add_birds)

    def start_ranking(self, config: TournamentConfig) -> None:
        self.config = config
        job = BackgroundJob[TournamentProgress]().start(run_tournament, self.submissions, config)
        self.ranking = self._tasks.submit(ProcessTask(job), self._owner)
        self.start_episode(0)

    @property
    def is_ranked(self) -> bool:
        return bool(self.ranking.progress and self.ranking.progress.is_finished)

    def get_rows(self) -> list[RankingRow]:
        """Return the ranked submissions, then those that are waiting, then those with an error."""
        finished = self.ranking.progress.rows if self.ranking.progress else []
        names = {row.name for row in finished}
        waiting = [
            RankingRow(name=each.name, error=each.error or None, path=each.shown_path)
            for each in self.submissions
            if each.name not in names
        ]
        return sorted([*finished, *waiting], key=lambda row: bool(row.error))

    def get_episode_result(self, name: str) -> tuple[int, bool]:
        """Return the score so far, and whether the bird crashed. Play past the cap is ignored."""
        index, max_score = self.bird_indices[name], self.config.max_score
        score = min(self.playback.scores[index], max_score)
        return score, self.playback.birds[index].crashed and score < max_score

    def start_episode(self, episode_index: int) -> None:
        self.episode_index = episode_index % self.config.episode_count
        if self._participants:
            seed = get_episode_seed(self.config.seed, self.episode_index)
            self.playback.start_episode(self._participants, seed, self.config.variant)

    def step(self) -> None:
        playback = self.playback
        if playback.is_episode_over or playback.passed_pipe_count >= self.config.max_score:
            self.start_episode(self.episode_index + 1)
        else:
            playback.step()

    def _load_participants(self) -> list[Participant]:
        participants: list[Participant] = []
        for submission in self.submissions:
            if len(participants) < MAX_BIRD_COUNT:
                with suppress(*USER_ERRORS):  # its row in the ranking has the error
                    policy, name = submission.load_policy(), submission.name
                    participants.append(Participant(policy, self.colors[name], name))
        return participants

    def _add_birds(self, participants: list[Participant]) -> None:
        self._participants = participants
        self.bird_indices = {each.name: index for index, each in enumerate(participants)}
        self.start_episode(0)


def _get_color(index: int) -> str:
    lightness = (0.62, 0.8, 0.7)[index % 3]
    rgb = colorsys.hls_to_rgb(index * _GOLDEN_RATIO % 1, lightness, 0.9)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()
