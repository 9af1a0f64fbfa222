"""The opponent's side of a race."""

import numpy as np

from game.lab.evaluation.opponents import create_rollout
from game.lab.versus.opponents import RaceOpponent
from game.world.episode import Episode, EpisodeSpec
from game.world.recording import MAX_TICKS, EpisodeRecording, add_opponent, recompute_result


class OpponentEpisode:
    """Steps an opponent on the pipes of `spec`, and logs the actions that it takes.

    The constructor and each step call the policy, and a policy file can raise FlappyLabError.
    """

    def __init__(self, opponent: RaceOpponent, spec: EpisodeSpec, rng: np.random.Generator) -> None:
        self.simulation = Episode(spec).simulation
        self.actions = bytearray()
        self._opponent = opponent
        self._rollout = create_rollout(opponent.policy, self.simulation, opponent.built_in, rng)

    @property
    def score(self) -> int:
        return int(self.simulation.score[0])

    @property
    def crashed(self) -> bool:
        return bool(self.simulation.crashed[0])

    def step(self) -> None:
        self.actions.append(int(self._rollout.actions[0]))
        self._rollout.step()

    def is_decided(self, player_score: int) -> bool:
        """Whether no further step can change the outcome for a player who has stopped."""
        return self.crashed or self.score > player_score

    def record_race(self, player: EpisodeRecording) -> EpisodeRecording:
        name, skin, actions = self._opponent.name, self._opponent.skin, self.actions[:MAX_TICKS]
        opponent = EpisodeRecording(
            player.spec, bytes(actions), self.score, self.crashed, player=name, skin=skin
        )
        is_cut = len(self.actions) > MAX_TICKS
        return add_opponent(player, recompute_result(opponent) if is_cut else opponent)
