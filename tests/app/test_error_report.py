import signal
import sys
from unittest.mock import Mock

import pygame
import pytest

from game.app.core.app import Screen
from game.app.main import EXIT_SIGNALS
from game.app.window import Window
from game.cli.window import open_window
from game.errors import FlappyLabError
from game.lab.recordings import RecordingStore
from saves.scores import open_scores
from tests.app.driver import Driver
from tests.helpers import simulate_full_disk


@pytest.fixture(autouse=True)
def message_box(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr("pygame.display.message_box", mock := Mock(return_value=0))
    handlers = {number: signal.getsignal(number) for number in EXIT_SIGNALS}
    yield mock
    for number, handler in handlers.items():
        if signal.getsignal(number) != handler:
            signal.signal(number, handler)


def fail_at_start(monkeypatch, error):
    monkeypatch.setattr("game.app.main.create_window", Mock(side_effect=error))


class BrokenScreen(Screen):
    def draw(self, ui):
        raise KeyError("in draw")

    def on_close(self):
        raise KeyError("in on_close")


def test_an_exception_saves_the_game_and_shows_the_log(
    run_flappy, monkeypatch, message_box, data_directory
):
    driver = Driver(screen="play", difficulty="general", seed=1)
    driver.fast_forward(score=2)
    driver.app.open_screen(BrokenScreen)
    monkeypatch.setattr("game.app.main.create_window", lambda: driver.window)
    result = run_flappy()

    assert open_scores(data_directory, pytest.fail).read().best == {"general/standard": 2}
    assert [entry.score for entry in RecordingStore(data_directory).list_entries()] == [2]
    (path,) = (data_directory / "logs").iterdir()
    for expected in ("Flappy Lab ", "Python 3.", Window.run_frame.__name__, "KeyError: 'in draw'"):
        assert expected in path.read_text(encoding="utf-8")
    assert str(path) in message_box.call_args.args[1]
    assert (result.exit_code, str(path) in result.stderr) == (1, True)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL  # which can end a message box


def test_a_failed_import_is_reported_without_standard_streams(
    monkeypatch, message_box, data_directory
):
    message_box.return_value = 1
    monkeypatch.setattr("click.launch", launch := Mock())
    monkeypatch.setitem(sys.modules, "game.app.main", None)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sys, "stdout", None)
        patch.setattr(sys, "stderr", None)
        open_window()
    (path,) = (data_directory / "logs").iterdir()
    assert "ModuleNotFoundError" in path.read_text(encoding="utf-8")
    assert str(path) in message_box.call_args.args[1]
    launch.assert_called_once_with(str(path), locate=True)


def test_the_error_itself_is_shown_if_no_log_can_be_written(run_flappy, monkeypatch, message_box):
    fail_at_start(monkeypatch, ValueError("the cause"))
    simulate_full_disk(monkeypatch)
    assert run_flappy().exit_code == 1
    assert "the cause" in message_box.call_args.args[1]
    assert "No space left" in message_box.call_args.args[1]


def test_without_a_display_the_terminal_has_the_report(run_flappy, monkeypatch, message_box):
    fail_at_start(monkeypatch, ValueError("the cause"))
    message_box.side_effect = pygame.error("No message system available")
    result = run_flappy()
    assert result.exit_code == 1
    assert "ValueError: the cause" in result.stderr and "logs" in result.stderr


@pytest.mark.parametrize(("arguments", "box_count"), [((), 1), (("play",), 0)])
def test_a_user_error_has_no_log_and_never_blocks_a_script(
    run_flappy, monkeypatch, message_box, data_directory, arguments, box_count
):
    fail_at_start(monkeypatch, FlappyLabError("The cause."))
    assert run_flappy(*arguments) == (1, "", "flappy: The cause.\n")
    assert [call.args[1] for call in message_box.call_args_list] == ["The cause."] * box_count
    assert not (data_directory / "logs").exists()
