import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from game.lab.agent import import_agent, load_agent
from saves.agent_store import AgentStore
from saves.checkpoint import read_checkpoint
from saves.files import StorageError
from tests.helpers import SAMPLES_DIRECTORY

SAMPLE_PATH = SAMPLES_DIRECTORY / "network-1.safetensors"
CHECKPOINT = read_checkpoint(SAMPLE_PATH)


def list_user_names(store):
    return [entry.name for entry in store.list_agents() if not entry.is_pretrained]


@pytest.mark.parametrize(
    "name",
    [
        "Zoë",
        "小鳥",
        "小\N{IDEOGRAPHIC SPACE}鳥",
        "\u0645\u06cc\N{ZERO WIDTH NON-JOINER}\u067e\u0631\u062f",
        "my best bird",
        "=1+1",
        "R&D",
        "<b>x</b>",
        "a/../../b",
        "100%3C",
        "a.b",
        "[x]",
        "Ωμέγα",
    ],
)
def test_an_unusual_name_works(store, name):
    store.add_agent(name, CHECKPOINT)
    assert list_user_names(store) == [name]
    assert load_agent(store, name.upper()).fingerprint == CHECKPOINT.compute_fingerprint()


@pytest.mark.parametrize(
    "name",
    ["", " ", "\u200c", "../up", "a:b", "CON", "nul.txt", "..", "a\0", "x" * 41, "-x", "\ud800"],
)
def test_an_invalid_name_is_rejected(store, name):
    with pytest.raises(StorageError, match="name"):
        store.add_agent(name, CHECKPOINT)
    assert list_user_names(store) == []


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(name=st.text(max_size=45) | st.text("./\\ aC:~", max_size=6))
def test_no_name_maps_outside_the_agents_directory(store, name):
    try:
        directory = store.get_new_directory(name)
    except StorageError as error:
        assert "name" in str(error)
    else:
        assert directory.resolve().parent == store.agents_directory


@pytest.mark.parametrize("name", ["Zoë", "ZOË", "Zoe\u0308", "DDQN-general"])
def test_an_existing_name_is_never_overwritten(store, name):
    store.add_agent("Zoë", CHECKPOINT)
    store.add_agent("other", CHECKPOINT)
    with pytest.raises(StorageError, match="exists already"):
        store.add_agent(name, CHECKPOINT)
    with pytest.raises(StorageError, match="exists already"):
        store.rename_agent("other", name)
    with pytest.raises(StorageError, match="exists already"):
        import_agent(store, SAMPLE_PATH, name)
    assert list_user_names(store) == ["other", "Zoë"]


def test_rename_export_import_and_delete(store, tmp_path):
    store.add_agent("bird", CHECKPOINT)
    store.rename_agent("bird", "<b>")
    assert import_agent(store, store.export_agent("<b>", tmp_path)) == "<b>-2"
    store.delete_agent("<b>-2")
    store.rename_agent("<b>", "bird")
    store.rename_agent("bird", "Bird")
    exported_path = store.export_agent("Bird", tmp_path)
    with pytest.raises(StorageError, match="exists already"):
        store.export_agent("dqn-easy", exported_path)
    assert import_agent(store, exported_path) == "Bird-2"
    store.delete_agent("Bird")
    assert list_user_names(store) == ["Bird-2"]
    assert load_agent(store, "Bird-2").fingerprint == CHECKPOINT.compute_fingerprint()
    with pytest.raises(StorageError, match="shipped"):
        store.delete_agent("dqn-easy")


@pytest.mark.parametrize(
    ("relative_path", "expected"),
    [
        ("-mine.safetensors", "mine"),
        ("ben/best.safetensors", "ben"),
        ("champion.safetensors", "champion-2"),
    ],
)
def test_a_valid_file_is_imported_whatever_its_name(store, tmp_path, relative_path, expected):
    path = tmp_path / relative_path
    path.parent.mkdir(exist_ok=True)
    SAMPLE_PATH.copy(path)
    assert import_agent(store, path) == expected
    assert list_user_names(store) == [expected]


def test_a_damaged_agent_hides_no_other(store):
    store.add_agent("valid", CHECKPOINT)
    store.add_agent("damaged", CHECKPOINT)
    store.resolve_path("damaged").write_bytes(b"")
    errors = {entry.name: entry.error for entry in store.list_agents()}
    assert "empty" in errors["damaged"]
    assert errors["valid"] == errors["ddqn-general"] == ""


def test_a_locked_agent_cannot_be_changed(store):
    store.add_agent("locked", CHECKPOINT)
    with store.lock_name("locked"):
        with pytest.raises(StorageError, match="being trained"):
            store.delete_agent("LOCKED")
        with pytest.raises(StorageError, match="being trained"):
            store.rename_agent("locked", "other")


def test_a_store_ignores_flappy_home(data_directory, tmp_path):
    other_store = AgentStore(tmp_path / "other")
    other_store.add_agent("bird", CHECKPOINT)
    assert list_user_names(other_store) == ["bird"]
    assert not data_directory.exists()


def test_the_directory_of_a_run_resolves_to_its_best_checkpoint(store, tmp_path):
    for file_name in ("latest.safetensors", "best.safetensors"):
        (tmp_path / file_name).touch()
        assert store.resolve_path(str(tmp_path)) == tmp_path / file_name
