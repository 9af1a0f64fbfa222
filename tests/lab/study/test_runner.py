import csv
import os
from contextlib import closing

import pytest
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.study import runner
from game.lab.study.config import StudyConfig, TrialConfig
from game.lab.study.runner import run_study, run_trial
from game.lab.study.storage import FIGURE_TITLES, StudyDirectory
from tests.lab.study.helpers import create_result, write_report

CONFIG = StudyConfig(
    algorithms=("q-table",),
    epsilon_schedules=("greedy", "linear"),
    difficulties=("easy",),
    seed_count=2,
    total_timesteps=300_000,
    episode_count=5,
    max_score=10,
)


def exit_process(*args):
    os._exit(1)


def test_a_study_continues_after_an_interruption_and_reports(store, tmp_path):
    directory = StudyDirectory(tmp_path / "étude")
    environment = dict(os.environ)
    with closing(run_study(CONFIG, directory, worker_count=1)) as job:
        next(progress for progress in job if progress > 0)
        assert os.environ == environment
        with pytest.raises(FlappyLabError, match="Another study"):
            next(run_study(CONFIG, directory, worker_count=1))
    finished_files = {path: path.read_bytes() for path in directory.trials_path.glob("*.json")}
    assert 1 <= len(finished_files) < 4

    assert list(run_study(CONFIG, directory, worker_count=2))[-1] == 1
    report = write_report(CONFIG, directory)
    assert all(path.read_bytes() == content for path, content in finished_files.items())
    rows = list(csv.DictReader((directory.path / "results.csv").read_text().splitlines()))
    assert len(rows) == 4 * 2 * 2
    assert all(int(row["capped"]) + int(row["crashes"]) == 5 for row in rows)
    assert "linear over greedy" in report
    for name in FIGURE_TITLES:
        assert f"({name}.png)" in report
        assert (directory.path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert all(entry.is_pretrained for entry in store.list_agents())
    assert not list(directory.path.rglob("*.safetensors"))


def test_a_dead_worker_is_reported_with_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "run_trial", exit_process)
    with pytest.raises(FlappyLabError, match=r"worker process died.*--workers"):
        list(run_study(CONFIG, StudyDirectory(tmp_path), worker_count=1))


def test_another_recipe_continues_only_the_conditions_that_it_has_begun(tmp_path):
    directory = StudyDirectory(tmp_path)
    trials = CONFIG.list_trials()
    first, second = (
        replace(
            each, config=replace(each.config, learner=replace(each.config.learner, discount=0.5))
        )
        for each in map(create_result, trials[:2])
    )
    directory.write_trial(first)
    with pytest.raises(FlappyLabError, match=r"another release's recipe.*--report"):
        next(run_study(CONFIG, directory, worker_count=1))
    directory.write_trial(second)
    assert runner.resolve_pending_trials(trials, directory) == {
        trials[2]: replace(first.config, seed=2),
        trials[3]: replace(second.config, seed=2),
    }


def test_the_pool_has_no_more_workers_than_the_system_allows(tmp_path, monkeypatch):
    def refuse(worker_count, *args):
        raise ValueError(f"{worker_count} workers")

    monkeypatch.setattr(runner, "MAX_WORKER_COUNT", 61)
    monkeypatch.setattr(runner.futures, "ProcessPoolExecutor", refuse)
    with pytest.raises(ValueError, match="61 workers"):
        next(run_study(CONFIG, StudyDirectory(tmp_path), worker_count=62))


def test_a_pretrained_trial_fine_tunes_an_easy_agent_within_its_steps(store, monkeypatch):
    checkpoints = []
    create_session = runner.TrainingSession

    def record_checkpoint(directory, checkpoint, **options):
        checkpoints.append(checkpoint.metadata)
        return create_session(directory, checkpoint, **options)

    monkeypatch.setattr(runner, "TrainingSession", record_checkpoint)
    trial = TrialConfig("dqn", "linear", "general", 1, 1000, 2, 3, False, is_pretrained=True)
    config = trial.resolve_config()
    result = run_trial(store, trial, replace(config, learner=replace(config.learner, num_envs=1)))
    pretraining, fine_tuning = checkpoints
    assert (pretraining.difficulty, fine_tuning.difficulty) == ("easy", "general")
    assert fine_tuning.inherited_step_count == trial.pretraining_steps
    assert result.curve[-1].step_count == result.best_step_count == 1000
