import multiprocessing

import psutil
import pytest

from game.app.versus import rival_session
from game.lab.agent import load_agent
from game.lab.rival.levels import Rival
from game.lab.rival.training import RivalProgress
from game.world.rules import GameVariant
from saves.checkpoint import Checkpoint
from saves.rivals import RivalLevel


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


def create_checkpoint(rival, factor):
    """The level's weights times `factor`, which stand for further training."""
    agent = rival.load_agent()
    return Checkpoint(agent.metadata, {name: factor * each for name, each in agent.weights.items()})


def finish_level(driver, rival):
    rival.reload_state()
    number = rival.level.level + 1
    level = RivalLevel(level=number, step_count=9000 * number, total_score=5**number, crash_count=1)
    rival.finish_training(level.step_count, (level, create_checkpoint(rival, 0.5)))
    driver.wait_until(lambda: driver.has_text(f"Level {number} is ready"))


def test_it_is_seen_to_practise_before_level_1_and_after_a_win(open_rival, store, monkeypatch):
    monkeypatch.setattr(rival_session, "BackgroundJob", IdleJob)
    driver, rival = open_rival(), Rival(store.data_directory, GameVariant("easy"))
    driver.press_keys("space")
    assert driver.screen.state == "ready" and driver.has_text("Warming up")
    rival.reload_state()
    checkpoint = create_checkpoint(rival, 2)
    monkeypatch.setattr(IdleJob, "last_value", RivalProgress(0.5, checkpoint))
    driver.wait_until(lambda: driver.has_text("Practising for level 1"))
    practice = driver.screen.choice.rival_session.practice
    assert practice.playback.rollout.policy.fingerprint == checkpoint.compute_fingerprint()
    practice.update(2)
    driver.run_frames()
    assert driver.has_text("Its last tries: 0")
    monkeypatch.setattr(IdleJob, "last_value", None)
    finish_level(driver, rival)
    driver.press_gamepad_buttons("A")
    assert driver.screen.state == "ready" and driver.has_text("Get ready")
    win_race(driver)
    assert driver.has_text("It is practising") and "Next level" in driver.captions

    driver = open_rival()  # the training stays due
    finish_level(driver, rival)
    assert driver.has_text("Practice took it from 5.0 to 25")
    assert driver.screen.opponent.policy.fingerprint == rival.load_agent().fingerprint
    driver.click_controls("Its levels…")
    assert driver.has_text("you beat: 1")
    driver.click_controls("Keep it…", "Keep")
    assert load_agent(store, "rival-level-2").fingerprint == rival.load_agent().fingerprint
    driver.click_controls("Easy", "Hard", "Its levels…")
    assert driver.has_text("It starts knowing nothing") and driver.has_text("none yet")
    driver.click_controls("Close", "Hard", "Easy")
    assert driver.screen.opponent.name == "Rival level 2"
    driver.click_controls("Its levels…", "New rival…", "Start over", "Its levels…")
    assert driver.has_text("It starts knowing nothing") and driver.has_text("you beat: 1")


@pytest.mark.parametrize("captions", [("Against Rival", "Falcon"), ("Back",)])
def test_the_worker_has_normal_priority_and_ends_when_the_player_leaves(
    captions, open_window, tmp_path, monkeypatch
):
    # The worker sets its priority before it imports TensorFlow.
    marker = tmp_path / "importing"
    (tmp_path / "tensorflow.py").write_text(
        f"import time; open({str(marker)!a}, 'w'); time.sleep(90)"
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
    driver.click_controls("New rival…", "Start over")
    assert driver.has_text("Warming up")


def test_without_tensorflow_it_says_why_and_can_still_be_raced(open_rival, tmp_path, monkeypatch):
    (tmp_path / "tensorflow.py").write_text("raise ImportError('not installed')")
    monkeypatch.syspath_prepend(tmp_path)  # a spawned process inherits the path
    driver = open_rival()
    driver.wait_until(lambda: driver.has_text("needs TensorFlow"))
    assert driver.has_text("choose another opponent") and not driver.has_text("Warming up")
    win_race(driver)
