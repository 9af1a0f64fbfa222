import csv
import json
from dataclasses import replace

import msgspec
import pytest

from game.errors import FlappyLabError
from game.lab import figures
from game.lab.study.config import StudyConfig
from game.lab.study.storage import TRIAL_FORMAT, StudyDirectory
from tests.helpers import FORMAT_1_DIRECTORY, SAMPLES_DIRECTORY, read_files
from tests.lab.study.helpers import create_result, write_results

CONFIG = StudyConfig(("ddqn",), ("linear",), ("hard",), seed_count=1)
(TRIAL,) = CONFIG.list_trials()


@pytest.fixture
def directory(tmp_path):
    directory = StudyDirectory(tmp_path / "study")
    write_results(CONFIG, directory)
    return directory


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_trial_file_opens_with_or_without_a_byte_order_mark(directory, encoding):
    path = directory.get_trial_path(TRIAL)
    path.write_text(path.read_text(), encoding)
    assert directory.read_trials([TRIAL]) == [create_result(TRIAL)]


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda fields: fields["tests"].pop("last"), "tests.last"),
        (lambda fields: fields["tests"]["best"].pop("wide"), "tests.best.wide"),
        (lambda fields: fields["tests"]["best"]["wide"].update(games=0), "tests.best.wide"),
        (lambda fields: fields.update(curve=[]), "curve"),
        (lambda fields: fields.pop("format"), "format"),
        (lambda fields: fields["run"].update(seed=9), "does not match its name"),
        (lambda fields: fields.update(format=TRIAL_FORMAT + 1), "newer Flappy Lab"),
    ],
)
def test_an_invalid_trial_file_is_named_with_its_reason(directory, modify, message):
    path = directory.get_trial_path(TRIAL)
    fields = json.loads(path.read_text())
    modify(fields)
    path.write_text(json.dumps(fields))
    with pytest.raises(FlappyLabError, match=f"{path.name} .*{message}"):
        directory.read_trials([TRIAL])


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\xfe\x00", b'{"format": 1}'])
def test_a_trial_file_that_is_no_trial_is_reported_as_damaged(directory, content):
    directory.get_trial_path(TRIAL).write_bytes(content)
    with pytest.raises(FlappyLabError, match="is damaged"):
        directory.read_trials([TRIAL])


@pytest.mark.parametrize("name", ["report.md", "results.csv", "curves.csv", "scores.png"])
def test_a_directory_with_a_users_file_of_an_output_name_is_rejected(tmp_path, name):
    (tmp_path / name).write_text("the user's")
    with pytest.raises(FlappyLabError, match=f"has a {name}"):
        StudyDirectory(tmp_path).check_ownership([TRIAL])


def test_a_directory_with_unrelated_files_is_accepted(tmp_path):
    (tmp_path / "notes.md").write_text("the user's")
    StudyDirectory(tmp_path).check_ownership([TRIAL])


@pytest.mark.parametrize("overrides", [{"difficulties": ("easy",)}, {"total_timesteps": 7}])
def test_another_studys_directory_is_rejected(directory, overrides):
    with pytest.raises(FlappyLabError, match="holds another study"):
        directory.check_ownership(replace(CONFIG, **overrides).list_trials())


def test_a_study_can_gain_seeds(directory):
    directory.check_ownership(replace(CONFIG, seed_count=2).list_trials())


@pytest.mark.parametrize(
    ("sample_name", "stem", "condition"),
    [
        ("study-run-1", "dqn-linear-hard-1-400000-30x400", "dqn, linear"),
        ("study-run-1-with-digest", "dqn-linear-hard-1-400000-30x400", "dqn, linear"),
        (
            "study-run-2",
            "dqn-linear-no-target-from-easy-general-1-150000-100x100",
            "dqn, linear, no target, from easy",
        ),
    ],
)
def test_a_run_of_any_format_is_reported(
    tmp_path, run_flappy, monkeypatch, sample_name, stem, condition
):
    monkeypatch.setattr(figures, "render_figure", lambda *args: b"")
    (tmp_path / "runs").mkdir()
    path = (SAMPLES_DIRECTORY / f"{sample_name}.json").copy(tmp_path / "runs" / f"{stem}.json")
    assert run_flappy("study", "--report", tmp_path).exit_code == 0
    assert f"### {condition}, tested" in (tmp_path / "report.md").read_text(encoding="utf-8")
    [result] = StudyDirectory(tmp_path).read_all_trials()
    stored, decoded = json.loads(path.read_bytes()), json.loads(msgspec.json.encode(result))
    assert (decoded["tests"], decoded["best_steps"]) == (stored["tests"], stored["best_steps"])
    for point, stored_point in zip(decoded["curve"], stored["curve"], strict=True):
        assert point.items() >= stored_point.items()
    assert (result.config is None) == (stored["format"] == 1)


def test_a_format_1_study_is_reported_but_not_continued(tmp_path, run_flappy):
    expected = json.loads((SAMPLES_DIRECTORY / "data-directory-1.expected.json").read_bytes())[
        "study"
    ]
    path = (FORMAT_1_DIRECTORY / expected["directory"]).copy_into(tmp_path)
    files = read_files(path)
    result = run_flappy(*expected["arguments"].split(), "--output", path)
    assert (result.exit_code, read_files(path)) == (1, files)
    assert "--report" in result.stderr
    assert run_flappy("study", "--report", path).exit_code == 0
    assert {each.name for each in path.iterdir()} >= set(expected["files"])
    for name in ("results.csv", "curves.csv"):
        rows = csv.DictReader((path / name).read_text().splitlines())
        expected_rows = [row for row in csv.DictReader(expected[name]) if row["seed"] == "1"]
        for row, expected_row in zip(rows, expected_rows, strict=True):
            assert row.items() >= expected_row.items()
