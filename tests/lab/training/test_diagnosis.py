import pytest

from game.lab.training.config.resolve import resolve_config
from game.lab.training.diagnosis import diagnose_run, has_diverged
from tests.helpers import create_metrics

HIGH_SCORING = create_metrics(total_score=5000, crash_count=3)
LOW_SCORING = create_metrics(total_score=170, crash_count=128)
EXPLODED = create_metrics(total_score=0, crash_count=128, loss=1e12)
OVERESTIMATING = create_metrics(total_score=0, crash_count=128, predicted_value=1e6)


@pytest.mark.parametrize(
    ("overrides", "curve", "is_diverged", "expected"),
    [
        ({}, [HIGH_SCORING, EXPLODED], True, "loss reached 1e+12. Try a lower learning rate"),
        ({}, [OVERESTIMATING, LOW_SCORING], True, "diverged"),
        ({"learning_rate": 1}, [LOW_SCORING], False, "Try a lower learning rate"),
        ({"steps": 100}, [LOW_SCORING], False, "Try more steps"),
        ({}, [LOW_SCORING], False, "another seed"),
    ],
)
def test_a_failed_run_is_diagnosed_with_advice(overrides, curve, is_diverged, expected):
    config = resolve_config(overrides)
    assert has_diverged(config, curve) == is_diverged
    assert expected in diagnose_run(config, curve)


@pytest.mark.parametrize(
    "curve", [[LOW_SCORING, HIGH_SCORING], [EXPLODED, HIGH_SCORING], [HIGH_SCORING, LOW_SCORING]]
)
def test_a_run_with_a_high_scoring_checkpoint_and_no_lasting_divergence_has_no_diagnosis(curve):
    assert diagnose_run(resolve_config({}), curve) == ""


def test_a_tables_large_rewards_are_not_divergence():
    config = resolve_config({"algorithm": "q-table"})
    point = create_metrics(crash_count=128, loss=config.rewards.crash**2)
    assert not has_diverged(config, [point])
