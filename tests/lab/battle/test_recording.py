import json

import pytest

from game.api import read_games
from game.errors import FlappyLabError
from game.lab.battle.rounds import replay_round
from game.lab.race_text import format_result_line
from game.lab.recordings import RecordingStore, read_recordings, write_recordings
from game.lab.training.dataset import load_dataset
from tests.helpers import SAMPLES_DIRECTORY
from tests.lab.battle.helpers import record_short_battle
from tests.world.episodes import record_game

SAMPLE_PATH = SAMPLES_DIRECTORY / "recording-2-battle.flappy"


def assert_replays_as_claimed(recording):
    for claimed in recording.rounds:
        *_, battle_round = replay_round(claimed)
        assert battle_round.record_lanes((claimed, claimed.opponent)) == claimed


def test_a_battle_is_stored_and_replayed_whole(tmp_path):
    recording = record_short_battle(seed=2)
    entry = RecordingStore(tmp_path).add_recording(recording)
    assert entry.read_recording() == recording
    assert entry.tick_count == sum(len(each.actions) for each in recording.rounds)
    assert all(each.opponent.attacks for each in recording.rounds)
    assert_replays_as_claimed(recording)


def test_sample_opens_whole():
    (recording,) = read_recordings(SAMPLE_PATH)
    assert_replays_as_claimed(recording)
    assert format_result_line(recording, "Battle") == "Flappy Lab, Battle: Player 1 won, 2 - 0"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda game: game.update(mode="classic"), "rounds or attacks"),
        (lambda game: game["later_rounds"][0].pop("opponent"), "two lanes"),
        (lambda game: game["later_rounds"].extend(game["later_rounds"] * 2), "later_rounds"),
        (lambda game: game["opponent"]["attacks"][0].update(gap_top=400), "a pipe must be"),
        (lambda game: game["opponent"]["attacks"][0].update(pipe_index=10**9), "pipe_index"),
    ],
)
def test_a_damaged_battle_is_refused_with_the_cause(tmp_path, change, message):
    document, path = json.loads(SAMPLE_PATH.read_bytes()), tmp_path / "battle.flappy"
    change(document["episodes"][0])
    path.write_text(json.dumps(document))
    with pytest.raises(FlappyLabError, match=message):
        read_recordings(path)


def test_a_battle_is_no_training_data(tmp_path):
    path = tmp_path / "games.flappy"
    write_recordings(path, [*read_recordings(SAMPLE_PATH), record_game()])
    assert [game.mode for game in read_games(path)] == ["classic"]
    warnings = []
    assert [each.mode for each in load_dataset(path, None, warnings.append).recordings] == [
        "classic"
    ]
    assert warnings == ["Games in games.flappy that have other rules are left out: 1."]
    with pytest.raises(FlappyLabError, match="a Battle replaces pipes"):
        load_dataset(SAMPLE_PATH, None, warnings.append)
