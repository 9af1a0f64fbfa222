import pytest

from tests.ai.helpers import create_dqn_config


def test_conflicting_fields_are_named():
    with pytest.raises(ValueError, match=r"batch_size=10 .* batch_shard_count=4"):
        create_dqn_config(batch_size=10, batch_shard_count=4)
