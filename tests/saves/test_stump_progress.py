from pathlib import Path

import pytest

from saves.stump import StumpGameState, StumpLevel, StumpProgress, StumpRecord, open_stump_progress


def test_version_1_sample_opens_whole(tmp_path):
    (Path(__file__).parents[1] / "samples" / "stump-1.json").copy(tmp_path / "stump.json")
    level = StumpLevel(
        answer=(170, 130, 100),
        traps=[(170, 100, 170, 100)],
        hint_count=1,
        star_count=1,
        is_training_due=True,
    )
    game = StumpGameState(
        seed=7, level=level, earlier_star_counts=[3, 2], earlier_traps=[(130,), (100, 170, 110)]
    )
    assert open_stump_progress(tmp_path, pytest.fail).read() == StumpProgress(
        games={"hard/standard": game},
        records={"hard/standard": StumpRecord(par_count=4, completed_count=1)},
    )
