import numpy as np
import pytest

from game.jobs import run_to_completion
from game.lab.battle.aim import Aim, estimate_aim
from game.lab.recordings import RecordingStore
from game.world.episode import EpisodeSpec
from game.world.rules import GameRules, GameVariant
from tests.lab.battle.helpers import record_short_battle
from tests.world.episodes import record_game


def simulate_aim(rng, drop_rate, other_rate, pipe_count=400):
    gaps = rng.choice(GameRules().gaps, pipe_count)
    is_drop = np.diff(gaps.mean(axis=1), prepend=0) >= 25
    crashes = rng.random(pipe_count) < np.where(is_drop, drop_rate, other_rate)
    aim = Aim()
    aim.add_pipes(gaps, set(range(pipe_count)), set(np.flatnonzero(crashes).tolist()))
    aim.update_weakness()
    return aim


def test_a_weakness_is_named_when_there_is_one_and_seldom_otherwise():
    rng = np.random.default_rng(0)
    assert sum(simulate_aim(rng, 0.25, 0.05).weakness == "drop" for _ in range(40)) >= 36
    assert sum(simulate_aim(rng, 0.1, 0.1).weakness is not None for _ in range(100)) <= 10
    assert simulate_aim(rng, 1, 0, pipe_count=6).weakness is None  # too few crashes


@pytest.mark.parametrize(
    ("mode", "is_received", "expected"),
    [("classic", False, "drop"), ("classic", True, None), ("duel", False, None)],
)
def test_aim_comes_from_the_players_own_games(tmp_path, mode, is_received, expected):
    store = RecordingStore(tmp_path)
    for seed in range(6):
        spec = EpisodeSpec(GameVariant("moderate"), seed, (*[(100, 160)] * 4, (170, 160)))
        store.add_recording(record_game(spec, 4, mode), is_received)
    aim = run_to_completion(estimate_aim(store))
    assert aim.weakness == expected
    assert (aim.crash_counts["drop"], aim.pipe_counts["all"]) == ((6, 24) if expected else (0, 0))


def test_a_battle_between_two_people_is_nobodys_own_game(tmp_path):
    store = RecordingStore(tmp_path)
    assert not store.add_recording(record_short_battle()).is_own
    assert not run_to_completion(estimate_aim(store)).pipe_counts
