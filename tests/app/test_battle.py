import pytest
from PIL import Image

from game.app.render.timeline import simulate_timeline
from game.app.routes import Route
from game.jobs import run_to_completion
from game.lab.policies.loading import load_policy
from game.lab.recordings import read_recordings
from game.world.episode import EpisodeSpec
from game.world.rules import GameVariant
from saves.scores import MatchRecord
from tests.lab.battle.test_recording import SAMPLE_PATH
from tests.world.episodes import record_game, should_flap


def play_until(driver, condition, flies=False, on_tick=lambda: None):
    """Run ticks without drawing. The first lane flies by a simple rule if `flies`."""
    game = driver.screen
    for _ in range(9000):
        if condition():
            return driver.run_frames()
        if game.state == "ready" or (flies and should_flap(game.battle.round.lanes[0].simulation)):
            game.request_flap()
        game.update(1 / 30)
        on_tick()
    raise AssertionError("the condition did not hold within 9,000 ticks")


@pytest.fixture
def open_battle(open_window, store, tmp_path):
    """Return a function that opens a battle against a policy file with this `body`."""

    def open_battle(body):
        path = tmp_path / "rule.py"
        path.write_text(f'OBSERVATION = "features"\ndef select_action(observation):\n    {body}\n')
        driver = open_window()
        driver.app.open_screen(Route.VERSUS, load_policy(store, str(path)), None, "battle")
        driver.run_frames()
        return driver

    return open_battle


def test_a_battle_is_the_default_and_replays_as_it_was_shown(
    open_window, monkeypatch, truncated_lines
):
    copied_texts, shown = [], {}
    monkeypatch.setattr("pygame.scrap.put_text", copied_texts.append)
    driver = open_window(screen="versus", difficulty="moderate")
    game, scores = driver.screen, driver.app.profile.scores
    assert driver.captions == ["Back", "Battle", "Against Chick", "Moderate", "Flap"]
    assert driver.has_text("Touch the gold")

    def store_frame():
        shown[game.frame.round_index, game.frame.tick] = game.frame

    play_until(driver, lambda: game.frame.lanes[1].attacks, True, store_frame)
    assert driver.has_text(f"{game.frame.lanes[1].attacks[0].kind.title()}!")
    play_until(driver, lambda: game.is_result_visible, False, store_frame)
    assert driver.has_text("You lose") and driver.has_text("I won? I won!")
    assert scores.versus == {"moderate/standard": {"battle:ladder:Chick": MatchRecord(losses=1)}}
    driver.click_controls("Copy result")
    assert copied_texts == ["Flappy Lab, Battle, Moderate: Lost to Chick, 0 - 2"]

    (entry,) = driver.app.recordings.list_entries()
    timeline = run_to_completion(simulate_timeline(entry.read_recording()))
    assert timeline.recording == entry.read_recording()
    replayed = {(frame.round_index, frame.tick): frame for frame in timeline.frames}
    assert all(replayed[key] == frame for key, frame in shown.items())

    driver.click_controls("Back", "History")
    assert driver.has_text("Lost to Chick") and "Race the ghost" not in driver.captions
    driver.click_controls("Replay")
    driver.wait_until(lambda: driver.screen_name == "BattleReplayScreen")
    driver.screen.transport.pause_at(timeline.tick_count)
    driver.run_frames()
    assert driver.has_text("Lost to Chick") and not truncated_lines


def test_the_opponent_stays_when_the_mode_changes(open_window):
    driver = open_window(screen="versus")
    driver.click_controls("Against Chick", "Falcon", "Battle", "Race")
    assert (driver.screen_name, driver.screen.opponent.name) == ("RaceScreen", "Falcon")
    driver.click_controls("Against Falcon", "Sparrow", "Race", "Battle")
    assert (driver.screen_name, driver.screen.names) == ("BattleScreen", ("You", "Sparrow"))
    driver.click_controls("Back")
    assert driver.screen_name == "MenuScreen"


def test_leaving_asks_first_and_counts_as_a_loss(open_window):
    driver = open_window(screen="versus")
    play_until(driver, lambda: driver.screen.frame.is_over)
    driver.press_keys("escape", "escape")
    assert driver.has_text("gives the battle to Chick")
    driver.click_controls("Leave")
    assert driver.app.profile.scores.get_record("moderate/standard", "battle:ladder:Chick").losses
    assert driver.app.recordings.list_entries()[0].read_recording().round_outcomes == ["loss"]


def test_the_ai_names_a_weakness_that_the_history_shows(open_window):
    driver = open_window()
    for seed in range(6):
        spec = EpisodeSpec(GameVariant("moderate"), seed, (*[(100, 160)] * 4, (170, 160)))
        driver.app.recordings.add_recording(record_game(spec, 4))
    driver.click_controls("Versus")
    driver.wait_until(lambda: driver.has_text("you hate drops: you missed 6 of your last 6"))
    play_until(driver, lambda: driver.screen.frame.lanes[0].attacks, flies=True)
    assert driver.has_text("You hate drops!") and driver.has_text("Drop!")


@pytest.mark.parametrize("has_gamepads", [False, True])
def test_two_people_each_fly_their_own_lane(open_window, has_gamepads):
    driver = open_window(screen="versus")
    driver.click_controls("Against Chick", "A friend")
    game = driver.screen

    def flap(index):
        if has_gamepads:
            driver.press_gamepad_buttons("A", instance_id=index)
        else:
            driver.press_keys(("space", "up")[index])

    flap(0)
    assert game.state == "ready" and driver.has_text("Ready!")
    flap(1)
    for index in (1, 0):
        tick_count = game.tick_count
        play_until(driver, lambda: game.tick_count > tick_count + 5)  # noqa: B023
        flap(index)
    play_until(driver, lambda: game.is_result_visible)
    recording = driver.app.recordings.list_entries()[0].read_recording()
    first, second = (lane.actions for lane in (recording, recording.opponent))
    assert sum(first) == sum(second) == 2 and first.index(1, 1) > second.index(1, 1)
    assert (recording.mode, driver.app.profile.scores.versus) == ("duelbattle", {})


def test_a_policy_file_can_be_beaten(open_battle):
    driver = open_battle("return 0")
    play_until(driver, lambda: driver.screen.is_result_visible, flies=True)
    assert driver.has_text("You win!") and not driver.app.profile.scores.versus


@pytest.mark.parametrize("condition", ["True", "observation[2] == 3"])
def test_a_failing_policy_file_stops_the_battle(open_battle, condition):
    driver = open_battle(f"return 1 // 0 if {condition} else 0")
    play_until(driver, lambda: driver.screen.is_result_visible)
    assert driver.has_text("Stopped") and driver.has_text("ZeroDivisionError")


def test_a_gif_shows_both_lanes(tmp_path, monkeypatch):
    monkeypatch.setattr("game.app.render.battle_timeline.ROUND_END_TICKS", 2)
    timeline = run_to_completion(simulate_timeline(read_recordings(SAMPLE_PATH)[0]))
    run_to_completion(timeline.export_gif(tmp_path / "battle.gif", 0.1))
    with Image.open(tmp_path / "battle.gif") as image:
        assert (image.size, image.n_frames) == ((640, 400), 5)
        pixels = image.convert("RGB")
        assert pixels.getpixel((5, 100)) != pixels.getpixel((635, 100))
