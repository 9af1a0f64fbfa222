from datetime import UTC, datetime

import msgspec
import pygame
import pytest
from PIL import Image

from game.app.replays.progress_chart import create_progress_chart
from game.lab import recordings
from game.lab.recordings import RecordingStore, write_recordings
from game.world.recording import add_opponent
from game.world.rules import BIRD_X
from tests.world.episodes import record_game, simulate_file


@pytest.fixture
def add_games(data_directory):
    """Return a function that adds one game for each score, oldest first."""
    return lambda *scores: [
        RecordingStore(data_directory).add_recording(
            record_game(score=score, date=datetime(2020, 1, day, tzinfo=UTC))
        )
        for day, score in enumerate(scores, 1)
    ]


def wait_for_task(driver):
    driver.wait_until(lambda: driver.screen_name != "TaskDialog")


def test_long_history_reads_only_the_visible_files(open_window, add_games, monkeypatch):
    (entry,) = add_games(1)
    for index in range(1, 2000):
        entry.path.copy(entry.directory / entry.file_name.replace(".000000Z", f".{index:06}Z"))
    read_paths, read = [], recordings.read_longest_recording
    monkeypatch.setattr(
        recordings, "read_longest_recording", lambda path: read_paths.append(path) or read(path)
    )
    driver = open_window(screen="history")
    driver.run_frames(2)
    assert driver.has_text("1–8 of 2000")
    assert len(read_paths) == 8


def test_chart_shows_the_moving_average_and_the_best_so_far():
    mean, best = create_progress_chart("", [30, *[0] * 9, 10]).series
    assert (mean.y[[0, 1, 9, 10]].tolist(), best.y.tolist()) == ([30, 15, 3, 1], [30] * 11)


def test_best_game_replays_to_its_score_and_seeks(open_window, add_games, truncated_lines):
    add_games(1, 3, 2)
    driver = open_window(screen="history")
    driver.click_controls("Best", "Replay")
    wait_for_task(driver)
    replay = driver.screen
    replay.update(60)
    assert (replay.transport.is_paused, replay.timeline.get_score(replay.transport.tick)) == (
        True,
        3,
    )
    driver.click_controls("Moment")
    middle_tick = replay.transport.tick
    assert middle_tick == pytest.approx(replay.timeline.tick_count / 2, abs=1)
    driver.press_gamepad_buttons("DPAD_LEFT")
    driver.press_keys(",")
    assert replay.transport.tick == middle_tick - 2
    assert not truncated_lines


def test_races_keep_their_opponent_in_history_and_replay(
    open_window, data_directory, truncated_lines
):
    for mode, name in (("versus", "Falcon"), ("duel", "Player 2")):
        player = record_game(score=1, mode=mode, skin="robin")
        opponent = record_game(score=2, player=name, skin="unknown to this release")
        RecordingStore(data_directory).add_recording(add_opponent(player, opponent))
    driver = open_window(screen="history")
    assert {"Lost to Falcon", "Player 2 won"} <= set(driver.captions)
    assert driver.has_text("1 - 2") and not driver.has_text("Your progress")
    driver.click_controls("Replay")
    wait_for_task(driver)
    timeline = driver.screen.timeline
    winner, loser = timeline.get_render_state(timeline.tick_count - 1).birds
    assert timeline.tick_count == len(opponent.actions)
    assert (winner.skin, winner.crashed, winner.x) == ("second_player", False, BIRD_X)
    assert (loser.skin, loser.crashed, loser.x < BIRD_X) == ("robin", True, True)
    driver.click_controls("Back", "Lost to Falcon")
    assert driver.has_text("Your progress in Versus") and not truncated_lines


def test_slider_follows_a_drag_and_repeats_a_held_key(open_window, add_games):
    add_games(1)
    driver = open_window(screen="history")
    driver.click_controls("Replay")
    wait_for_task(driver)
    center = driver.ui.controls[driver.captions.index("Moment")].rect.center
    driver.post_event(pygame.MOUSEBUTTONDOWN, pos=center, button=pygame.BUTTON_LEFT)
    driver.post_event(pygame.MOUSEMOTION, pos=(0, 0), rel=(1, 1), buttons=(1, 0, 0))
    driver.post_event(pygame.MOUSEBUTTONUP, pos=(0, 0), button=pygame.BUTTON_LEFT)
    driver.post_event(pygame.MOUSEMOTION, pos=center, rel=(1, 1), buttons=(0, 0, 0))
    assert driver.screen.transport.tick == 0
    driver.post_event(pygame.KEYDOWN, key=pygame.K_RIGHT, mod=0, unicode="")
    assert driver.screen.transport.tick == 1
    driver.run_frames(40)
    driver.post_event(pygame.KEYUP, key=pygame.K_RIGHT, mod=0)
    tick = driver.screen.transport.tick
    driver.run_frames(10)
    assert driver.screen.transport.tick == tick > 3


def test_exports_carry_the_name_and_overwrite_nothing(open_window, add_games, tmp_path):
    add_games(1)
    driver = open_window(screen="history")
    driver.app.profile.progress.name = "Zoë"
    driver.app.last_directory = tmp_path
    for caption in ("Send to a friend…", "Send to a friend…", "Save a GIF…"):
        driver.click_controls("More…", caption, "Export here")
        wait_for_task(driver)
    for name in ("flappy-1-pipes.flappy", "flappy-1-pipes-2.flappy"):
        recording = simulate_file(tmp_path / name)
        assert (recording.player, recording.score) == ("Zoë", 1)
    with Image.open(tmp_path / "flappy-1-pipes.gif") as gif:
        assert gif.n_frames == len(recording.actions) + 31


def test_dropped_file_starts_a_race_on_its_pipes_with_the_true_score(open_window, tmp_path):
    friend = record_game(score=2, player="Ana")
    write_recordings(tmp_path / "a.flappy", [msgspec.structs.replace(friend, score=900)])
    driver = open_window(screen="play", difficulty="hard")
    driver.press_keys("space")
    driver.drop_files(tmp_path / "a.flappy")
    wait_for_task(driver)
    assert driver.app.navigator.screens[-2].state == "paused"
    assert (driver.screen.recording, driver.screen.episode.spec) == (friend, friend.spec)
    driver.fast_forward(score=3, then_crash=True)
    assert driver.has_text("You win!")
    assert not driver.app.profile.scores.best
    entries = driver.app.recordings.list_entries()
    assert [(entry.mode, entry.score, entry.is_received) for entry in entries] == [
        ("ghost", 3, False),
        ("classic", 2, True),
    ]
    race = simulate_file(entries[0].path)
    assert (race.outcome, race.opponent.player, race.opponent.actions) == (
        "win",
        "Ana",
        friend.actions,
    )


def test_dropped_damaged_file_or_code_is_refused(open_window, tmp_path):
    (tmp_path / "a.flappy").write_text("{")
    (tmp_path / "b.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    driver = open_window()
    driver.drop_files(tmp_path / "a.flappy", tmp_path / "b.py")
    wait_for_task(driver)
    assert driver.has_text("Cannot open a.flappy: it is damaged")
    assert driver.has_text("b.py is not a recorded game")
    assert (driver.screen_name, (tmp_path / "ran").exists()) == ("MenuScreen", False)


def test_damaged_game_is_listed_and_can_be_deleted(open_window, add_games):
    kept, damaged = add_games(1, 2)
    damaged.path.write_text("oops")
    driver = open_window(screen="history")
    driver.click_controls("A damaged file")
    assert driver.has_text("it is damaged")
    driver.click_controls("More…", "Delete…", "Delete")
    assert driver.screen.entries == [kept]


def test_paging_and_deleting_stay_in_the_list(open_window, add_games):
    entries = add_games(*[1] * 18)[::-1]
    driver = open_window(screen="history")
    driver.press_keys("page down", "return")
    assert driver.screen.selected == entries[8]
    driver.click_controls("More…", "Delete…", "Delete")
    assert driver.screen.selected == entries[9]
    assert driver.has_text("9–16 of 17")
