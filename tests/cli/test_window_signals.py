"""A signal to a real process whose window is open."""

import os
import signal
import subprocess
import sys

import pytest

from game.lab.recordings import RecordingStore
from game.world.seeds import get_episode_seed
from saves.scores import open_scores

SEED = get_episode_seed(5, 3)  # as `flappy evaluate` prints it
# Runs `flappy play`, and between two frames plays to a score of 2 and pauses.
SCRIPT = f"""
from game.app.window import Window
from game.cli.window import play
from tests.world.episodes import should_flap

run_frame = Window.run_frame

def play_and_pause(window, seconds):
    Window.run_frame = run_frame
    game = window.app.navigator.top
    while game.score < 2 and game.state != "over":
        if game.state == "ready" or should_flap(game.simulation):
            game.request_flap()
        game.update(1 / 30)
    game.handle_command(window.ui, "pause")
    print(game.state, flush=True)

Window.run_frame = play_and_pause
play(["--difficulty", "easy", "--seed", "{SEED}"])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_signal_during_a_paused_game_keeps_the_score_and_the_recording(
    data_directory, name, request
):
    number = signal.Signals[name]
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT],
        cwd=request.config.rootpath,
        env=environment | {"PYGAME_HIDE_SUPPORT_PROMPT": "1"},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # nohup would ignore SIGHUP
    ) as process:
        try:
            assert process.stdout.readline() == "paused\n"
            process.send_signal(number)
            assert process.wait(60) == 128 + number
        finally:
            process.kill()
    assert open_scores(data_directory, pytest.fail).read().best == {"easy/standard": 2}
    (entry,) = RecordingStore(data_directory).list_entries()
    recording = entry.read_recording()
    assert (recording.score, recording.crashed, recording.spec.seed) == (2, False, SEED)
