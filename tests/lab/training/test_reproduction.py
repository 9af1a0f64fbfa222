import json
import zipfile

import pytest
from msgspec.structs import replace

from game import api
from game.lab.evaluation.tournament.copies import CopyDetector
from game.lab.evaluation.tournament.ranking import get_parent_name
from game.lab.training import reproduction
from saves.checkpoint import Checkpoint, encode_checkpoint, write_checkpoint
from tests.helpers import SAMPLES_DIRECTORY, read_stored_checkpoint, train_to_completion

TABLE_OPTIONS = {"algorithm": "q-table", "difficulty": "hard", "steps": 6000}


@pytest.fixture(autouse=True)
def short_games(monkeypatch):
    monkeypatch.setattr(reproduction, "MAX_SCORE", 3)


def test_a_true_claim_reproduces_and_a_false_one_does_not(
    run_flappy, store, tmp_path, short_training
):
    train_to_completion(store, "mine", **TABLE_OPTIONS)
    honest = read_stored_checkpoint(store, "mine:latest")
    marker_path = tmp_path / "ran"
    metadata = replace(honest.metadata, command=f"touch {marker_path}")
    submissions = {
        "ana": Checkpoint(metadata, honest.weights),
        "ben": Checkpoint(metadata, {name: 1.01 * each for name, each in honest.weights.items()}),
        "carl": Checkpoint(metadata, read_stored_checkpoint(store, "q-table-hard").weights),
        "dora": read_stored_checkpoint(store, "champion"),
    }
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as archive:
        for name, checkpoint in submissions.items():
            archive.writestr(f"{name}.safetensors", encode_checkpoint(checkpoint))
    result = run_flappy("reproduce", tmp_path / "class.zip", "--max-steps", 10_000, "--json")
    ana, _, carl, dora = rows = json.loads(result.stdout)
    assert [row["reproduced"] for row in rows] == ["weights", "behaviour", "neither", None]
    assert ana["mean"] == ana["retrained_mean"] == carl["retrained_mean"] < carl["mean"]
    assert "budget of 10,000" in dora["error"]
    assert not marker_path.exists()
    assert [entry.name for entry in store.list_agents() if not entry.is_pretrained] == ["mine"]
    assert [row.name for row in api.reproduce(tmp_path / "class.zip", names=["Ana"])] == ["ana"]


def test_a_fine_tuned_agent_needs_its_parent(store, short_training):
    train_to_completion(store, "my first", **TABLE_OPTIONS)
    train_to_completion(store, "second", initial_agent="my first", steps=2000)
    (row,) = api.reproduce("second")
    assert (row.parent, row.reproduced) == ("my first", None)
    assert "--from" in row.error
    assert "for its parent" in api.reproduce("second", from_="q-table-hard")[0].error
    assert api.reproduce("second", from_="my first")[0].reproduced == "weights"


@pytest.mark.tensorflow
def test_a_briefly_tuned_champion_is_flagged_and_reproduces(store):
    brief_validation = {"validation.tick_count": 50, "validation.max_stress_ticks": 50}
    agent = api.train("mine", from_="champion", steps=8000, seed=1, set=brief_validation)
    detector = CopyDetector([])
    detector.add_policy("mine", agent, ())
    assert detector.find_copies()["mine"] == []
    assert [match.name for match in detector.get_matches("mine", [])] == ["the shipped champion"]
    assert get_parent_name(agent.metadata) == "champion"
    assert api.reproduce(agent)[0].reproduced == "weights"


def test_what_cannot_be_trained_again_says_why(run_flappy, store, tmp_path):
    champion = read_stored_checkpoint(store, "champion")
    metadata = replace(champion.metadata, plugins={"loss": "my_loss"})
    write_checkpoint(tmp_path / "ana.safetensors", Checkpoint(metadata, champion.weights))
    (tmp_path / "ben.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    paths = tmp_path / "ana.safetensors", tmp_path / "ben.py"
    result = run_flappy("reproduce", *paths, SAMPLES_DIRECTORY / "offline-2.safetensors")
    assert all(text in result.stdout for text in ("owner's code", "It is code", "recordings"))
    assert (result.exit_code, (tmp_path / "ran").exists()) == (1, False)
