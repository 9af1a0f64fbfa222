import io
import re
from pathlib import Path

import pytest
from PIL import Image

from game import api
from game.api import studies
from game.lab.study.sweep import add_settings
from tests.helpers import NETWORK_PATH

NOTEBOOK_PATH = Path(__file__).parents[2] / "examples" / "from_random_to_proof.ipynb"
FALLING_POLICY = api.create_policy(lambda rows: [0] * len(rows), batched=True, name="<b>")


@pytest.mark.tensorflow
@pytest.mark.filterwarnings("ignore:Proactor event loop")
def test_the_notebook_goes_from_a_random_bird_to_a_proof(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(NOTEBOOK_PATH, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    expected = [
        *("random crashes", "pipes per crash", "data:image/gif", "data:image/png"),
        *("Double DQN</th>", "notebook</td>", "notebook never crashes", "data:image/gif"),
    ]
    for cell, text in zip(cells, expected, strict=True):
        assert text in cell.outputs[-1].data["text/html"]


def test_watch_ends_at_a_crash_or_in_time_and_never_replaces_a_file(tmp_path):
    animation = api.watch(FALLING_POLICY, seed=5, rules="Storm")
    assert (animation.score, animation.crashed) == (0, True)
    assert "&lt;b&gt; crashes" in animation._repr_html_()
    short = api.watch(NETWORK_PATH, seconds=0.2)
    assert not short.crashed and Image.open(io.BytesIO(short.gif)).n_frames == 3
    short.save(tmp_path / "game.gif")
    with pytest.raises(api.FlappyLabError, match="exists already"):
        animation.save(tmp_path / "game.gif")
    for options in ({"seconds": 61}, {"seconds": "1"}, {"pipes": [(1,)]}, {"pipes": 3}):
        with pytest.raises(api.FlappyLabError, match=next(iter(options))[:4]):
            api.watch(FALLING_POLICY, **options)


def test_a_name_stays_text_in_a_table():
    html = api.tournament(FALLING_POLICY, games=2, budget=0, progress=False)._repr_html_()
    assert "&lt;b&gt;</td>" in html and "<b>" not in html


def test_a_study_takes_python_values_and_embeds_its_figures(tmp_path):
    vary = {"discount": [0.9, 0.99], "network.hidden_sizes": [(8, 8), [16]]}
    sweeps = [each.removeprefix("--vary=") for each in studies._generate_arguments({"vary": vary})]
    assert [len(values) for _, values in add_settings({}, {}, sweeps)["sweeps"]] == [2, 2]
    with pytest.raises(api.FlappyLabError, match=r"^Invalid value for '--seeds'"):
        api.study(seeds=0)
    (tmp_path / "report.md").write_text("# Study\n\n![Scores](scores.png)")
    (tmp_path / "scores.png").write_bytes(b"png")
    markdown = api.StudyReport(tmp_path / "report.md")._repr_markdown_()
    assert re.search(r"!\[Scores\]\(data:image/png;base64,cG5n\)", markdown)
