import json
from dataclasses import replace

import pytest

from game.errors import FlappyLabError
from game.lab.study.config import StudyConfig
from game.lab.study.storage import OUTPUT_NAMES, TRIAL_FORMAT, StudyDirectory, locate_study
from tests.helpers import SAMPLES_DIRECTORY
from tests.lab.study.helpers import create_result, write_results

CONFIG = StudyConfig(("ddqn",), ("linear",), ("hard",), seed_count=1)
(TRIAL,) = CONFIG.list_trials()
# The options of study-run-1-with-digest.json. Its other values were the defaults of format 1.
FORMAT_1_OPTIONS = {
    "algorithms": ("dqn",),
    "epsilon_schedules": ("linear",),
    "difficulties": ("hard",),
}


@pytest.fixture
def directory(tmp_path):
    directory = StudyDirectory(tmp_path / "study")
    write_results(CONFIG, directory)
    return directory


def create_outputs(content):
    return dict.fromkeys(OUTPUT_NAMES, content)


def copy_format_1_trial(study_path):
    (study_path / "runs").mkdir(parents=True)
    sample_path = SAMPLES_DIRECTORY / "study-run-1-with-digest.json"
    sample_path.copy(study_path / "runs" / "dqn-linear-hard-1-400000-30x400.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_trial_file_opens_with_or_without_a_byte_order_mark(directory, encoding):
    path = directory.get_trial_path(TRIAL)
    path.write_text(path.read_text(), encoding)
    assert directory.read_trial(TRIAL) == create_result(TRIAL)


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
        directory.read_trial(TRIAL)


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\xfe\x00", b'{"format": 1}'])
def test_a_trial_file_that_is_no_trial_is_reported_as_damaged(directory, content):
    directory.get_trial_path(TRIAL).write_bytes(content)
    with pytest.raises(FlappyLabError, match="is damaged"):
        directory.read_trial(TRIAL)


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


def test_a_study_can_gain_seeds_and_replace_its_own_outputs(directory):
    directory.write_outputs(create_outputs(b"one seed"), pytest.fail)
    directory.check_ownership(replace(CONFIG, seed_count=2).list_trials())
    directory.write_outputs(create_outputs(b"two seeds"), pytest.fail)
    assert {path.name for path in directory.path.iterdir()} == {*OUTPUT_NAMES, "runs"}
    assert (directory.path / "report.md").read_bytes() == b"two seeds"


def test_every_edited_version_of_an_output_is_kept(directory):
    warnings = []
    for content in (b"first edit", b"second edit"):
        (directory.path / "report.md").write_bytes(content)
        directory.write_outputs(create_outputs(b"generated"), warnings.append)
    backup_paths = sorted(directory.path.glob("report.*.md"))
    assert [path.read_bytes() for path in backup_paths] == [b"first edit", b"second edit"]
    assert all(path.name in text for path, text in zip(backup_paths, warnings, strict=True))


def test_a_new_study_takes_the_current_defaults(data_directory):
    config, directory = locate_study(FORMAT_1_OPTIONS, None, data_directory)
    assert config == StudyConfig(**FORMAT_1_OPTIONS)
    assert directory.path.parent == data_directory / "studies"


def test_a_format_1_study_in_an_output_directory_keeps_its_defaults(tmp_path, data_directory):
    copy_format_1_trial(tmp_path)
    config, directory = locate_study(FORMAT_1_OPTIONS, tmp_path, data_directory)
    names = [directory.get_trial_path(trial).name for trial in config.list_trials()]
    assert names == [f"dqn-linear-hard-{seed}-400000-30x400.json" for seed in (1, 2)]


def test_only_an_unfinished_format_1_study_is_found_in_its_default_directory(data_directory):
    study_path = data_directory / "studies" / "f0886b11"  # as release 0.1.0 names it
    copy_format_1_trial(study_path)
    config, directory = locate_study(FORMAT_1_OPTIONS, None, data_directory)
    assert directory.path == study_path
    assert config.total_timesteps == 400_000
    (study_path / "report.md").write_text("finished")
    config, directory = locate_study(FORMAT_1_OPTIONS, None, data_directory)
    assert directory.path != study_path
    assert config == StudyConfig(**FORMAT_1_OPTIONS)
