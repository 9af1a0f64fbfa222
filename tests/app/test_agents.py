import shutil
from pathlib import Path

import pygame
import pytest
from msgspec.structs import replace

from game.lab.agent import load_agent
from game.lab.rule_sets import load_rules
from game.lab.training.config.presets import FAST
from game.lab.training.config.resolve import resolve_config
from game.lab.training.initialization import create_initial_checkpoint
from game.world.rules import GameVariant
from saves.checkpoint import Checkpoint, encode_checkpoint, read_checkpoint
from saves.results import (
    CrashRateEstimate,
    EvaluationSummary,
    VerificationResult,
    load_all_results,
    save_result,
)
from tests.helpers import SAMPLES_DIRECTORY


@pytest.fixture
def driver(open_window, store):
    """A driver on Your AIs, which has a user's agent without results."""
    source = load_agent(store, "dqn-hard")
    zero_weights = {name: 0 * array for name, array in source.weights.items()}
    metadata = replace(source.metadata, description="<b>R&D</b>\0\u200b")
    store.add_agent("mine", Checkpoint(metadata, zero_weights))
    return open_window(screen="agents")


def save_agent_result(store, variant_key, result, fingerprint=None):
    fingerprint = fingerprint or load_agent(store, "mine").fingerprint
    save_result(store.data_directory, fingerprint, variant_key, result, pytest.fail)


def wait_for_tasks(driver):
    driver.wait_until(lambda: not driver.app.tasks.needs_frames)


def get_user_agent_names(store):
    return [entry.name for entry in store.list_agents() if not entry.is_pretrained]


def test_a_drop_imports_many_files_and_reports_the_bad_ones(driver, store, tmp_path):
    for name in ("ana", "ben"):
        store.export_agent("mine", tmp_path / "class" / name / "best.safetensors")
    (tmp_path / "class" / "carl.safetensors").touch()
    driver.drop_files(tmp_path / "class", store.export_agent("mine", tmp_path / "dora.safetensors"))
    wait_for_tasks(driver)
    assert get_user_agent_names(store) == ["ana", "ben", "dora", "mine"]
    assert driver.has_text("Imported 3 AIs")
    assert driver.has_text("carl.safetensors: it is empty")
    driver.click_controls("More", "Import")
    driver.fill_entry("Path", str(tmp_path / "class"))
    driver.click_controls("All in this folder", "Back")
    wait_for_tasks(driver)
    assert {"ana-2", "ben-2"} < set(get_user_agent_names(store))


@pytest.mark.parametrize("name", ["Zoë & co", "小鳥", "=1+1", "طائر", "MINE"])
def test_rename_rejects_duplicate_and_preserves_unicode(driver, name, store):
    driver.click_controls("mine", "More", "Rename")
    driver.fill_entry("Name", "champion")
    driver.press_keys("return")
    assert driver.has_text("exists already")
    driver.fill_entry("Name", name)
    driver.press_keys("return")
    assert get_user_agent_names(store) == [name]
    assert driver.screen.card.agent.name == name
    driver.click_controls("Back")
    assert name in driver.captions


def test_export_then_import_by_dialog_and_file_drop(driver, tmp_path, store):
    (tmp_path / "out").mkdir()
    driver.click_controls("mine", "More", "Export")
    driver.fill_entry("Path", str(tmp_path))
    driver.press_keys("return")
    driver.click_controls("out", "Export here", "Back", "More", "Import")
    driver.fill_entry("Path", str(tmp_path / "out"))
    driver.click_controls("Open", "mine.safetensors")
    driver.post_event(pygame.DROPFILE, file=str(tmp_path / "out" / "mine.safetensors"))
    wait_for_tasks(driver)
    assert get_user_agent_names(store) == ["mine", "mine-2", "mine-3"]
    assert load_agent(store, "mine-3").fingerprint == load_agent(store, "mine").fingerprint


def test_export_to_directory_with_unprintable_name(driver, tmp_path):
    directory = tmp_path / "zero\u200bwidth"
    directory.mkdir()
    driver.click_controls("mine", "More", "Export")
    driver.fill_entry("Path", str(tmp_path))
    driver.press_keys("return")
    driver.click_controls(directory.name, "Export here")
    assert (directory / "mine.safetensors").exists()


def test_invalid_file_import_shows_error(driver, tmp_path, store):
    (tmp_path / "empty.safetensors").touch()
    driver.post_event(pygame.DROPFILE, file=str(tmp_path / "empty.safetensors"))
    wait_for_tasks(driver)
    assert driver.has_text("it is empty")
    assert get_user_agent_names(store) == ["mine"]


def test_corrupt_agent_is_listed_and_deletable(driver, add_user_agent, store):
    add_user_agent("broken")
    store.resolve_path("broken").write_bytes(
        encode_checkpoint(read_checkpoint(store.resolve_path("mine")))[:-9]
    )
    driver.screen.on_resume()
    wait_for_tasks(driver)
    assert driver.has_text("Cannot be used")
    driver.click_controls("broken")
    assert driver.has_text("truncated")
    assert "Watch" not in driver.captions
    driver.click_controls("Delete", "Delete")
    assert get_user_agent_names(store) == ["mine"]


def test_open_folder_button_launches_agents_directory(driver, monkeypatch, store):
    launched_paths = []
    monkeypatch.setattr("click.launch", launched_paths.append)
    driver.click_controls("More", "Open folder")
    assert launched_paths == [str(store.agents_directory)]


def test_file_dialog_reopens_in_last_directory(driver, tmp_path, store):
    (tmp_path / "shared").mkdir()
    path = store.export_agent("mine", tmp_path / "shared")
    driver.click_controls("More", "Import")
    driver.fill_entry("Path", str(path))
    driver.click_controls("Open", "More", "Import")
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
    driver.click_controls("More", "Import")
    assert "Path" in driver.captions
    assert ("Downloads" in driver.captions) == is_home_readable


def test_page_shows_technical_terms_only_with_lab_details(driver):
    driver.click_controls("mine")
    assert driver.has_text("Has played Hard for")
    assert not any(map(driver.has_text, ["DQN", "steps", "preset"]))
    driver.click_controls("Lab details")
    assert all(map(driver.has_text, ["DQN · Hard", "training steps", "<b>R&D</b>"]))


def test_page_ignores_and_preserves_the_variant_of_the_player(driver, store):
    moon = load_rules(store.data_directory, "Moon")
    driver.app.profile.select_variant(moon)
    driver.click_controls("mine")
    assert driver.has_text("How good it is on Hard".upper())
    driver.click_controls("Lab details", "easy/wide", "Watch")
    assert driver.screen.playbacks[0].agent.name == "mine"
    assert driver.screen.variant.key == "easy/wide"
    assert driver.app.profile.variant == GameVariant(moon)


def test_race_uses_the_agent_and_the_variant_of_the_page(driver):
    driver.click_controls("mine", "Lab details", "easy/wide", "Race")
    assert (driver.screen.opponent.name, driver.screen.variant.key) == ("mine", "easy/wide")


def test_evaluation_runs_behind_other_screens_and_is_saved(driver, store):
    driver.click_controls("mine", "Evaluate")
    assert driver.has_text("Waiting to be evaluated")
    driver.click_controls("Back")
    driver.wait_until(lambda: driver.has_text("mine on hard, standard spacing: 0.0 pipes per"))
    driver.click_controls("mine")
    assert driver.has_text("The true average is likely")
    results = load_all_results(store.data_directory, pytest.fail)
    evaluations = results.get_agent(load_agent(store, "mine").fingerprint).evaluations
    assert {key: each.crash_count for key, each in evaluations.items()} == {"hard/standard": 100}


def test_evaluate_all_queues_agents_without_a_result_and_can_stop(driver, store):
    driver.click_controls("More", "Evaluate all")
    assert driver.app.evaluations.requests == [("mine", GameVariant("hard"))]
    driver.click_controls("mine", "More", "Stop evaluating", "Back")
    assert not driver.app.evaluations.requests
    driver.click_controls("More", "Sort by score", "More", "Evaluate all")
    names, variants = zip(*driver.app.evaluations.requests, strict=True)
    assert set(names) & {"mine", "champion", "q-table-general"} == {"mine"}
    assert set(variants) == {GameVariant("general")}
    driver.click_controls("More", "Stop evaluating")
    assert not driver.app.evaluations.requests
    assert not (store.data_directory / "results.json").exists()


def test_search_and_sorting_by_score(driver):
    def get_names():
        return [entry.name for entry in driver.screen.entries]

    driver.fill_entry("Search", "HARD q-")
    assert get_names() == ["q-table-hard"]
    driver.fill_entry("Search", "xyz")
    assert driver.has_text("No AI matches")
    driver.press_keys("escape")
    assert get_names()[0] == "mine"
    driver.click_controls("More", "Sort by score")
    wait_for_tasks(driver)
    expected = ["champion", "q-table-general", "mine"]
    assert [name for name in get_names() if name in expected] == expected


def test_results_under_custom_rules_are_shown(driver, store):
    variant = GameVariant(load_rules(store.data_directory, "Moon"))
    save_agent_result(store, variant.key, EvaluationSummary(100, 0, 12_345, 15, 900))
    driver.click_controls("mine", "Lab details")
    assert not driver.has_text("823")
    driver.click_controls("Hard", "Custom…", "Moon", "Use this course")
    assert driver.has_text("823")
    assert driver.has_text("15 crashes")
    assert driver.app.profile.variant != variant


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (None, "About 210 pipes per crash"),
        (CrashRateEstimate(2400, 2400, None), "At least 2,400 pipes per crash"),
        (VerificationResult(1000, 0), "Never crashes"),
        (VerificationResult(1000, 56), "About 210 pipes per crash"),
        (VerificationResult(1000, 56, (), 1250, 1), "1,250 pipes per crash"),
        (VerificationResult(1000, 56, (), None, 0.5), "Can fly for ever"),
    ],
)
def test_list_and_page_prefer_an_exact_result_of_the_same_weights(driver, store, result, expected):
    save_agent_result(store, "hard/standard", VerificationResult(1000, 0), "other weights")
    save_agent_result(store, "hard/standard", CrashRateEstimate(210, 151, 294))
    if result:
        save_agent_result(store, "hard/standard", result)
    driver.screen.on_resume()
    driver.fill_entry("Search", "yours")
    wait_for_tasks(driver)
    assert driver.has_text(expected)
    driver.click_controls("mine")
    assert driver.has_text(expected)


def test_crash_is_replayed_on_its_own_variant(driver, store):
    save_agent_result(store, "hard/wide", VerificationResult(1000, 56, ((120, 100),)))
    driver.click_controls("mine", "Lab details")
    assert driver.has_text("56 crashing states")
    driver.click_controls("More")
    assert "Replay a crash" not in driver.captions
    driver.click_controls("Cancel", "hard/wide", "More", "Replay a crash")
    assert driver.screen.variant.key == "hard/wide"
    assert driver.screen.playbacks[0].simulation.gaps[0, 0].tolist() == [120, 220]


def test_delete_requires_confirmation_and_excludes_pretrained_agents(driver, store):
    driver.click_controls("mine", "More", "Delete")
    driver.press_keys("return")
    assert get_user_agent_names(store) == ["mine"]
    driver.click_controls("Watch", "Its page", "More", "Delete", "Delete")
    assert get_user_agent_names(store) == []
    assert "Its page" not in driver.captions
    driver.click_controls("Back")
    assert (driver.screen_name, "mine" in driver.captions) == ("AgentsScreen", False)
    driver.click_controls("champion", "More")
    assert not {"Delete", "Rename"} & set(driver.captions)


def test_compare_adds_and_removes_series(driver):
    driver.click_controls("mine", "More", "Compare", "Add an AI", "ddqn-general")
    assert driver.has_text("minutes of play")
    driver.click_controls("Lab details", "Loss")
    assert list(driver.screen.runs) == ["mine", "ddqn-general"]
    assert driver.has_text("Loss: error")
    driver.click_controls("mine")
    assert list(driver.screen.runs) == ["ddqn-general"]


def test_long_command_is_readable_and_copied_whole(open_window, store, monkeypatch):
    source = load_agent(store, "dqn-hard")
    command = "flappy train new" + " --set a.b=1" * 60 + " --seed 77"
    store.add_agent("long", Checkpoint(replace(source.metadata, command=command), source.weights))
    copied_texts = []
    monkeypatch.setattr("pygame.scrap.put_text", copied_texts.append)
    driver = open_window(screen="agent", arguments=("long",))
    driver.click_controls("More", "Its command")
    assert driver.has_text("flappy train new")
    driver.click_controls("Page down", "Copy")
    assert driver.has_text("--seed 77")
    assert copied_texts == [command]


def test_page_lists_changes_from_the_preset(open_window, store):
    config = resolve_config({"seed": 1, "preset": "fast", "learner.batch_size": 48})
    store.add_agent("changed", create_initial_checkpoint("changed", config))
    driver = open_window(screen="agent", arguments=("changed",))
    driver.click_controls("More", "Changes from the preset")
    assert driver.has_text("learner.batch_size")
    assert driver.has_text(f"48  (preset: {FAST.learner.batch_size})")


def test_agent_of_an_earlier_release_without_options_has_no_changes(open_window, store):
    shutil.copytree(SAMPLES_DIRECTORY / "data-directory-1" / "agents", store.agents_directory)
    driver = open_window(screen="agent", arguments=("table",))
    driver.click_controls("More")
    assert driver.has_text("Changes from the preset")
    assert "Changes from the preset" not in driver.captions
