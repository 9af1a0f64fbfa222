import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from game.errors import FlappyLabError
from game.lab.race_text import describe_outcome, format_scores
from game.lab.recordings import RecordingStore, read_recordings, write_recordings
from game.world import recording as recording_module
from game.world.episode import EpisodeSpec
from game.world.modes import create_marathon_spec
from game.world.outcomes import EpisodeResult, decide_outcome
from game.world.recording import (
    MAX_FILE_BYTES,
    MAX_TICKS,
    EpisodeRecording,
    add_opponent,
    decode_recordings,
    encode_recordings,
    record_episode,
)
from game.world.rules import CustomRules, GameRules, GameVariant
from tests.world.episodes import DEFAULT_SPEC, play_episode, record_game, simulate_file

SAMPLE_PATH = Path(__file__).parents[1] / "samples" / "recording-1.flappy"
CUSTOM_VARIANT = GameVariant(
    CustomRules("Zoë's", GameRules(pipe_speed=5, gap_sizes=(200,))), "wide"
)
SPECS = [
    DEFAULT_SPEC,
    EpisodeSpec(CUSTOM_VARIANT, 2**64 - 1, ((120, 210), (90, 230))),
    create_marathon_spec(1),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "game.flappy"


LANE = {"score": 0, "crashed": True, "tick_count": 8, "actions": "AA=="}


def write_edited(path, **changes):
    document = json.loads(encode_recordings([record_game()]))
    document["episodes"][0] |= changes
    path.write_text(json.dumps(document))


@given(st.sampled_from(SPECS), st.lists(st.booleans(), min_size=1), st.text(max_size=20))
def test_encoding_round_trips(spec, actions, player):
    solo = EpisodeRecording(spec, bytes(actions), 0, False, "versus", player, skin="robin")
    opponent = EpisodeRecording(spec, bytes(actions[::-2]), 1, True, player="Chick", skin="chick")
    recordings = [solo, add_opponent(solo, opponent)]
    assert decode_recordings(encode_recordings(recordings)) == recordings


def test_version_1_sample_replays_to_its_scores():
    recordings = read_recordings(SAMPLE_PATH)
    *specs, marathon = (recording.spec for recording in recordings)
    assert specs == SPECS[:-1]
    # A Marathon keeps the rules that it was played by, which had no sliding gaps, gusts or ice.
    zeros = {"gap_amplitude": 0, "gust_probability": 0, "sticky_probability": 0}
    current = SPECS[-1]
    assert (marathon.variant.name, marathon.seed) == ("Marathon", current.seed)
    assert marathon.variant.rules == msgspec.structs.replace(current.variant.rules, **zeros)
    assert marathon.stages == tuple(
        (msgspec.structs.replace(rules, **zeros), count) for rules, count in current.stages
    )
    assert [recording_module.recompute_result(each).score for each in recordings] == [3, 4, 17]
    assert simulate_file(SAMPLE_PATH) == recordings[-1]


def test_version_2_sample_replays_to_its_outcomes():
    recordings = read_recordings(SAMPLE_PATH.with_name("recording-2.flappy"))
    assert list(map(recording_module.recompute_result, recordings)) == recordings
    assert [(each.skin, format_scores(each), describe_outcome(each)) for each in recordings] == [
        ("parrot", "2", ""),
        ("robin", "3 - 1", "Beat Chick"),
        ("player", "1 - 2", "Player 2 won"),
        ("robin", "2 - 2", "Drew with Zoë’s ghost"),
    ]


def test_claimed_outcome_is_discarded(path):
    race = add_opponent(record_game(score=1, mode="versus"), record_game(score=3))
    document = json.loads(encode_recordings([race]))
    (episode,) = document["episodes"]
    assert episode["outcome"] == "loss"
    episode["outcome"], episode["opponent"]["score"] = "win", 0
    path.write_text(json.dumps(document))
    assert simulate_file(path) == race


@pytest.mark.parametrize(
    ("mode", "player", "opponent", "expected"),
    [
        ("versus", (3, 120, True), (2, 90, True), "win"),
        ("versus", (3, 120, True), (3, 110, True), "draw"),
        ("versus", (99, 900, True), (100, 910, False), "loss"),
        ("versus", (100, 900, True), (101, 910, False), "draw"),
        ("versus", (3, 120, True), (2, 90, False), None),  # the opponent's actions are cut short
        ("ghost", (3, 120, True), (2, 90, False), "win"),
        ("ghost", (100, 900, True), (101, 910, True), "loss"),
        ("duel", (3, 120, True), (3, 121, True), "loss"),
        ("duel", (3, 120, False), (3, 120, True), "win"),
        ("duel", (3, 120, True), (3, 120, True), "draw"),
    ],
)
def test_outcome_follows_the_rule_of_the_mode(mode, player, opponent, expected):
    assert decide_outcome(mode, EpisodeResult(*player), EpisodeResult(*opponent)) == expected


def test_format_1_duel_is_one_entry_and_nobodys_progress(data_directory):
    store, start = RecordingStore(data_directory), datetime(2020, 1, 1, tzinfo=UTC)
    for seconds, score, player in (
        (0, 1, "Player 1"),
        (2e-5, 2, "Player 2"),
        (3, 2, "Player 1"),  # a rematch on the same pipes, timed by a coarse clock
        (3, 0, "Player 2"),
    ):
        date = start + timedelta(seconds=seconds)
        store.add_recording(record_game(score=score, mode="duel", player=player, date=date))
    entries = store.list_entries()
    games = [entry.read_recording() for entry in entries]
    assert [(format_scores(game), describe_outcome(game)) for game in games] == [
        ("2 - 0", "Player 1 won"),
        ("1 - 2", "Player 2 won"),
    ]
    assert not any(entry.is_own for entry in entries) and not store.list_demonstrations()
    entries[0].delete_files()
    assert store.list_entries() == entries[1:]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_file_saved_by_an_editor_reads_the_same(path, encoding):
    text = json.dumps(json.loads(SAMPLE_PATH.read_bytes()), indent=2, ensure_ascii=False)
    path.write_text(text, encoding, newline="\r\n")
    assert read_recordings(path) == read_recordings(SAMPLE_PATH)


def test_claimed_result_and_actions_after_the_crash_are_discarded(path):
    honest = record_game(score=3)
    actions = honest.actions + b"\1" * 500
    write_recordings(
        path, [msgspec.structs.replace(honest, score=999, crashed=False, actions=actions)]
    )
    assert simulate_file(path) == honest


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tick_count": MAX_TICKS + 1}, "tick_count"),
        ({"tick_count": MAX_TICKS}, "do not match"),
        ({"opponent": LANE | {"tick_count": MAX_TICKS + 1}}, "tick_count"),
        ({"opponent": LANE | {"tick_count": 9}}, "do not match"),
        ({"opponent": LANE | {"opponent": LANE}}, "unknown field"),
        ({"opponent": LANE | {"player": "x" * 256}}, "player"),
        ({"seed": 2**64}, "seed"),
        ({"date": "0001-01-01T00:00:00+10:00"}, "year 1"),
        ({"pipes": [[300, 200]]}, "a pipe must be"),
        ({"rules": {"name": "x", "rules": {"pipe_speed": 0}}}, "pipe_speed"),
        ({"rules": {"name": "x" * 300, "rules": {}}}, "name of its rules"),
        ({"stages": [{"rules": {"gap_sizes": []}, "pipe_count": 1}]}, "gap_sizes"),
        ({"line\nbreak": 1}, "unknown field"),
    ],
)
def test_invalid_field_is_refused_in_one_line(path, changes, cause):
    write_edited(path, **changes)
    with pytest.raises(FlappyLabError, match=f"^Cannot open game.flappy: .*{cause}.*$"):
        read_recordings(path)


@pytest.mark.parametrize(
    ("create_data", "cause"),
    [
        (lambda: b"", "damaged"),
        (lambda: SAMPLE_PATH.read_bytes()[:-40], "damaged"),
        (lambda: b"\x1f\x8b\x08\xff" * 50, "damaged"),
        (lambda: b'{"a":' + b"[" * 10**6, "damaged"),
        (lambda: b'{"format": 3, "games": []}', "newer Flappy Lab"),
        (lambda: b'{"format": 1, "episodes": []}', "not a valid recording"),
        (lambda: SAMPLE_PATH.read_bytes().ljust(MAX_FILE_BYTES + 1), "smaller than 16 MB"),
    ],
)
def test_unusable_file_is_refused(path, create_data, cause):
    path.write_bytes(create_data())
    with pytest.raises(FlappyLabError, match=cause):
        read_recordings(path)


def test_episode_longer_than_the_limit_keeps_its_start(monkeypatch):
    monkeypatch.setattr(recording_module, "MAX_TICKS", 70)
    recording = record_episode(play_episode(score=3), "classic")
    assert (len(recording.actions), recording.score, recording.crashed) == (70, 1, False)


def test_history_lists_newest_first_and_separates_own_games(data_directory):
    store = RecordingStore(data_directory)
    games = [
        record_game(spec, score, mode, date=datetime(2020, 1, score, tzinfo=UTC))
        for spec, score, mode in (
            (SPECS[1], 1, "classic"),
            (SPECS[0], 2, "practice"),
            (SPECS[0], 3, "versus"),
        )
    ]
    entries = [store.add_recording(game) for game in games]
    assert store.add_recording(games[0], is_received=True) == entries[0]
    received = store.add_recording(record_game(score=4), is_received=True)
    (store.played_directory / "notes.txt").touch()
    assert store.list_entries() == [received, *reversed(entries)]
    assert store.list_demonstrations() == [entries[2], entries[0]]
    assert (entries[0].variant_key, entries[0].score) == (CUSTOM_VARIANT.key, 1)
    assert simulate_file(entries[0].path) == games[0]
    received.path.unlink()
    assert store.list_entries() == entries[::-1]


def test_race_on_marathon_pipes_is_no_demonstration(data_directory):
    store = RecordingStore(data_directory)
    store.add_recording(record_game(create_marathon_spec(0), 1, "ghost"))
    assert store.list_demonstrations() == []
