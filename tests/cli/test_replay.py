import pytest
from PIL import Image

from game.lab.recordings import write_recordings
from tests.world.flights import record_flight


@pytest.fixture
def path(tmp_path):
    write_recordings(tmp_path / "game.flappy", [record_flight(score=2)])
    return tmp_path / "game.flappy"


def test_gif_shows_the_end_and_the_score_is_recomputed(run_flappy, path, tmp_path):
    path.write_text(path.read_text().replace('"score":2', '"score":500'))
    result = run_flappy("replay", path, "--gif", tmp_path / "a.gif", "--seconds", 1)
    assert (result.exit_code, result.stdout[:8]) == (0, "Score 2.")
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.size, gif.n_frames) == ((288, 460), 60)


def test_errors_are_one_line_and_leave_the_recording(run_flappy, path, tmp_path):
    content = path.read_bytes()
    (tmp_path / "cut.flappy").write_bytes(content[:50])
    for arguments, cause in (
        (("replay", tmp_path / "cut.flappy"), "damaged"),
        (("replay", tmp_path / "missing.flappy"), "no such file"),
        (("replay", path, "--gif", path), "ends in .gif"),
        (("play", "--mode", "daily", "--seed", 0), "takes no --seed"),
        (("play", "--mode", "marathon", "--difficulty", "hard"), "its own rules"),
    ):
        result = run_flappy(*arguments)
        assert result.exit_code and result.stderr.count("\n") == 1 and cause in result.stderr
    assert path.read_bytes() == content
