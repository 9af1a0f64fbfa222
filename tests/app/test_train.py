import multiprocessing
import sys

import psutil
import pygame
import pytest

from game.app.train.draft import TrainingDraft
from game.lab.agent import load_agent
from game.lab.training.options import OPTIONS
from game.lab.training.resolution import get_option_value, resolve_config
from saves.checkpoint import Checkpoint
from saves.names import LATEST_FILE_NAME

LONG_RUN_STEPS = "1000000000"


def start_training(driver, name, *choices, **numbers):
    driver.click_controls("Train")
    driver.fill_entry("Name", name)
    driver.click_controls(*choices, "More options")
    for caption, text in numbers.items():
        driver.fill_entry(caption.replace("_", " ").capitalize(), text)
    driver.click_controls("Start")


def wait_for_checkpoint(driver):
    job = driver.app.training.run.job
    driver.wait_until(
        lambda: not job.is_running or (driver.has_text(" flying") and job.last_value.curve)
    )
    assert job.is_running, job.error


def test_play_watch_train_and_watch_trained_agent(open_window):
    driver = open_window()
    driver.click_controls("Play")
    driver.play_until_crash()
    driver.click_controls("Back", "Watch")
    driver.wait_until(lambda: driver.screen.playbacks[0].tick_count > 5)
    driver.click_controls("Back")
    start_training(driver, "Zoë & co", "DQN", "Hard", steps="24,000", seed="3")
    driver.click_controls("Back", "Play")
    assert driver.has_text("Zoë & co")
    driver.play_until_crash()
    driver.wait_until(lambda: driver.has_text("Zoë & co has "))
    driver.click_controls("Back", "Train")
    driver.wait_until(lambda: driver.has_text(" flying"))
    driver.click_controls("Curves")
    assert driver.has_text("thesis’s best, 450")
    driver.click_controls("Watch")
    metadata = driver.screen.playbacks[0].agent.metadata
    assert (metadata.algorithm, metadata.difficulty, metadata.seed) == ("dqn", "hard", 3)
    assert driver.app.profile.variant.name == "hard"

    driver = open_window()
    driver.click_controls("Agents")
    assert "Zoë & co" in driver.captions


def test_pause_stop_resume_and_quit_preserve_progress(open_window, store):
    driver = open_window()
    start_training(driver, "table", "Q-table", steps=LONG_RUN_STEPS)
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


def test_finished_run_can_be_extended_from_agents_screen(open_window, store):
    driver = open_window()
    start_training(driver, "short", "Q-table", steps="20000")
    driver.wait_until(lambda: driver.has_text("Finished"))
    driver.click_controls("Back", "Agents", "Train more", "Carry on")
    driver.wait_until(lambda: driver.has_text("Finished"))
    assert load_agent(store, "short:latest").metadata.step_count >= 40_000
    driver.click_controls("New agent")
    assert "Start" in driver.captions


def test_pretrained_agent_can_initialize_new_run(open_window, store):
    driver = open_window()
    driver.click_controls("Agents")
    driver.select_row("champion")
    driver.click_controls("Train more")
    assert "Imitation" not in driver.captions
    driver.click_controls("champion")
    driver.select_row("q-table-hard")
    driver.fill_entry("Steps", "1000")
    driver.click_controls("Start")
    driver.wait_until(lambda: driver.has_text("Finished"))
    assert load_agent(store, "my-agent").metadata.inherited_step_count > 0


@pytest.mark.parametrize(
    ("name", "numbers", "reason"),
    [
        ("", {}, "A name needs"),
        ("../up", {}, "cannot start with"),
        ("a:b", {}, "cannot contain"),
        ("CON", {}, "reserve"),
        ("DDQN-General", {}, "exists already"),
        ("x", {"steps": "many"}, "Steps cannot be 'many'"),
        ("x", {"steps": "1.5"}, "whole number"),
        ("x", {"minutes": "nan"}, "from 0.01 to 100,000"),
    ],
)
def test_invalid_form_value_shows_error_and_starts_no_job(open_window, name, numbers, reason):
    driver = open_window()
    start_training(driver, name, **numbers)
    assert driver.has_text(reason)
    assert driver.app.training.run is None


def assert_training_fails(driver, cause):
    driver.wait_until(lambda: driver.has_text("Failed"))
    assert driver.has_text(cause)
    driver.press_keys("escape", "escape")
    driver.click_controls("Play")
    driver.play_until_crash()
    assert driver.has_text("Game over")


def test_killed_worker_shows_error_and_keeps_checkpoint(open_window, store):
    driver = open_window()
    start_training(driver, "doomed", "Q-table", steps=LONG_RUN_STEPS)
    wait_for_checkpoint(driver)
    psutil.Process(driver.app.training.run.job._process.pid).kill()
    assert_training_fails(driver, "process died")
    assert load_agent(store, "doomed").metadata.curve


def test_unwritable_data_directory_shows_error(open_window, data_directory):
    data_directory.write_text("a file in place of the directory")
    driver = open_window()
    start_training(driver, "unsaved", "Q-table")
    assert_training_fails(driver, "Cannot write")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_full_disk_shows_error(open_window, store):
    directory = store.agents_directory / "big"
    directory.mkdir(parents=True)
    (directory / f".{LATEST_FILE_NAME}.partial").symlink_to("/dev/full")
    driver = open_window()
    start_training(driver, "big", "Q-table")
    assert_training_fails(driver, "No space left")


def test_missing_tensorflow_shows_error_on_any_screen(open_window, tmp_path, monkeypatch):
    (tmp_path / "tensorflow.py").write_text("raise ImportError('not installed')")
    monkeypatch.syspath_prepend(tmp_path)  # a spawned process inherits the path
    driver = open_window()
    start_training(driver, "deep")
    driver.click_controls("Back")
    driver.wait_until(lambda: driver.has_text("needs TensorFlow"))
    driver.click_controls("Train")
    assert_training_fails(driver, "needs TensorFlow")


def test_diverged_loss_shows_error(open_window, store):
    source = load_agent(store, "q-table-hard")
    store.add_agent("huge", Checkpoint(source.metadata, {"table": source.weights["table"] * 1e25}))
    driver = open_window()
    driver.click_controls("Agents", "huge", "Train more", "Start")
    assert_training_fails(driver, "lower learning rate")


@pytest.mark.parametrize("algorithm", ["dqn", "ddqn", "q-table"])
def test_introduction_describes_default_rewards(open_window, algorithm):
    driver = open_window()
    driver.click_controls("Train")
    assert driver.has_text("Every crash earns a penalty")
    rewards = resolve_config({"algorithm": algorithm}).rewards
    assert rewards.crash < 0


def test_timed_out_run_says_so_and_resumes(open_window):
    driver = open_window()
    start_training(driver, "brief", "Q-table", steps=LONG_RUN_STEPS, minutes="0,02")
    driver.wait_until(lambda: "Resume" in driver.captions and not driver.app.training.is_running)
    assert driver.has_text("Time is up")
    driver.click_controls("Resume")
    driver.wait_until(lambda: driver.has_text("Training"))


def test_run_that_learned_nothing_shows_diagnosis(open_window):
    driver = open_window()
    start_training(driver, "idle", "Q-table", "Hard", steps="1000", seed="1")
    driver.wait_until(lambda: not driver.app.training.is_running)
    assert driver.has_text("learned almost nothing")

    driver.click_controls("New agent")
    driver.fill_entry("Name", "IDLE")
    driver.click_controls("Start")
    assert driver.has_text("of 1,000 steps")
    assert driver.has_text("Agents > Train more")

    driver.fill_entry("Name", "other")
    driver.click_controls("Start", "Back")
    driver.wait_until(lambda: not driver.app.training.is_running)
    assert driver.has_text("learned almost nothing")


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
    driver.click_controls("Train", "More options", choice)
    preloaded_pids = list_worker_pids() - initial_pids
    driver.click_controls("Start")
    (pid,) = list_worker_pids() - initial_pids
    assert (pid in preloaded_pids) == is_reused
    psutil.Process(pid).kill()  # faster than waiting for TensorFlow


@pytest.mark.parametrize("preset", OPTIONS["preset"].choices)
def test_dqn_and_double_dqn_share_every_other_option(store, preset):
    draft = TrainingDraft(store)
    draft.set_choice("preset", preset)
    values = {}
    for algorithm in ("ddqn", "dqn"):
        draft.set_choice("algorithm", algorithm)
        config = resolve_config(draft.create_options("x", {"seed": "1"}).overrides)
        assert draft.get_value("exploration") == get_option_value(config, "exploration")
        values[algorithm] = {name: get_option_value(config, name) for name in OPTIONS}
    assert values["dqn"] == values["ddqn"] | {"algorithm": "dqn"}


def test_untouched_options_are_not_overrides(store):
    draft = TrainingDraft(store)
    draft.set_choice("network", "thesis")
    draft.set_choice("algorithm", "q-table")
    options = draft.create_options("x", {"steps": " ", "n_step": "5", "discount": "0,5"})
    assert options.overrides == {"algorithm": "q-table", "discount": 0.5}


def test_form_names_what_else_an_algorithm_changes(open_window):
    driver = open_window()
    driver.click_controls("Train", "More options", "DQN")
    assert not driver.has_text("no target network")
    driver.click_controls("Thesis")
    assert driver.has_text("no target network")
    driver.click_controls("Q-table")
    assert driver.has_text("The table has its own")


def test_algorithm_that_cannot_use_initial_agent_is_rejected(open_window):
    driver = open_window()
    driver.click_controls("Agents", "Train more", "Q-table")
    assert driver.has_text("cannot start from it")
    assert driver.screen.form.draft.config.algorithm == "ddqn"
