from dataclasses import replace

import msgspec
import numpy as np
import pytest

from saves.checkpoint import read_checkpoint, read_metadata, write_checkpoint
from tests.helpers import NETWORK_PATH

CHECKPOINT = read_checkpoint(NETWORK_PATH.with_name("latest.safetensors"))


def compute_fingerprint(**metadata_overrides):
    metadata = msgspec.structs.replace(CHECKPOINT.metadata, **metadata_overrides)
    return replace(CHECKPOINT, metadata=metadata).compute_fingerprint()


def test_a_written_checkpoint_reads_back_equal(tmp_path):
    path = tmp_path / "agent.safetensors"
    write_checkpoint(path, CHECKPOINT)
    copy = read_checkpoint(path)
    assert copy.metadata == read_metadata(path) == CHECKPOINT.metadata
    assert copy.compute_fingerprint() == CHECKPOINT.compute_fingerprint()
    np.testing.assert_equal(copy.weights, CHECKPOINT.weights)
    np.testing.assert_equal(copy.training_state, CHECKPOINT.training_state)


def test_the_fingerprint_follows_the_weights_and_not_the_description():
    weights = CHECKPOINT.weights | {"0/bias": CHECKPOINT.weights["0/bias"] + 1e-6}
    perturbed = replace(CHECKPOINT, weights=weights)
    assert compute_fingerprint(description="other") == compute_fingerprint()
    assert perturbed.compute_fingerprint() != compute_fingerprint()


@pytest.mark.parametrize(
    ("field", "overrides"), [("observation", {"left": 0}), ("network", {"input_scale": 1})]
)
def test_the_fingerprint_follows_the_observation_and_the_network(field, overrides):
    spec = getattr(CHECKPOINT.metadata, field) | overrides
    assert compute_fingerprint(**{field: spec}) != compute_fingerprint()
