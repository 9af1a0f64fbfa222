"""Trial results with chosen scores, so that most study tests need no training."""

import pytest

from game.lab.study import report
from game.lab.study.storage import CHECKPOINT_KINDS, TrialResult
from game.world.rules import SPACINGS
from saves.results import EvaluationSummary
from tests.helpers import create_metrics


def create_result(trial, pipes_per_crash=10, crash_count=1):
    summary = EvaluationSummary(1, 0, pipes_per_crash, crash_count, pipes_per_crash)
    return TrialResult(
        trial=trial,
        config=trial.resolve_config(),
        curve=(create_metrics(step_count=100, total_score=pipes_per_crash, crash_count=1),),
        best_step_count=100,
        evaluations={kind: dict.fromkeys(SPACINGS, summary) for kind in CHECKPOINT_KINDS},
    )


def write_results(config, directory, get_score=lambda trial: 10):
    for trial in config.list_trials():
        directory.write_trial(create_result(trial, get_score(trial)))


def write_report(config, directory):
    """Return the text of the report."""
    results = directory.read_trials(config.list_trials())
    return report.write_report(results, directory, pytest.fail).read_text(encoding="utf-8")
