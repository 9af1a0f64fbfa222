import pytest

from saves.files import StorageError, get_data_directory, write_atomically
from tests.helpers import simulate_full_disk


def test_flappy_home_sets_the_data_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FLAPPY_HOME", "relative")
    assert get_data_directory().resolve() == tmp_path.resolve() / "relative"


def test_a_full_disk_keeps_the_old_file_and_leaves_no_other(tmp_path, monkeypatch):
    path = tmp_path / "directory" / "file"
    write_atomically(path, b"old")
    simulate_full_disk(monkeypatch)
    with pytest.raises(StorageError, match="No space left"):
        write_atomically(path, b"new")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
