import csv

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.plots import export_curves, read_runs
from saves.checkpoint import Checkpoint, read_metadata
from tests.helpers import NETWORK_PATH, TABLE_PATH, create_metrics

NAMES = "=1+1", r"$\frac$", "_hidden", "小鳥 🐦"


def read_rows(directory):
    with (directory / "curves.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_command_writes_every_point_and_replaces_only_its_own_files(run_flappy, tmp_path):
    (tmp_path / "score.png").write_text("the user's")
    for _ in range(2):
        result = run_flappy("plot", NETWORK_PATH, TABLE_PATH, "--output", tmp_path)
        assert result.exit_code == 0
    assert [path.read_text() for path in tmp_path.glob("*.old-*")] == ["the user's"]
    csv_path, *figure_paths = result.stdout.splitlines()
    assert csv_path == str(tmp_path / "curves.csv")
    assert all((tmp_path / path).read_bytes().startswith(b"\x89PNG") for path in figure_paths)
    expected = [
        (name, point.step_count, point.predicted_value, point.discounted_return)
        for name, path in (("stopped", NETWORK_PATH), ("table", TABLE_PATH))
        for point in read_metadata(path).curve
    ]
    assert expected == [
        (row["name"], int(row["steps"]), float(row["predicted_value"]), float(row["real_return"]))
        for row in read_rows(tmp_path)
    ]


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_only_q_values_are_called_predictions(store, tmp_path, monkeypatch):
    texts = []
    savefig = Figure.savefig

    def record_texts(figure, *args, **kwargs):
        texts.append({text.get_text() for text in figure.findobj(Text)})
        savefig(figure, *args, **kwargs)

    monkeypatch.setattr(Figure, "savefig", record_texts)
    metadata = replace(read_metadata(NETWORK_PATH), algorithm="cloning", curve=(create_metrics(),))
    store.add_agent("clone", Checkpoint(metadata, {}))
    export_curves(dict.fromkeys(NAMES, read_runs(store, ["clone"])["clone"]), tmp_path)
    assert [set(NAMES) <= each for each in texts] == [True] * 4
    rows = read_rows(tmp_path)
    assert [row["name"] for row in rows] == ["'=1+1", *NAMES[1:]]
    assert {row["predicted_value"] for row in rows} == {""}


def test_files_with_the_same_name_stay_apart(store, tmp_path):
    paths = [tmp_path / owner / "agent.safetensors" for owner in ("ana", "ben")]
    for path in paths:
        path.parent.mkdir()
        NETWORK_PATH.copy(path)
    assert list(read_runs(store, list(map(str, paths)))) == list(map(str, paths))


def test_without_a_curve_nothing_is_written(tmp_path):
    with pytest.raises(FlappyLabError, match="no learning curve in new"):
        export_curves({"new": ()}, tmp_path / "plots")
    assert not (tmp_path / "plots").exists()
