"""Regenerates docs/media from the app, without a display: `python -m docs.make_media`."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

import pygame

from game.app.learning_gif import save_learning_gif
from tests.app.driver import Driver

MEDIA_DIRECTORY = Path(__file__).parent / "media"
SIZE = 1056, 660


def save_screenshot(driver: Driver, name: str) -> None:
    driver.app.notifications.items.clear()
    driver.run_frames()
    pygame.image.save(driver.ui.canvas.surface, MEDIA_DIRECTORY / f"{name}.png")


def return_to_menu(driver: Driver) -> None:
    while len(driver.app.navigator.screens) > 1:
        driver.app.navigator.close_screen()
    driver.run_frames()


def capture_games(driver: Driver) -> None:
    driver.click_controls("Versus", "Sparrow")
    driver.play_until_score(3)
    driver.run_frames(8)
    save_screenshot(driver, "versus")

    return_to_menu(driver)
    driver.click_controls("Play", "Marathon")
    driver.fast_forward(score=29)
    save_screenshot(driver, "play")

    return_to_menu(driver)
    driver.click_controls("Play", "Classic", "Hard")
    driver.play_until_score(3)
    driver.press_keys("space")
    driver.run_frames(4)
    driver.press_keys("space")
    driver.play_until_crash()
    driver.press_keys("c")
    driver.run_frames(200)
    save_screenshot(driver, "coach")


def capture_lab(driver: Driver) -> None:
    return_to_menu(driver)
    driver.click_controls("Watch", "General")
    driver.run_frames(430)
    save_screenshot(driver, "watch")

    driver.click_controls("Custom…", "Hummingbird")
    driver.wait_until(lambda: driver.screen.check.rules == driver.screen.rules)
    driver.run_frames(60)
    save_screenshot(driver, "custom")

    return_to_menu(driver)
    driver.click_controls("Train", "More options")
    driver.fill_entry("Seed", "1")
    driver.click_controls("Start")
    job = driver.app.training.run.job
    driver.wait_until(lambda: not job.is_running, 1800)
    if job.error:
        raise SystemExit(job.error)
    driver.run_frames(200)
    save_screenshot(driver, "train")
    save_learning_gif(driver.app.store, "my-agent", MEDIA_DIRECTORY / "learning.gif", seed=1)

    return_to_menu(driver)
    driver.click_controls("Agents")
    driver.select_row("champion")
    save_screenshot(driver, "agents")


def main() -> None:
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ.update(
            FLAPPY_HOME=data_directory, SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy"
        )
        driver = Driver(seed=4, difficulty="general")
        with closing(driver.window):
            driver.resize_window(SIZE)
            capture_games(driver)
            capture_lab(driver)


if __name__ == "__main__":
    main()
