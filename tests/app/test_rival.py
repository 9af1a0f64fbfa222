import multiprocessing

import psutil
import pytest

from game.app.versus import rival_session
from game.jobs import run_to_completion
from game.lab.agent import load_agent
from game.lab.rival.levels import Rival
from game.lab.rival.training import RivalTrainer


class IdleJob:
    """Stands in for the process, which would spend seconds on importing TensorFlow."""

    is_running, last_value, error = True, None, ""

    def __class_getitem__(cls, item):
        return cls

    def start(self, *args):
        return self

    def poll(self):
        pass

    def kill(self):
        self.is_running = False


@pytest.fixture
def open_rival(open_window):
    return lambda: open_window(screen="versus", agent="RIVAL", difficulty="easy", seed=102)


def win_race(driver):
    driver.fast_forward(score=3, then_crash=True)
    assert driver.has_text("You win!")


def test_a_win_trains_the_next_level_even_across_a_restart(open_rival, store, monkeypatch):
    monkeypatch.setattr(rival_session, "BackgroundJob", IdleJob)
    driver = open_rival()
    assert driver.has_text("It knows nothing")
    win_race(driver)
    assert driver.has_text("It is practising") and "Next level" in driver.captions

    driver = open_rival()
    driver.press_keys("space")
    assert (driver.screen.state, driver.has_text("It is practising")) == ("ready", True)
    rival = Rival(store.data_directory, driver.app.profile.variant)
    rival.reload_state()
    run_to_completion(RivalTrainer(rival).train_next_level())
    driver.wait_until(lambda: driver.has_text("Practice took it from 0.0 to"))
    assert driver.screen.opponent.policy.fingerprint == rival.load_agent().fingerprint

    driver.click_controls("Its levels…")
    assert driver.has_text("you beat: 1")
    driver.click_controls("Keep it…", "Keep")
    assert load_agent(store, "rival-level-2").fingerprint == rival.load_agent().fingerprint
    driver.click_controls("Easy", "Hard", "Its levels…")
    assert driver.has_text("It knows nothing") and driver.has_text("none yet")
    driver.click_controls("Close", "Hard", "Easy")
    assert driver.screen.opponent.name == "Rival level 2"
    driver.click_controls("Its levels…", "New rival…", "Start over", "Its levels…")
    assert driver.has_text("It knows nothing") and driver.has_text("you beat: 1")


@pytest.mark.parametrize("captions", [("Against Rival level 1", "Falcon"), ("Back",)])
def test_the_worker_has_normal_priority_and_ends_when_the_player_leaves(
    captions, open_window, tmp_path, monkeypatch
):
    # The worker sets its priority before it imports TensorFlow.
    marker = tmp_path / "importing"
    (tmp_path / "tensorflow.py").write_text(
        f"import time; open({str(marker)!r}, 'w'); time.sleep(90)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    initial_processes = set(multiprocessing.active_children())
    driver = open_window(screen="versus")
    driver.click_controls("Against Chick", "Rival")
    driver.wait_until(marker.exists)
    (worker,) = set(multiprocessing.active_children()) - initial_processes
    assert psutil.Process(worker.pid).nice() == psutil.Process().nice()
    driver.click_controls(*captions)
    assert not worker.is_alive()


def test_a_damaged_checkpoint_is_named_and_can_be_replaced(open_rival, store, monkeypatch):
    monkeypatch.setattr(rival_session, "BackgroundJob", IdleJob)
    open_rival()
    (path,) = store.data_directory.glob("rivals/*/*.safetensors")
    path.write_bytes(b"")
    driver = open_rival()
    assert driver.has_text("it is empty") and "Flap" not in driver.captions
    driver.click_controls("New rival…", "Start over", "Flap")
    assert driver.screen.state == "running"


def test_without_tensorflow_it_says_why_and_can_still_be_raced(open_rival, tmp_path, monkeypatch):
    (tmp_path / "tensorflow.py").write_text("raise ImportError('not installed')")
    monkeypatch.syspath_prepend(tmp_path)  # a spawned process inherits the path
    driver = open_rival()
    driver.wait_until(lambda: driver.has_text("needs TensorFlow"))
    win_race(driver)
