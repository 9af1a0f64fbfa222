import csv
import re

import pytest

from game.lab.study import report
from game.lab.study.config import StudyConfig
from game.lab.study.storage import StudyDirectory
from tests.lab.study.helpers import create_result, write_report, write_results


@pytest.fixture(autouse=True)
def _skip_figures(monkeypatch):
    monkeypatch.setattr(report, "render_figures", lambda results: {})


def compute_score(trial):
    """Each factor multiplies the score by its own prime."""
    score = 10 * trial.seed
    score *= 2 if trial.algorithm == "ddqn" else 1
    score *= 3 if trial.epsilon_schedule == "sinusoidal" else 1
    score *= 5 if trial.has_target_network else 1
    score *= 7 if trial.is_pretrained else 1
    return score


def create_report(path, seed_count):
    config = StudyConfig(difficulties=("general",), seed_count=seed_count)
    directory = StudyDirectory(path)
    write_results(config, directory, compute_score)
    return write_report(config, directory)


@pytest.mark.parametrize("seed_count", [2, 3])
def test_each_effect_is_isolated_and_has_its_interval(tmp_path, seed_count):
    text = create_report(tmp_path, seed_count)
    effects = dict(re.findall(r"\| general \| ([^|]* over [^|]*) \| ([^|]*) \|", text))
    assert effects == {
        "ddqn over dqn": "2.00 (2.00 to 2.00)",
        "sinusoidal over linear": "3.00 (3.00 to 3.00)",
        "target network over none": "5.00 (5.00 to 5.00)",
        "from easy over random weights": "7.00 (7.00 to 7.00)",
        "the thesis's ddqn over its dqn": "4.29 (4.29 to 4.29)",
    }


def test_one_seed_prints_no_effect(tmp_path):
    text = create_report(tmp_path, 1)
    assert "ddqn over dqn" not in text
    assert "nan" not in text
    assert "--seeds" in text


def test_the_thesiss_mean_stands_only_beside_its_own_conditions(tmp_path):
    sections = create_report(tmp_path, 1).split("### ")
    for mean, condition in [
        ("| 93.2 |", "dqn, linear, no target, from easy"),
        ("| 1,023.2 |", "ddqn, sinusoidal"),
    ]:
        titles = [section.splitlines()[0] for section in sections if mean in section]
        assert titles == [f"{condition}, tested on standard spacing"]


def test_the_csv_columns_distinguish_every_trial(tmp_path):
    create_report(tmp_path, 1)
    for name in ("results.csv", "curves.csv"):
        rows = csv.DictReader((tmp_path / name).read_text().splitlines())
        columns = "algorithm", "exploration", "target_network", "from_easy"
        assert len({tuple(map(row.get, columns)) for row in rows}) == 6


def test_runs_without_any_crash_give_no_ratio(tmp_path):
    config = StudyConfig(difficulties=("easy",), seed_count=2)
    directory = StudyDirectory(tmp_path)
    for trial in config.list_trials():
        directory.write_trial(create_result(trial, crash_count=0))
    text = write_report(config, directory)
    assert (
        "| easy | ddqn over dqn | too few crashes to compare | too few crashes to compare |" in text
    )


def test_the_step_of_the_best_checkpoint_is_not_given_as_the_runs(tmp_path):
    text = create_report(tmp_path, 1)
    assert "| Training steps | Mean step of the best checkpoint |" in text
    assert "| 150,000 | 100 |" in text


def test_an_unfinished_study_is_compared_on_its_complete_seeds(tmp_path, run_flappy):
    create_report(tmp_path, 3)
    for path in tmp_path.glob("runs/*sinusoidal-general-3-*"):
        path.unlink()
    assert run_flappy("study", "--report", tmp_path).exit_code == 0
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "| ddqn over dqn | 2.00 (2.00 to 2.00) |" in text
    assert "| sinusoidal over linear | 3.00 (3.00 to 3.00) |" in text
