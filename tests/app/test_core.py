import random
import threading
from functools import partial

import pygame
import pytest

from game.app.core.notifications import Notifications
from game.app.core.profile import PlayerProfile
from game.app.core.tasks import FrameTask, TaskRunner, ThreadTask
from game.app.routes import Route
from game.app.shared.dialogs import ConfirmDialog, NameDialog, Picker
from game.app.ui.layout import Column, Row
from game.app.ui.widgets import Action
from game.errors import FlappyLabError
from saves.files import StorageError
from saves.scores import PlayerScores, open_scores


def add_score(profile, key, score):
    profile.update_scores(partial(PlayerScores.add_score, variant_key=key, score=score))


def test_updates_whose_save_failed_are_saved_once_with_the_next(tmp_path, monkeypatch):
    def fail_to_write(path, data):
        raise StorageError("The disk is full.")

    notifications = Notifications()
    profile = PlayerProfile(tmp_path, notifications)
    with monkeypatch.context() as patch:
        patch.setattr("saves.json_store.write_atomically", fail_to_write)
        add_score(profile, "hard/standard", 25)
        profile.update_scores(lambda scores: scores.add_match("hard/standard", "x", "win"))
    assert [item.text for item in notifications.items] == ["The disk is full."]
    add_score(PlayerProfile(tmp_path, notifications), "easy/wide", 7)  # another window
    add_score(profile, "easy/standard", 3)
    add_score(profile, "easy/standard", 4)
    saved = open_scores(tmp_path, pytest.fail).read()
    assert saved == profile.scores
    assert saved.best == {"hard/standard": 25, "easy/wide": 7, "easy/standard": 4}
    assert saved.get_record("hard/standard", "x").wins == 1


def test_an_error_in_the_selected_rules_is_reported_and_keeps_the_setting(tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "Zoom.toml").write_text("gravty = 2\n")
    (tmp_path / "settings.json").write_text('{"custom_rules": "Zoom"}')
    notifications = Notifications()
    profile = PlayerProfile(tmp_path, notifications)
    (item,) = notifications.items
    assert item.is_error and "Playing Moderate, not Zoom" in item.text and "gravty" in item.text
    assert profile.preferences.custom_rules == "Zoom"


def test_tasks_report_results_and_errors_and_end_with_their_owner():
    def count_up(limit):
        yield from range(limit)
        return "counted"

    def raise_error():
        raise FlappyLabError("No such file.")

    results, errors, owner, release = [], [], object(), threading.Event()
    runner = TaskRunner(errors.append)
    tasks = [
        runner.submit(FrameTask(count_up(3)), on_done=results.append),
        runner.submit(ThreadTask(raise_error), on_done=results.append),
        runner.submit(FrameTask(count_up(10**12)), owner, results.append),
        runner.submit(ThreadTask(release.wait), owner, results.append),
    ]
    runner.poll()
    runner.cancel_tasks(owner)
    release.set()
    while any(task.is_running for task in tasks):
        runner.poll()
    runner.poll()
    assert (results, errors) == (["counted"], ["No such file."])


@pytest.mark.parametrize("stack_type", [Row, Column])
def test_cut_rects_are_disjoint_and_fill_their_area(stack_type):
    rng = random.Random(1)
    area = pygame.FRect(10, 20, 500, 400)
    for _ in range(50):
        stack = stack_type(area, gap=rng.randint(1, 9))
        cells = [stack.take(rng.randint(5, 90)), stack.take_last(rng.randint(5, 90))]
        cells += stack.split(*(rng.randint(1, 5) for _ in range(rng.randint(1, 6))))
        assert all(len(cell.collidelistall(cells)) == 1 for cell in cells)
        assert tuple(cells[0].unionall(cells)) == pytest.approx(tuple(area), abs=0.01)


def test_typing_replaces_a_suggested_name(open_window):
    driver, names = open_window(), []
    driver.app.open_screen(NameDialog, "Name it", "My course", "Save", names.append)
    driver.run_frames()
    for character in "Zoom":
        driver.post_event(pygame.TEXTINPUT, text=character)
    driver.press_keys("return")
    assert names == ["Zoom"]


def test_a_picker_closes_before_it_calls_the_choice(open_window):
    driver = open_window()
    items = [Action("Settings", driver.app.make_opener(Route.SETTINGS))]
    driver.app.open_screen(Picker, "Go to", items)
    driver.run_frames()
    driver.press_keys("return")
    names = [type(screen).__name__ for screen in driver.app.navigator.screens]
    assert names == ["MenuScreen", "SettingsScreen"]


def test_a_dialog_does_not_offer_a_disabled_action(open_window, monkeypatch):
    actions = [Action("Keep", print), Action("Delete", print, enabled=False)]
    monkeypatch.setattr(ConfirmDialog, "get_actions", lambda self: actions)
    driver = open_window()
    driver.app.open_screen(ConfirmDialog, "Delete it?", "", "Delete", print)
    driver.run_frames()
    assert list(driver.captions) == ["Cancel", "Keep"]
