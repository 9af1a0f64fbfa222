import csv
import json
import math
import shutil
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from game import api
from game.lab.agent import import_agent
from game.lab.analysis import reachability
from game.lab.evaluation.measurement import STEPS_PER_TICK
from game.lab.evaluation.metrics import PipesPerCrash
from game.lab.evaluation.tournament import runner
from game.lab.evaluation.tournament.archives import Extractor
from game.lab.evaluation.tournament.ranking import RankingRow, describe_ties, rank_rows
from game.lab.evaluation.tournament.similarity import Signature, load_pretrained_signatures
from game.lab.evaluation.tournament.submissions import find_submissions
from saves import discovery
from saves.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from tests.helpers import NETWORK_PATH, SAMPLES_DIRECTORY, TABLE_PATH, ThresholdPolicy

WEAK_PATH = SAMPLES_DIRECTORY / "table-1.safetensors"
SHORT = "--games", 20, "--max-score", 8, "--budget", 0
FEW_GAPS = {"gap_sizes": [100], "gap_tops": [100, 160]}  # a search takes a moment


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
    return [each.name for each in find_submissions(store, map(str, references), True, Extractor())]


def create_row(name, value, *interval):
    """Without an `interval`, or with an empty one, the figure is exact."""
    low, high = interval or (value, value)
    crash_probability = None if low < high else float(value < math.inf)
    return RankingRow(name=name).replace_figure(PipesPerCrash(value, low, high, crash_probability))


def get_ranks(rows):
    return {row.name: row.format_rank() for row in rank_rows(rows)}


def create_threshold_policy(threshold):
    function = ThresholdPolicy(threshold).select_actions
    return api.create_policy(function, batched=True, name=str(threshold))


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
    assert list(rows) == ["ana", "ben", "carl", "dora", "eve", "broken", "nobody"]
    assert [row["rank"] for row in rows.values()] == [1, 2, *[None] * 5]
    assert [bool(row["error"]) for row in rows.values()] == [False, False, *[True] * 5]
    assert "line 2" in rows["broken"]["error"]
    assert rows["ana"]["identical_to"] == ["the shipped champion"]
    alone = api.evaluate(WEAK_PATH, difficulty="general", games=20, max_score=8)
    assert (rows["ben"]["pipes"], rows["ben"]["crashes"]) == (alone.pipes, alone.crashes)


def test_code_runs_only_if_its_file_is_named(run_flappy, add_file, tmp_path, store):
    marker_path = tmp_path / "ran"
    source = f"open({str(marker_path)!a}, 'w')\nOBSERVATION = 'features'\nselect_action = any"
    path = add_file("ana/policy.py", source)
    result = run_flappy("tournament", tmp_path / "class", *SHORT)
    assert (result.exit_code, marker_path.exists()) == (1, False)
    assert "Not run" in result.stdout
    (submission,) = find_submissions(store, [str(path)], may_run_code=False, extractor=Extractor())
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
    rows = {
        row.name: row.identical_to for row in api.tournament(paths, games=1, max_score=1, budget=0)
    }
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
    assert find_submissions(store, ["ana"], True, Extractor())[0].path.resolve() == path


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


def test_overlapping_intervals_tie_whatever_their_point_estimates():
    rows = [
        create_row("d", 0.5, 0.3, 0.7),
        create_row("b", 360, 203, 686),
        create_row("a", math.inf),
        create_row("c", 1600, 538, 7630),
    ]
    assert get_ranks(rows) == {"a": "1", "c": "2=", "b": "2=", "d": "4"}


def test_exact_figures_tie_only_if_equal():
    values = {"a": 20.0001, "b": 20, "c": 20, "d": 19.9999}
    rows = [create_row(name, value) for name, value in values.items()]
    assert get_ranks(rows) == {"a": "1", "b": "2=", "c": "2=", "d": "4"}
    assert describe_ties(rank_rows(rows)) == ["= marks a tie: the exact figures are equal."]


def test_unlimited_figures_are_ranked_by_their_chance_of_a_crash():
    figures = [PipesPerCrash(*[math.inf] * 3, probability) for probability in (0.2, 0)]
    rows = [RankingRow(name=each.format_value()).replace_figure(each) for each in figures]
    assert get_ranks(rows) == {"never crashes": "1", "unlimited": "2"}
    assert "20% of games crash" in rows[0].format_note()


@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from([0, 1, 4, math.inf])), max_size=7))
def test_ranks_and_tie_marks_agree_with_the_intervals(intervals):
    rows = rank_rows([create_row("", low, low, low + width) for low, width in intervals])
    for row in rows:
        assert row.rank == 1 + sum(other.rank < row.rank for other in rows)
        overlapping = [
            other
            for other in rows
            if other.low <= row.get_figure().high and row.low <= other.get_figure().high
        ]
        assert {other.rank for other in overlapping} == {row.rank}
        assert row.tied == (len(overlapping) > 1)
        assert all(other.low > row.get_figure().high for other in rows if other.rank < row.rank)


def test_exact_figures_separate_what_one_game_cannot():
    policies = [create_threshold_policy(threshold) for threshold in (60, 57, 60, 1000)]
    ranking = api.tournament(policies, rules=FEW_GAPS, games=1, max_score=1, budget=0)
    assert [row.format_rank() for row in ranking] == ["1", "2=", "2=", "4"]
    assert all(row.exact for row in ranking)
    assert ranking[1].pipes_per_crash == api.verify(policies[0], rules=FEW_GAPS).pipes_per_crash
    json.dumps(ranking.to_json(), allow_nan=False)


def test_without_a_search_it_plays_on_until_neighbours_separate(monkeypatch):
    monkeypatch.setattr(reachability, "MAX_STATES", 0)
    policies = [create_threshold_policy(threshold) for threshold in (65, 60)]
    options = {"difficulty": "hard", "games": 5, "max_score": 1}
    tied = api.tournament(policies, budget=0, **options)
    assert [row.format_rank() for row in tied] == ["1=", "1="]
    assert "--budget of 0" in str(tied)
    separated = api.tournament(policies, **options)
    assert [(row.name, row.format_rank()) for row in separated] == [("60", "1"), ("65", "2")]
    assert {row.pipes for row in separated} == {row.pipes for row in tied}
    assert 100 <= separated[0].games < 10_000


def test_each_tied_policy_spends_its_own_budget_and_no_other_spends_any(monkeypatch):
    monkeypatch.setattr(reachability, "MAX_STATES", 0)
    tick_counts = Counter()

    def create_counting_policy(name, threshold):
        def select_actions(observations):
            tick_counts[name] += len(observations)
            return observations[:, 1] < threshold

        return api.create_policy(select_actions, batched=True, name=name)

    policies = map(create_counting_policy, ("ana", "ben", "weak"), (60, 60, 1000), strict=True)
    ranking = api.tournament(policies, difficulty="hard", games=10, budget=1)
    assert [row.format_rank() for row in ranking] == ["1=", "1=", "3"]
    assert all(0.7e6 < STEPS_PER_TICK * tick_counts[name] < 1.1e6 for name in ("ana", "ben"))
    assert ranking[2].games == 10


def test_the_budget_buys_a_larger_search_whose_result_is_stored(monkeypatch):
    monkeypatch.setattr(runner, "MIN_SEARCH_STEPS", 1)
    options = {"rules": FEW_GAPS, "games": 1, "max_score": 1}
    for budget, expected_exact in ((0, False), (10, True), (0, True)):
        ranking = api.tournament(TABLE_PATH, WEAK_PATH, budget=budget, **options)
        assert [row.exact for row in ranking] == [expected_exact] * 2


def test_a_random_policy_gets_an_estimate():
    rng = np.random.default_rng(0)
    policy = api.create_policy(lambda batch: rng.random(len(batch)) < 0.06, batched=True)
    (row,) = api.tournament(policy, rules=FEW_GAPS, games=10)
    assert (row.exact, row.error, row.games) == (False, None, 10)


def test_equal_policy_files_are_identical_only_beside_equal_files(add_file):
    source = "import helper\nOBSERVATION = 'features'\nselect_action = lambda _: helper.ACTION"
    paths = [add_file(f"{name}/{name}.py", source) for name in ("ana", "ben", "carl", "dora")]
    for path in paths:
        add_file(path.with_name("helper.py"), f"ACTION = {int(path.stem == 'carl')}")
        add_file(path.parent / "models" / "model.npz", str(path.stem == "dora"))
    expected = {"ana": ["ben"], "ben": ["ana"], "carl": [], "dora": []}
    ranking = api.tournament(paths, rules=FEW_GAPS, games=1)
    assert {row.name: row.identical_to for row in ranking} == expected


def test_a_run_directory_is_one_submission(add_file, store, tmp_path):
    add_file("ana/best.safetensors")
    for path in ("ana/snapshots/1.snapshot", "ana/plots/score.png", "ana/train.py"):
        add_file(path, "")
    assert get_names(store, tmp_path / "class" / "ana") == ["ana"]


def test_a_named_policy_file_keeps_its_name_from_the_directory(add_file, store, tmp_path):
    references = [str(tmp_path / "class"), str(add_file("carl/policy.py", ""))]
    (submission,) = find_submissions(store, references, may_run_code=True, extractor=Extractor())
    assert (submission.name, submission.is_code, submission.error) == ("carl/policy", True, "")


def test_a_loaded_shipped_agent_is_not_flagged_as_its_own_copy():
    (row,) = api.tournament(api.load_agent("champion"), games=1, max_score=np.int64(1))
    assert (row.identical_to, json.dumps(row.capped)) == ([], "1")


def test_a_changed_or_wrapped_champion_is_flagged_with_its_claims(store, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "MIN_SEARCH_STEPS", 1)
    champion = read_checkpoint(store.resolve_path("champion"))
    weights = {name: array + np.float32(1e-6) for name, array in champion.weights.items()}
    metadata = replace(
        champion.metadata, step_count=5, inherited_step_count=2, command="\x1b[2J --from 'my ai'"
    )
    write_checkpoint(tmp_path / "ana.safetensors", Checkpoint(metadata, weights))
    agent = api.load_agent("champion")
    wrapper = api.create_policy(agent.select_actions, agent.observation_spec, batched=True)
    options = {"rules": FEW_GAPS, "games": 1, "max_score": 1, "budget": 0, "output": tmp_path}
    ranking = api.tournament(tmp_path / "ana.safetensors", wrapper, WEAK_PATH, **options)
    assert {row.name: [match.name for match in row.similar_to] for row in ranking} == {
        "ana": ["the shipped champion", "select_actions"],
        "select_actions": ["the shipped champion", "ana"],
        "table-1": [],
    }
    assert {(7, "my ai"), (None, None)} < {(row.steps, row.parent) for row in ranking}
    assert "my ai   ?[2J --from 'my ai'" in str(ranking)
    csv_text = (tmp_path / "ranking.csv").read_text(encoding="utf-8-sig")
    assert "acts as the shipped champion does in 100.0% of test states" in csv_text


def test_independent_agents_and_constant_policies_are_not_flagged():
    signatures = list(load_pretrained_signatures().values())
    signatures += [Signature(create_threshold_policy(-999)) for _ in range(2)]
    assert not any(first.compare(second).is_match for first, second in combinations(signatures, 2))


def test_several_rules_give_a_table_of_agents_by_course(run_flappy, tmp_path):
    paths = tmp_path / "=low, wide.toml", tmp_path / "high.toml"
    paths[0].write_text("gap_sizes = [200]\ngap_tops = [170]")
    paths[1].write_text("gap_sizes = [100]\ngap_tops = [100]")
    rules = "--rules", paths[0], "--rules", paths[1]
    arguments = "tournament", WEAK_PATH, TABLE_PATH, "nobody", *rules, "--games", 1
    result = run_flappy(*arguments, "--max-score", 2, "--json", "--output", tmp_path)
    rows = json.loads(result.stdout)
    assert [row["name"] for row in rows] == ["table", "table-1", "nobody"]
    alone = api.tournament(WEAK_PATH, rules=paths[1], games=1, max_score=2)[0]
    assert rows[1]["courses"]["high"]["pipes_per_crash"] == alone.pipes_per_crash
    with (tmp_path / "courses.csv").open(encoding="utf-8-sig") as file:
        header, _, weak, nobody = csv.reader(file)
    assert (header, nobody) == (["name", "'=low, wide", "high"], ["nobody", "", ""])
    assert float(weak[2]) == alone.pipes_per_crash
    table = api.tournament(WEAK_PATH, rules=paths, games=1, max_score=2)
    assert str(table).splitlines()[2].split()[-1] == alone.format_value()
    assert run_flappy(*arguments, "--watch").exit_code == 2
