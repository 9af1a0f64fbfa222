import multiprocessing
import sys

import psutil
import pygame
import pytest

from game.app.routes import Route
from game.lab.agent import load_agent
from game.lab.training.options import TrainingOptions
from game.world.rules import GameVariant
from saves.checkpoint import Checkpoint, CheckpointMetrics
from saves.names import LATEST_FILE_NAME
from tests.app.training_jobs import create_progress, disable_preloading, start_stub_run

LONG_RUN_STEPS = 10**9


@pytest.fixture
def driver(open_window, monkeypatch):
    disable_preloading(monkeypatch)
    return open_window()


def open_screen(driver, *arguments):
    driver.app.open_screen(*arguments)
    driver.run_frames()


def start_training(driver, name, **options):
    """Train the table, which needs no TensorFlow."""
    driver.app.training.start_run(TrainingOptions(name, **{"algorithm": "q-table"} | options))
    open_screen(driver, Route.TRAIN)


def wait_for_checkpoint(driver):
    job = driver.app.training.run.job
    driver.wait_until(
        lambda: not job.is_running or (driver.has_text(" flying") and job.last_value.curve)
    )
    assert job.is_running, job.error


def test_a_run_from_the_form_ends_in_the_background_and_can_be_raced(driver, store):
    driver.click_controls("Train", "Lab details", "Q-table", "General", "Hard")
    for caption, text in {"Name": "Zoë & co", "Steps": "9,000", "Seed": "3"}.items():
        driver.fill_entry(caption, text)
    driver.click_controls("Start", "Back")
    driver.wait_until(lambda: driver.has_text("Zoë & co has "))
    driver.click_controls("Train")
    driver.wait_until(lambda: driver.has_text(" flying"))
    driver.click_controls("Curves")
    assert driver.has_text("thesis’s best, 450")
    metadata = load_agent(store, "Zoë & co").metadata
    assert (metadata.algorithm, metadata.difficulty, metadata.seed) == ("q-table", "hard", 3)
    opened = []
    driver.app.open_screen = lambda *arguments: opened.append(arguments)
    driver.click_controls("Race it", "Watch", "Its page")
    assert opened == [
        (Route.VERSUS, "Zoë & co", GameVariant("hard")),
        (Route.WATCH, "Zoë & co"),
        (Route.AGENT, "Zoë & co"),
    ]


def test_pause_stop_resume_and_quit_preserve_progress(driver, store):
    start_training(driver, "table", steps=LONG_RUN_STEPS)
    wait_for_checkpoint(driver)
    driver.click_controls("Pause")
    assert driver.has_text("Paused")
    driver.click_controls("Resume", "Stop")
    driver.wait_until(lambda: driver.has_text("Stopped"))
    stopped_steps = load_agent(store, "table:latest").metadata.step_count
    driver.click_controls("Resume")
    driver.wait_until(lambda: driver.has_text("Training"))
    assert driver.app.training.run.job.last_value.step_count >= stopped_steps

    driver.post_event(pygame.QUIT)
    driver.click_controls("Cancel")
    assert driver.app.training.is_running
    driver.post_event(pygame.WINDOWCLOSE)
    driver.post_event(pygame.QUIT)
    reached_steps = driver.app.training.run.job.last_value.step_count
    driver.click_controls("Save and quit")
    driver.wait_until(lambda: not driver.app.navigator.screens)
    assert load_agent(store, "table:latest").metadata.step_count >= reached_steps


def test_a_run_that_learned_nothing_says_so_and_can_be_extended(driver, store):
    start_training(driver, "idle", difficulty="hard", steps=1000, seed=1)
    driver.wait_until(lambda: not driver.app.training.is_running)
    assert driver.has_text("learned almost nothing")
    driver.press_keys("return")  # New AI
    driver.fill_entry("Name", "IDLE")
    driver.click_controls("Start")
    assert driver.has_text("of 1,000 steps") and driver.has_text("Train more")

    open_screen(driver, Route.TRAIN_MORE, "idle")
    driver.click_controls("Carry on", "Back", "Back")
    driver.wait_until(lambda: not driver.app.training.is_running)
    assert driver.has_text("idle has ended")
    assert load_agent(store, "idle:latest").metadata.step_count >= 2000


def create_metrics(total_score, crash_count, **fields):
    zeros = "seconds", "episode_count", "epsilon", "loss", "predicted_value", "discounted_return"
    fields |= dict.fromkeys(zeros, 0)
    return CheckpointMetrics(
        step_count=1, total_score=total_score, crash_count=crash_count, **fields
    )


def create_end(state, **changes):
    return {"is_running": False, "last_value": create_progress(state=state, **changes)}


RUNNING = {"last_value": create_progress()}
STATES = [  # the job's attributes, the heading, a part of the advice, and the default button
    ({}, "Starting", "getting ready", "Pause"),
    (RUNNING, "Training", "about 20 seconds left", "Pause"),
    (RUNNING | {"is_paused": True}, "Paused", "Resume goes on", "Resume"),
    (RUNNING | {"is_stopping": True}, "Saving", "One moment", "Back"),
    (create_end("finished"), "Finished", "ready to race", "Race it"),
    (create_end("stopped"), "Stopped", "choose Resume", "Race it"),
    (create_end("timed_out"), "Time is up", "choose Resume", "Race it"),
    (create_end("finished", awaits_proof=True), "Not proven yet", "Train more", "Race it"),
    (
        create_end("finished", diagnosis="Try less.", has_diverged=True),
        "did not learn",
        "Try less.",
        "New AI",
    ),
    (create_end("running") | {"error": "Boom."}, "Failed", "or Resume", "New AI"),
    ({"is_running": False, "error": "Boom."}, "Failed", "Boom. Choose New AI", "New AI"),
    ({"is_running": False}, "Stopped", "not begun", "New AI"),
]


def test_every_state_says_what_to_do(driver, truncated_lines):
    driver.resize_window((800, 500))
    open_screen(driver, Route.TRAIN)
    for attributes, heading, advice, default_caption in STATES:
        job = start_stub_run(driver.app, **attributes)
        driver.run_frames()
        assert driver.has_text(heading) and driver.has_text(advice), heading
        assert driver.ui.focused_control.caption == default_caption, heading
        assert not any(map(driver.has_text, ("steps", "STEPS", "checkpoint")))
        job.is_running = False
    assert not truncated_lines


@pytest.mark.parametrize(
    ("best", "expected"),
    [
        (create_metrics(280, 10), "about 28 pipes"),
        (create_metrics(2400, 0), "over 2,400 pipes"),
        (create_metrics(2400, 0, crashing_state_count=0), "it never crashes"),
    ],
)
def test_the_summary_gives_the_time_played_and_how_far_it_gets(driver, best, expected):
    start_stub_run(driver.app, last_value=create_progress(best=best))
    open_screen(driver, Route.TRAIN)
    assert driver.has_text("5 minutes") and driver.has_text(expected)


def test_a_problem_replaces_the_technical_tabs(driver):
    driver.app.profile.update_preferences(technical_details=True)
    job = start_stub_run(driver.app, **RUNNING)
    open_screen(driver, Route.TRAIN)
    assert driver.has_text("STEPS OF 18K")
    job.is_running, job.error = False, "Boom."
    driver.run_frames()
    assert driver.has_text("Boom.")


def assert_training_fails(driver, cause):
    driver.wait_until(lambda: driver.has_text("Failed"))
    assert driver.has_text(cause)


def test_killed_worker_shows_error_and_keeps_checkpoint(driver, store):
    start_training(driver, "doomed", steps=LONG_RUN_STEPS)
    wait_for_checkpoint(driver)
    psutil.Process(driver.app.training.run.job._process.pid).kill()
    assert_training_fails(driver, "process died")
    assert load_agent(store, "doomed").metadata.curve


def test_unwritable_data_directory_shows_error(open_window, data_directory):
    data_directory.write_text("a file in place of the directory")
    driver = open_window()
    start_training(driver, "unsaved")
    assert_training_fails(driver, "Cannot write")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_disk_shows_error(open_window, store):
    directory = store.agents_directory / "big"
    directory.mkdir(parents=True)
    (directory / f".{LATEST_FILE_NAME}.partial").symlink_to("/dev/full")
    driver = open_window()
    start_training(driver, "big")
    assert_training_fails(driver, "No space left")


def test_missing_tensorflow_shows_error_on_any_screen(open_window, tmp_path, monkeypatch):
    (tmp_path / "tensorflow.py").write_text("raise ImportError('not installed')")
    monkeypatch.syspath_prepend(tmp_path)  # a spawned process inherits the path
    driver = open_window()
    driver.click_controls("Train", "Start", "Back")
    driver.wait_until(lambda: driver.has_text("needs TensorFlow"))
    driver.click_controls("Train")
    assert_training_fails(driver, "needs TensorFlow")


def test_diverged_loss_shows_error(open_window, store):
    source = load_agent(store, "q-table-hard")
    store.add_agent("huge", Checkpoint(source.metadata, {"table": source.weights["table"] * 1e25}))
    driver = open_window()
    start_training(driver, "copy", initial_agent="huge")
    assert_training_fails(driver, "lower learning rate")


def test_a_timed_out_run_resumes(driver):
    start_training(driver, "brief", steps=LONG_RUN_STEPS, minutes=0.01)
    driver.wait_until(lambda: driver.has_text("Time is up"))
    driver.click_controls("Resume")
    driver.wait_until(lambda: driver.has_text("Training"))


def list_worker_pids():
    return {process.pid for process in multiprocessing.active_children()}


def test_preloaded_process_exits_with_form(open_window):
    driver = open_window()
    initial_pids = list_worker_pids()
    driver.click_controls("Train")
    assert len(list_worker_pids() - initial_pids) == 1
    driver.click_controls("Back")
    assert list_worker_pids() <= initial_pids


@pytest.mark.parametrize(
    ("choice", "is_reused"), [("DQN", True), ("Q-table", False), ("Thesis", False)]
)
def test_only_small_network_uses_preloaded_process(open_window, choice, is_reused):
    driver = open_window()
    initial_pids = list_worker_pids()
    driver.click_controls("Train", "Lab details", choice)
    preloaded_pids = list_worker_pids() - initial_pids
    driver.click_controls("Start")
    (pid,) = list_worker_pids() - initial_pids
    assert (pid in preloaded_pids) == is_reused
    psutil.Process(pid).kill()  # faster than waiting for TensorFlow
