from dataclasses import replace

import msgspec
import pytest

from game.lab.study import report, runner
from game.lab.study.config import StudyConfig
from game.lab.study.experiments import EXPERIMENTS
from game.lab.study.storage import StudyDirectory
from game.lab.study.sweep import add_settings
from game.lab.training.config.parse import find_field, get_field_values
from tests.helpers import create_metrics
from tests.lab.study.helpers import create_result


def create_study(name):
    experiment = EXPERIMENTS[name]
    options, overrides = experiment.get_options(), experiment.get_overrides()
    return StudyConfig(**add_settings(options, {}, [experiment.sweep], overrides))


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_changes_one_setting_of_the_textbook_preset(name):
    trials = replace(create_study(name), seed_count=1).list_trials()
    baseline, *others = (get_field_values(trial.resolve_config()) for trial in trials)
    varied_key = find_field(EXPERIMENTS[name].sweep.partition("=")[0]).key
    derived_keys = {"learner.target_update_period", "validation.metric"}
    assert baseline["preset"] == "textbook"
    assert others
    for other in others:
        changed_keys = {key for key in baseline if baseline[key] != other[key]}
        assert changed_keys - derived_keys == {varied_key}


def test_the_command_prints_each_overestimate_and_their_paired_difference(
    run_flappy, tmp_path, monkeypatch
):
    monkeypatch.setattr(report, "render_figures", lambda results: {})
    monkeypatch.setattr(runner, "run_trial", None)  # every trial is stored already
    predictions = {("ddqn", 1): 4.0, ("ddqn", 2): 6.0, ("dqn", 1): 7.0, ("dqn", 2): 9.0}
    for trial in replace(create_study("overestimation"), seed_count=2).list_trials():
        value = predictions[trial.algorithm, trial.seed]
        curve = (create_metrics(step_count=100, predicted_value=value, discounted_return=5.0),)
        result = msgspec.structs.replace(create_result(trial), curve=curve)
        StudyDirectory(tmp_path).write_trial(result)
    arguments = "--experiment", "overestimation", "--seeds", 2, "--output", tmp_path
    output = run_flappy("study", *arguments).stdout
    assert "| ddqn | +0.00 (-12.71 to +12.71) |  |" in output
    assert "| dqn | +3.00 (-9.71 to +15.71) | +3.00 (+3.00 to +3.00) |" in output
    assert output.splitlines()[-1] == str(tmp_path / "report.md")
    assert "with the textbook preset" in (tmp_path / "report.md").read_text(encoding="utf-8")
