"""Replaced by `CheckpointMetadata.overrides`."""

from saves.checkpoint import CheckpointMetadata, Override


def list_differences(metadata: CheckpointMetadata) -> list[Override]:
    return list(metadata.overrides)
