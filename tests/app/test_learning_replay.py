import pytest
from msgspec.structs import replace
from PIL import Image

from game.app.learning_gif import save_learning_gif
from game.app.render.multi_playback import MultiPolicyPlayback, Participant
from game.app.routes import Route
from game.app.train import learning_gif
from game.app.train.snapshot_replay import MAX_STALE_SECONDS, SnapshotReplay
from game.errors import FlappyLabError
from game.lab.evaluation.rollout import Rollout
from game.lab.training.snapshots import load_snapshots
from game.world.rules import BIRD_X, GameVariant
from game.world.simulation import Simulation
from saves.checkpoint import Checkpoint, read_checkpoint
from saves.preferences import UserPreferences
from saves.snapshots import SnapshotInfo, SnapshotStore
from tests.app.training_jobs import create_progress, start_stub_run
from tests.helpers import NETWORK_PATH, ThresholdPolicy, load_sample_agent

TRAINED = read_checkpoint(NETWORK_PATH)
IDLE = Checkpoint(TRAINED.metadata, {name: 0 * array for name, array in TRAINED.weights.items()})


@pytest.fixture
def add_snapshot(store):
    """The agent "bird" has one snapshot that never flaps, and two that fly."""
    store.add_agent("bird", TRAINED)
    snapshot_store = SnapshotStore(store.get_user_directory("bird"))

    def add_snapshot(step_count, checkpoint=TRAINED):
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
    driver.app.open_screen(Route.LEARNING_REPLAY, "bird")
    driver.wait_until(lambda: driver.has_text("It cannot fly yet"))
    driver.click_controls("Skip")
    assert (
        driver.has_text("about 20 pipes")
        and driver.has_text("67 seconds")
        and not driver.has_text("It flaps")
    )
    driver.click_controls("Lab details")
    view = driver.screen.view
    driver.wait_until(lambda: driver.has_text("2 of 3 flying") and view.rendered_map)
    assert view.rendered_map.policy_map.flaps.any()
    add_snapshot(3000)
    driver.wait_until(lambda: driver.has_text("3 of 4 flying"))

    driver.press_gamepad_buttons("DPAD_UP", "DPAD_UP", "DPAD_LEFT", "DPAD_LEFT", "DPAD_LEFT")
    assert driver.has_text("1 of 1 flying") and driver.has_text("AGE 1 OF 4")
    driver.wait_until(lambda: not view.rendered_map.policy_map.flaps.any())
    driver.click_controls("From the start")
    assert driver.has_text("Before any practice") and driver.has_text("8 of 8 flying")


def test_the_story_claims_only_what_its_birds_have_done(store, add_snapshot):
    add_snapshot(100, IDLE)  # its stored score promises a pipe
    replay = SnapshotReplay(load_snapshots(store, "bird"), UserPreferences(), lambda: 1)
    replay.start_story()
    best_scores = {}
    while replay.story:
        best_scores.setdefault(replay.story.caption, max(replay.playback.scores))
        replay.update(0.25)
    assert list(best_scores.items()) == [
        ("It cannot fly yet", 0),
        ("They all crash", 0),
        ("Can it pass a pipe?", 0),
        ("Not this time", 0),
        ("Can it pass ten?", 0),
        ("Ten pipes!", 10),
    ]
    assert len(replay.playback.birds) == 4


def test_train_opens_with_the_untrained_birds_and_waits_for_later_ones(
    open_window, add_snapshot, store
):
    load_snapshots(store, "bird")[0].path.unlink()
    driver = open_window()
    start_stub_run(driver.app)
    driver.app.open_screen(Route.TRAIN)
    driver.run_frames()
    view = driver.screen.monitor.view
    driver.wait_until(lambda: view.has_loaded)
    assert not driver.has_text(" flying")
    add_snapshot(0, IDLE)
    driver.wait_until(lambda: driver.has_text("It cannot fly yet"))
    for _ in range(10):
        view.replay.update(0.5, is_live=True)
    assert view.replay.story.chapter_index == 0
    add_snapshot(100)
    driver.wait_until(lambda: len(view.replay.snapshots) == 4)
    while view.replay.story.chapter_index == 0:
        view.replay.update(0.5, is_live=True)
    assert view.replay.story.caption == "Can it pass a pipe?"


def test_a_race_is_against_the_selected_age_or_else_the_nearest(open_window, add_snapshot):
    driver = open_window()
    driver.app.open_screen(Route.LEARNING_REPLAY, "bird")
    driver.wait_until(lambda: driver.has_text(" flying"))
    view = driver.screen.view
    driver.click_controls("Race it")
    assert driver.screen.opponent.policy.metadata.step_count == 1000
    assert driver.has_text("After 33 seconds of practice") and driver.has_text("about 10 pipes")
    driver.click_controls("Age: 33 seconds", "As it is now")
    assert driver.screen.opponent.record_key == TRAINED.compute_fingerprint()
    driver.click_controls("Back")
    view.replay.select_snapshot(0)
    driver.run_frames()
    driver.click_controls("Race this age")
    assert driver.screen.opponent.record_key == IDLE.compute_fingerprint()


def test_there_are_never_more_birds_than_snapshots(store, add_snapshot):
    replay = SnapshotReplay(load_snapshots(store, "bird"), UserPreferences(), lambda: 1)
    for step_count in range(3000, 9000, 1000):  # as a run at its limit replaces snapshots
        load_snapshots(store, "bird")[1].path.unlink()
        add_snapshot(step_count)
        replay.set_snapshots(load_snapshots(store, "bird"))
        assert len(replay.playback.birds) == len(replay.snapshots) == 3
        replay.update(0.1)
    replay.update(MAX_STALE_SECONDS)
    replay.set_snapshots(load_snapshots(store, "bird"))
    assert (replay.selected.info.step_count, len(replay.playback.birds)) == (8000, 3)


def test_the_best_validation_is_never_beside_the_snapshots_scores(open_window, add_snapshot):
    driver = open_window()
    best = replace(
        TRAINED.metadata.curve[-1], total_score=777, crash_count=1, crashing_state_count=None
    )
    start_stub_run(driver.app, last_value=create_progress(best=best))
    driver.app.open_screen(Route.TRAIN)
    driver.wait_until(lambda: driver.has_text(" flying"))
    for caption, has_bars in (("Lab details", True), ("Curves", False), ("Summary", False)):
        driver.click_controls(caption)
        assert (driver.has_text("AGE 3 OF 3"), driver.has_text("777")) == (has_bars, not has_bars)


def test_the_gif_needs_no_display(store, add_snapshot, tmp_path, monkeypatch):
    monkeypatch.setattr(learning_gif, "FRAMES_PER_SECOND", 2)
    for snapshot in load_snapshots(store, "bird")[1:]:
        snapshot.path.unlink()
    path = tmp_path / "learning.gif"
    save_learning_gif(store, "bird", path)
    with Image.open(path) as image:
        assert 2 * 6 < image.n_frames < 2 * 10  # the first chapter and the end
    store.add_agent("imported", TRAINED)
    with pytest.raises(FlappyLabError, match="has no snapshots"):
        save_learning_gif(store, "imported", path)


def test_the_badge_opens_train_except_during_a_game(open_window):
    driver = open_window(screen="play")
    start_stub_run(driver.app)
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
