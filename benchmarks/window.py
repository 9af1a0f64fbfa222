"""Measures the window: start-up, time from Start to skill, frame times in training, and memory.

`python -m benchmarks.window` opens real windows, so it needs a display; `xvfb-run` gives it one.
"""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date
from typing import Any

import click
import numpy as np
import psutil

from game.app.gameplay.ghosts import MAX_GHOST_COUNT
from game.app.window import ACTIVE_FPS
from game.lab.evaluation.metrics import compute_pipes_per_crash
from game.lab.recordings import RecordingStore
from game.lab.study.thesis_results import get_best_thesis_mean
from game.lab.training.options import TrainingOptions
from game.world.episode import Episode
from game.world.modes import create_daily_spec
from game.world.recording import record_episode
from tests.app.click_paths import AGENT_PAGE, MODES
from tests.app.driver import Driver
from tests.world.episodes import record_game, should_flap

# The real command, patched to print a line after the first frame.
_LAUNCH_SCRIPT = """
import game.app.window as window, game.cli
run_frame = window.Window.run_frame
def run_first_frame(self, seconds):
    run_frame(self, seconds)
    print(flush=True)
    window.Window.run_frame = run_frame
window.Window.run_frame = run_first_frame
game.cli.main()
"""
_FRAME_BUDGET_MS = 1000 / ACTIVE_FPS
_HISTORY_LENGTH, _GHOST_SCORE = 10_000, 12
_FIRST_SEED = 1001
_FORM_SECONDS = 6  # how long the Train form is open before Start
_TARGET_SCORE = get_best_thesis_mean("general")


class TimedDriver(Driver):
    """Runs at the real frame rate and records the duration of each frame."""

    def __init__(self) -> None:
        self.frame_times_ms: list[float] = []
        super().__init__(seed=1, difficulty="general")

    def run_frames(self, count: int = 1) -> None:
        for _ in range(count):
            start_time = time.perf_counter()
            super().run_frames()
            self.frame_times_ms.append(1000 * (time.perf_counter() - start_time))
            time.sleep(max(_FRAME_BUDGET_MS - self.frame_times_ms[-1], 0) / 1000)

    def return_to_menu(self) -> None:
        while self.screen_name != "MenuScreen":
            self.app.navigator.close_screen()
        self.run_frames()


def measure_launch(idle_seconds: float = 0) -> tuple[float, float]:
    """Return the seconds to the first frame, and the fraction of a core used when idle."""
    start_time = time.perf_counter()
    with psutil.Popen(
        [sys.executable, "-c", _LAUNCH_SCRIPT], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as app:
        if not app.stdout.readline():
            raise click.ClickException("The window did not open. Is there a display?")
        seconds = time.perf_counter() - start_time
        time.sleep(idle_seconds)
        cpu_fraction = app.cpu_percent(idle_seconds) / 100
        app.kill()
    return seconds, cpu_fraction


def play_one_pipe(driver: TimedDriver) -> None:
    driver.play_until_score(driver.screen.score + 1)
    if driver.screen.state == "over":
        driver.screen.reset_game()


def advance_replay(driver: TimedDriver) -> None:
    if driver.screen_name != "CoachScreen":
        driver.play_until_crash()
        driver.click_controls("What went wrong?")
    if driver.screen.transport.is_paused:
        driver.press_keys("space")
    else:
        driver.run_frames()


def move_focus(driver: TimedDriver) -> None:
    driver.press_keys("tab")
    driver.run_frames(10)


def fly_among_ghosts(driver: TimedDriver) -> None:
    """The ghosts last _GHOST_SCORE pipes, so this starts over before any of them crashes."""
    play_one_pipe(driver)
    if driver.screen.score >= _GHOST_SCORE - 1:
        driver.screen.reset_game()


def fly_by_rule(driver: TimedDriver) -> None:
    game = driver.screen
    if game.state == "over":
        game.reset_game()
    if hasattr(game, "battle"):
        simulations = [game.battle.round.lanes[0].simulation]
    else:
        simulations = [player.episode.simulation for player in getattr(game, "players", [game])]
    keys = [
        key
        for key, simulation in zip(("space", "up"), simulations, strict=False)
        if game.state != "running" or should_flap(simulation)
    ]
    driver.press_keys(*keys)
    tick_count = game.tick_count
    driver.run_frames()
    while game.state == "running" and game.tick_count == tick_count:
        driver.run_frames()


def fill_history(store: RecordingStore) -> None:
    """Add today's ghosts, each on a path of its own, and copies of one game up to the total."""
    rng = np.random.default_rng(0)
    spec = create_daily_spec(date.today())
    ghost_count = 0
    while ghost_count < MAX_GHOST_COUNT:
        episode = Episode(spec, is_scalar=True)
        while not episode.crashed and episode.score < _GHOST_SCORE:
            episode.step(should_flap(episode.simulation) or rng.random() < 0.004)
        if not episode.crashed:
            store.add_recording(record_episode(episode, "daily"))
            ghost_count += 1
    entry = store.add_recording(record_game(score=_GHOST_SCORE))
    for index in range(_HISTORY_LENGTH - MAX_GHOST_COUNT - 1):
        name = entry.file_name.replace(entry.timestamp, f"20200101T000000.{index:06}Z")
        entry.path.copy(entry.directory / name)


def place_pipe(driver: TimedDriver) -> None:
    driver.press_keys("return")
    driver.run_frames(30)


def scroll_list(driver: TimedDriver) -> None:
    driver.press_keys("page down")
    driver.run_frames(10)


# Per screen: the clicks that open it, and the action repeated there.
SCENARIOS: dict[str, tuple[tuple[str, ...], Callable[[TimedDriver], Any]]] = {
    "Menu": ((), TimedDriver.run_frames),
    "Play": (("Play",), play_one_pipe),
    "Marathon": ((*MODES, "Marathon"), fly_by_rule),
    "Daily, with 50 ghosts": ((*MODES, "Daily"), fly_among_ghosts),
    "Two players": ((*MODES, "Two players"), fly_by_rule),
    "Practice": ((*MODES, "Practice"), fly_by_rule),
    "History, with 10,000 games": (("History",), scroll_list),
    "Replay": (("History", "Best", "Replay"), TimedDriver.run_frames),
    "Birds": ((*MODES, "Birds"), move_focus),
    "Battle": (("Versus",), fly_by_rule),
    "Race": (("Versus", "Battle", "Race"), play_one_pipe),
    "Stump it": (("Versus", "Battle", "Stump it"), place_pipe),
    "Coach": (("Play",), advance_replay),
    "Watch": (("Watch",), TimedDriver.run_frames),
    "Watch, two at top speed": (("Watch", "Side by side", "Max"), TimedDriver.run_frames),
    "Train": (("Train",), TimedDriver.run_frames),
    "Your AIs": (("Your AIs",), move_focus),
    "Compare": ((*AGENT_PAGE, "More", "Compare"), TimedDriver.run_frames),
    "Settings": (("Settings",), move_focus),
}


def run_scenarios(driver: TimedDriver, seconds_per_scenario: float) -> dict[str, list[float]]:
    times = {}
    for name, (clicks, run_action) in SCENARIOS.items():
        times[name] = driver.frame_times_ms = []
        driver.click_controls(*clicks)
        while len(driver.frame_times_ms) < seconds_per_scenario * ACTIVE_FPS:
            run_action(driver)
        driver.return_to_menu()
    if not driver.app.training.is_running:
        raise click.ClickException(f"Training ended early. {driver.app.training.run.job.error}")
    return times


def measure_time_to_skill(seed: int) -> float:
    """Return the seconds from Start to a best checkpoint above `_TARGET_SCORE`, or infinity."""
    driver = TimedDriver()
    with closing(driver.window):
        start_deadline = time.perf_counter() + _FORM_SECONDS
        driver.click_controls("Train", "Lab details")
        driver.fill_entry("Seed", str(seed))
        driver.click_controls("Lab details")
        while time.perf_counter() < start_deadline:
            driver.run_frames()
        start_time = time.perf_counter()
        driver.click_controls("Start")
        job = driver.app.training.run.job
        while job.is_running:
            driver.run_frames()
            best = job.last_value and job.last_value.best
            if best and compute_pipes_per_crash(best.total_score, best.crash_count) > _TARGET_SCORE:
                return time.perf_counter() - start_time
        if job.error:
            raise click.ClickException(job.error)
        return math.inf


def print_time_to_skill(seed_count: int) -> None:
    seeds = range(_FIRST_SEED, _FIRST_SEED + seed_count)
    times = [measure_time_to_skill(seed) for seed in seeds]
    print(
        f"| Start to {_TARGET_SCORE:,.0f} pipes per crash, seeds {seeds[0]} to {seeds[-1]} "
        f"| median {statistics.median(times):.1f} s, worst {max(times):.1f} s |"
    )


def measure_memory_mb() -> tuple[float, float]:
    """Return the RSS of the app and of its largest child, the training process."""
    app = psutil.Process()
    training = max(child.memory_info().rss for child in app.children())
    return app.memory_info().rss / 1e6, training / 1e6


@click.command(help=__doc__)
@click.option(
    "--seconds", type=click.FloatRange(1), default=8, show_default=True, help="On each screen."
)
@click.option(
    "--minutes",
    type=click.FloatRange(0),
    default=0,
    help="Repeat the scenarios for this long, to track memory.",
)
@click.option(
    "--seeds",
    "seed_count",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="Training runs for the time from Start to skill.",
)
def main(seconds: float, minutes: float, seed_count: int) -> None:
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ["FLAPPY_HOME"] = data_directory
        launch_times = [measure_launch()[0] for _ in range(5)]
        print("| Measure | Result |\n| --- | --- |")
        print(f"| Launch to the menu, median of 5 | {statistics.median(launch_times):.2f} s |")
        print(f"| Menu at rest | {measure_launch(idle_seconds=6)[1]:.0%} of a core |")
        if seed_count:
            print_time_to_skill(seed_count)
        driver = TimedDriver()
        try:
            measure_in_window(driver, seconds, minutes)
        finally:
            driver.window.close()


def measure_in_window(driver: TimedDriver, seconds: float, minutes: float) -> None:
    start_time = time.perf_counter()
    driver.click_controls("Watch")
    driver.run_frames()
    assert driver.screen.playbacks[0].tick_count > 0
    print(f"| Click on Watch to a flying agent | {time.perf_counter() - start_time:.2f} s |")
    driver.click_controls("Back", "Play")
    driver.play_until_crash()
    start_time = time.perf_counter()
    driver.press_keys("c")
    print(f"| Key to the coach's first picture | {time.perf_counter() - start_time:.2f} s |")
    driver.return_to_menu()
    fill_history(driver.app.recordings)
    start_time = time.perf_counter()
    driver.click_controls("History")
    print(f"| Click on History, with 10,000 games | {time.perf_counter() - start_time:.2f} s |")
    driver.return_to_menu()

    driver.app.training.start_run(TrainingOptions("benchmark", steps=10**9, seed=0))
    job = driver.app.training.run.job
    driver.wait_until(lambda: not job.is_running or (job.last_value and job.last_value.curve), 300)
    deadline = time.monotonic() + 60 * minutes
    for name, times in run_scenarios(driver, seconds).items():
        fraction_in_budget = np.mean(np.array(times) < _FRAME_BUDGET_MS)
        median, percentile_99 = np.percentile(times, [50, 99])
        summary = f"median {median:.1f}, 99th percentile {percentile_99:.1f}"
        print(
            f"| {name}, while training "
            f"| {fraction_in_budget:.1%} of frames under 16.7 ms; {summary} |"
        )
    memory = [measure_memory_mb()]
    while time.monotonic() < deadline:
        run_scenarios(driver, seconds)
        memory.append(measure_memory_mb())
    process_names = "the app", f"training, to step {job.last_value.step_count:,},"
    for process_name, sizes in zip(process_names, zip(*memory, strict=True), strict=True):
        formatted = ", ".join(f"{size:.0f}" for size in sizes)
        print(f"| Memory of {process_name} after each pass | {formatted} MB |")


if __name__ == "__main__":
    main()
