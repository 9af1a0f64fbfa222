import subprocess
import sys

import pytest

from saves.files import StorageError
from saves.preferences import UserPreferences, open_preferences
from saves.results import open_results
from saves.scores import MatchRecord, PlayerScores, open_scores
from tests.helpers import SAMPLES_DIRECTORY

SAMPLE_PREFERENCES = UserPreferences(
    volume=40,
    muted=True,
    reduced_motion=True,
    sky="night",
    window_size=(1200, 700),
    difficulty="hard",
    spacing="wide",
)


@pytest.fixture(autouse=True)
def _create_data_directory(data_directory):
    data_directory.mkdir()


def save_unchanged(json_store):
    with json_store.edit():
        pass


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_format_1_settings_open_in_any_encoding_of_notepad(data_directory, encoding, newline):
    text = (SAMPLES_DIRECTORY / "settings-1.json").read_text()
    (data_directory / "settings.json").write_text(text, encoding, newline=newline)
    assert open_preferences(data_directory, pytest.fail).read() == SAMPLE_PREFERENCES


def test_format_1_scores_open(data_directory):
    (SAMPLES_DIRECTORY / "scores-1.json").copy(data_directory / "scores.json")
    scores = open_scores(data_directory, pytest.fail).read()
    assert scores.best == {"hard/standard": 31, "easy/wide": 1_234_567}
    assert scores.get_record("hard/standard", "ladder:Chick") == MatchRecord(3, 1, 2)


@pytest.mark.parametrize(
    ("open_store", "text", "expected"),
    [
        (open_preferences, '{"Volume": 50}', UserPreferences(volume=50)),
        (open_preferences, '{"volume": 50.0}', UserPreferences(volume=50)),
        (open_preferences, '{"volume": "50", /* note */ }', UserPreferences(volume=50)),
        (open_preferences, '{"sky": "Night"}', UserPreferences(sky="night")),
        (open_preferences, '{"Full Screen": true}', UserPreferences(full_screen=True)),
        (
            open_preferences,
            '{"window_size": [800.0, 600]}',
            UserPreferences(window_size=(800, 600)),
        ),
        (open_scores, '{"Best": {"hard/standard": 31}}', PlayerScores(best={"hard/standard": 31})),
        (open_scores, '{"best": {"Hard/Wide": 31.0}}', PlayerScores(best={"hard/wide": 31})),
        (
            open_scores,
            '{"best": {"hard/wide": 1}, "Best": {"easy/wide": 2}}',
            PlayerScores(best={"hard/wide": 1, "easy/wide": 2}),
        ),
    ],
)
def test_a_hand_typed_file_reads_as_a_clean_one(data_directory, open_store, text, expected):
    json_store = open_store(data_directory, pytest.fail)
    json_store.path.write_text(text)
    assert json_store.read() == expected
    save_unchanged(json_store)
    assert json_store.read() == expected
    assert list(data_directory.glob("*.json")) == [json_store.path]


@pytest.mark.parametrize(
    ("open_store", "entry", "key"),
    [
        (open_preferences, '"volume": 400', "volume"),
        (open_preferences, '"volume": 50.5', "volume"),
        (open_preferences, '"volume": NaN', "volume"),
        (open_preferences, '"volme": 40', "volme"),
        (open_preferences, '"sky": "green"', "sky"),
        (open_preferences, '"window_size": [0, 0]', "window_size"),
        (open_preferences, '"window_size": {}', "window_size"),
        (open_preferences, '"volume": 70, "Volume": 9', "Volume"),
        (open_scores, '"versus": {"hard/narrow": {}}', "versus.hard/narrow"),
        (open_scores, '"versus": []', "versus"),
        (open_scores, '"Best": {"hard/wide": -1}', "Best.hard/wide"),
    ],
)
def test_an_unusable_entry_is_named_and_nothing_is_lost(data_directory, open_store, entry, key):
    valid_entry, expected = {
        open_preferences: ('"muted": true', UserPreferences(muted=True)),
        open_scores: ('"best": {"easy/wide": 7}', PlayerScores(best={"easy/wide": 7})),
    }[open_store]
    text = f"{{{valid_entry}, {entry}}}"
    warnings = []
    json_store = open_store(data_directory, warnings.append)
    json_store.path.write_text(text)
    assert json_store.read() == expected
    assert json_store.path.read_text() == text
    save_unchanged(json_store)
    (backup_path,) = data_directory.glob("*.damaged-*")
    assert backup_path.read_text() == text
    assert json_store.read() == expected
    assert len(warnings) == 2
    assert all(repr(key) in warning for warning in warnings)


def test_an_incomplete_result_does_not_discard_the_others(data_directory):
    proofs = '"hard/wide": {"states": 5}, "Easy/Wide": {"States": 9, "crashing states": 0}'
    (data_directory / "results.json").write_text(
        f'{{"agents": {{"f": {{"proofs": {{{proofs}}}}}}}}}'
    )
    warnings = []
    results = open_results(data_directory, warnings.append).read()
    assert results.agents["f"].verifications.keys() == {"easy/wide"}
    assert "'crashing_states' is missing" in warnings[0]


@pytest.mark.parametrize("open_store", [open_preferences, open_scores, open_results])
@pytest.mark.parametrize(
    "content", [b"", b'{"volume": 40', b"\xff\xfe\x00", b"[]", b"[" * 5000], ids=len
)
def test_a_damaged_file_is_backed_up_and_reported(data_directory, open_store, content):
    warnings = []
    json_store = open_store(data_directory, warnings.append)
    json_store.path.write_bytes(content)
    save_unchanged(json_store)
    (backup_path,) = data_directory.glob("*.damaged-*")
    assert backup_path.read_bytes() == content
    assert len(warnings) == 1
    assert backup_path.name in warnings[0]


@pytest.mark.parametrize("text", ['{"format": 2}', '{"Format": 2, "best": "restructured"}'])
def test_a_file_from_a_newer_release_is_left_unchanged(data_directory, text):
    (data_directory / "scores.json").write_text(text)
    with pytest.raises(StorageError, match="newer"):
        save_unchanged(open_scores(data_directory, pytest.fail))
    assert (data_directory / "scores.json").read_text() == text


def test_concurrent_processes_lose_no_edit(data_directory):
    script = (
        "import sys\n"
        "from saves.files import get_data_directory\n"
        "from saves.results import open_results\n"
        "for index in range(25):\n"
        "    with open_results(get_data_directory(), print).edit() as results:\n"
        "        results.get_agent(f'{sys.argv[1]}{index}')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(open_results(data_directory, pytest.fail).read().agents) == 75
