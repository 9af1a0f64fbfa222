"""Regenerates docs/media from the app, without a display: `python -m docs.make_media`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pygame

from game import api
from game.app.render.offscreen import RgbImage
from game.app.routes import Route
from game.app.window import MIN_WINDOW_SIZE
from game.jobs import run_to_completion
from game.lab.gif import export_gif
from game.world.rules import TICKS_PER_SECOND
from tests.app.driver import Driver
from tests.world.episodes import should_flap

MEDIA_DIRECTORY = Path(__file__).parent / "media"
SIZE = 1056, 660
BATTLE_SECONDS, BATTLE_FPS = 10, 15
STORY_FRAME_COUNT = 330


def save_screenshot(driver: Driver, name: str) -> None:
    driver.app.notifications.items.clear()
    driver.run_frames()
    pygame.image.save(driver.ui.canvas.surface, MEDIA_DIRECTORY / f"{name}.png")


def return_to_menu(driver: Driver) -> None:
    while len(driver.app.navigator.screens) > 1:
        driver.app.navigator.close_screen()
    driver.run_frames()


def capture_battle(driver: Driver) -> None:
    """Animate the first thrown pipe and what follows it, with a simulated player."""
    driver.click_controls("Versus", "Against Chick", "Sparrow", "Flap")
    game = driver.screen

    def generate_frames() -> Iterator[RgbImage]:
        frame_count = 0
        while frame_count < BATTLE_SECONDS * BATTLE_FPS and game.state == "running":
            if should_flap(game.battle.round.lanes[0].simulation):
                game.request_flap()
            game.update(1 / TICKS_PER_SECOND)
            has_charge = frame_count or any(lane.attacks for lane in game.frame.lanes)
            if has_charge and game.tick_count % (TICKS_PER_SECOND // BATTLE_FPS) == 0:
                driver.window.run_frame(0)
                frame_count += 1
                yield pygame.surfarray.array3d(driver.ui.canvas.surface).swapaxes(0, 1)

    driver.resize_window(MIN_WINDOW_SIZE)
    driver.app.profile.update_preferences(reduced_motion=True)  # a still sky compresses well
    run_to_completion(export_gif(MEDIA_DIRECTORY / "battle.gif", generate_frames(), BATTLE_FPS))
    driver.app.profile.update_preferences(reduced_motion=False)
    driver.resize_window(SIZE)


def capture_games(driver: Driver) -> None:
    return_to_menu(driver)
    driver.click_controls("Play", "General", "Hard")
    driver.play_until_score(3)
    driver.press_keys("space")
    driver.run_frames(4)
    driver.press_keys("space")
    driver.play_until_crash()
    driver.press_keys("c")
    driver.run_frames(200)
    save_screenshot(driver, "coach")

    return_to_menu(driver)
    driver.click_controls("Play", "Hard", "Custom…")
    driver.select_row("Hummingbird")
    driver.wait_until(lambda: driver.screen.check.rules == driver.screen.rules)
    driver.run_frames(60)
    save_screenshot(driver, "custom")

    return_to_menu(driver)
    driver.click_controls("Versus", "Battle", "Stump it")
    for _ in range(2):  # the first levels crash at once
        while "Let it learn" not in driver.captions:
            driver.press_keys("return")
            driver.run_frames(60)
        driver.click_controls("Let it learn")
        driver.wait_until(lambda: driver.screen.state == "review", 600)
        driver.click_controls(f"Play level {driver.screen.game.level_number}")
    for key in ("down", "up"):
        if "Place pipe" in driver.captions:
            driver.press_keys(key, key, "return")
            driver.run_frames(150)
    save_screenshot(driver, "stump")


def capture_lab(driver: Driver) -> None:
    return_to_menu(driver)
    driver.click_controls("Watch")
    driver.run_frames(430)
    save_screenshot(driver, "watch")

    return_to_menu(driver)
    api.train("my-agent", seed=1)
    driver.app.open_screen(Route.LEARNING_REPLAY, "my-agent")
    driver.wait_until(lambda: "Skip" in driver.captions)
    driver.run_frames(STORY_FRAME_COUNT)
    save_screenshot(driver, "learning")


def main() -> None:
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ.update(
            FLAPPY_HOME=data_directory, SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy"
        )
        driver = Driver(seed=4, difficulty="general")
        with closing(driver.window):
            capture_battle(driver)
            capture_games(driver)
            capture_lab(driver)


if __name__ == "__main__":
    main()
