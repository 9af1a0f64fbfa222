from types import SimpleNamespace

import pytest
from PIL import Image

from game.app import learning_gif
from game.app.render.multi_playback import MultiPolicyPlayback, Participant
from game.app.routes import Route
from game.app.train.snapshot_replay import SECONDS_PER_SNAPSHOT
from game.errors import FlappyLabError
from game.lab.evaluation.rollout import Rollout
from game.world.rules import BIRD_X, GameVariant
from game.world.simulation import Simulation
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.preferences import UserPreferences
from saves.snapshots import SnapshotInfo, SnapshotStore
from tests.helpers import NETWORK_PATH, ThresholdPolicy, load_sample_agent

SKILLED = read_checkpoint(NETWORK_PATH)
IDLE = Checkpoint(SKILLED.metadata, {name: 0 * array for name, array in SKILLED.weights.items()})


@pytest.fixture
def add_snapshot(store):
    """The agent "bird" has one snapshot that never flaps, and two that fly."""
    store.add_agent("bird", SKILLED)
    snapshot_store = SnapshotStore(store.get_user_directory("bird"))

    def add_snapshot(step_count, checkpoint=SKILLED):
        info = SnapshotInfo(step_count=step_count, total_score=step_count // 100, crash_count=1)
        snapshot_store.save_snapshot(info, checkpoint)

    add_snapshot(0, IDLE)
    add_snapshot(1000)
    add_snapshot(2000)
    (snapshot_store.directory / "00000001500.snapshot").write_text("damaged")
    return add_snapshot


def test_a_bird_with_a_lead_is_shown_where_it_really_is_among_the_pipes():
    variant, agent = GameVariant("general"), load_sample_agent(NETWORK_PATH)
    rollout = Rollout(agent, Simulation([3], variant.rules))
    heights = [int(rollout.simulation.y[0]) for _ in rollout.run_episodes(max_ticks=200)]
    playback = MultiPolicyPlayback(UserPreferences())
    policies = ThresholdPolicy(-500), agent, agent, agent
    playback.start_episode([Participant(policy, "#ffffff") for policy in policies], 3, variant)
    for _ in range(150):
        playback.step()
    assert playback.alive_count == 3
    leads = [(bird.x - BIRD_X) // variant.rules.pipe_speed for bird in playback.birds[1:]]
    assert leads == [0, 6, 12]
    assert [bird.y for bird in playback.birds[1:]] == [heights[149 + lead] for lead in leads]


def test_the_slider_and_new_snapshots_change_the_birds_and_the_map(open_window, add_snapshot):
    driver = open_window()
    driver.app.navigator.open_screen(driver.app.create_screen(Route.LEARNING_REPLAY, "bird"))
    view = driver.screen.view
    driver.wait_until(lambda: driver.has_text("2 of 3 flying") and view.rendered_map)
    assert view.rendered_map.policy_map.flaps.any()
    add_snapshot(3000)
    driver.wait_until(lambda: driver.has_text("3 of 4 flying"))

    driver.press_gamepad_buttons("DPAD_UP", "DPAD_LEFT", "DPAD_LEFT", "DPAD_LEFT")
    assert driver.has_text("1 of 1 flying") and driver.has_text("BIRD 1 OF 4")
    driver.wait_until(lambda: not view.rendered_map.policy_map.flaps.any())
    driver.click_controls("Replay")
    driver.run_frames(round(3.5 * SECONDS_PER_SNAPSHOT * 60))
    assert driver.has_text("BIRD 4 OF 4") and "Replay" in driver.captions


def test_the_gif_needs_no_display(store, add_snapshot, tmp_path, monkeypatch):
    monkeypatch.setattr(learning_gif, "FRAMES_PER_SECOND", 2)
    path = tmp_path / "learning.gif"
    learning_gif.save_learning_gif(store, "bird", path)
    with Image.open(path) as image:
        assert image.n_frames == 17
    store.add_agent("imported", SKILLED)
    with pytest.raises(FlappyLabError, match="has no snapshots"):
        learning_gif.save_learning_gif(store, "imported", path)


def test_the_badge_opens_train_except_during_a_game(open_window):
    driver = open_window(screen="play")
    job = SimpleNamespace(
        is_running=True, is_paused=False, is_stopping=False, last_value=None, error=""
    )
    job.poll = job.close = job.start = job.pause = job.stop = lambda *args: None
    driver.app.training.start_run(SimpleNamespace(name="bird"), job)
    driver.run_frames()
    badge_center = driver.ui.controls[driver.captions.index("Show training")].rect.center
    driver.press_keys("space")
    driver.click_at(badge_center)
    assert (driver.screen_name, driver.screen.state) == ("PlayScreen", "running")
    driver.press_keys("p")
    while driver.ui.focused_control.caption != "Show training":
        driver.press_gamepad_buttons("RIGHTSHOULDER")
    driver.press_gamepad_buttons("A")
    assert driver.screen_name == "TrainScreen"
    driver.press_keys("escape")
    assert driver.screen.state == "paused"
