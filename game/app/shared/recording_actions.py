"""What a player can do with a recording: replay it, race it, save it, and receive one."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import msgspec
import pygame

from game.app.core.app import App
from game.app.core.tasks import FrameTask
from game.app.render.timeline import GIF_SECONDS, AnyTimeline, simulate_timeline
from game.app.routes import Route
from game.app.shared import formatting
from game.app.shared.dialogs import TaskDialog
from game.app.shared.file_dialog import FileDialog, find_export_path
from game.app.ui.widgets import Action
from game.lab.race_text import format_result_line
from game.lab.recordings import SUFFIX, read_longest_recording, write_recordings
from game.world.recording import EpisodeRecording
from game.world.rules import TICKS_PER_SECOND

MODE_NAMES = {
    "classic": "Classic",
    "marathon": "Marathon",
    "daily": "Daily",
    "duel": "Two players",
    "versus": "Versus",
    "battle": "Battle",
    "duelbattle": "Two-player Battle",
    "ghost": "Ghost race",
    "practice": "Practice",
    "agent": "AI",
}


def format_game(recording: EpisodeRecording) -> str:
    mode, course = MODE_NAMES[recording.mode], formatting.format_course(recording.spec.variant)
    return mode if recording.mode in ("daily", "marathon") else f"{mode}, {course}"


def copy_result(app: App, line: str) -> None:
    pygame.scrap.put_text(line)
    app.notifications.show_message(f"Copied: {line}")


def copy_recorded_result(app: App, recording: EpisodeRecording) -> None:
    copy_result(app, format_result_line(recording, format_game(recording)))


def open_replay(app: App, recording: EpisodeRecording, is_received: bool = False) -> None:
    def open_screen(timeline: AnyTimeline) -> None:
        app.open_screen(Route.REPLAY, timeline, is_received)

    _load_timeline(app, recording, open_screen)


def open_race(app: App, recording: EpisodeRecording, is_received: bool = False) -> None:
    def open_screen(timeline: AnyTimeline) -> None:
        app.open_screen(Route.GHOST_RACE, timeline.recording, is_received)

    _load_timeline(app, recording, open_screen)


def receive_files(app: App, paths: Sequence[Path]) -> None:
    """Add the recordings at `paths` to the history, and start a race against the best."""

    def add_files() -> Generator[float, None, list[tuple[EpisodeRecording, bool]]]:
        added = []
        for index, path in enumerate(paths):
            with app.notifications.report_errors():
                task = simulate_timeline(read_longest_recording(path))
                recording = (yield from task).recording
                is_received = True
                with app.notifications.report_errors():  # a race needs no writable data directory
                    is_received = app.recordings.add_recording(recording, True).is_received
                added.append((recording, is_received))
            yield (index + 1) / len(paths)
        return added

    def start_race(added: list[tuple[EpisodeRecording, bool]]) -> None:
        if len(added) > 1:
            app.notifications.show_message(
                f"{len(added):,} games are now in History. This is the best."
            )
        if added:
            best = max(added, key=lambda pair: pair[0].total_score)
            if best[0].is_battle:  # it has no ghost
                open_replay(app, *best)
            else:
                app.open_screen(Route.GHOST_RACE, *best)

    app.open_screen(TaskDialog, "Checking the score…", FrameTask(add_files()), start_race)


def choose_file_to_race(app: App) -> None:
    _choose_path(
        app, "Race a friend’s game", SUFFIX, False, lambda path: receive_files(app, [path])
    )


def list_exports(
    app: App, get_recording: Callable[[], EpisodeRecording], is_received: bool = False
) -> list[Action]:
    """Return the rows of a More list. `get_recording` is called when one is chosen."""

    def send_game() -> None:
        export_recording(app, get_recording(), is_received)

    return [
        Action("Send to a friend…", send_game, "send"),
        Action("Save a GIF…", lambda: export_animation(app, get_recording()), "film"),
        Action("Copy the result", lambda: copy_recorded_result(app, get_recording()), "copy"),
    ]


def export_recording(app: App, recording: EpisodeRecording, is_received: bool = False) -> None:
    def write_file(target: Path) -> None:
        path = find_export_path(target, _format_file_stem(recording), SUFFIX)
        player = recording.player or ("" if is_received else app.profile.progress.name)
        write_recordings(path, [msgspec.structs.replace(recording, player=player)])
        verb = "watch" if recording.is_battle else "race"
        app.notifications.show_message(
            f"Saved {path}. A friend drops it on their window to {verb} it."
        )

    _choose_path(app, "Save this game for a friend", SUFFIX, True, write_file)


def export_animation(app: App, recording: EpisodeRecording) -> None:
    def write_file(path: Path) -> Generator[float, None, str]:
        timeline = yield from simulate_timeline(recording)
        yield from timeline.export_gif(path, GIF_SECONDS)
        is_cut = timeline.tick_count > GIF_SECONDS * TICKS_PER_SECOND
        return f"Saved the last {GIF_SECONDS} seconds as {path}." if is_cut else f"Saved {path}."

    def start_task(target: Path) -> None:
        task = write_file(find_export_path(target, _format_file_stem(recording), ".gif"))
        app.open_screen(
            TaskDialog, "Making the GIF…", FrameTask(task), app.notifications.show_message
        )

    _choose_path(app, "Save a GIF", ".gif", True, start_task)


def _load_timeline(
    app: App, recording: EpisodeRecording, on_done: Callable[[AnyTimeline], object]
) -> None:
    task = FrameTask(simulate_timeline(recording))
    app.open_screen(TaskDialog, "Loading the game…", task, on_done)


def _choose_path(
    app: App, title: str, suffix: str, is_export: bool, on_select: Callable[[Path], None]
) -> None:
    app.open_screen(FileDialog, title, on_select, is_export, suffix=suffix, kind="game")


def _format_file_stem(recording: EpisodeRecording) -> str:
    return "flappy-battle" if recording.is_battle else f"flappy-{recording.score}-pipes"
