"""Estimates which kind of pipe a player is likeliest to miss, from their recorded games."""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from game.errors import FlappyLabError
from game.lab.battle.rounds import replay_round
from game.lab.recordings import RecordingStore
from game.world.recording import ATTACK_KINDS, AttackKind, EpisodeRecording, replay_recording
from game.world.rules import IntArray

_MIN_SHIFT_PIXELS = 25  # between the centres of two gaps, for a drop or a climb
_MAX_SQUEEZE_SIZE = 110
_PRIOR_PIPE_COUNT = 10  # the weight of the prior, whose mean is the player's overall crash rate
# To name a weakness. There are three kinds, so a player who has none is told of one about 1 in 20.
_MIN_CRASH_COUNT, _MIN_PROBABILITY = 4, 0.98
_SAMPLE_COUNT = 2000
_MAX_GAME_COUNT, _MAX_TICK_COUNT = 100, 60_000  # of the newest games
_TICKS_PER_YIELD = 20
# One person at full speed. A ghost race repeats known pipes, and a Marathon changes its rules.
_MODES = ("classic", "daily", "versus", "battle")


@dataclass
class Aim:
    """Counts by kind, and under "all". A pipe can be both a squeeze and a drop or a climb."""

    pipe_counts: Counter[str] = field(default_factory=Counter)
    crash_counts: Counter[str] = field(default_factory=Counter)
    weakness: AttackKind | None = None  # set by `update_weakness`

    def add_pipes(self, gaps: IntArray, indices: set[int], crash_indices: set[int]) -> None:
        """Count the pipes at `indices` of `gaps`. The first has none before it, and no kind."""
        centers, sizes = gaps[:, :2].mean(axis=1).tolist(), (gaps[:, 1] - gaps[:, 0]).tolist()
        for index in indices - {0}:
            shift = centers[index] - centers[index - 1]
            matches = {
                "all": True,
                "drop": shift >= _MIN_SHIFT_PIXELS,
                "climb": shift <= -_MIN_SHIFT_PIXELS,
                "squeeze": sizes[index] <= _MAX_SQUEEZE_SIZE,
            }
            keys = [key for key, is_match in matches.items() if is_match]
            self.pipe_counts.update(keys)
            self.crash_counts.update(keys if index in crash_indices else ())

    def sample_crash_rates(self, rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw each kind's crashes per pipe from its posterior (Thompson sampling)."""
        return rng.beta(*self._get_posterior(*self._get_counts()))

    def update_weakness(self) -> None:
        """Name the kind with the highest rate, if it is very probably above that of other pipes."""
        crashes, pipes = self._get_counts()
        other_counts = self.crash_counts["all"] - crashes, self.pipe_counts["all"] - pipes
        rng, shape = np.random.default_rng(0), (_SAMPLE_COUNT, len(ATTACK_KINDS))
        rates = rng.beta(*self._get_posterior(crashes, pipes), shape)
        other_rates = rng.beta(*self._get_posterior(*other_counts), shape)
        index = int(rates.mean(axis=0).argmax())
        is_supported = (rates > other_rates)[:, index].mean() >= _MIN_PROBABILITY
        has_data = crashes[index] >= _MIN_CRASH_COUNT
        self.weakness = ATTACK_KINDS[index] if is_supported and has_data else None

    def _get_counts(self) -> tuple[IntArray, IntArray]:
        crashes = np.array([self.crash_counts[kind] for kind in ATTACK_KINDS])
        return crashes, np.array([self.pipe_counts[kind] for kind in ATTACK_KINDS])

    def _get_posterior(
        self, crashes: IntArray, pipes: IntArray
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the parameters of a beta distribution."""
        rate = (self.crash_counts["all"] + 1) / (self.pipe_counts["all"] + 2)
        alpha = (crashes + _PRIOR_PIPE_COUNT * rate).astype(np.float64)
        return alpha, pipes + _PRIOR_PIPE_COUNT - alpha


def estimate_aim(store: RecordingStore) -> Generator[None, None, Aim]:
    """Replay the player's newest games, yielding every millisecond or so."""
    aim, tick_count = Aim(), 0
    entries = [entry for entry in store.list_entries() if entry.is_own and entry.mode in _MODES]
    for entry in entries[:_MAX_GAME_COUNT]:
        yield
        if tick_count + entry.tick_count > _MAX_TICK_COUNT:
            continue
        try:
            recording = entry.read_recording()
        except FlappyLabError:  # History reports a damaged file
            continue
        tick_count += entry.tick_count
        if not recording.is_battle:
            yield from _count_game(aim, recording)
        for each in recording.rounds:
            yield from _count_round(aim, each)
    aim.update_weakness()
    return aim


def _count_game(aim: Aim, recording: EpisodeRecording) -> Generator[None]:
    for episode in replay_recording(recording, is_scalar=False):
        if episode.tick_count % _TICKS_PER_YIELD == 0:
            yield
    simulation = episode.simulation
    index = int(simulation.predict_y_bounds(0, 0)[0][0])
    crashes = {index} if episode.crashed else set()
    aim.add_pipes(simulation.get_gaps(0, index + 1), {*range(index), *crashes}, crashes)


def _count_round(aim: Aim, recording: EpisodeRecording) -> Generator[None]:
    """Thrown pipes are left out: they are harder, so the AI would confirm its own guess."""
    for battle_round in replay_round(recording):
        if battle_round.tick_count % _TICKS_PER_YIELD == 0:
            yield
    lane = battle_round.lanes[0]
    crashes = {event.pipe_index for event in lane.events if event.kind == "hit"}
    thrown = {attack.pipe_index + offset for attack in lane.attacks for offset in (0, 1)}
    shielded = {index + 1 for index in crashes}
    indices = {*range(lane.pipe_index), *crashes} - thrown - shielded
    aim.add_pipes(lane.simulation.get_gaps(0, lane.pipe_index + 1), indices, crashes)
