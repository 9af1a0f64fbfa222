import numpy as np
import pytest
from PIL import Image, ImageColor

from assets.skins import SKINS
from game.lab.recordings import write_recordings
from game.world.recording import add_opponent
from tests.helpers import SAMPLES_DIRECTORY
from tests.world.episodes import record_game


@pytest.fixture
def path(tmp_path):
    write_recordings(tmp_path / "game.flappy", [record_game(score=2)])
    return tmp_path / "game.flappy"


def test_gif_shows_the_end_and_the_score_is_recomputed(run_flappy, path, tmp_path):
    path.write_text(path.read_text().replace('"score":2', '"score":500'))
    result = run_flappy("replay", path, "--gif", tmp_path / "a.gif", "--seconds", 1)
    assert (result.exit_code, result.stdout[:8]) == (0, "Score 2.")
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.size, gif.n_frames) == ((288, 460), 60)


def has_skin(gif, frame_index, skin):
    gif.seek(frame_index)
    errors = np.abs(np.asarray(gif.convert("RGB"), int) - ImageColor.getrgb(SKINS[skin].colors[0]))
    return np.count_nonzero(errors.max(axis=2) < 12) > 50


def test_gif_of_a_race_shows_both_skins_and_names_the_result(run_flappy, path, tmp_path):
    opponent = record_game(score=2, player="Falcon", skin="second_agent")
    write_recordings(
        path, [add_opponent(record_game(score=1, mode="versus", skin="robin"), opponent)]
    )
    result = run_flappy("replay", path, "--gif", tmp_path / "a.gif", "--seconds", 1)
    assert result.stdout.startswith("Score 1 - 2. Lost to Falcon.")
    with Image.open(tmp_path / "a.gif") as gif:
        shown = [has_skin(gif, 0, skin) for skin in ("robin", "second_agent", "agent")]
    assert shown == [True, True, False]


def test_errors_are_one_line_and_leave_the_recording(run_flappy, path, tmp_path):
    content = path.read_bytes()
    (tmp_path / "cut.flappy").write_bytes(content[:50])
    for arguments, cause in (
        (("replay", tmp_path / "cut.flappy"), "damaged"),
        (("replay", tmp_path / "missing.flappy"), "no such file"),
        (("replay", path, "--gif", path), "ends in .gif"),
        (("play", "--mode", "daily", "--seed", 0), "takes no --seed"),
        (("watch", "--seed", 2**32), "nor a seed that"),
        (("versus", "champion", "--mode", "stump"), "takes no AGENT"),
        (("versus", "--mode", "stump", "--difficulty", "easy"), "opens on Hard"),
        (("replay", SAMPLES_DIRECTORY / "recording-2-battle.flappy", "--race"), "has no ghost"),
        (("versus", "--seed", -1), "nor a seed that"),
        (("play", "--mode", "marathon", "--difficulty", "hard"), "its own rules"),
    ):
        result = run_flappy(*arguments)
        assert result.exit_code and result.stderr.count("\n") == 1 and cause in result.stderr
    assert path.read_bytes() == content
