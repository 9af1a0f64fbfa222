import csv
import json
import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import stats

from game import api
from game.lab.agent import import_agent
from game.lab.evaluation.results import EvaluationResult
from game.lab.evaluation.tournament.ranking import (
    Standing,
    add_result,
    compute_interval,
    rank_standings,
)
from game.lab.evaluation.tournament.submissions import find_submissions
from saves import discovery
from saves.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from tests.helpers import NETWORK_PATH, SAMPLES_DIRECTORY, TABLE_PATH

WEAK_PATH = SAMPLES_DIRECTORY / "table-1.safetensors"
SHORT = "--games", 20, "--max-score", 8


@pytest.fixture
def add_file(tmp_path):
    """Return a function that copies a file, or writes text, to a path in the class's directory."""

    def add(relative_path, content=TABLE_PATH):
        path = tmp_path / "class" / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        else:
            shutil.copy(content, path)
        return path

    return add


def get_names(store, *references):
    return [each.name for each in find_submissions(store, map(str, references), True)]


def create_standing(name, total_score, crash_count):
    return add_result(Standing(name=name), EvaluationResult((total_score,), crash_count, 10**9, 1))


def test_a_class_is_ranked_and_bad_submissions_stop_nothing(run_flappy, add_file, tmp_path, store):
    add_file("ana/best.safetensors", store.resolve_path("champion"))
    add_file("ana/latest.safetensors", WEAK_PATH)
    add_file("ben.safetensors", WEAK_PATH)
    add_file("carl/best.safetensors", "damaged")
    add_file("dora/notes.txt", "")
    add_file("eve.zip", "")
    broken_path = add_file("../broken.py", 'OBSERVATION = "features"\nselect_action = lambda o: 2')
    result = run_flappy("tournament", tmp_path / "class", broken_path, "nobody", "--json", *SHORT)
    rows = {row["name"]: row for row in json.loads(result.stdout)}
    assert result.exit_code == 0
    assert list(rows) == ["ana", "ben", "carl", "dora", "eve.zip", "broken", "nobody"]
    assert [row["rank"] for row in rows.values()] == [1, 2, *[None] * 5]
    assert [bool(row["error"]) for row in rows.values()] == [False, False, *[True] * 5]
    assert "line 2" in rows["broken"]["error"]
    assert rows["ana"]["identical_to"] == ["the shipped champion"]
    alone = api.evaluate(WEAK_PATH, difficulty="general", games=20, max_score=8)
    assert (rows["ben"]["pipes"], rows["ben"]["crashes"]) == (alone.pipes, alone.crashes)


def test_code_runs_only_if_its_file_is_named(run_flappy, add_file, tmp_path, store):
    marker_path = tmp_path / "ran"
    source = f"open({str(marker_path)!r}, 'w')\nOBSERVATION = 'features'\nselect_action = any"
    path = add_file("ana/policy.py", source)
    result = run_flappy("tournament", tmp_path / "class", *SHORT)
    assert (result.exit_code, marker_path.exists()) == (1, False)
    assert "Not run" in result.stdout
    (submission,) = find_submissions(store, [str(path)], may_run_code=False)
    with pytest.raises(api.FlappyLabError, match="Not run"):
        submission.load_policy()
    (row,) = api.tournament(tmp_path / "class", path, games=1)
    assert (row.rank, marker_path.exists()) == (1, True)


def test_identical_weights_are_flagged_despite_edited_metadata(add_file):
    checkpoint = read_checkpoint(NETWORK_PATH)
    network = checkpoint.metadata.network | {"input_scale": 0.004}
    metadata = replace(checkpoint.metadata, description="my own", network=network)
    paths = [add_file("ana.safetensors", NETWORK_PATH), add_file("ben.safetensors"), TABLE_PATH]
    write_checkpoint(paths[1], Checkpoint(metadata, checkpoint.weights))
    rows = {row.name: row.identical_to for row in api.tournament(paths, games=1, max_score=1)}
    assert rows == {"ana": ["ben"], "ben": ["ana"], "table": []}


def test_a_function_that_raises_gets_a_row():
    policies = api.create_policy(lambda _: 1 // 0), api.create_policy(lambda _: 0)
    rows = api.tournament(*policies, rules={"gravity": 2, "flap_velocity": -13}, games=1)
    assert [(row.name, row.rank) for row in rows] == [("<lambda> (2)", 1), ("<lambda>", None)]
    assert "ZeroDivisionError" in rows[1].error


def test_equal_names_are_kept_apart(add_file, store, tmp_path):
    for path in ("a/ana/best", "b/Ana/best", "ben/agent", "carl/agent", "dora", "dora/best"):
        add_file(f"{path}.safetensors")
    assert set(get_names(store, tmp_path / "class", tmp_path / "class" / "ben")) == {
        *("a/ana/best", "b/Ana/best", "ben/agent", "carl/agent", "class/dora", "dora/best")
    }


def test_a_scan_skips_what_is_no_submission(add_file, store, tmp_path):
    for path in ("ana/best", "ana/latest", "ana/snapshots/1", "__MACOSX/ana/best", "._ben"):
        add_file(f"{path}.safetensors")
    add_file("ana/train.py", "")
    add_file("ben/latest.safetensors")
    (tmp_path / "class" / "ana" / "loop").symlink_to(tmp_path / "class")
    assert get_names(store, tmp_path / "class") == ["ana", "ben"]
    assert get_names(store, tmp_path / "class" / "ana" / "..") == ["ana", "ben"]


def test_a_path_precedes_a_library_name(add_file, store, tmp_path, monkeypatch):
    import_agent(store, WEAK_PATH, "ana")
    path = add_file("ana/best.safetensors")
    monkeypatch.chdir(tmp_path / "class")
    assert find_submissions(store, ["ana"], True)[0].path.resolve() == path


def test_an_oversized_directory_is_refused(add_file, run_flappy, monkeypatch, tmp_path):
    monkeypatch.setattr(discovery, "MAX_ENTRY_COUNT", 1)
    add_file("ana/best.safetensors")
    assert "more than 1 files" in run_flappy("tournament", tmp_path / "class").stderr


def test_csv_keeps_names_as_text_and_keeps_an_edited_file(add_file, tmp_path):
    for name in ("=1+1", "@SUM(A1)", "Zoë, 小鳥"):
        add_file(f"{name}/best.safetensors")
    csv_path = add_file("../out/ranking.csv", "grades")
    for _ in range(2):
        api.tournament(tmp_path / "class", games=1, max_score=1, output=csv_path.parent)
    with csv_path.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1", "'@SUM(A1)", "Zoë, 小鳥"]
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row.values())
    assert [path.read_text() for path in csv_path.parent.glob("*.old-*")] == ["grades"]


def test_overlapping_intervals_tie():
    counts = {"d": (50, 100), "b": (8000, 35), "a": (10_000, 0), "c": (8200, 30)}
    ranking = rank_standings([create_standing(name, *each) for name, each in counts.items()])
    assert [(row.name, row.format_rank()) for row in ranking] == [
        *(("a", "1"), ("c", "2="), ("b", "2="), ("d", "4"))
    ]


def test_the_interval_without_a_crash_has_its_closed_form():
    max_probability = 1 - 0.025 ** (1 / 10_000)
    assert compute_interval(10_000, 0) == (pytest.approx(1 / max_probability - 1), math.inf)


@pytest.mark.parametrize(("total_score", "crash_count"), [(0, 100), (8515, 28), (3, 1)])
def test_the_interval_is_that_of_the_exact_binomial_test(total_score, crash_count):
    low, high = stats.binomtest(crash_count, total_score + crash_count).proportion_ci()
    assert compute_interval(total_score, crash_count) == pytest.approx((1 / high - 1, 1 / low - 1))


def test_the_interval_covers_the_true_rate_of_capped_episodes():
    scores = np.random.default_rng(1).geometric(1 / 201, (100, 100)) - 1
    intervals = [compute_interval(int(s.clip(max=100).sum()), int((s < 100).sum())) for s in scores]
    assert 90 <= sum(low <= 200 <= high for low, high in intervals) < 100


@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(1, 100)), min_size=1, max_size=4))
def test_a_higher_interval_always_has_a_better_rank(counts):
    ranking = rank_standings([create_standing("", *each) for each in counts])
    assert ranking[0].rank == 1
    assert all(a.rank < b.rank for a in ranking for b in ranking if a.low > b.high)


def test_an_interval_that_rounds_to_zero_ranks_last():
    ranking = rank_standings([create_standing("idle", 0, 10_000), create_standing("ana", 500, 10)])
    assert [(each.name, each.rank) for each in ranking] == [("ana", 1), ("idle", 2)]


def test_a_run_directory_is_one_submission(add_file, store, tmp_path):
    add_file("ana/best.safetensors")
    for path in ("ana/snapshots/1.snapshot", "ana/plots/score.png", "ana/train.py"):
        add_file(path, "")
    assert get_names(store, tmp_path / "class" / "ana") == ["ana"]


def test_a_named_policy_file_keeps_its_name_from_the_directory(add_file, store, tmp_path):
    references = [str(tmp_path / "class"), str(add_file("carl/policy.py", ""))]
    (submission,) = find_submissions(store, references, may_run_code=True)
    assert (submission.name, submission.is_code, submission.error) == ("carl/policy", True, "")


def test_a_loaded_shipped_agent_is_not_flagged_as_its_own_copy():
    (row,) = api.tournament(api.load_agent("champion"), games=1, max_score=np.int64(1))
    assert (row.identical_to, json.dumps(row.capped)) == ([], "1")
