import numpy as np
import pytest
from msgspec.structs import replace

from game.errors import FlappyLabError
from game.lab.training.checkpointing import CheckpointManager
from saves.checkpoint import Checkpoint, read_checkpoint, read_metadata
from tests.helpers import TABLE_PATH, create_metrics


def create_checkpoint(scores):
    """Step i scored `scores[i - 1]`. The only weight is the step count."""
    curve = tuple(
        create_metrics(step_count=step_count, total_score=score, crash_count=5)
        for step_count, score in enumerate(scores, 1)
    )
    metadata = replace(read_metadata(TABLE_PATH), step_count=len(scores), curve=curve)
    return Checkpoint(metadata, {"table": np.float32([len(scores)])}, {"state": np.float32([0])})


@pytest.mark.parametrize(
    ("scores", "expected_step"), [([1, 9, 3], 2), ([1, 3, 9], 3), ([9, 1, 3], 1), ([9, 9, 3], 2)]
)
@pytest.mark.parametrize("is_reopened", [False, True])
def test_the_best_file_has_the_best_weights_and_the_whole_curve(
    tmp_path, scores, expected_step, is_reopened
):
    manager = CheckpointManager(tmp_path)
    for length in (1, 2, 3):
        if is_reopened:
            manager = CheckpointManager(tmp_path)
        checkpoint = create_checkpoint(scores[:length])
        assert not manager.is_ranked(checkpoint)
        manager.update_best(checkpoint)
        assert manager.is_ranked(checkpoint)
    best = read_checkpoint(tmp_path / "best.safetensors")
    assert best.weights["table"] == best.metadata.step_count == expected_step
    assert best.metadata.curve == checkpoint.metadata.curve
    assert best.training_state == {}
    assert manager.best_metrics == best.metadata.metrics


def test_weights_that_are_newer_than_the_curve_are_not_ranked(tmp_path):
    manager = CheckpointManager(tmp_path)
    checkpoint = create_checkpoint([1])
    manager.update_best(checkpoint)
    newer = Checkpoint(replace(checkpoint.metadata, step_count=2), checkpoint.weights)
    assert not manager.is_ranked(newer)


def test_an_unreadable_best_file_is_an_error(tmp_path):
    (tmp_path / "best.safetensors").write_bytes(b"")
    with pytest.raises(FlappyLabError, match=r"best\.safetensors.*move it away"):
        CheckpointManager(tmp_path)
