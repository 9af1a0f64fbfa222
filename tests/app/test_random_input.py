"""Fuzzes the UI. Set `FLAPPY_RANDOM_EVENTS=10000` for a long run."""

import os
import random
from collections import Counter
from functools import partial

import pygame

from game.app.core.training_run import TensorFlowPreloader
from game.app.menu.screen import MenuScreen
from game.app.shared.file_dialog import FileDialog
from game.lab.recordings import write_recordings
from game.lab.rival.levels import Rival
from saves.preferences import UserPreferences
from tests.app.click_paths import SCREEN_PATHS
from tests.world.episodes import record_game

EVENT_COUNT = int(os.environ.get("FLAPPY_RANDOM_EVENTS", 750))
EVENTS_PER_ROUTE = 25
KEYS = [
    *["up", "down", "left", "right", "tab", "return", "space", "escape", "backspace", "delete"],
    *["page up", "page down", "home", "end", "p", "c", "m", ".", ",", "=", "-", "f11"],
]
TEXTS = ["a", "é", "小", "ش", "😀", "7", "1e9", " ", "<b>", "&", "\0", "\u200b", "\u0301", "CON"]
ROUTES = [*SCREEN_PATHS, ("Versus", "Against Chick", "Rival"), ("History", "Replay")]
SIZES = [(800, 500), (1056, 660), (801, 777), (1366, 500)]


def test_random_input_raises_no_exception(open_window, add_user_agent, tmp_path, monkeypatch):
    monkeypatch.setattr("click.launch", lambda directory: 1)
    monkeypatch.setattr("platformdirs.user_downloads_path", lambda: tmp_path)
    # These would start a process that loads TensorFlow on each visit to Train and to the Rival.
    monkeypatch.setattr(TensorFlowPreloader, "ensure_started", lambda self: None)
    monkeypatch.setattr(Rival, "can_improve", False)
    # Random input can reach any directory, so the file dialog selects only within a scratch one.
    select_path = FileDialog._select_path
    monkeypatch.setattr(
        FileDialog,
        "_select_path",
        lambda self, path: select_path(self, path if path.is_relative_to(tmp_path) else tmp_path),
    )
    friend_path = tmp_path / "friend.flappy"
    write_recordings(friend_path, [record_game(score=1, player="Zoë <b>")])
    add_user_agent("Zoë & 小鳥")
    driver = open_window()
    rng = random.Random(0)
    visit_counts = Counter()

    def click_random_control():
        driver.click_at(rng.choice(driver.ui.controls).rect.center)

    def get_random_position():
        return tuple(rng.randrange(side) for side in driver.window.native.size)

    def crash_and_open_coach():
        driver.press_keys("space")
        for _ in range(20):
            driver.window.run_frame(0.1)
        driver.press_keys("c")

    def return_to_menu():
        driver.press_keys("escape", "escape", "escape")

    def follow_route(route):
        """Random clicks alone would seldom get this far from the menu."""
        driver.app.navigator.close_all_screens()
        driver.app.tasks.cancel_tasks(owner=None)
        driver.app.training.run = None
        driver.app.profile.select_variant("moderate", "standard")
        driver.app.profile.update_preferences(technical_details=False, keys=UserPreferences().keys)
        driver.app.profile.scores.versus.clear()
        driver.app.navigator.open_screen(MenuScreen(driver.app))
        driver.drop_files(friend_path)
        driver.wait_until(lambda: driver.screen_name == "GhostRaceScreen")
        if route:
            driver.press_keys("escape")
            driver.click_controls(*route)
            driver.wait_until(lambda: driver.screen_name != "TaskDialog")

    weights = {
        click_random_control: 30,
        lambda: driver.click_at(get_random_position()): 8,
        lambda: driver.post_event(
            pygame.MOUSEMOTION, pos=get_random_position(), rel=(1, 1), buttons=(1, 0, 0)
        ): 4,
        lambda: driver.press_keys(rng.choice(KEYS)): 35,
        lambda: driver.post_event(pygame.TEXTINPUT, text=rng.choice(TEXTS)): 10,
        lambda: driver.post_event(pygame.MOUSEWHEEL, x=0, y=rng.choice((-1, 1))): 3,
        lambda: driver.press_gamepad_buttons(rng.choice(["A", "B", "Y", "START", "DPAD_DOWN"])): 4,
        lambda: driver.post_event(rng.choice([pygame.WINDOWFOCUSLOST, pygame.QUIT])): 0.5,
        lambda: driver.resize_window(rng.choice(SIZES)): 0.5,
        crash_and_open_coach: 3,
        return_to_menu: 2,
    }
    actions = []
    for route in ROUTES * max(EVENT_COUNT // (len(ROUTES) * EVENTS_PER_ROUTE), 1):
        actions.append(partial(follow_route, route))
        if route == ("Play",):
            actions.append(crash_and_open_coach)
        actions += rng.choices(list(weights), list(weights.values()), k=EVENTS_PER_ROUTE)
    for action in actions:
        action()
        if not driver.app.navigator.screens:
            driver.app.navigator.open_screen(MenuScreen(driver.app))
            driver.run_frames()
        visit_counts[driver.screen_name] += 1
    expected = (
        "Play",
        "Battle",
        "Race",
        "Stump",
        "Watch",
        "Train",
        "Agents",
        "Settings",
        "Coach",
        "Agent",
    )
    expected += ("Marathon", "Daily", "Duel", "Practice", "Birds", "History", "Replay", "GhostRace")
    assert {f"{name}Screen" for name in expected} <= set(visit_counts)
