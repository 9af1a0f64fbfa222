from pathlib import Path

import pygame
import pytest
from msgspec.structs import replace

from game.lab.agent import load_agent
from game.lab.rule_sets import load_rules
from game.lab.training.initialization import create_initial_checkpoint
from game.lab.training.presets import FAST
from game.lab.training.resolution import resolve_config
from game.world.rules import GameVariant
from saves.checkpoint import Checkpoint, encode_checkpoint, read_checkpoint
from saves.results import EvaluationSummary, VerificationResult, load_all_results, open_results


@pytest.fixture
def driver(open_window, store):
    """A driver on the Agents screen, with a user agent selected that has no results."""
    source = load_agent(store, "dqn-general")
    zero_weights = {name: 0 * array for name, array in source.weights.items()}
    store.add_agent(
        "mine", Checkpoint(replace(source.metadata, description="<b>R&D</b>\0\u200b"), zero_weights)
    )
    driver = open_window()
    driver.click_controls("Agents")
    driver.select_row("mine")
    return driver


def get_user_agent_names(store):
    return [entry.name for entry in store.list_agents() if not entry.is_pretrained]


def test_markup_in_description_is_drawn_literally(driver):
    assert driver.has_text("<b>R&D</b>")


def test_watch_and_race_use_selected_agent_and_variant(driver):
    driver.click_controls("hard/wide", "Watch")
    assert driver.screen.playbacks[0].agent.name == "mine"
    driver.click_controls("Back", "Race")
    assert (driver.screen.opponent.name, driver.app.profile.variant.key) == ("mine", "hard/wide")


def test_evaluation_runs_behind_other_screens_and_is_saved(driver, store):
    driver.click_controls("hard/wide", "Evaluate")
    assert driver.has_text("waiting")
    driver.click_controls("Back")
    driver.wait_until(lambda: driver.has_text("mine on hard, wide spacing: 0.0 pipes per crash"))
    driver.click_controls("Agents")
    driver.select_row("mine")
    assert driver.has_text("100 crashes")
    known = load_all_results(store.data_directory, pytest.fail).get_agent(
        load_agent(store, "mine").fingerprint
    )
    assert list(known.evaluations) == ["hard/wide"]


def test_evaluate_all_queues_agents_without_a_result_and_can_stop(driver, store):
    driver.run_frames(12)
    driver.click_controls("general/standard", "Evaluate all")
    names = {request.name for request in driver.app.evaluations.requests}
    assert names & {"mine", "champion", "q-table-general"} == {"mine"}
    driver.click_controls("Stop", f"Stop evaluating {len(names) - 1}")
    assert not driver.app.evaluations.requests
    assert not (store.data_directory / "results.json").exists()


def test_search_and_sorting_by_score(driver, store):
    def get_names():
        return [entry.name for entry in driver.screen.entries]

    driver.fill_entry("Search", "HARD q-")
    assert get_names() == [driver.screen.selected.name] == ["q-table-hard"]
    driver.fill_entry("Search", "nothing")
    assert driver.has_text("No agent matches")
    driver.press_keys("escape")
    driver.run_frames(12)
    assert get_names()[0] == "mine"
    driver.click_controls("general/standard", "By name")
    expected = ["champion", "q-table-general", "mine"]
    assert [name for name in get_names() if name in expected] == expected


def test_results_under_custom_rules_are_shown(driver, store):
    variant = GameVariant(load_rules(store.data_directory, "Moon"))
    with open_results(store.data_directory, pytest.fail).edit() as saved:
        summary = EvaluationSummary(100, 0, 12_345, 15, 900)
        saved.add_result(load_agent(store, "mine").fingerprint, variant.key, summary)
    driver.wait_until(lambda: driver.has_text("823"))
    driver.click_controls("Moon", "Sprint")
    assert driver.app.profile.variant.name == "Sprint"
    assert not driver.has_text("823")


def test_a_drop_imports_many_files_and_reports_the_bad_ones(driver, store, tmp_path):
    for name in ("ana", "ben"):
        store.export_agent("mine", tmp_path / "class" / name / "best.safetensors")
    (tmp_path / "class" / "carl.safetensors").touch()
    driver.drop_files(tmp_path / "class", store.export_agent("mine", tmp_path / "dora.safetensors"))
    driver.run_frames(4)
    assert get_user_agent_names(store) == ["ana", "ben", "dora", "mine"]
    assert driver.has_text("Imported 3 agents")
    assert driver.has_text("carl.safetensors: it is empty")
    driver.click_controls("Import")
    driver.fill_entry("Path", str(tmp_path / "class"))
    driver.click_controls("All in this folder", "Back")
    assert {"ana-2", "ben-2"} < set(get_user_agent_names(store))


def test_verification_result_requires_matching_fingerprint(driver, store):
    def save_verification(fingerprint, result):
        with open_results(store.data_directory, pytest.fail).edit() as saved:
            saved.add_result(fingerprint, "hard/wide", result)
        driver.screen.on_resume()
        driver.fill_entry("Search", "mine")

    fingerprint = load_agent(store, "mine").fingerprint
    save_verification("other weights", VerificationResult(1000, 0))
    assert not driver.has_text("never crashes")
    save_verification(fingerprint, VerificationResult(1000, 0))
    assert driver.has_text("never crashes")
    save_verification(fingerprint, VerificationResult(1000, 56, ((120, 100),)))
    assert driver.has_text("56 crashing states")
    assert not driver.has_text("never crashes")
    assert "Replay crash" not in driver.captions
    driver.click_controls("hard/wide", "Replay crash")
    assert driver.screen.playbacks[0].simulation.gaps[0, 0].tolist() == [120, 220]


@pytest.mark.parametrize("name", ["Zoë & co", "小鳥", "=1+1", "طائر", "MINE"])
def test_rename_rejects_duplicate_and_preserves_unicode(driver, name, store):
    driver.click_controls("Rename")
    driver.fill_entry("Name", "champion")
    driver.press_keys("return")
    assert driver.has_text("exists already")
    driver.fill_entry("Name", name)
    driver.press_keys("return")
    assert get_user_agent_names(store) == [name]
    assert driver.screen.selected.name == name


def test_delete_requires_confirmation_and_excludes_pretrained_agents(driver, store):
    driver.click_controls("Delete")
    driver.press_keys("return")
    assert get_user_agent_names(store) == ["mine"]
    driver.click_controls("Delete", "Delete")
    assert get_user_agent_names(store) == []
    assert not {"Delete", "Rename"} & set(driver.captions)


def test_export_then_import_by_dialog_and_file_drop(driver, tmp_path, store):
    (tmp_path / "out").mkdir()
    driver.click_controls("Export")
    driver.fill_entry("Path", str(tmp_path))
    driver.press_keys("return")
    driver.click_controls("out", "Export here", "Import")
    driver.fill_entry("Path", str(tmp_path / "out"))
    driver.click_controls("Open", "mine.safetensors")
    driver.post_event(pygame.DROPFILE, file=str(tmp_path / "out" / "mine.safetensors"))
    assert get_user_agent_names(store) == ["mine", "mine-2", "mine-3"]
    assert load_agent(store, "mine-3").fingerprint == load_agent(store, "mine").fingerprint


def test_export_to_directory_with_unprintable_name(driver, tmp_path):
    directory = tmp_path / "zero\u200bwidth"
    directory.mkdir()
    driver.click_controls("Export")
    driver.fill_entry("Path", str(tmp_path))
    driver.press_keys("return")
    driver.click_controls(directory.name, "Export here")
    assert (directory / "mine.safetensors").exists()


def test_invalid_file_import_shows_error(driver, tmp_path, store):
    (tmp_path / "empty.safetensors").touch()
    driver.post_event(pygame.DROPFILE, file=str(tmp_path / "empty.safetensors"))
    assert driver.has_text("it is empty")
    assert get_user_agent_names(store) == ["mine"]


def test_corrupt_agent_is_listed_and_deletable(driver, add_user_agent, store):
    add_user_agent("broken")
    store.resolve_path("broken").write_bytes(
        encode_checkpoint(read_checkpoint(store.resolve_path("mine")))[:-9]
    )
    driver.click_controls("Back", "Agents")
    driver.select_row("broken")
    assert driver.has_text("truncated")
    assert "Watch" not in driver.captions
    driver.click_controls("Delete", "Delete")
    assert get_user_agent_names(store) == ["mine"]


def test_compare_adds_and_removes_series(driver):
    driver.click_controls("Compare", "Add an agent")
    driver.select_row("ddqn-general")
    driver.click_controls("Loss")
    assert list(driver.screen.runs) == ["mine", "ddqn-general"]
    assert driver.has_text("Loss: error")
    driver.click_controls("mine")
    assert list(driver.screen.runs) == ["ddqn-general"]


def test_open_folder_button_launches_agents_directory(driver, monkeypatch, store):
    launched_paths = []
    monkeypatch.setattr("click.launch", launched_paths.append)
    driver.click_controls("Open folder")
    assert launched_paths == [str(store.agents_directory)]


def test_file_dialog_reopens_in_last_directory(driver, tmp_path, store):
    (tmp_path / "shared").mkdir()
    path = store.export_agent("mine", tmp_path / "shared")
    driver.click_controls("Import")
    driver.fill_entry("Path", str(path))
    driver.click_controls("Open", "Import")
    assert path.name in driver.captions


@pytest.mark.parametrize("is_home_readable", [True, False])
def test_file_dialog_opens_if_downloads_is_unreadable(
    driver, tmp_path, monkeypatch, is_home_readable
):
    downloads = tmp_path / "Downloads"
    downloads.mkdir()
    iterdir = Path.iterdir

    def deny_access(directory):
        if directory == downloads or not is_home_readable:
            raise PermissionError(directory)
        return iterdir(directory)

    monkeypatch.setattr("platformdirs.user_downloads_path", lambda: downloads)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(Path, "iterdir", deny_access)
    driver.click_controls("Import")
    assert "Path" in driver.captions
    assert ("Downloads" in driver.captions) == is_home_readable


def test_card_shows_what_differs_from_the_preset(open_window, store):
    config = resolve_config({"seed": 1, "learner.batch_size": 48})
    store.add_agent("changed", create_initial_checkpoint("changed", config))
    driver = open_window(screen="agents")
    driver.select_row("changed")
    assert driver.has_text("learner.batch_size = 48")
    driver.click_controls("Changed settings")
    assert driver.has_text(f"48  (preset: {FAST.learner.batch_size})")
