"""The Rival of each game variant: `rivals/VARIANT/rival.json`, and the checkpoint of its level."""

from pathlib import Path
from typing import Annotated

import msgspec

from saves.checkpoint import SUFFIX, Count
from saves.json_store import JsonStore, VersionedDocument
from saves.outputs import WarningHandler

MAX_LEVEL = 10


class RivalLevel(msgspec.Struct, frozen=True, kw_only=True):
    level: Annotated[int, msgspec.Meta(ge=0, le=MAX_LEVEL)]  # 0 is untrained
    step_count: Count = msgspec.field(name="steps")
    # Of greedy validation episodes.
    total_score: Count = msgspec.field(name="pipes")
    crash_count: Count = msgspec.field(name="crashes")


class RivalState(VersionedDocument):
    format: int = 2  # format 1 has no level 0: its level 1 is untrained
    seed: Count = 0
    levels: dict[str, RivalLevel] = msgspec.field(default_factory=dict)  # by number, as text
    # Beyond the current level's steps if further training found no better checkpoint.
    trained_step_count: Count = msgspec.field(default=0, name="trained_steps")
    is_training_due: bool = msgspec.field(default=False, name="training_due")
    # Its last training gained nothing.
    has_stalled: bool = msgspec.field(default=False, name="stalled")


class RivalStore:
    """A checkpoint is written before the state that names it, so a kill leaves both consistent."""

    def __init__(self, data_directory: Path, variant_key: str, on_warning: WarningHandler) -> None:
        self.directory = data_directory / "rivals" / variant_key.replace(":", "-").replace("/", "-")
        self.state_file = JsonStore(self.directory / "rival.json", RivalState, on_warning)

    def get_checkpoint_path(self, seed: int, level: RivalLevel) -> Path:
        return self.directory / f"seed-{seed}-level-{level.level}{SUFFIX}"

    def delete_other_checkpoints(self, seed: int) -> None:
        for path in self.directory.glob(f"seed-*{SUFFIX}"):
            if not path.name.startswith(f"seed-{seed}-"):
                path.unlink(missing_ok=True)
