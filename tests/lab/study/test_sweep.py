import csv

import pytest

from game.lab import figures
from game.lab.study import report, runner
from game.lab.study.config import StudyConfig
from game.lab.study.storage import StudyDirectory
from game.lab.study.sweep import add_settings
from game.lab.training.config.parse import get_field_values
from tests.lab.study.helpers import create_result, write_report, write_results


def create_study(*sweeps, overrides=None, **options):
    return StudyConfig(**add_settings({"seed_count": 2} | options, overrides or {}, sweeps))


@pytest.mark.parametrize(
    ("sweep", "get_value", "expected"),
    [
        ("rewards.crash=-1, -5,-5.0", lambda config: config.network.value_range[0], [-1, -5]),
        (
            "hidden_sizes=8,[8, 4],4x4",
            lambda config: config.network.hidden_sizes,
            [(8,), (8, 4), (4, 4)],
        ),
        ("target_network=True,none", lambda config: config.learner.tau == 1, [False, True]),
        ("steps=1e4,20_000", lambda config: config.learner.total_timesteps, [10_000, 20_000]),
        ("algorithm=dqn,q-table", lambda config: config.algorithm, ["dqn", "q-table"]),
        ("gravity=1,2", lambda config: config.rules.gravity, [1, 2]),
    ],
)
def test_a_sweep_has_one_trial_for_each_value_and_seed(tmp_path, sweep, get_value, expected):
    trials = create_study(sweep, overrides={"discount": 0.9}).list_trials()
    configs = [trial.resolve_config() for trial in trials]
    assert list(map(get_value, configs)) == 2 * expected
    assert {config.learner.discount for config in configs} == {0.9}
    assert len(set(map(StudyDirectory(tmp_path).get_trial_path, trials))) == len(trials)


@pytest.mark.parametrize(
    ("sweep", "overrides"),
    [
        ("gravity=1,2", {}),
        ("gust_probability=0,0.05", {"difficulty": "hard", "rewards.crash": -5, "n_step": 3}),
        ("gap_sizes=100,110", {"exploration": "greedy", "rewards.pipe": 1}),
        ("gap_amplitude=0,12", {"algorithm": "q-table"}),
        ("sticky_probability=0,0.1", {"network": "thesis"}),
    ],
)
def test_a_sweep_of_a_rule_changes_no_hyperparameter(sweep, overrides):
    """The first value of each sweep gives the rules of a built-in difficulty."""
    trials = create_study(sweep, overrides=overrides, seed_count=1).list_trials()
    first, second = (get_field_values(trial.resolve_config()) for trial in trials)
    changed_keys = [key for key in first if first[key] != second[key]]
    assert changed_keys == [f"rules.{sweep.partition('=')[0]}"]


def test_runs_that_pass_no_pipe_have_no_interval_and_no_ratio(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "render_figures", lambda results: {})
    config, directory = create_study("batch_size=32,64"), StudyDirectory(tmp_path)
    write_results(config, directory, lambda trial: 0)
    text = write_report(config, directory)
    assert "| 64 | at most 0.1 | at most 0.1 | 0 of 2 | too few pipes to compare |" in text
    *_, row = csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines())
    assert [row[column] for column in ("low", "high", "ratio")] == ["", "", ""]


def test_each_sweep_has_its_own_directory_and_other_studies_keep_theirs(tmp_path):
    studies = create_study(), create_study("tau=0.1,0.2"), create_study("tau=0.1,0.3")
    assert len({study.get_default_directory(tmp_path) for study in studies}) == 3
    assert studies[0] == StudyConfig(seed_count=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vary", "batch_sise=8,16"], "Did you mean learner.batch_size"),
        (["--vary", "batch_size=8,big"], "cannot be 'big'"),
        (["--vary", "crash=-1,-1,000"], "a comma separates values"),
        (["--vary", "rewards.tick=0,05"], "a comma separates values"),
        (["--vary", "hidden_sizes=8,[4096,4096]"], "holds at most"),
        (["--vary", "algorithm=ddqn,cql"], "learns from recordings"),
        (["--vary", "steps=500,20_000"], "would learn nothing"),
        (["--vary", "seed=1,2"], "--seeds"),
        (["--vary", "steps=9,10", "--steps", 8], "given twice"),
        (["--vary", "tau=0.1,0.2", "--set", "tau=0.3"], "given twice"),
        (["--vary", "n_step=1,2", "--algorithm", "q-table"], "not for the table"),
    ],
)
def test_an_invalid_sweep_is_refused_before_any_run(run_flappy, tmp_path, arguments, message):
    result = run_flappy("study", *arguments, "--output", tmp_path / "study")
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert message in line
    assert not (tmp_path / "study").exists()


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_report_gives_each_value_its_interval_and_its_ratio_to_the_first(tmp_path):
    config, directory = create_study("batch_size=32,64"), StudyDirectory(tmp_path)
    scores = {("32", 1): 10, ("32", 2): 40, ("64", 1): 30, ("64", 2): 120}
    write_results(config, directory, lambda trial: scores[trial.varied[0][1], trial.seed])
    text = write_report(config, directory)
    assert "| 64 | 60.0 (0.0 to " in text
    assert "| 3.00 (3.00 to 3.00) |" in text
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    baseline, other = (row for row in rows if row["checkpoint"] == "best")
    assert (baseline["learner.batch_size"], baseline["ratio"]) == ("32", "")
    assert (float(other["pipes_per_crash"]), float(other["ratio"])) == pytest.approx((60, 3))
    assert float(other["high"]) == pytest.approx(60 * 2**12.7062, rel=1e-4)
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert list(runner.run_study(config, directory, worker_count=1)) == []  # nothing is repeated


def test_a_trial_is_evaluated_on_its_varied_rules(store, monkeypatch):
    variants = []
    evaluate_policy = runner.evaluate_policy

    def record_variant(agent, variant, *args):
        variants.append(variant)
        return evaluate_policy(agent, variant, *args)

    monkeypatch.setattr(runner, "evaluate_policy", record_variant)
    options = {"algorithms": ("q-table",), "total_timesteps": 500, "episode_count": 2}
    trial = create_study("gravity=2", **options).list_trials()[0]
    runner.run_trial(store, trial, trial.resolve_config())
    assert {variant.rules.gravity for variant in variants} == {2}


def test_rules_with_a_pipe_distance_have_no_wide_results(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "render_figures", lambda results: {})
    config, directory = create_study("pipe_distance=none,200"), StudyDirectory(tmp_path)
    write_results(config, directory)
    text = write_report(config, directory)
    assert "=none, tested on wide" in text
    assert "=200, tested on wide" not in text
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert {row["spacing"] for row in rows if row["rules.pipe_distance"] == "200"} == {"standard"}


def test_a_mean_with_a_run_that_never_crashed_is_a_bound_without_an_interval(tmp_path, monkeypatch):
    panels = {}
    monkeypatch.setattr(figures, "render_figure", lambda *args, **_: panels.update(args[2]) or b"")
    config, directory = create_study("crash=-1,-5"), StudyDirectory(tmp_path)
    for trial, score, crash_count in zip(
        config.list_trials(), (10, 100, 40, 400), (1, 1, 1, 0), strict=True
    ):
        directory.write_trial(create_result(trial, score, crash_count))
    text = write_report(config, directory)
    assert "| -5 | at least 200.0 | at least 200.0 | 1 of 2 | at least 10.00 |" in text
    assert "200.0 (" not in text
    *_, row = csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines())
    columns = "rewards.crash", "low", "high", "never_crashed", "ratio_low", "ratio_bound"
    assert [row[column] for column in columns] == ["-5", "", "", "1", "", "lower"]
    assert panels["best checkpoint"]["mean"]["-5"][1:3] == (None, None)
